// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/words.h"

#include <utf8proc.h>

typedef enum character_kind { GAP, LETTER, MARK, APOSTROPHE, WHOLE_WORD } character_kind;

static character_kind kind_of(int32_t character) {
  const bool kana_or_han = (character >= 0x3040 && character <= 0x30ff) ||
                           (character >= 0x3400 && character <= 0x9fff) ||
                           (character >= 0x20000 && character <= 0x3ffff);
  const utf8proc_category_t category = utf8proc_category(character);
  if (character == '\'' || character == 0x2019) {
    return APOSTROPHE;
  }
  if (category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC) {
    return MARK;
  }
  if ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
      category == UTF8PROC_CATEGORY_ND) {
    return kana_or_han ? WHOLE_WORD : LETTER;
  }
  return category == UTF8PROC_CATEGORY_SO ? WHOLE_WORD : GAP;
}

bool sfit_words_next(sfit_span *rest, sfit_buffer *word) {
  bool started = false;
  bool apostrophe = false; // one was passed, and belongs to the word if a letter follows
  while (rest->length > 0) {
    int32_t character = 0;
    const ptrdiff_t size =
        utf8proc_iterate((const uint8_t *)rest->text, (ptrdiff_t)rest->length, &character);
    const character_kind kind = size > 0 ? kind_of(character) : GAP;
    if (started && (kind == GAP || kind == WHOLE_WORD)) {
      break;
    }
    *rest = sfit_span_from(*rest, size > 0 ? (size_t)size : 1);
    if (kind == LETTER || kind == WHOLE_WORD || (kind == MARK && started)) {
      uint8_t bytes[4];
      sfit_buffer_add(word, "'", apostrophe);
      sfit_buffer_add(word, bytes,
                      (size_t)utf8proc_encode_char(utf8proc_tolower(character), bytes));
      started = true;
    }
    if (kind == WHOLE_WORD) {
      break;
    }
    apostrophe = started && kind == APOSTROPHE;
  }
  return started;
}
