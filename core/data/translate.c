// SPDX-License-Identifier: GPL-3.0-or-later
// Carries examples into another vocabulary.
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/data/select.h"

#include <string.h>

typedef struct translation {
  uint32_t *attributes[SFIT_SOURCES]; // each old attribute's new number, or SFIT_NO_ID
  uint32_t *labels;
  size_t *origins; // for each new example, the old one
  // Room for one output.
  int32_t *gold;
  uint32_t *candidates;
} translation;

static uint32_t *match_names(const sfit_names *from, const sfit_names *to) {
  uint32_t *ids = sfit_allocate(from->count, sizeof *ids);
  const bool same = from->count > 0 && from->text.length == to->text.length &&
                    memcmp(from->text.bytes, to->text.bytes, to->text.length) == 0;
  size_t next = 0; // names mostly keep their order, which spares a look-up
  for (size_t i = 0; ids != NULL && i < from->count; i++) {
    const char *name = sfit_names_text(from, i);
    const size_t length = sfit_names_length(from, i);
    const bool in_order = same || (next < to->count && sfit_names_length(to, next) == length &&
                                   memcmp(sfit_names_text(to, next), name, length) == 0);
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
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    const sfit_rows *rows = &from->rows[s];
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
  t->origins = sfit_allocate(from->count, sizeof *t->origins);
  t->gold = sfit_allocate(longest, sizeof *t->gold);
  t->candidates = sfit_allocate(longest, sizeof *t->candidates);
  to->path = from->path != NULL ? strdup(from->path) : NULL;
  to->total = from->total;
  return t->origins != NULL && t->gold != NULL && t->candidates != NULL &&
         (to->path != NULL || from->path == NULL) && match_labels(from, to, t) &&
         copy_names(&from->clusters, &to->clusters) && copy_names(&from->folds, &to->folds);
}

// ---- The rows, once the new data set has its examples and counts their rows ----

typedef struct row_work {
  const sfit_dataset *from;
  const size_t *origins;
  sfit_source source;
  const uint32_t *new_ids;
  bool drops; // some attribute has no new number
  sfit_dataset *to;
} row_work;

// Leaves each row's number of entries where its end will stand.
static void count_entries(void *context, size_t first, size_t end) {
  const row_work *self = context;
  for (size_t i = first; i < end; i++) {
    const sfit_rows from = sfit_dataset_rows(self->from, self->origins[i], self->source);
    size_t *starts =
        self->to->rows[self->source].starts + self->to->records[i].first_row[self->source];
    for (size_t r = 0; r < from.count; r++) {
      size_t count = from.starts[r + 1] - from.starts[r];
      for (size_t e = from.starts[r]; self->drops && e < from.starts[r + 1]; e++) {
        count -= self->new_ids[from.ids[e]] == SFIT_NO_ID;
      }
      starts[r + 1] = count;
    }
  }
}

static void copy_entries(void *context, size_t first, size_t end) {
  const row_work *self = context;
  const sfit_rows to = self->to->rows[self->source];
  for (size_t i = first; i < end; i++) {
    const sfit_rows from = sfit_dataset_rows(self->from, self->origins[i], self->source);
    const size_t row = self->to->records[i].first_row[self->source];
    size_t next = to.starts[row];
    for (size_t e = from.starts[0]; e < from.starts[from.count]; e++) {
      const uint32_t id = self->new_ids[from.ids[e]];
      if (id != SFIT_NO_ID && to.values != NULL) {
        to.values[next] = from.values[e];
      }
      if (id != SFIT_NO_ID) {
        to.ids[next++] = id;
      }
    }
    if (from.use_count > 0) {
      memcpy(to.words + row * to.use_count, from.words,
             from.count * to.use_count * sizeof *to.words);
    }
  }
}

static void drop_values_of_1(sfit_rows *rows) {
  for (size_t e = 0; rows->values != NULL && e < rows->entries; e++) {
    if (rows->values[e] != 1) {
      return;
    }
  }
  free(rows->values);
  rows->values = NULL;
  rows->values_capacity = 0;
}

static bool translate_rows(row_work work, int threads) {
  const sfit_rows *from = &work.from->rows[work.source];
  sfit_rows *to = &work.to->rows[work.source];
  for (size_t a = 0; a < work.from->vocabulary->attributes[work.source].names.count; a++) {
    work.drops |= work.new_ids[a] == SFIT_NO_ID;
  }
  if (!SFIT_RESERVE(to->starts, to->starts_capacity, to->count + 1)) {
    return false;
  }
  threads = sfit_threads_for(from->entries, threads);
  sfit_threads_split(work.to->count, threads, count_entries, &work);
  to->starts[0] = 0;
  for (size_t r = 0; r < to->count; r++) {
    to->starts[r + 1] += to->starts[r];
  }
  to->entries = to->starts[to->count];
  if (!SFIT_RESERVE(to->ids, to->ids_capacity, to->entries) ||
      (from->values != NULL && !SFIT_RESERVE(to->values, to->values_capacity, to->entries)) ||
      !SFIT_RESERVE(to->words, to->words_capacity, to->count * to->use_count)) {
    return false;
  }
  sfit_threads_split(work.to->count, threads, copy_entries, &work);
  drop_values_of_1(to);
  return true;
}

// ---- The whole ----

static sfit_status translate_example(const sfit_dataset *from, size_t i, translation *t,
                                     sfit_dataset *to, sfit_error *error) {
  t->origins[to->count] = i;
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(to->vocabulary, s)) {
      to->rows[s].count += sfit_source_rows(s, from->records[i].items);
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
                                   int threads, sfit_dataset *translated, sfit_error *error) {
  const sfit_dataset *from = examples.data;
  translation t = {0};
  translated->vocabulary = vocabulary;
  sfit_status status = begin(from, translated, &t) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (size_t i = 0; status == SFIT_OK && i < from->count; i++) {
    if (sfit_subset_has(examples, i)) {
      status = translate_example(from, i, &t, translated, error);
    }
  }
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    const row_work work = {from, t.origins, s, t.attributes[s], .to = translated};
    if (status == SFIT_OK && translated->rows[s].count > 0 && !translate_rows(work, threads)) {
      status = SFIT_OUT_OF_MEMORY(error);
    }
    free(t.attributes[s]);
  }
  free(t.labels);
  free(t.origins);
  free(t.gold);
  free(t.candidates);
  return status == SFIT_OK ? sfit_dataset_standardize(translated, error) : status;
}
