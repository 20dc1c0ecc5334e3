// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/collinearity.h"

#include "core/base/memory.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum { NAMED = 8 }; // weights in the warning
// A weight's share in a flat direction, below which it is rounding.
static const double EXACT_SHARE = 1e-6;
static const double DIFFERENCE_SHARE = 1e-4;

// What a weight in the data's own units is multiplied by, to be one for the standardised attribute.
static double unit_of(const sfit_model *model, size_t weight) {
  const sfit_pair pair = sfit_layout_pair(&model->layout, weight);
  const sfit_source source = model->layout.blocks[pair.table].source;
  const double *scales = model->vocabulary.attributes[source].scales;
  return scales != NULL ? scales[pair.attribute] : 1;
}

// `flat` is [selection.count] and `whole` is [weight_count].
static void mark(const sfit_study *study, sfit_selection selection, const sfit_curvature *curvature,
                 double *flat, double *whole, bool *collinear) {
  const sfit_model *model = study->model;
  const double share = sfit_loss_has_exact_hessian(study->loss) ? EXACT_SHARE : DIFFERENCE_SHARE;
  for (size_t k = curvature->rank; k < curvature->count; k++) {
    const size_t dependent = curvature->order[k];
    const double scale = curvature->scales[dependent];
    memset(flat, 0, selection.count * sizeof *flat);
    flat[dependent] = scale > 0 ? scale : 1;
    sfit_curvature_flatten(curvature, flat);
    memset(whole, 0, model->layout.weight_count * sizeof *whole);
    for (size_t j = 0; j < selection.count; j++) {
      whole[selection.weights[j]] = flat[j];
    }
    sfit_weights_to_original(model, whole);
    for (size_t j = 0; j < selection.count; j++) {
      const size_t weight = selection.weights[j];
      collinear[weight] |=
          fabs(whole[weight]) * unit_of(model, weight) > share * curvature->scales[j];
    }
  }
}

// Whether adding the same amount to the selection's weights first..end changes nothing.
static bool shifts_freely(const sfit_curvature *curvature, size_t first, size_t end) {
  double sum = 0;
  double trace = 0;
  for (size_t i = first; i < end; i++) {
    trace += curvature->hessian[i * curvature->count + i];
    for (size_t j = first; j < end; j++) {
      sum += curvature->hessian[i * curvature->count + j];
    }
  }
  return end - first > 1 && fabs(sum) < 1e-7 * trace;
}

// The end of the selection's run of weights that share the attribute of its weight `first`.
static size_t attribute_end(const sfit_layout *layout, sfit_selection selection, size_t first) {
  const sfit_pair pair = sfit_layout_pair(layout, selection.weights[first]);
  const sfit_block *block = &layout->blocks[pair.table];
  const size_t limit = block->first + sfit_block_start(block, pair.attribute + 1);
  size_t end = first;
  while (end < selection.count && selection.weights[end] < limit) {
    end++;
  }
  return end;
}

static void warn(const sfit_model *model, sfit_selection selection, const sfit_curvature *curvature,
                 const bool *collinear, const sfit_warnings *warnings) {
  sfit_buffer names = {0};
  size_t by_construction = 0;
  size_t others = 0;
  for (size_t first = 0, end = 0; first < selection.count; first = end) {
    end = attribute_end(&model->layout, selection, first);
    if (shifts_freely(curvature, first, end)) {
      by_construction += end - first;
      continue;
    }
    for (size_t j = first; j < end; j++) {
      if (collinear[selection.weights[j]] && others++ < NAMED) {
        sfit_buffer_add_text(&names, others > 1 ? ", " : "");
        sfit_study_name(model, selection.weights[j], &names);
      }
    }
  }
  if (by_construction > 0) {
    sfit_warn(warnings, (sfit_place){0},
              "%zu weights are not identified, by construction: a softmax with a weight for every "
              "label fixes only their differences. Predictions are not affected; for standard "
              "errors, state the data as a choice or a label set",
              by_construction);
  }
  if (others > NAMED) {
    sfit_buffer_print(&names, " and %zu more", others - NAMED);
  }
  if (others > 0) {
    sfit_warn(warnings, (sfit_place){0},
              "collinear, so not identified and without a standard error: %s; drop a feature that "
              "the others determine, or that is the same for all outputs. Give a category as 0/1 "
              "columns for all its values but one",
              sfit_buffer_text(&names));
  }
  sfit_buffer_free(&names);
}

sfit_status sfit_collinearity_find(const sfit_study *study, sfit_selection selection,
                                   const sfit_curvature *curvature, const sfit_warnings *warnings,
                                   bool *collinear, sfit_error *error) {
  const size_t all = study->model->layout.weight_count;
  double *vectors = NULL;
  const sfit_status status = sfit_study_allocate(study, selection.count + all, &vectors, error);
  if (status == SFIT_OK && curvature->rank < curvature->count) {
    mark(study, selection, curvature, vectors, vectors + selection.count, collinear);
    warn(study->model, selection, curvature, collinear, warnings);
  }
  free(vectors);
  return status;
}
