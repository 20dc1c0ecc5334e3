// SPDX-License-Identifier: GPL-3.0-or-later
// Draws a vocabulary from training examples.
#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/data/moments.h"

#include <math.h>
#include <stdatomic.h>

static void count_labels(sfit_subset training, double *counts) {
  const sfit_dataset *data = training.data;
  for (size_t i = 0; i < data->count; i++) {
    const sfit_record *record = &data->records[i];
    const sfit_shape shape = sfit_dataset_shape(data, i);
    const size_t count = data->candidates != NULL ? record->items : shape.variables;
    for (size_t k = 0; sfit_subset_has(training, i) && k < count; k++) {
      const uint32_t label = data->candidates != NULL
                                 ? data->candidates[record->first_item + k]
                                 : sfit_label_at(shape, sfit_dataset_gold(data, i), k);
      if (label != SFIT_NO_ID) {
        counts[label] += record->weight;
      }
    }
  }
}

static sfit_status keep_labels(sfit_subset training, bool listed, const sfit_team *team,
                               double *counts, sfit_names *kept, sfit_error *error) {
  const sfit_vocabulary *all = training.data->vocabulary;
  SFIT_TRY(sfit_team_allocated(team, counts != NULL, error));
  count_labels(training, counts);
  sfit_team_sum(team, counts, all->labels.count);
  const bool keeps_all =
      listed || all->task->has_levels || all->task->labels == SFIT_LABELS_VARIABLES;
  bool any_known = false;
  for (size_t label = 0; label < all->labels.count; label++) {
    any_known |= counts[label] > 0;
    if ((counts[label] > 0 || keeps_all) &&
        sfit_names_add(kept, sfit_names_text(&all->labels, label),
                       sfit_names_length(&all->labels, label)) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  if (all->task->labels == SFIT_LABELS_IN_VALUES && !any_known) {
    return SFIT_REFUSE(error, ((sfit_place){training.data->path, 0, 0}),
                       "no training example has a known label and a weight above 0; check "
                       "data.label, data.unknown and data.weight");
  }
  return SFIT_OK;
}

static bool is_kept(const sfit_attributes *all, size_t a, double count, double min_count) {
  return count > 0 &&
         (min_count <= 1 || count >= min_count || all->kinds[a] == SFIT_ATTRIBUTE_BIAS);
}

static sfit_status keep_all(const sfit_attributes *all, int threads, sfit_attributes *kept,
                            sfit_error *error) {
  kept->kinds = sfit_threads_copy(all->kinds, all->names.count, threads);
  kept->kinds_capacity = all->names.count;
  return kept->kinds != NULL && sfit_names_copy(&all->names, threads, &kept->names)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status keep_attributes(const sfit_attributes *all, const sfit_moments *moments,
                                   double min_count, sfit_attributes *kept, sfit_error *error) {
  enum { GROUP = 32 }; // hashed together, so that their slots arrive together
  const sfit_names *names = &all->names;
  size_t count = 0;
  for (size_t a = 0; a < names->count; a++) {
    count += is_kept(all, a, moments[a].count, min_count);
  }
  bool whole = sfit_names_reserve(&kept->names, count);
  for (size_t first = 0; whole && first < names->count; first += GROUP) {
    const size_t end = sfit_min(first + GROUP, names->count);
    uint32_t hashes[GROUP] = {0};
    for (size_t a = first; a < end; a++) {
      hashes[a - first] =
          sfit_names_hash(&kept->names, sfit_names_text(names, a), sfit_names_length(names, a));
    }
    for (size_t a = first; whole && a < end; a++) {
      whole =
          !is_kept(all, a, moments[a].count, min_count) ||
          sfit_attributes_add_hashed(kept, sfit_names_text(names, a), sfit_names_length(names, a),
                                     hashes[a - first], all->kinds[a]) != SFIT_NO_ID;
    }
  }
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

// Also adds the fills to the sums. An item without the attribute has the value 0, but a candidate
// without it has no such attribute.
static sfit_status keep_fills(const sfit_attributes *all, sfit_source source, double rows,
                              sfit_moments *moments, sfit_attributes *kept, sfit_error *error) {
  kept->fills = sfit_allocate(kept->names.count, sizeof *kept->fills);
  if (kept->fills == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t k = 0; k < kept->names.count; k++) {
    const uint32_t a = sfit_names_find(&all->names, sfit_names_text(&kept->names, k),
                                       sfit_names_length(&kept->names, k));
    const double known =
        (source == SFIT_SOURCE_CANDIDATE ? moments[a].count : rows) - moments[a].gaps;
    const bool number = all->kinds[a] == SFIT_ATTRIBUTE_NUMBER;
    kept->fills[k] = number && known > 0 ? moments[a].sum / known : 0;
    moments[a].sum += moments[a].gaps * kept->fills[k];
  }
  return SFIT_OK;
}

// `around` holds the moments about `means`. A row without the attribute has the value 0.
static sfit_status keep_scales(const sfit_attributes *all, const double *means,
                               const sfit_moments *around, double rows, bool centre,
                               sfit_attributes *kept, sfit_error *error) {
  kept->means = sfit_allocate(kept->names.count, sizeof *kept->means);
  kept->scales = sfit_allocate(kept->names.count, sizeof *kept->scales);
  if (kept->means == NULL || kept->scales == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t k = 0; k < kept->names.count; k++) {
    const uint32_t a = sfit_names_find(&all->names, sfit_names_text(&kept->names, k),
                                       sfit_names_length(&kept->names, k));
    const double absent = fmax(rows - around[a].count, 0);
    const double filled = kept->fills != NULL ? kept->fills[k] - means[a] : 0;
    const double deviation =
        sqrt((around[a].squares + absent * means[a] * means[a] + around[a].gaps * filled * filled) /
             rows);
    const bool number = all->kinds[a] == SFIT_ATTRIBUTE_NUMBER;
    const bool varies = isfinite(deviation) && deviation > 1e-12 * fabs(means[a]);
    kept->means[k] = number && centre ? means[a] : 0;
    kept->scales[k] = number && varies ? deviation : 1;
  }
  return SFIT_OK;
}

// The deviation takes a second pass, about the mean: sums of raw squares lose a column such as a
// date, whose mean dwarfs its spread.
static sfit_status learn_scales(sfit_subset training, sfit_source source,
                                const sfit_moments *moments, double rows, const sfit_team *team,
                                sfit_attributes *kept, sfit_error *error) {
  const sfit_attributes *all = &training.data->vocabulary->attributes[source];
  double *means = sfit_allocate(all->names.count, sizeof *means);
  sfit_moments *around = NULL;
  sfit_status status = sfit_team_allocated(team, means != NULL, error);
  if (status == SFIT_OK) {
    for (size_t a = 0; a < all->names.count; a++) {
      means[a] = moments[a].sum / rows;
    }
    status = sfit_moments_measure(training, source, means, team, &around, &rows, error);
  }
  if (status == SFIT_OK) {
    // A candidate's constant is not in every row, so it cannot absorb a shift.
    const bool centre = source != SFIT_SOURCE_CANDIDATE && sfit_attributes_bias(kept) != SFIT_NO_ID;
    status =
        sfit_team_agree(team, keep_scales(all, means, around, rows, centre, kept, error), error);
  }
  free(means);
  free(around);
  return status;
}

typedef struct marking {
  const sfit_dataset *data;
  sfit_source source;
  atomic_bool *occurs; // [attributes]
} marking;

static void mark_attributes(void *context, size_t first, size_t end) {
  const marking *self = context;
  const sfit_dataset *data = self->data;
  atomic_bool *occurs = self->occurs;
  for (size_t i = first; i < end; i++) {
    if (data->records[i].weight == 0) {
      continue;
    }
    const sfit_rows rows = sfit_dataset_rows(data, i, self->source);
    for (size_t e = rows.starts[0], last = rows.starts[rows.count]; e < last; e++) {
      if (!atomic_load_explicit(&occurs[rows.ids[e]], memory_order_relaxed)) {
        atomic_store_explicit(&occurs[rows.ids[e]], true, memory_order_relaxed);
      }
    }
  }
}

// Whether every attribute stands in the sparse rows of an example with a weight above 0. It is much
// quicker to find that than their moments. False also if no memory is left.
static bool all_occur(const sfit_dataset *data, sfit_source source, int threads) {
  const size_t count = data->vocabulary->attributes[source].names.count;
  marking self = {data, source, sfit_allocate(count, sizeof *self.occurs)};
  bool all = self.occurs != NULL;
  if (all) {
    sfit_threads_split(data->count, sfit_threads_for(data->rows[source].entries, threads),
                       mark_attributes, &self);
  }
  for (size_t a = 0; all && a < count; a++) {
    all = atomic_load_explicit(&self.occurs[a], memory_order_relaxed);
  }
  free(self.occurs);
  return all;
}

static sfit_status learn_attributes(sfit_subset training, sfit_source source, double min_count,
                                    bool standardize, int threads, const sfit_team *team,
                                    sfit_attributes *kept, sfit_error *error) {
  const sfit_attributes *all = &training.data->vocabulary->attributes[source];
  if (min_count <= 1 && !standardize && !all->has_gaps && sfit_team_size(team) == 1 &&
      training.member == NULL && all_occur(training.data, source, threads)) {
    return keep_all(all, threads, kept, error);
  }
  sfit_moments *moments = NULL;
  double rows = 0;
  sfit_status status = sfit_moments_measure(training, source, NULL, team, &moments, &rows, error);
  if (status == SFIT_OK) {
    status = sfit_team_agree(team, keep_attributes(all, moments, min_count, kept, error), error);
  }
  if (status == SFIT_OK && all->has_gaps) {
    status = sfit_team_agree(team, keep_fills(all, source, rows, moments, kept, error), error);
  }
  if (status == SFIT_OK && standardize && kept->names.count > 0) {
    status = learn_scales(training, source, moments, rows, team, kept, error);
  }
  free(moments);
  return status;
}

sfit_status sfit_vocabulary_learn(sfit_subset training, bool labels_listed, double min_count,
                                  bool standardize, int threads, const sfit_team *team,
                                  sfit_vocabulary *vocabulary, sfit_error *error) {
  const sfit_vocabulary *all = training.data->vocabulary;
  vocabulary->task = all->task;
  vocabulary->sources = all->sources;
  double *counts =
      sfit_allocate(all->labels.count + training.data->new_labels.count, sizeof *counts);
  const sfit_status status =
      keep_labels(training, labels_listed, team, counts, &vocabulary->labels, error);
  free(counts);
  SFIT_TRY(sfit_team_agree(team, status, error));
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(all, s)) {
      SFIT_TRY(learn_attributes(training, s, min_count, standardize, threads, team,
                                &vocabulary->attributes[s], error));
    }
  }
  return SFIT_OK;
}
