// SPDX-License-Identifier: GPL-3.0-or-later
#include "optim/optimizers.h"

#include "core/base/memory.h"
#include "core/base/options.h"
#include "optim/search.h"

#include <string.h>

#define FROM_GSL(name, type, help)                                                                 \
  &(const sfit_optimizer) {                                                                        \
    {name, help, NULL, false}, &gsl_multimin_fdfminimizer_##type, NULL, NULL                       \
  }

static const sfit_optimizer *const optimizers[] = {
    &sfit_lbfgs,
    &sfit_newton,
    FROM_GSL("bfgs2", vector_bfgs2, "GSL's BFGS with Fletcher's line search; it keeps one step"),
    FROM_GSL("bfgs", vector_bfgs, "GSL's older BFGS"),
    FROM_GSL("conjugate_pr", conjugate_pr, "GSL's Polak-Ribiere conjugate gradients"),
    FROM_GSL("conjugate_fr", conjugate_fr, "GSL's Fletcher-Reeves conjugate gradients"),
    FROM_GSL("steepest_descent", steepest_descent, "GSL's steepest descent"),
};

const sfit_option sfit_optimizer_options[] = {
    {"type", SFIT_OPTION_TEXT, "lbfgs", 0, 0, NULL, "which optimizer"},
    {"tolerance", SFIT_OPTION_REAL, NULL, 0, 1, NULL,
     "stop when 5 iterations lower the objective by less than this share of it, and it is shown to "
     "be within 50 times that of its minimum (1e-12; 2e-6 for a penalised model of over 2,000 "
     "weights)"},
    {"max_iterations", SFIT_OPTION_INTEGER, NULL, 0, 1e9, NULL,
     "stop here with a warning; 0 evaluates the starting weights (unset, a fit fails after 5000)"},
    {"checkpoint_seconds", SFIT_OPTION_REAL, "60", 0, 1e9, NULL, "how often to write a checkpoint"},
    {0},
};

const sfit_optimizer_info *sfit_optimizer_at(size_t index) {
  return index < SFIT_COUNT_OF(optimizers) ? &optimizers[index]->info : NULL;
}

const sfit_optimizer *sfit_optimizer_of(const sfit_value *section) {
  const char *name = sfit_value_text(section, "type", sfit_optimizer_options[0].fallback);
  for (size_t i = 0; i < SFIT_COUNT_OF(optimizers); i++) {
    if (strcmp(optimizers[i]->info.name, name) == 0) {
      return optimizers[i];
    }
  }
  return NULL;
}

static sfit_status refuse_name(const sfit_value *section, sfit_error *error) {
  sfit_nearest nearest = {.typed = sfit_value_text(section, "type", "")};
  for (size_t i = 0; i < SFIT_COUNT_OF(optimizers); i++) {
    sfit_nearest_offer(&nearest, optimizers[i]->info.name, strlen(optimizers[i]->info.name));
  }
  const sfit_place place = sfit_value_place(section, "type");
  if (nearest.name[0] != '\0') {
    return SFIT_REFUSE(error, place, "there is no optimizer '%s'; did you mean '%s'?",
                       nearest.typed, nearest.name);
  }
  return SFIT_REFUSE(error, place, "there is no optimizer '%s'; 'sfit list' names them",
                     nearest.typed);
}

sfit_status sfit_optimizer_check(sfit_value *section, double l1, sfit_error *error) {
  const sfit_optimizer *optimizer = sfit_optimizer_of(section);
  if (optimizer == NULL) {
    return refuse_name(section, error);
  }
  const sfit_option *const tables[] = {sfit_optimizer_options, optimizer->info.options, NULL};
  SFIT_TRY(sfit_options_apply(tables, "optimizer", section, error));
  if (l1 > 0 && !optimizer->info.takes_l1) {
    return SFIT_REFUSE(error, sfit_value_place(section, "type"),
                       "'%s' needs a smooth objective, and objective.l1 is not; use lbfgs",
                       optimizer->info.name);
  }
  return SFIT_OK;
}
