// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/start.h"

#include "experiment/config/sweep.h"
#include "experiment/run/corpus.h"

typedef struct starter {
  sfit_sweep sweep;
  sfit_corpus corpus;
  sfit_split split;
} starter;

static sfit_status start_first(starter *self, sfit_design design, sfit_start *start,
                               sfit_error *error) {
  sfit_trial *first = self->sweep.trials;
  while (first->position != 0) {
    first++;
  }
  start->config = first->config;
  first->config = NULL;
  design.schema = self->sweep.schemas[first->reading];
  const sfit_reading reading = {
      .schema = design.schema, .team = design.team, .warnings = design.warnings};
  SFIT_TRY(sfit_corpus_read(start->config, reading, &self->corpus, error));
  SFIT_TRY(
      sfit_split_create(start->config, &self->corpus.train.data, design.team, &self->split, error));
  return sfit_corpus_design(start->config, design, sfit_split_training(&self->split, SFIT_NO_FOLD),
                            &start->model, &start->train, error);
}

sfit_status sfit_start_create(const sfit_value *config, sfit_catalog *catalog,
                              const sfit_team *team, const sfit_warnings *warnings,
                              sfit_start *start, sfit_error *error) {
  starter self = {0};
  sfit_status status =
      sfit_team_agree(team, sfit_sweep_create(config, catalog, &self.sweep, error), error);
  if (status == SFIT_OK) {
    start->settings = self.sweep.count;
    const sfit_design design = {.catalog = catalog, .team = team, .warnings = warnings};
    status = start_first(&self, design, start, error);
  }
  sfit_split_free(&self.split);
  sfit_corpus_free(&self.corpus);
  sfit_sweep_free(&self.sweep);
  return status;
}

void sfit_start_free(sfit_start *start) {
  sfit_dataset_free(&start->train);
  sfit_model_free(start->model);
  sfit_value_free(start->config);
  *start = (sfit_start){0};
}
