// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/collinearity.h"

#include "core/base/memory.h"
#include "model/fit/outliers.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum { NAMED = 8 }; // weights in the warning

typedef struct finder {
  const sfit_analysis *analysis;
  const sfit_model *model;
  sfit_selection selection;
  const sfit_curvature *curvature;
  double *direction; // [weight_count], in the data's own units
  double *variances; // [selection.count], from the directions that are not flat
  bool *by_data;     // [selection.count]
  bool *doubtful;    // [weight_count]: in a direction that may only seem flat
} finder;

static void load_direction(const finder *self, size_t k) {
  const size_t n = self->selection.count;
  for (size_t j = 0; j < n; j++) {
    self->direction[self->selection.weights[j]] = self->curvature->directions[k * n + j];
  }
  sfit_weights_to_original(self->model, self->direction);
}

// Leaving weight j out of flat direction k would raise its curvature by entry^2 / variance. If that
// is lost in rounding, so is the entry.
static bool takes_part(const finder *self, size_t k, size_t j) {
  const double entry = self->direction[self->selection.weights[j]];
  return entry * entry > self->curvature->noise[k] * self->variances[j];
}

// Whether the structure is the cause of flat direction k, and not the data: it moves a constant
// table, as with transitions beside a bias, or the columns of just one attribute. The constants of
// ordered levels are their bias, so those leave nothing free.
static bool is_structural(const finder *self, size_t k) {
  if (self->model->oracle->task->has_levels) {
    return false;
  }
  const sfit_layout *layout = &self->model->layout;
  const sfit_pair own = sfit_layout_pair(layout, self->selection.weights[k]);
  size_t alike = 0;
  size_t others = 0;
  for (size_t j = 0; j < self->selection.count; j++) {
    if (takes_part(self, k, j)) {
      const sfit_pair pair = sfit_layout_pair(layout, self->selection.weights[j]);
      if (layout->blocks[pair.table].source == SFIT_SOURCE_CONSTANT) {
        return true;
      }
      *(pair.table == own.table && pair.attribute == own.attribute ? &alike : &others) += 1;
    }
  }
  return alike > 1 && others == 0;
}

// Whether outliers make the rounding of flat direction k so large that it could hide the curvature
// of the ordinary values, and it did not measure as flat all the same.
static bool may_hide_curvature(const finder *self, size_t k) {
  const size_t n = self->selection.count;
  double terms = 0;
  for (size_t j = 0; j < n; j++) {
    const size_t w = self->selection.weights[j];
    const double entry = self->curvature->directions[k * n + j];
    terms += entry * entry * self->analysis->squares[w] * self->analysis->ordinary[w];
  }
  return fmin(self->curvature->noise[k], self->curvature->found[k]) > 1e-6 * terms;
}

static void mark(const finder *self, bool *collinear) {
  const size_t n = self->selection.count;
  const size_t *weights = self->selection.weights;
  for (size_t k = 0; k < n; k++) {
    if (self->curvature->kinds[k] != SFIT_DIRECTION_FLAT) {
      load_direction(self, k);
      for (size_t j = 0; j < n; j++) {
        self->variances[j] += self->direction[weights[j]] * self->direction[weights[j]];
      }
    }
  }
  for (size_t k = 0; k < n; k++) {
    if (self->curvature->kinds[k] == SFIT_DIRECTION_FLAT) {
      load_direction(self, k);
      const bool structural = is_structural(self, k);
      const bool doubtful = !structural && may_hide_curvature(self, k);
      for (size_t j = 0; j < n; j++) {
        const bool moves = j == k || takes_part(self, k, j);
        collinear[weights[j]] |= moves;
        self->by_data[j] |= moves && !structural;
        self->doubtful[weights[j]] |= moves && doubtful;
      }
    }
  }
}

static void warn(const finder *self, const bool *collinear, const sfit_warnings *warnings) {
  sfit_buffer names = {0};
  size_t structural = 0;
  size_t by_data = 0;
  for (size_t j = 0; j < self->selection.count; j++) {
    structural += collinear[self->selection.weights[j]] && !self->by_data[j];
    if (self->by_data[j] && by_data++ < NAMED) {
      sfit_buffer_add_text(&names, by_data > 1 ? ", " : "");
      sfit_weight_quote(self->model, self->selection.weights[j], &names);
    }
  }
  if (structural > 0) {
    sfit_warn(warnings, (sfit_place){0},
              "%zu weights are not identified, by construction: the structure fixes only "
              "differences between them, so they have no standard errors. Predictions and the "
              "other weights are not affected",
              structural);
  }
  if (by_data > NAMED) {
    sfit_buffer_print(&names, " and %zu more", by_data - NAMED);
  }
  if (by_data > 0) {
    sfit_warn(warnings, (sfit_place){0},
              "collinear, so not identified and without a standard error: %s; drop a feature that "
              "the others determine, or that is the same for all outputs",
              sfit_buffer_text(&names));
  }
  sfit_buffer_free(&names);
}

sfit_status sfit_collinearity_find(const sfit_analysis *analysis, sfit_selection selection,
                                   const sfit_curvature *curvature, const sfit_warnings *warnings,
                                   bool **collinear, sfit_error *error) {
  const size_t all = analysis->model->layout.weight_count;
  const finder self = {.analysis = analysis,
                       .model = analysis->model,
                       .selection = selection,
                       .curvature = curvature,
                       .direction = sfit_allocate(all, sizeof(double)),
                       .variances = sfit_allocate(selection.count, sizeof(double)),
                       .by_data = sfit_allocate(selection.count, sizeof(bool)),
                       .doubtful = sfit_allocate(all, sizeof(bool))};
  *collinear = sfit_allocate(all, sizeof **collinear);
  const bool allocated = self.direction != NULL && self.variances != NULL && self.by_data != NULL &&
                         self.doubtful != NULL && *collinear != NULL;
  sfit_status status = sfit_team_allocated(analysis->fitting->team, allocated, error);
  if (status == SFIT_OK && curvature->rank < curvature->count) {
    mark(&self, *collinear);
    status = sfit_outliers_refuse(analysis->model, analysis->data, analysis->fitting, self.doubtful,
                                  "hides whether its weight is identified", error);
    warn(&self, *collinear, status == SFIT_OK ? warnings : NULL);
  }
  if (status != SFIT_OK) {
    free(*collinear);
    *collinear = NULL;
  }
  free(self.doubtful);
  free(self.direction);
  free(self.variances);
  free(self.by_data);
  return status;
}
