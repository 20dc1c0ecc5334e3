// SPDX-License-Identifier: GPL-3.0-or-later
// An experiment's data files in memory, and how the training file is split.
#ifndef SFIT_EXPERIMENT_RUN_CORPUS_H
#define SFIT_EXPERIMENT_RUN_CORPUS_H

#include "experiment/config/config.h"
#include "formats/reader.h"

// Each machine may have its own copy of what is named. Refuses copies with different hashes.
sfit_status sfit_copies_agree(const sfit_team *team, uint64_t hash, const char *name,
                              sfit_error *error);

// One whole file, or on a team this member's share of it. Zero-initialise to start.
typedef struct sfit_data_file {
  sfit_dataset data;
  uint64_t hash;
  sfit_counts counts;
  sfit_reader *reader; // stays open if the reading has `keep_text`
} sfit_data_file;

// `vocabulary` is the reading's `growing` one, or else the one to read into, whose scales are
// applied. On the whole team.
sfit_status sfit_data_file_read(const sfit_reading *reading, const sfit_vocabulary *vocabulary,
                                sfit_data_file *file, sfit_error *error);
void sfit_data_file_free(sfit_data_file *file);

// The training file as it was read, with every name that occurs in it. No model sees this
// vocabulary: each draws its own from the examples that it is fitted on. It must not move.
typedef struct sfit_corpus {
  sfit_vocabulary vocabulary;
  sfit_data_file train;
  sfit_data_file dev; // in that vocabulary; empty without data.dev
} sfit_corpus;

// `reading` gives the schema, the team and the warnings.
sfit_status sfit_corpus_read(const sfit_value *config, const sfit_catalog *catalog,
                             sfit_reading reading, sfit_corpus *corpus, sfit_error *error);
void sfit_corpus_free(sfit_corpus *corpus);

#define SFIT_NO_FOLD SIZE_MAX

// It depends on the seed and on each example's number or cluster, never on who holds the example.
typedef struct sfit_split {
  const sfit_dataset *data;
  size_t folds; // 0 without any
  bool has_test;
  size_t *parts; // [data->count]: the example's fold, else 0; or `SFIT_NO_FOLD` for the test set
  bool *member;  // [data->count], behind the subset that was last asked for
} sfit_split;

// The split begins zeroed.
sfit_status sfit_split_create(const sfit_value *config, const sfit_dataset *data,
                              const sfit_team *team, sfit_split *split, sfit_error *error);
// What may be fitted while that fold, or SFIT_NO_FOLD, is held out.
sfit_subset sfit_split_training(sfit_split *split, size_t fold);
// That fold's examples or, for SFIT_NO_FOLD, the test set.
sfit_subset sfit_split_held_out(sfit_split *split, size_t fold);
void sfit_split_free(sfit_split *split);

#endif
