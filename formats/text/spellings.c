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

static sfit_span find_other(sfit_spellings *spellings, const sfit_names *known, sfit_span name) {
  if (known->count > MOST_NAMES && !spellings->merge) {
    return (sfit_span){0};
  }
  index_names(spellings, known);
  const sfit_span key = make_key(spellings, name);
  const uint32_t id = sfit_names_find(&spellings->keys, key.text, key.length);
  return id != SFIT_NO_ID && !spellings->failed
             ? sfit_span_of(sfit_names_text(known, spellings->firsts[id]))
             : (sfit_span){0};
}

void sfit_spellings_free(sfit_spellings *spellings) {
  sfit_names_free(&spellings->keys);
  sfit_buffer_free(&spellings->key);
  free(spellings->firsts);
  *spellings = (sfit_spellings){0};
}

sfit_spellings sfit_spellings_for(const sfit_value *data, bool tabular) {
  const char *rule = sfit_value_text(data, "spellings", "");
  return (sfit_spellings){.merge = strcmp(rule, "merge") == 0,
                          .distinct = strcmp(rule, "distinct") == 0,
                          .tabular = tabular};
}

static bool is_whole(sfit_span name) {
  size_t whole = 0;
  return sfit_span_index(cut_point(sfit_span_from(name, name.length > 0 && name.text[0] == '-')),
                         &whole);
}

sfit_span sfit_spellings_whole(sfit_span name) {
  return is_whole(name) ? cut_point(name) : name;
}

// Whether two spellings are one number or one truth. They may follow `column=`.
static bool are_one_value(sfit_span a, sfit_span b) {
  const char *equals = memrchr(a.text, '=', a.length);
  const size_t start = equals != NULL ? (size_t)(equals - a.text) + 1 : 0;
  if (start > b.length || memcmp(a.text, b.text, start) != 0) {
    return false;
  }
  a = sfit_span_from(a, start);
  b = sfit_span_from(b, start);
  return sfit_span_is_keyword(a, "true") || sfit_span_is_keyword(a, "false") ? a.length == b.length
                                                                             : is_whole(a);
}

sfit_span sfit_spellings_choose(sfit_spellings *spellings, const sfit_names *known, sfit_span name,
                                sfit_span *rival) {
  *rival = (sfit_span){0};
  if (sfit_names_find(known, name.text, name.length) != SFIT_NO_ID) {
    return name;
  }
  const sfit_span other = find_other(spellings, known, name);
  if (other.text != NULL &&
      (spellings->merge || (spellings->tabular && are_one_value(name, other)))) {
    return other;
  }
  *rival = spellings->distinct ? *rival : other;
  return name;
}

sfit_status sfit_spellings_refuse(sfit_span name, sfit_span rival, sfit_place place,
                                  sfit_error *error) {
  return SFIT_REFUSE(error, place,
                     "'%.*s' and '%.*s' differ only in case, width or a final period; set "
                     "data.spellings to merge if they are the same, or to distinct",
                     SFIT_SHOWN(name), SFIT_SHOWN(rival));
}

sfit_status sfit_spellings_add(sfit_spellings *spellings, sfit_names *names, sfit_span name,
                               sfit_place place, uint32_t *id, sfit_error *error) {
  *id = sfit_names_find(names, name.text, name.length);
  if (*id != SFIT_NO_ID) {
    return SFIT_OK;
  }
  sfit_span rival;
  name = sfit_spellings_choose(spellings, names, name, &rival);
  if (rival.text != NULL) {
    return sfit_spellings_refuse(name, rival, place, error);
  }
  *id = spellings->failed ? SFIT_NO_ID : sfit_names_add(names, name.text, name.length);
  return *id != SFIT_NO_ID ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}
