// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/training.h"

#include "core/base/memory.h"
#include "model/fit/init_tags.h"
#include "model/fit/outliers.h"
#include "model/weights.h"

#include <string.h>

static void warn_of_unused(const sfit_model *model, sfit_source source, const char *rows,
                           char letter, const sfit_warnings *warnings) {
  bool unused = sfit_vocabulary_has(&model->vocabulary, source);
  for (size_t t = 0; t < model->oracle->table_count; t++) {
    unused = unused && model->oracle->tables[t].source != source;
  }
  if (unused && model->max_items > 1) {
    sfit_warn(warnings, (sfit_place){0},
              "structure '%s' has no weights on %s, so the %c templates are skipped",
              model->oracle->structure.name, rows, letter);
  }
}

// An example with no known value adds nothing to the loss. With a weight of 0 it is also no part of
// the n of a BIC, of the clusters, or of any other count behind an estimate.
static void clear_unlabelled_weights(sfit_dataset *data) {
  for (size_t e = 0; e < data->count; e++) {
    const size_t unknowns = sfit_dataset_unknowns(data, e);
    if (unknowns > 0 && unknowns == sfit_dataset_variables(data, e)) {
      data->records[e].weight = 0;
    }
  }
}

static sfit_status start_weights(const sfit_design *design, const char *init,
                                 sfit_training *training, sfit_error *error) {
  sfit_model *model = training->model;
  if (design->init == NULL && init == NULL) {
    return design->adapts ? SFIT_FAIL(error, SFIT_INVALID,
                                      "objective.toward is init, but `init` is not set; name the "
                                      "model to adapt there")
                          : SFIT_OK;
  }
  // Otherwise `init` is only where the search starts, and the result does not depend on it.
  const bool decisive =
      design->adapts || sfit_value_number(training->fitting.optimizer, "max_iterations", 1) == 0;
  SFIT_TRY(decisive && design->init != NULL
               ? sfit_init_tags_check(design, init, model, &training->data, error)
               : SFIT_OK);
  const sfit_weight_origin from = {design->init, init, design->adapts,
                                   init != NULL ? design->warnings : NULL, decisive};
  SFIT_TRY(sfit_weights_start(model, &from, error));
  if (!design->adapts) {
    return SFIT_OK;
  }
  model->toward = sfit_allocate(model->layout.weight_count, sizeof *model->toward);
  if (model->toward == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  memcpy(model->toward, model->weights, model->layout.weight_count * sizeof *model->toward);
  return SFIT_OK;
}

sfit_status sfit_training_create(const sfit_design *design, const sfit_fit_settings *fitting,
                                 sfit_subset examples, const char *init, sfit_training *training,
                                 sfit_error *error) {
  *training = (sfit_training){.fitting = *fitting};
  sfit_model *loaded = NULL;
  sfit_status status = sfit_team_agree(
      design->team,
      init != NULL ? sfit_init_model_read(init, design->catalog, &loaded, error) : SFIT_OK, error);
  sfit_design filled = *design;
  filled.threads = fitting->threads;
  filled.init = init != NULL ? loaded : design->init;
  // Without a penalty standardising changes no result, but beside outliers it would round a
  // column's other values to nearly one number.
  if (status == SFIT_OK && design->standardize && fitting->penalty.l1 == 0 &&
      fitting->penalty.l2 == 0) {
    bool outliers = false;
    status = sfit_outliers_exist(examples.data, design->team, &outliers, error);
    filled.standardize = !outliers;
  }
  if (status == SFIT_OK) {
    status = sfit_model_design(&filled, examples, &training->model, &training->data, error);
  }
  if (status == SFIT_OK) {
    clear_unlabelled_weights(&training->data);
    warn_of_unused(training->model, SFIT_SOURCE_STEP, "steps", 'B', design->warnings);
    warn_of_unused(training->model, SFIT_SOURCE_SEGMENT, "segments", 'S', design->warnings);
    status = sfit_references_choose(training->model, &design->references, &training->data,
                                    examples.data->vocabulary, design->team, error);
  }
  if (status == SFIT_OK) {
    status = start_weights(&filled, init, training, error);
  }
  sfit_model_free(loaded);
  status = sfit_team_agree(design->team, status, error);
  if (status != SFIT_OK) {
    sfit_training_free(training);
  }
  return status;
}

void sfit_training_free(sfit_training *training) {
  free(training->fit.trace.rows);
  sfit_dataset_free(&training->data);
  sfit_model_free(training->model);
  *training = (sfit_training){0};
}

sfit_status sfit_training_fit(sfit_training *training, sfit_error *error) {
  free(training->fit.trace.rows);
  const sfit_status status =
      sfit_model_fit(training->model, &training->data, &training->fitting, &training->fit, error);
  return sfit_team_agree(training->fitting.team, status, error);
}

// A fit of 0 iterations asks about its starting weights, and has stopped as it was told to.
sfit_status sfit_training_verdict(const sfit_training *training, const char *title,
                                  const sfit_warnings *warnings, sfit_error *error) {
  const sfit_progress *last = &training->fit.last;
  const bool stalled = last->stop == SFIT_STOP_STALLED;
  if (stalled && title == NULL) {
    SFIT_TRY(sfit_outliers_refuse(training->model, &training->data, &training->fitting, NULL,
                                  "hides whether the fit has reached its minimum", error));
    return SFIT_FAIL(
        error, SFIT_FAILED,
        "%s, at iteration %zu with gradient norm %.3g; look for outliers and codes for missing "
        "values in the data, or raise objective.l2",
        last->stop_words, last->iteration, last->gradient_norm);
  }
  if (stalled || (last->stop != SFIT_STOP_CONVERGED && last->iteration > 0)) {
    sfit_warn(warnings, (sfit_place){0}, "%s%s%s, with gradient norm %.3g%s",
              title != NULL ? title : "", title != NULL ? ": " : "", last->stop_words,
              last->gradient_norm, stalled ? "" : "; raise optimizer.max_iterations");
  }
  return SFIT_OK;
}
