// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/hint.h"

#include "core/base/memory.h"
#include "core/base/pieces.h"
#include "core/base/threads.h"
#include "core/data/moments.h"

#include <math.h>

static sfit_status measure_values(const sfit_loss_setup *setup, sfit_source source, sfit_hint *hint,
                                  sfit_error *error) {
  double valued = setup->data->rows[source].values != NULL;
  sfit_team_sum(setup->team, &valued, 1);
  if (valued == 0) {
    return SFIT_OK;
  }
  const size_t count = setup->data->vocabulary->attributes[source].names.count;
  const uint32_t *rename = setup->renaming != NULL ? setup->renaming->ids[source] : NULL;
  sfit_moments *moments = NULL;
  double rows = 0;
  sfit_status status = sfit_moments_measure((sfit_subset){setup->data, NULL}, source, NULL,
                                            setup->team, &moments, &rows, error);
  double *means = hint->mean_squares[source] = sfit_allocate(count, sizeof *means);
  if (status == SFIT_OK) {
    status = sfit_team_allocated(setup->team, means != NULL, error);
  }
  for (uint32_t a = 0; status == SFIT_OK && a < count; a++) {
    const uint32_t own = rename != NULL ? rename[a] : a;
    const double mean = moments[a].squares / moments[a].count;
    if (own != SFIT_NO_ID) {
      means[own] = isnormal(mean) ? mean : 1;
    }
  }
  free(moments);
  return status;
}

sfit_status sfit_hint_create(const sfit_loss_setup *setup, const sfit_function *function, double l2,
                             sfit_hint *hint, sfit_error *error) {
  const sfit_layout *layout = setup->layout;
  *hint = (sfit_hint){.layout = layout,
                      .function = function,
                      .l2 = l2,
                      .whitenings = sfit_allocate(layout->block_count, sizeof *hint->whitenings),
                      .all_whitened = true};
  SFIT_TRY(sfit_team_allocated(setup->team, hint->whitenings != NULL, error));
  for (size_t t = 0; t < layout->block_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    const bool renamed = setup->renaming != NULL && setup->renaming->ids[block->source] != NULL;
    // Mixing would move weights that l1 holds at 0.
    if (function->l1 == 0 && !renamed && sfit_whitening_suits(block)) {
      SFIT_TRY(sfit_whitening_create(setup, block, &hint->whitenings[t], error));
      hint->mixes = true;
    } else if (block->source != SFIT_SOURCE_CONSTANT && block->count > 0) {
      hint->all_whitened = false;
    }
  }
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    SFIT_TRY(measure_values(setup, s, hint, error));
  }
  return SFIT_OK;
}

void sfit_hint_free(sfit_hint *hint) {
  for (size_t t = 0; hint->whitenings != NULL && t < hint->layout->block_count; t++) {
    sfit_whitening_free(&hint->whitenings[t]);
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    free(hint->mean_squares[s]);
  }
  free(hint->whitenings);
}

static double penalty_curvature(const sfit_hint *hint, size_t w) {
  const bool *spared = hint->function->spared;
  return spared != NULL && spared[w] ? 0 : 2 * hint->l2;
}

// The Hessian's diagonal at a weight, kept away from 0.
static double curvature(const sfit_hint *hint, size_t w, double unit) {
  return fmax(hint->function->scales[w] + penalty_curvature(hint, w), 1e-6 * unit);
}

static void set_scale(const sfit_function *function, size_t w, double h) {
  const double scale = sqrt((function->copies != NULL ? function->copies[w] : 1) / h);
  function->scales[w] = isnormal(scale) ? scale : 1;
}

// With h the diagonal of the Hessian, scale^2 = 1 / h suits attributes that are not correlated, as
// after whitening. Every column is mixed alike, so an attribute's weights share their mean h.
static void scale_whitened(const sfit_hint *hint, size_t first, size_t end, double unit) {
  double sum = 0;
  for (size_t w = first; w < end; w++) {
    sum += curvature(hint, w, unit);
  }
  for (size_t w = first; w < end; w++) {
    set_scale(hint->function, w, sum / (double)(end - first));
  }
}

// Common words and tags overlap heavily: their differences are far flatter than h says, and
// dividing by it does more harm than good. So where some table is not whitened,
//
//   scale^2 = 1 / (h^p u^(1 - p))
//
// with p = 3/8, and u the curvature of an attribute that occurs once, which keeps the units right.
static void scale_singly(const sfit_hint *hint, size_t first, size_t end, double unit) {
  for (size_t w = first; w < end; w++) {
    const double h = curvature(hint, w, unit);
    const double u = penalty_curvature(hint, w) + 0.05 * unit;
    const double fourth_root = sqrt(sqrt(h / u));
    set_scale(hint->function, w, hint->all_whitened ? h : u * fourth_root * sqrt(fourth_root));
  }
}

typedef struct table_job {
  const sfit_hint *hint;
  size_t table;
} table_job;

static void scale_attributes(void *context, size_t first, size_t end) {
  const sfit_hint *hint = ((const table_job *)context)->hint;
  const size_t table = ((const table_job *)context)->table;
  const sfit_block *block = &hint->layout->blocks[table];
  const double *mean_squares = hint->mean_squares[block->source];
  const bool whitened = hint->all_whitened && hint->whitenings[table].block != NULL;
  for (size_t a = first; a < end; a++) {
    (whitened ? scale_whitened : scale_singly)(hint, block->first + sfit_block_start(block, a),
                                               block->first + sfit_block_start(block, a + 1),
                                               mean_squares != NULL ? mean_squares[a] : 1);
  }
}

void sfit_hint_scale(const sfit_hint *hint) {
  for (size_t t = 0; t < hint->layout->block_count; t++) {
    const sfit_block *block = &hint->layout->blocks[t];
    const int threads = block->count > SFIT_WORTH_THREADS ? hint->function->threads : 1;
    sfit_threads_split(block->attributes, threads, scale_attributes, &(table_job){hint, t});
  }
}

void sfit_hint_adopt(const sfit_hint *hint) {
  double curvatures[SFIT_WHITENING_ATTRIBUTES];
  double shares[SFIT_WHITENING_ATTRIBUTES];
  for (size_t t = 0; t < hint->layout->block_count; t++) {
    const sfit_block *block = hint->whitenings[t].block;
    if (block == NULL) {
      continue;
    }
    for (size_t a = 0; a < block->attributes; a++) {
      double squares = 0;
      double sum = 0;
      for (size_t w = block->first + a * block->columns, c = 0; c < block->columns; c++, w++) {
        const double square = hint->function->scales[w] * hint->function->scales[w];
        squares += square;
        sum += penalty_curvature(hint, w) * square;
      }
      curvatures[a] = (double)block->columns / squares;
      shares[a] = fmin(sum / (double)block->columns, 1);
    }
    sfit_whitening_update(&hint->whitenings[t], curvatures, shares);
  }
}

void sfit_hint_mix(const sfit_hint *hint, double *vector, bool transposed) {
  for (size_t t = 0; t < hint->layout->block_count; t++) {
    if (hint->whitenings[t].block != NULL) {
      sfit_whitening_mix(&hint->whitenings[t], vector, transposed);
    }
  }
}
