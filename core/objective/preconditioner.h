// SPDX-License-Identifier: GPL-3.0-or-later
// What stands in for the inverse Hessian of an objective. function.h says what each call does.
#ifndef SFIT_CORE_OBJECTIVE_PRECONDITIONER_H
#define SFIT_CORE_OBJECTIVE_PRECONDITIONER_H

#include "core/objective/factors.h"
#include "core/objective/sampled.h"
#include "core/objective/whitening.h"
#include "core/objective/word_means.h"

typedef struct sfit_preconditioner {
  sfit_loss_setup setup;
  const sfit_function *function;
  sfit_magnitudes magnitudes[SFIT_SOURCES];
  sfit_whitening *whitenings; // per table; one with a null block is not in use
  sfit_factors *factors;      // per table; null until Newton's method needs them
  bool *shift_free; // per table, likewise: whether the loss sees only differences of an attribute's
                    // weights
  const double *diagonal;      // borrowed from Newton's method
  sfit_word_means *word_means; // per table
  sfit_sampled sampled;        // while in use, it takes the place of the two above
  bool sampling;               // the last renewal found that worth while
  bool mixes;
  bool all_whitened;
} sfit_preconditioner;

sfit_status sfit_preconditioner_create(const sfit_loss_setup *setup, const sfit_function *function,
                                       sfit_preconditioner *self, sfit_error *error);
void sfit_preconditioner_free(sfit_preconditioner *self);

// The function's `rescale`, at the loss's weights.
sfit_status sfit_preconditioner_renew(sfit_preconditioner *self, sfit_loss *loss,
                                      const double *weights, double *diagonal, sfit_error *error);
sfit_status sfit_preconditioner_restore(sfit_preconditioner *self, sfit_cursor *bytes,
                                        sfit_error *error);
void sfit_preconditioner_mix(const sfit_preconditioner *self, double *vector, bool transposed);

sfit_status sfit_preconditioner_prepare_inverse(sfit_preconditioner *self, sfit_loss *loss,
                                                const double *diagonal, sfit_error *error);
void sfit_preconditioner_apply_inverse(const sfit_preconditioner *self, const bool *held,
                                       double *vector);
void sfit_preconditioner_centre(const sfit_preconditioner *self, double *x);
void sfit_preconditioner_centre_by_curvature(const sfit_preconditioner *self, double *vector,
                                             bool transposed);
void sfit_preconditioner_proximal_step(const sfit_preconditioner *self, const sfit_proximal *step,
                                       double *y);

double sfit_preconditioner_fall_behind_outliers(const sfit_preconditioner *self, const double *x,
                                                const double *slopes);
double sfit_preconditioner_outlier_steepness(const sfit_preconditioner *self,
                                             const double *diagonal);

#endif
