// SPDX-License-Identifier: GPL-3.0-or-later
// One fit: from training examples to a model with its weights.
#ifndef SFIT_MODEL_FIT_FIT_H
#define SFIT_MODEL_FIT_FIT_H

#include "core/data/select.h"
#include "core/loss/loss.h"
#include "core/loss/penalty.h"
#include "model/model.h"
#include "optim/progress.h"

typedef struct sfit_design {
  const sfit_schema *schema;   // copied; may be null
  const sfit_value *structure; // that section, a map; copied
  const sfit_catalog *catalog;
  sfit_pair_choice pairs;
  double min_count;
  bool standardize;
  sfit_reference_choice references;
  bool adapts;            // objective.toward is init: see adapt.h
  const sfit_model *init; // the starting weights, if they are a model's
  int threads;            // the model is the same for any number
  const sfit_team *team;
  const sfit_warnings *warnings;
} sfit_design;

// Builds a model with zero weights from these examples alone: names, scaling, learnt state and
// layout. `data`, zeroed, receives the examples in the model's vocabulary, so the caller may then
// free the ones it read. Too many weights for this machine are declined before they are allocated.
sfit_status sfit_model_design(const sfit_design *design, sfit_subset training, sfit_model **model,
                              sfit_dataset *data, sfit_error *error);

// About how many bytes a fit of this model takes.
double sfit_fit_memory(const sfit_model *model, const sfit_dataset *data);

typedef struct sfit_fit_settings {
  sfit_loss_settings loss;
  sfit_penalty penalty;
  const sfit_value *optimizer; // that section, after sfit_optimizer_check
  int threads;
  const sfit_team *team;

  void *context;
  // After each iteration, and at the starting point. May be null.
  sfit_request (*observe)(void *context, const sfit_progress *progress);
  // May be null. Any thread asks it within an iteration, and true gives that iteration up: the fit
  // checkpoints the last finished one, and stops.
  bool (*interrupted)(void *interrupt_context);
  void *interrupt_context;
  // Receives the optimizer's state when `observe` asked for it. The model has its weights then.
  sfit_status (*checkpoint)(void *context, const sfit_buffer *state, sfit_error *error);
  // Such a state, to go on from, bit for bit; or null bytes to start at the model's weights.
  sfit_cursor resume;
} sfit_fit_settings;

typedef struct sfit_fit_result {
  sfit_progress last;
  double loss;      // without the penalty
  sfit_trace trace; // the caller frees `rows`, also after a failure
} sfit_fit_result;

// Minimizes the objective, and leaves the last weights in the model however the fit stopped.
sfit_status sfit_model_fit(sfit_model *model, const sfit_dataset *data,
                           const sfit_fit_settings *fitting, sfit_fit_result *fit,
                           sfit_error *error);

// The loss of this model on these examples, for sfit_loss_create.
sfit_loss_setup sfit_fitting_loss(const sfit_fit_settings *fitting, const sfit_model *model,
                                  const sfit_dataset *data);

// The penalty at `weights`; and whether it applies to one weight.
double sfit_model_penalty(const sfit_model *model, sfit_penalty penalty, const double *weights);
bool sfit_model_penalizes(const sfit_model *model, sfit_penalty penalty, size_t weight);

#endif
