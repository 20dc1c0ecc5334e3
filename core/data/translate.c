// SPDX-License-Identifier: GPL-3.0-or-later
// Carries examples into another vocabulary.
#include "core/base/memory.h"
#include "core/data/select.h"

#include <string.h>

typedef struct translation {
  uint32_t *attributes[SFIT_SOURCES]; // each old attribute's new number, or SFIT_NO_ID
  uint32_t *labels;
  // Room for one row, and for one output.
  uint32_t *ids;
  double *values;
  int32_t *gold;
  uint32_t *candidates;
} translation;

static uint32_t *match_names(const sfit_names *from, const sfit_names *to) {
  uint32_t *ids = sfit_allocate(from->count, sizeof *ids);
  size_t next = 0; // names mostly keep their order, which spares a look-up
  for (size_t i = 0; ids != NULL && i < from->count; i++) {
    const char *name = sfit_names_text(from, i);
    const size_t length = sfit_names_length(from, i);
    const bool in_order = next < to->count && sfit_names_length(to, next) == length &&
                          memcmp(sfit_names_text(to, next), name, length) == 0;
    ids[i] = in_order ? (uint32_t)next : sfit_names_find(to, name, length);
    next = ids[i] != SFIT_NO_ID ? ids[i] + 1 : next;
  }
  return ids;
}

static bool copy_names(const sfit_names *from, sfit_names *to) {
  for (size_t i = 0; i < from->count; i++) {
    if (sfit_names_add(to, sfit_names_text(from, i), sfit_names_length(from, i)) == SFIT_NO_ID) {
      return false;
    }
  }
  return true;
}

// Labels are matched for the whole file, so that a team's members number the new ones alike.
static bool match_labels(const sfit_dataset *from, sfit_dataset *to, translation *t) {
  const size_t count = from->vocabulary->labels.count + from->new_labels.count;
  t->labels = sfit_allocate(count, sizeof *t->labels);
  for (size_t label = 0; t->labels != NULL && label < count; label++) {
    const char *name = sfit_dataset_label(from, label);
    t->labels[label] = sfit_dataset_label_id(to, name, strlen(name));
    if (t->labels[label] == SFIT_NO_ID) {
      return false;
    }
  }
  return t->labels != NULL;
}

static bool match_vectors(const sfit_rows *from, const uint32_t *new_ids, sfit_rows *to) {
  for (size_t u = 0; u < from->use_count; u++) {
    const sfit_vector_use *use = &from->uses[u];
    uint32_t *ids = sfit_rows_use_vectors(to, use->vectors);
    if (ids == NULL) {
      return false;
    }
    for (size_t d = 0; d < use->vectors->dimensions; d++) {
      ids[d] = use->ids[d] != SFIT_NO_ID ? new_ids[use->ids[d]] : SFIT_NO_ID;
    }
  }
  return true;
}

static bool begin(const sfit_dataset *from, sfit_dataset *to, translation *t) {
  size_t longest_row = 0;
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    const sfit_rows *rows = &from->rows[s];
    for (size_t r = 0; r < rows->count; r++) {
      longest_row = sfit_max(longest_row, rows->starts[r + 1] - rows->starts[r]);
    }
    t->attributes[s] =
        match_names(&from->vocabulary->attributes[s].names, &to->vocabulary->attributes[s].names);
    if (t->attributes[s] == NULL || !match_vectors(rows, t->attributes[s], &to->rows[s])) {
      return false;
    }
  }
  size_t longest = 0;
  for (size_t i = 0; i < from->count; i++) {
    longest = sfit_max(longest, sfit_max(from->records[i].items, sfit_dataset_variables(from, i)));
  }
  t->ids = sfit_allocate(longest_row, sizeof *t->ids);
  t->values = sfit_allocate(longest_row, sizeof *t->values);
  t->gold = sfit_allocate(longest, sizeof *t->gold);
  t->candidates = sfit_allocate(longest, sizeof *t->candidates);
  to->path = from->path != NULL ? strdup(from->path) : NULL;
  to->total = from->total;
  return t->ids != NULL && t->values != NULL && t->gold != NULL && t->candidates != NULL &&
         (to->path != NULL || from->path == NULL) && match_labels(from, to, t) &&
         copy_names(&from->clusters, &to->clusters) && copy_names(&from->folds, &to->folds);
}

static bool translate_rows(sfit_rows from, const uint32_t *new_ids, translation *t, sfit_rows *to) {
  for (size_t r = 0; r < from.count; r++) {
    size_t count = 0;
    for (size_t e = from.starts[r]; e < from.starts[r + 1]; e++) {
      const uint32_t id = new_ids[from.ids[e]];
      t->ids[count] = id;
      t->values[count] = sfit_rows_value(&from, e);
      count += id != SFIT_NO_ID;
    }
    if (!sfit_rows_add(to, t->ids, from.values != NULL ? t->values : NULL, count) ||
        !sfit_rows_end(to)) {
      return false;
    }
    for (size_t u = 0; u < from.use_count; u++) {
      to->words[(to->count - 1) * from.use_count + u] = from.words[r * from.use_count + u];
    }
  }
  return true;
}

static sfit_status translate_example(const sfit_dataset *from, size_t i, translation *t,
                                     sfit_dataset *to, sfit_error *error) {
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(to->vocabulary, s) &&
        !translate_rows(sfit_dataset_rows(from, i, s), t->attributes[s], t, &to->rows[s])) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  const sfit_record *record = &from->records[i];
  const int32_t *gold = sfit_dataset_gold(from, i);
  const sfit_shape shape = sfit_dataset_shape(from, i);
  for (size_t v = 0; v < sfit_dataset_variables(from, i); v++) {
    const uint32_t label = sfit_label_at(shape, gold, v);
    t->gold[v] = label != SFIT_NO_ID ? (int32_t)t->labels[label] : gold[v];
  }
  for (size_t item = 0; from->candidates != NULL && item < record->items; item++) {
    t->candidates[item] = t->labels[from->candidates[record->first_item + item]];
  }
  return sfit_dataset_add(to, *record, t->gold, from->candidates != NULL ? t->candidates : NULL,
                          error);
}

sfit_status sfit_dataset_translate(sfit_subset examples, const sfit_vocabulary *vocabulary,
                                   sfit_dataset *translated, sfit_error *error) {
  const sfit_dataset *from = examples.data;
  translation t = {0};
  translated->vocabulary = vocabulary;
  sfit_status status = begin(from, translated, &t) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (size_t i = 0; status == SFIT_OK && i < from->count; i++) {
    if (sfit_subset_has(examples, i)) {
      status = translate_example(from, i, &t, translated, error);
    }
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    free(t.attributes[s]);
  }
  free(t.labels);
  free(t.ids);
  free(t.values);
  free(t.gold);
  free(t.candidates);
  return status == SFIT_OK ? sfit_dataset_standardize(translated, error) : status;
}
