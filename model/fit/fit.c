// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/fit.h"

#include "core/objective/objective.h"
#include "optim/minimize.h"

#include <math.h>

typedef struct fitter {
  sfit_model *model;
  const sfit_fit_settings *fitting;
  sfit_objective *objective;
  bool begun; // there is an iteration to go back to
} fitter;

// Small and unpenalised models are fitted for their weights, which need the objective's last
// digits. A large penalised one is fitted to predict, and those digits would double its time.
static double default_tolerance(const sfit_model *model, sfit_penalty penalty) {
  const bool penalised = penalty.l1 > 0 || penalty.l2 > 0;
  return penalised && model->layout.weight_count > 2000 ? 2e-6 : 1e-12;
}

// A sweep's path may end without a penalty, and with fewer weights than `toward` has.
static const double *pulled_to(const sfit_model *model, sfit_penalty penalty) {
  return penalty.l1 > 0 || penalty.l2 > 0 ? model->toward : NULL;
}

static void start(void *context, double *x) {
  const fitter *self = context;
  sfit_objective_variables(self->objective, self->model->weights, x);
}

static void finish(void *context, const double *x) {
  const fitter *self = context;
  sfit_objective_weights(self->objective, x, self->model->weights);
}

static sfit_request observe(void *context, const sfit_progress *progress) {
  fitter *self = context;
  const sfit_fit_settings *fitting = self->fitting;
  self->begun = true;
  return fitting->observe != NULL ? fitting->observe(fitting->context, progress)
                                  : SFIT_REQUEST_CONTINUE;
}

static bool interrupted(const void *context) {
  const fitter *self = context;
  const sfit_fit_settings *fitting = self->fitting;
  return self->begun && fitting->interrupted != NULL &&
         fitting->interrupted(fitting->interrupt_context);
}

static sfit_status checkpoint(void *context, const sfit_buffer *state, sfit_error *error) {
  const sfit_fit_settings *fitting = ((const fitter *)context)->fitting;
  return fitting->checkpoint != NULL ? fitting->checkpoint(fitting->context, state, error)
                                     : SFIT_OK;
}

static sfit_status minimize(fitter *self, const sfit_dataset *data, sfit_fit_result *fit,
                            sfit_error *error) {
  const sfit_fit_settings *fitting = self->fitting;
  sfit_loss_setup setup = sfit_fitting_loss(fitting, self->model, data);
  setup.interrupted = interrupted;
  setup.context = self;
  const bool moves = sfit_value_number(fitting->optimizer, "max_iterations", 1) > 0;
  SFIT_TRY(sfit_objective_create(&setup, fitting->penalty, pulled_to(self->model, fitting->penalty),
                                 moves, &self->objective, error));
  const sfit_minimizing how = {
      .function = sfit_objective_function(self->objective),
      .optimizer = fitting->optimizer,
      .tolerance = sfit_value_number(fitting->optimizer, "tolerance",
                                     default_tolerance(self->model, fitting->penalty)),
      .team = fitting->team,
      .context = self,
      .start = start,
      .finish = finish,
      .observe = observe,
      .checkpoint = checkpoint,
      .resume = fitting->resume};
  SFIT_TRY(sfit_minimize(&how, &fit->trace, error));
  fit->last = fit->trace.rows[fit->trace.count - 1];
  fit->loss =
      fit->last.objective - sfit_model_penalty(self->model, fitting->penalty, self->model->weights);
  return SFIT_OK;
}

sfit_status sfit_model_fit(sfit_model *model, const sfit_dataset *data,
                           const sfit_fit_settings *fitting, sfit_fit_result *fit,
                           sfit_error *error) {
  fitter self = {.model = model, .fitting = fitting};
  *fit = (sfit_fit_result){0};
  const sfit_status status = minimize(&self, data, fit, error);
  sfit_objective_free(self.objective);
  return status;
}

sfit_loss_setup sfit_fitting_loss(const sfit_fit_settings *fitting, const sfit_model *model,
                                  const sfit_dataset *data) {
  return (sfit_loss_setup){.oracle = model->oracle,
                           .layout = &model->layout,
                           .data = data,
                           .settings = fitting->loss,
                           .threads = fitting->threads > 1 ? fitting->threads : 1,
                           .team = fitting->team};
}

double sfit_model_penalty(const sfit_model *model, sfit_penalty penalty, const double *weights) {
  const double *toward = pulled_to(model, penalty);
  double sum = 0;
  for (size_t t = 0; t < model->layout.block_count; t++) {
    const sfit_block *block = &model->layout.blocks[t];
    for (size_t a = 0; a < block->attributes; a++) {
      const bool spared = sfit_penalty_spares(penalty, &model->vocabulary, block->source, a);
      const size_t end = block->first + sfit_block_start(block, a + 1);
      for (size_t w = block->first + sfit_block_start(block, a); !spared && w < end; w++) {
        const double distance = toward != NULL ? weights[w] - toward[w] : weights[w];
        sum += penalty.l1 * fabs(distance) + penalty.l2 * distance * distance;
      }
    }
  }
  return sum;
}

bool sfit_model_penalizes(const sfit_model *model, sfit_penalty penalty, size_t weight) {
  const sfit_pair pair = sfit_layout_pair(&model->layout, weight);
  return (penalty.l1 > 0 || penalty.l2 > 0) &&
         !sfit_penalty_spares(penalty, &model->vocabulary, model->layout.blocks[pair.table].source,
                              pair.attribute);
}
