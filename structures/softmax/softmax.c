// SPDX-License-Identifier: GPL-3.0-or-later
// The operations that need probabilities.
#include "structures/softmax/softmax.h"

#include "core/kernels/kernels.h"

#include <math.h>

sfit_status sfit_softmax_shape_of(const void *self, sfit_context *context,
                                  const sfit_example *example, sfit_softmax_shape *shape) {
  *shape = (sfit_softmax_shape){
      .rows = example->variables, .options = example->values, .allowed = example->allowed};
  return ((const sfit_softmax *)self)->shape(self, context, example, shape);
}

static size_t cell(const sfit_softmax_shape *shape, size_t row, size_t option) {
  return row * shape->step + option - shape->first;
}

double sfit_softmax_score(const sfit_softmax_shape *shape, const sfit_example *example, size_t row,
                          size_t option) {
  if (shape->allowed != NULL && !shape->allowed[row * shape->options + option]) {
    return -INFINITY;
  }
  return option < shape->first ? 0 : example->scores[0][cell(shape, row, option)];
}

// p(r, o) = weights[r * width + o] / totals[r]
typedef struct distribution {
  sfit_softmax_shape shape;
  size_t width;
  double *weights;
  double *totals;
  double log_z;
} distribution;

static sfit_status normalize(const void *self, sfit_context *context, const sfit_example *example,
                             distribution *p) {
  SFIT_TRY(sfit_softmax_shape_of(self, context, example, &p->shape));
  const sfit_softmax_shape shape = p->shape;
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t width = (shape.options + kernels->lanes - 1) / kernels->lanes * kernels->lanes;
  double *weights = context->take(context, shape.rows, (width + 1) * sizeof(double));
  if (weights == NULL) {
    return SFIT_NO_MEMORY;
  }
  *p = (distribution){shape, width, weights, weights + shape.rows * width, 0};

  const bool ready = shape.allowed == NULL && shape.first == 0 && shape.step == width;
  for (size_t r = 0; !ready && r < shape.rows; r++) {
    for (size_t o = 0; o < width; o++) {
      weights[r * width + o] = o < shape.options ? sfit_softmax_score(&shape, example, r, o) : 0;
    }
  }
  double *shifts = p->totals; // each is read before its total replaces it
  kernels->exp_rows(weights, ready ? example->scores[0] : weights, shape.rows, shape.options, width,
                    shifts);

  // A total lies between 1 and the number of options, so many can share one logarithm.
  double product = 1;
  for (size_t r = 0; r < shape.rows; r++) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t o = 0; o < width; o++) {
      total += weights[r * width + o];
    }
    p->log_z += shifts[r];
    p->totals[r] = total;
    product *= total;
    if (product > 1e200) {
      p->log_z += log(product);
      product = 1;
    }
  }
  p->log_z += log(product);
  return SFIT_OK;
}

// Row r's options that have a part, in the example's table.
static double *marginals_of(const distribution *p, const sfit_example *example, size_t r) {
  return example->marginals[0] + r * p->shape.step;
}

static void add_expected(const distribution *p, const sfit_example *example) {
  const size_t parts = p->shape.options - p->shape.first;
  for (size_t r = 0; r < p->shape.rows; r++) {
    const double *restrict weights = p->weights + r * p->width + p->shape.first;
    double *restrict marginals = marginals_of(p, example, r);
    const double factor = example->coefficient / p->totals[r];
    for (size_t c = 0; c < parts; c++) {
      marginals[c] += factor * weights[c];
    }
  }
}

// Within a row, (Cov d)_o = p_o (d_o - sum_o' p_o' d_o'). Between rows there is no covariance.
static void add_covariance(const distribution *p, const sfit_example *example) {
  const size_t parts = p->shape.options - p->shape.first;
  for (size_t r = 0; r < p->shape.rows; r++) {
    const double *weights = p->weights + r * p->width + p->shape.first;
    const double *directions = example->directions[0] + r * p->shape.step;
    double *marginals = marginals_of(p, example, r);
    double mean = 0;
    for (size_t c = 0; c < parts; c++) {
      mean += weights[c] * directions[c];
    }
    mean /= p->totals[r];
    // The mean's rounding error would swamp the small covariance of a row that is nearly certain.
    double error = p->shape.first > 0 ? -mean * weights[-1] : 0;
    for (size_t c = 0; c < parts; c++) {
      error += weights[c] * (directions[c] - mean);
    }
    error /= p->totals[r];
    const double factor = example->coefficient / p->totals[r];
    for (size_t c = 0; c < parts; c++) {
      marginals[c] += factor * weights[c] * (directions[c] - mean - error);
    }
  }
}

static sfit_status for_batch(const void *self, sfit_context *context, sfit_example *const *batch,
                             size_t count,
                             void (*add)(const distribution *, const sfit_example *)) {
  for (size_t e = 0; e < count; e++) {
    distribution p;
    SFIT_TRY(normalize(self, context, batch[e], &p));
    batch[e]->log_z = p.log_z;
    if (add != NULL && p.log_z != -INFINITY) {
      add(&p, batch[e]);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_softmax_log_partition(const void *self, sfit_context *context,
                                       sfit_example *const *batch, size_t count) {
  return for_batch(self, context, batch, count, NULL);
}

sfit_status sfit_softmax_expected(const void *self, sfit_context *context,
                                  sfit_example *const *batch, size_t count) {
  return for_batch(self, context, batch, count, add_expected);
}

sfit_status sfit_softmax_covariance_product(const void *self, sfit_context *context,
                                            sfit_example *const *batch, size_t count) {
  return for_batch(self, context, batch, count, add_covariance);
}

static sfit_status normalize_possible(const void *self, sfit_context *context,
                                      const sfit_example *example, distribution *p) {
  SFIT_TRY(normalize(self, context, example, p));
  return p->log_z != -INFINITY ? SFIT_OK
                               : SFIT_FAIL(context->error, SFIT_IMPOSSIBLE, "no output is allowed");
}

// The other variables say nothing about one, so this is the likelihood.
sfit_status sfit_softmax_pseudolikelihood(const void *self, sfit_context *context,
                                          const sfit_example *example, const int32_t *output,
                                          double *loss) {
  distribution p;
  SFIT_TRY(normalize_possible(self, context, example, &p));
  *loss = p.log_z;
  for (size_t r = 0; r < p.shape.rows; r++) {
    const size_t option = (size_t)output[r];
    *loss -= sfit_softmax_score(&p.shape, example, r, option);
    if (example->marginals != NULL && option >= p.shape.first) {
      example->marginals[0][cell(&p.shape, r, option)] -= example->coefficient;
    }
  }
  if (example->marginals != NULL) {
    add_expected(&p, example);
  }
  return SFIT_OK;
}

sfit_status sfit_softmax_marginals(const void *self, sfit_context *context,
                                   const sfit_example *example, double *probabilities) {
  distribution p;
  SFIT_TRY(normalize_possible(self, context, example, &p));
  for (size_t r = 0; r < p.shape.rows; r++) {
    for (size_t o = 0; o < p.shape.options; o++) {
      probabilities[r * p.shape.options + o] = p.weights[r * p.width + o] / p.totals[r];
    }
  }
  return SFIT_OK;
}

// The first option whose running sum passes that share of the whole. Its own weight is never 0.
static int32_t pick(const double *running, size_t options, double share) {
  const double whole = running[options - 1];
  const double target = fmin(share * whole, nextafter(whole, 0));
  size_t low = 0;
  for (size_t high = options - 1; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (running[middle] > target) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return (int32_t)low;
}

sfit_status sfit_softmax_sample(const void *self, sfit_context *context,
                                const sfit_example *example, size_t count, int32_t *outputs) {
  distribution p;
  SFIT_TRY(normalize_possible(self, context, example, &p));
  for (size_t r = 0; r < p.shape.rows; r++) {
    for (size_t o = 1; o < p.shape.options; o++) {
      p.weights[r * p.width + o] += p.weights[r * p.width + o - 1];
    }
  }
  for (size_t i = 0; i < count; i++) {
    for (size_t r = 0; r < p.shape.rows; r++) {
      *outputs++ = pick(p.weights + r * p.width, p.shape.options, context->uniform(context));
    }
  }
  return SFIT_OK;
}
