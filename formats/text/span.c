// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/span.h"

#include "core/base/memory.h"

#include <assert.h>
#include <utf8proc.h>

// The length of the wide space that the span starts or ends with, or 0.
static size_t wide_space(sfit_span span, bool at_end) {
  static const char *const spaces[] = {"\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
  if (span.length < 2 || (unsigned char)span.text[at_end ? span.length - 1 : 0] < 0x80) {
    return 0;
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(spaces); i++) {
    const size_t length = strlen(spaces[i]);
    if (length <= span.length &&
        memcmp(span.text + (at_end ? span.length - length : 0), spaces[i], length) == 0) {
      return length;
    }
  }
  return 0;
}

sfit_span sfit_span_trim_cell(sfit_span span) {
  for (size_t before = SIZE_MAX; span.length < before;) {
    span = sfit_span_trim(span);
    before = span.length;
    span = sfit_span_from(span, wide_space(span, false));
    span.length -= wide_space(span, true);
  }
  return span;
}

bool sfit_span_is_keyword(sfit_span span, const char *keyword) {
  if (span.length != strlen(keyword)) {
    return false;
  }
  // Not strncasecmp, which follows the locale.
  for (size_t i = 0; i < span.length; i++) {
    const char byte = span.text[i];
    if ((byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) != keyword[i]) {
      return false;
    }
  }
  return true;
}

bool sfit_span_index(sfit_span span, size_t *index) {
  size_t number = 0;
  for (size_t i = 0; i < span.length; i++) {
    if (!sfit_is_digit(span.text[i]) || i == 18) {
      return false;
    }
    number = number * 10 + (size_t)(span.text[i] - '0');
  }
  *index = number;
  return span.length > 0;
}

void sfit_span_fold(sfit_span span, sfit_buffer *folded) {
  uint8_t *mapped = NULL;
  const ptrdiff_t length = utf8proc_map((const uint8_t *)span.text, (ptrdiff_t)span.length, &mapped,
                                        UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  folded->failed |= length == UTF8PROC_ERROR_NOMEM;
  sfit_span_append(folded, length >= 0 ? (sfit_span){(char *)mapped, (size_t)length} : span);
  free(mapped);
}

// A surrogate, which valid UTF-8 never holds, stands in for the Greek question mark meanwhile.
static int32_t swap_question_mark(int32_t character, void *unused) {
  enum { QUESTION_MARK = 0x37e, STAND_IN = 0xd800 };
  (void)unused;
  if (character == STAND_IN) {
    return QUESTION_MARK;
  }
  return character == QUESTION_MARK ? STAND_IN : character;
}

static sfit_span compose(sfit_span span, utf8proc_option_t first_step, sfit_buffer *room) {
  const size_t most = 2 * span.length; // decomposing gives at most three characters for two bytes
  sfit_buffer_clear(room);
  int32_t *characters = (void *)sfit_buffer_extend(room, (most + 1) * sizeof *characters);
  if (characters == NULL) {
    return span;
  }
  ptrdiff_t length =
      utf8proc_decompose_custom((const uint8_t *)span.text, (ptrdiff_t)span.length, characters,
                                (ptrdiff_t)most, first_step, swap_question_mark, NULL);
  assert(length <= (ptrdiff_t)most);
  for (ptrdiff_t i = 0; i < length; i++) {
    characters[i] = swap_question_mark(characters[i], NULL);
  }
  if (length >= 0) {
    length = utf8proc_reencode(characters, length, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  }
  return length >= 0 ? (sfit_span){room->bytes, (size_t)length} : span;
}

sfit_span sfit_span_compose(sfit_span span, sfit_buffer *room) {
  return compose(span, UTF8PROC_DECOMPOSE | UTF8PROC_STABLE, room);
}

sfit_span sfit_span_join_accents(sfit_span span, sfit_buffer *room) {
  return compose(span, 0, room);
}

size_t sfit_span_column(sfit_span line, const char *at) {
  size_t column = 1;
  for (const char *byte = line.text; byte < at; byte++) {
    column += (*byte & 0xc0) != 0x80;
  }
  return column;
}

const char *sfit_number_cure(sfit_span text, const char *otherwise) {
  static const char *const missing[] = {"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
  for (size_t i = 0; i < SFIT_COUNT_OF(missing); i++) {
    if (sfit_span_is_keyword(text, missing[i])) {
      return "missing values are not guessed, so fill it in or leave it out";
    }
  }
  const bool sign = text.text[0] == '-' || text.text[0] == '+';
  const sfit_span size = sfit_span_from(text, sign);
  const bool digits =
      size.length > 0 && sfit_is_digit(size.text[0]) && sfit_is_digit(size.text[size.length - 1]);
  if (digits && sfit_span_has(size, ',')) {
    return "write it with a decimal point and no comma";
  }
  if (sfit_span_is_keyword(size, "inf") || sfit_span_is_keyword(size, "infinity") ||
      (digits && (sfit_span_has(size, 'e') || sfit_span_has(size, 'E')))) {
    return "numbers must be finite, and under 1e308";
  }
  return otherwise;
}
