// SPDX-License-Identifier: GPL-3.0-or-later
// Aggregate point elasticities. With V_j the score of alternative j in one example, x_j its value
// of the column, and the slope d_j = dV_j / d log x_j,
//
//   dP_i / d log x_j = P_i ([i = j] - P_j) d_j
//   elasticity_ij    = sum w dP_i / d log x_j  /  sum w P_i
//
// A slope passes through all that makes attributes of the column, expressions included, so it is
// found by reading the file again with the column times 1 - 2h, 1 - h, 1 + h and 1 + 2h. Where V is
// linear or quadratic in x, that has no error but rounding.
#include "analysis/shares/utilities.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>
#include <string.h>

enum { MOST_CROSSED = 1000 }; // candidates, for a row each
static const double STEP = 0x1p-20;
static const double MULTIPLES[SFIT_ELASTICITY_READINGS] = {-2, -1, 1, 2};

typedef struct finder {
  const sfit_utilities *base;
  const char *column;
  double *moved[SFIT_ELASTICITY_READINGS]; // [cells]: the scores at each multiple of the step
  bool by_candidate;
  double *slopes; // [cells]
  double *sums;   // [rows][alternatives]: a row for each candidate if `by_candidate`, then for all
} finder;

static sfit_status read_scaled(sfit_share_source *source, const char *column, double factor,
                               sfit_utilities *scaled, sfit_error *error) {
  sfit_buffer expression = {0};
  sfit_buffer_print(&expression, "`%s` * %s", column, sfit_number_format(factor).text);
  sfit_value *changes = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_status status = changes != NULL && !expression.failed
                           ? sfit_value_put_text(changes, column, expression.bytes, error)
                           : SFIT_OUT_OF_MEMORY(error);
  const sfit_warnings *warnings = source->reading.warnings;
  source->reading.warnings = NULL; // they were given for the file as it is
  status = status == SFIT_OK ? sfit_utilities_read(source, changes, scaled, error) : status;
  source->reading.warnings = warnings;
  sfit_value_free(changes);
  sfit_buffer_free(&expression);
  return status;
}

static bool have_same_cells(const sfit_utilities *a, const sfit_utilities *b) {
  return a->data.count == b->data.count &&
         memcmp(a->starts, b->starts, (a->data.count + 1) * sizeof *a->starts) == 0 &&
         (a->data.candidates == NULL ||
          memcmp(a->data.candidates, b->data.candidates,
                 sfit_utilities_cells(a) * sizeof *a->data.candidates) == 0);
}

static sfit_status read_moved(sfit_share_source *source, finder *self, size_t m,
                              sfit_error *error) {
  sfit_utilities scaled = {0};
  SFIT_TRY(read_scaled(source, self->column, 1 + MULTIPLES[m] * STEP, &scaled, error));
  const bool same = have_same_cells(self->base, &scaled);
  self->by_candidate =
      scaled.changed_candidates && sfit_utilities_alternatives(self->base) <= MOST_CROSSED;
  self->moved[m] = scaled.scores;
  scaled.scores = NULL;
  sfit_utilities_free(&scaled);
  return same ? SFIT_OK
              : SFIT_FAIL(error, SFIT_INVALID,
                          "the least change of '%.80s' changes which candidates there are, so it "
                          "has no elasticity; try a scenario",
                          self->column);
}

// The slope in the middle of five scores that are a step apart. A value may lie on a threshold of
// an expression, as 60 does for time > 60, and the score jump on one side: the slope is then that
// of the other side. NAN if it jumps on both.
static double slope_of(const double v[5]) {
  const double noise = 1e-9 * fmax(1, fabs(v[2]));
  const double bends[3] = {v[0] - 2 * v[1] + v[2], v[1] - 2 * v[2] + v[3], v[2] - 2 * v[3] + v[4]};
  const bool smooth = fabs(bends[0] - bends[1]) + fabs(bends[2] - bends[1]) <= noise;
  const bool below = fabs(bends[0]) <= noise;
  const bool above = fabs(bends[2]) <= noise;
  if (smooth || (below && above)) {
    return (v[3] - v[1]) / (2 * STEP);
  }
  if (below) {
    return (v[2] - v[1] + bends[0] / 2) / STEP;
  }
  return above ? (v[3] - v[2] - bends[2] / 2) / STEP : NAN;
}

static sfit_status find_slopes(const sfit_share_source *source, finder *self, sfit_error *error) {
  const sfit_utilities *base = self->base;
  double *const *moved = self->moved;
  bool any = false;
  for (size_t e = 0; e < base->data.count; e++) {
    for (size_t c = base->starts[e]; c < base->starts[e + 1]; c++) {
      const double v[5] = {moved[0][c], moved[1][c], base->scores[c], moved[2][c], moved[3][c]};
      self->slopes[c] = v[2] == -INFINITY ? 0 : slope_of(v);
      any |= self->slopes[c] != 0;
      if (isnan(self->slopes[c])) {
        return SFIT_REFUSE(error, sfit_dataset_place(&base->data, e),
                           "the score jumps at any change of '%.80s', as for a category or a test "
                           "by ==, so it has no elasticity; try a scenario",
                           self->column);
      }
    }
  }
  if (!any) {
    sfit_warn(source->reading.warnings, (sfit_place){0},
              "no score changes smoothly with '%.80s', so its elasticities are 0", self->column);
  }
  return SFIT_OK;
}

static void add_example(finder *self, const double *probabilities, size_t e) {
  const sfit_utilities *base = self->base;
  const size_t count = sfit_utilities_alternatives(base);
  const size_t first = base->starts[e];
  const size_t end = base->starts[e + 1];
  double *of_all = self->sums + (self->by_candidate ? count * count : 0);
  double mean = 0;
  for (size_t j = first; j < end; j++) {
    mean += probabilities[j] * self->slopes[j];
  }
  for (size_t i = first; i < end; i++) {
    const size_t alternative = sfit_utilities_alternative(base, e, i);
    const double demand = base->data.records[e].weight * probabilities[i];
    of_all[alternative] += demand * (self->slopes[i] - mean);
    for (size_t j = first; self->by_candidate && j < end; j++) {
      self->sums[sfit_utilities_alternative(base, e, j) * count + alternative] +=
          demand * ((i == j) - probabilities[j]) * self->slopes[j];
    }
  }
}

static sfit_status add_rows(finder *self, const double *probabilities, const double *demands,
                            json_t **table, sfit_error *error) {
  const sfit_utilities *base = self->base;
  const size_t count = sfit_utilities_alternatives(base);
  const size_t rows = (self->by_candidate ? count : 0) + 1;
  self->sums = sfit_allocate(rows * count, sizeof *self->sums);
  if (self->sums == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t e = 0; e < base->data.count; e++) {
    add_example(self, probabilities, e);
  }
  sfit_buffer name = {0};
  for (size_t r = 0; r < rows; r++) {
    sfit_buffer_clear(&name);
    sfit_buffer_add_text(&name, self->column);
    if (r + 1 < rows) {
      sfit_buffer_print(&name, ":%s", sfit_dataset_label(&base->data, r));
    }
    sfit_json_put(table, sfit_buffer_text(&name),
                  name.failed ? NULL
                              : sfit_utilities_ratios(base, self->sums + r * count, demands, 1));
  }
  sfit_buffer_free(&name);
  return *table != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_elasticities_add(sfit_share_source *source, const sfit_utilities *base,
                                  const double *probabilities, const double *demands,
                                  const char *column, json_t **table, sfit_error *error) {
  finder self = {.base = base,
                 .column = column,
                 .slopes = sfit_allocate(sfit_utilities_cells(base), sizeof *self.slopes)};
  sfit_status status = self.slopes != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (size_t m = 0; status == SFIT_OK && m < SFIT_ELASTICITY_READINGS; m++) {
    status = read_moved(source, &self, m, error);
  }
  status = status == SFIT_OK ? find_slopes(source, &self, error) : status;
  status = status == SFIT_OK ? add_rows(&self, probabilities, demands, table, error) : status;
  for (size_t m = 0; m < SFIT_ELASTICITY_READINGS; m++) {
    free(self.moved[m]);
  }
  free(self.slopes);
  free(self.sums);
  return status;
}
