// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/corpus.h"

#include "analysis/data_warnings.h"
#include "core/base/memory.h"
#include "model/fit/adapt.h"
#include "model/weights.h"

#include <math.h>

sfit_status sfit_copies_agree(const sfit_team *team, uint64_t hash, const char *name,
                              sfit_error *error) {
  const double mine = (double)(hash >> 11); // as much as a double holds
  double first = sfit_team_rank(team) == 0 ? mine : 0;
  sfit_team_sum(team, &first, 1);
  const sfit_status status =
      mine == first ? SFIT_OK
                    : SFIT_FAIL(error, SFIT_INVALID,
                                "%s differs between the ranks; give each machine the same", name);
  return sfit_team_agree(team, status, error);
}

sfit_status sfit_data_file_read(const sfit_reading *reading, const sfit_vocabulary *vocabulary,
                                sfit_data_file *file, sfit_error *error) {
  file->data.vocabulary = vocabulary;
  sfit_status status = sfit_reader_open(reading, &file->reader, error);
  if (status == SFIT_OK) {
    status = sfit_reader_read(file->reader, SIZE_MAX, &file->data, error);
  }
  if (status == SFIT_OK) {
    file->hash = sfit_reader_hash(file->reader);
    file->counts = sfit_reader_counts(file->reader);
    status = sfit_dataset_standardize(&file->data, error);
  }
  if (!reading->keep_text) {
    sfit_reader_close(file->reader);
    file->reader = NULL;
  }
  SFIT_TRY(sfit_team_agree(reading->team, status, error));
  return sfit_copies_agree(reading->team, file->hash, file->data.path, error);
}

void sfit_data_file_free(sfit_data_file *file) {
  sfit_reader_close(file->reader);
  sfit_dataset_free(&file->data);
  *file = (sfit_data_file){0};
}

// data.dev loses the attributes that the vocabulary lacks, but an adapted model has more than the
// training file.
static sfit_status add_init_attributes(const sfit_value *config, const sfit_catalog *catalog,
                                       sfit_vocabulary *vocabulary, sfit_error *error) {
  const char *path = sfit_value_text(config, "init", NULL);
  if (path == NULL || !sfit_config_design(config).adapts) {
    return SFIT_OK;
  }
  sfit_model *old = NULL;
  SFIT_TRY(sfit_init_model_read(path, catalog, &old, error));
  const bool whole = old == NULL || sfit_adapt_attributes(old, vocabulary);
  sfit_model_free(old);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_corpus_read(const sfit_value *config, const sfit_catalog *catalog,
                             sfit_reading reading, sfit_corpus *corpus, sfit_error *error) {
  const sfit_value *data = sfit_value_get(config, "data");
  reading.files = sfit_value_get(data, "train");
  reading.growing = &corpus->vocabulary;
  SFIT_TRY(sfit_data_file_read(&reading, &corpus->vocabulary, &corpus->train, error));
  SFIT_TRY(sfit_warn_of_columns(&corpus->train.data, reading.team, reading.warnings, error));
  reading.files = sfit_value_get(data, "dev");
  reading.growing = NULL;
  if (reading.files == NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_team_agree(
      reading.team, add_init_attributes(config, catalog, &corpus->vocabulary, error), error));
  return sfit_data_file_read(&reading, &corpus->vocabulary, &corpus->dev, error);
}

void sfit_corpus_free(sfit_corpus *corpus) {
  sfit_data_file_free(&corpus->train);
  sfit_data_file_free(&corpus->dev);
  sfit_vocabulary_free(&corpus->vocabulary);
  *corpus = (sfit_corpus){0};
}

// What a split keeps whole: clusters if there are any, else examples.
typedef struct units {
  bool clusters;
  size_t count;
  size_t tested;
} units;

static sfit_status count_parts(const sfit_value *config, units *all, sfit_split *split,
                               sfit_error *error) {
  const sfit_value *data = sfit_value_get(config, "data");
  const sfit_value *validation = sfit_value_get(config, "validation");
  const char *noun = all->clusters ? "clusters" : "examples";
  const double fraction = sfit_value_number(data, "test_fraction", 0);
  all->tested = (size_t)round(fraction * (double)all->count);
  split->has_test = fraction > 0;
  if (split->has_test && (all->tested == 0 || all->tested == all->count)) {
    return SFIT_REFUSE(error, sfit_value_place(data, "test_fraction"),
                       "data.test_fraction %g of %zu %s leaves none to %s; change it", fraction,
                       all->count, noun, all->tested == 0 ? "test on" : "fit");
  }
  if (sfit_value_get(data, "fold") != NULL) {
    split->folds = split->data->folds.count;
    if (split->folds < 2) {
      return SFIT_REFUSE(error, sfit_value_place(data, "fold"),
                         "data.fold puts every example in one fold; name another column");
    }
    return SFIT_OK;
  }
  split->folds = (size_t)sfit_value_number(validation, "folds", 0);
  if (split->folds > all->count - all->tested) {
    return SFIT_REFUSE(error, sfit_value_place(validation, "folds"),
                       "%zu folds are more than the %zu %s to train on; use fewer", split->folds,
                       all->count - all->tested, noun);
  }
  return SFIT_OK;
}

// Units are shuffled. The first of them are the test set, and the rest are dealt out to the folds.
static void deal(const sfit_value *config, units all, size_t *positions, sfit_split *split) {
  const sfit_dataset *data = split->data;
  sfit_random random = sfit_random_start((uint64_t)sfit_value_number(config, "seed", 0), 0);
  for (size_t u = 0; u < all.count; u++) {
    const size_t other = sfit_random_below(&random, u + 1);
    positions[u] = positions[other];
    positions[other] = u;
  }
  const bool given = sfit_config_get(config, "data.fold") != NULL;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const size_t position = positions[all.clusters ? record->cluster : record->index];
    const size_t fold = given ? record->fold : position % sfit_max(split->folds, 1);
    split->parts[e] = position < all.tested ? SFIT_NO_FOLD : fold;
  }
}

// A cluster lies in one fold if each of its examples is in the mean of their folds.
static sfit_status check_given_folds(const sfit_dataset *data, const sfit_team *team,
                                     double (*sums)[2], sfit_error *error) {
  for (size_t e = 0; e < data->count; e++) {
    sums[data->records[e].cluster][0] += 1;
    sums[data->records[e].cluster][1] += data->records[e].fold;
  }
  sfit_team_sum(team, (double *)sums, 2 * data->clusters.count);
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    if (sums[record->cluster][0] * record->fold != sums[record->cluster][1]) {
      return SFIT_REFUSE(error, sfit_dataset_place(data, e),
                         "cluster '%s' is in more than one fold; give its examples the same fold",
                         sfit_names_text(&data->clusters, record->cluster));
    }
  }
  return SFIT_OK;
}

// A fold that holds nothing out has no score, and then neither has the mean over the folds.
static sfit_status check_fold_weights(const sfit_value *config, const sfit_split *split,
                                      const sfit_team *team, double *weights, sfit_error *error) {
  const sfit_dataset *data = split->data;
  for (size_t e = 0; split->folds > 0 && e < data->count; e++) {
    if (split->parts[e] != SFIT_NO_FOLD) {
      weights[split->parts[e]] += data->records[e].weight;
    }
  }
  sfit_team_sum(team, weights, split->folds);
  const sfit_value *given = sfit_config_get(config, "data.fold");
  for (size_t f = 0; f < split->folds; f++) {
    if (weights[f] == 0 && given != NULL) {
      return SFIT_REFUSE(error, given->place,
                         "fold '%s' has no example with a weight above 0 outside the test set; "
                         "join it to another",
                         sfit_names_text(&data->folds, f));
    }
    if (weights[f] == 0) {
      return SFIT_REFUSE(error, sfit_config_get(config, "validation.folds")->place,
                         "fold %zu has no example with a weight above 0; use fewer folds", f + 1);
    }
  }
  return SFIT_OK;
}

static sfit_status make_split(const sfit_value *config, const sfit_dataset *data,
                              const sfit_team *team, sfit_split *split, sfit_error *error) {
  units all = {.clusters = data->clusters.count > 0};
  all.count = all.clusters ? data->clusters.count : data->total;
  split->data = data;
  SFIT_TRY(count_parts(config, &all, split, error));
  if (split->folds == 0 && !split->has_test) {
    return SFIT_OK;
  }
  split->parts = sfit_allocate(data->count, sizeof *split->parts);
  split->member = sfit_allocate(data->count, sizeof *split->member);
  size_t *positions = sfit_allocate(all.count, sizeof *positions);
  double *sums = sfit_allocate(split->folds + 2 * data->clusters.count, sizeof *sums);
  const bool made =
      split->parts != NULL && split->member != NULL && positions != NULL && sums != NULL;
  sfit_status status = sfit_team_allocated(team, made, error);
  if (status == SFIT_OK && all.clusters && sfit_config_get(config, "data.fold") != NULL) {
    status = check_given_folds(data, team, (double(*)[2])(sums + split->folds), error);
    status = sfit_team_agree(team, status, error);
  }
  if (status == SFIT_OK) {
    deal(config, all, positions, split);
    status = check_fold_weights(config, split, team, sums, error);
  }
  free(positions);
  free(sums);
  return status;
}

sfit_status sfit_split_create(const sfit_value *config, const sfit_dataset *data,
                              const sfit_team *team, sfit_split *split, sfit_error *error) {
  const sfit_status status = make_split(config, data, team, split, error);
  if (status != SFIT_OK) {
    sfit_split_free(split);
    *split = (sfit_split){0};
  }
  return status;
}

sfit_subset sfit_split_training(sfit_split *split, size_t fold) {
  for (size_t e = 0; split->member != NULL && e < split->data->count; e++) {
    split->member[e] = split->parts[e] != fold && split->parts[e] != SFIT_NO_FOLD;
  }
  return (sfit_subset){split->data, split->member};
}

sfit_subset sfit_split_held_out(sfit_split *split, size_t fold) {
  for (size_t e = 0; e < split->data->count; e++) {
    split->member[e] = split->parts[e] == fold;
  }
  return (sfit_subset){split->data, split->member};
}

void sfit_split_free(sfit_split *split) {
  free(split->parts);
  free(split->member);
  *split = (sfit_split){0};
}
