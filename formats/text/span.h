// SPDX-License-Identifier: GPL-3.0-or-later
// Pieces of a line, borrowed and not ended by a NUL.
#ifndef SFIT_FORMATS_TEXT_SPAN_H
#define SFIT_FORMATS_TEXT_SPAN_H

#include "core/base/buffer.h"

#include <string.h>

typedef struct sfit_span {
  const char *text;
  size_t length;
} sfit_span;

// The arguments of "%.*s", cut short so that a message keeps room for its cure.
#define SFIT_SHOWN(span) ((span).length < 80 ? (int)(span).length : 80), (span).text

static inline sfit_span sfit_span_of(const char *text) {
  return (sfit_span){text, strlen(text)};
}

static inline sfit_span sfit_span_from(sfit_span span, size_t start) {
  return (sfit_span){span.text + start, span.length - start};
}

static inline bool sfit_span_is(sfit_span span, const char *text) {
  return span.length == strlen(text) && memcmp(span.text, text, span.length) == 0;
}

static inline bool sfit_span_has(sfit_span span, char byte) {
  return memchr(span.text, byte, span.length) != NULL;
}

static inline void sfit_span_append(sfit_buffer *text, sfit_span span) {
  sfit_buffer_add(text, span.text, span.length);
}

static inline bool sfit_is_space(char byte) {
  return (unsigned char)byte <= ' ' && (byte == ' ' || (byte >= '\t' && byte <= '\r'));
}

static inline bool sfit_is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

static inline bool sfit_is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

static inline sfit_span sfit_span_trim(sfit_span span) {
  while (span.length > 0 && sfit_is_space(span.text[0])) {
    span = sfit_span_from(span, 1);
  }
  while (span.length > 0 && sfit_is_space(span.text[span.length - 1])) {
    span.length--;
  }
  return span;
}

// Takes the next run of anything but white space off `rest`. It is empty at the end.
static inline sfit_span sfit_span_word(sfit_span *rest) {
  size_t start = 0;
  while (start < rest->length && sfit_is_space(rest->text[start])) {
    start++;
  }
  size_t end = start;
  while (end < rest->length && !sfit_is_space(rest->text[end])) {
    end++;
  }
  const sfit_span word = {rest->text + start, end - start};
  *rest = sfit_span_from(*rest, end);
  return word;
}

// Takes all up to the next separator off `rest`, whose text is null after the last field.
static inline sfit_span sfit_span_field(sfit_span *rest, char separator) {
  const char *end = memchr(rest->text, separator, rest->length);
  const sfit_span field = {rest->text, end != NULL ? (size_t)(end - rest->text) : rest->length};
  *rest = end != NULL ? sfit_span_from(*rest, field.length + 1) : (sfit_span){0};
  return field;
}

// Also trims the no-break and zero-width spaces that get pasted into spreadsheets.
sfit_span sfit_span_trim_cell(sfit_span span);
// Without regard to the case of ASCII letters.
bool sfit_span_is_keyword(sfit_span span, const char *keyword);
// True if it is a whole number of up to 18 digits, with no sign.
bool sfit_span_index(sfit_span span, size_t *index);
// Appends a form that is the same for names that differ only in case or in how accents are stored.
void sfit_span_fold(sfit_span span, sfit_buffer *folded);
// Unicode's NFC of valid UTF-8, in `room`. The Greek question mark is left as it is, since NFC
// would turn it into a semicolon, which separates cells.
sfit_span sfit_span_compose(sfit_span span, sfit_buffer *room);
// NFC's last step alone. Models of format 1 have their names in this form.
sfit_span sfit_span_join_accents(sfit_span span, sfit_buffer *room);
// The place in its line, in characters from 1, of the byte at `at`.
size_t sfit_span_column(sfit_span line, const char *at);

// What to do about text that is no number, or `otherwise` if nothing in it tells.
const char *sfit_number_cure(sfit_span text, const char *otherwise);

#endif
