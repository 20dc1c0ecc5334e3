// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/spellings.h"

#include "core/base/memory.h"

enum { MOST_NAMES = 1 << 16 };

// Leaves a run of points alone, since ".." and "..." can be tags.
static sfit_span cut_point(sfit_span name) {
  size_t end = name.length;
  while (end > 0 && name.text[end - 1] == '0') {
    end--;
  }
  const bool point = end > 1 && name.text[end - 1] == '.' && name.text[end - 2] != '.';
  return (sfit_span){name.text, point ? end - 1 : name.length};
}

static sfit_span make_key(sfit_spellings *self, sfit_span name) {
  sfit_buffer_clear(&self->key);
  sfit_span_fold(cut_point(name), &self->key);
  self->failed |= self->key.failed;
  return (sfit_span){sfit_buffer_text(&self->key), self->key.length};
}

static void index_names(sfit_spellings *self, const sfit_names *known) {
  for (; self->indexed < known->count && !self->failed; self->indexed++) {
    const size_t count = self->keys.count;
    const sfit_span key = make_key(self, sfit_span_of(sfit_names_text(known, self->indexed)));
    if (!SFIT_RESERVE(self->firsts, self->firsts_capacity, count + 1) ||
        sfit_names_add(&self->keys, key.text, key.length) == SFIT_NO_ID) {
      self->failed = true;
      return;
    }
    self->firsts[count] = (uint32_t)self->indexed;
  }
}

sfit_span sfit_spellings_find(sfit_spellings *spellings, const sfit_names *known, sfit_span name) {
  if (known->count > MOST_NAMES) {
    return (sfit_span){0};
  }
  index_names(spellings, known);
  const sfit_span key = make_key(spellings, name);
  const uint32_t id = sfit_names_find(&spellings->keys, key.text, key.length);
  return id != SFIT_NO_ID ? sfit_span_of(sfit_names_text(known, spellings->firsts[id]))
                          : (sfit_span){0};
}

void sfit_spellings_free(sfit_spellings *spellings) {
  sfit_names_free(&spellings->keys);
  sfit_buffer_free(&spellings->key);
  free(spellings->firsts);
  *spellings = (sfit_spellings){0};
}

bool sfit_spellings_agree(sfit_span a, sfit_span b) {
  const char *equals = memrchr(a.text, '=', a.length);
  const size_t start = equals != NULL ? (size_t)(equals - a.text) + 1 : 0;
  if (start > b.length || memcmp(a.text, b.text, start) != 0) {
    return false;
  }
  a = sfit_span_from(a, start);
  b = sfit_span_from(b, start);
  const size_t sign = a.length > 0 && a.text[0] == '-';
  size_t whole = 0;
  return sfit_span_is_keyword(a, "true") || sfit_span_is_keyword(a, "false")
             ? a.length == b.length
             : sfit_span_index(cut_point(sfit_span_from(a, sign)), &whole);
}
