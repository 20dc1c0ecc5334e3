// SPDX-License-Identifier: GPL-3.0-or-later
// Estimates as text.
#include "analysis/estimates.h"

#include "core/base/grid.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "model/weights.h"

#include <math.h>

enum { TABLE_ROWS = 60 };

typedef struct names {
  sfit_buffer feature;
  sfit_buffer part;
} names;

static void name_weight(const sfit_model *model, size_t weight, names *name, sfit_buffer *text) {
  sfit_buffer_clear(&name->feature);
  sfit_buffer_clear(&name->part);
  sfit_weight_names(model, weight, &name->feature, &name->part);
  text->failed |= name->feature.failed || name->part.failed;
}

static void free_names(names *name) {
  sfit_buffer_free(&name->feature);
  sfit_buffer_free(&name->part);
}

// Rows and columns are in the order of weights.tsv, and a column's heading is its row's number.
sfit_status sfit_estimates_print_covariance(const sfit_model *model,
                                            const sfit_estimates *estimates, sfit_buffer *text,
                                            sfit_error *error) {
  const size_t n = estimates->covariance != NULL ? model->layout.weight_count : 0;
  sfit_buffer_add_text(text, "feature\tpart");
  for (size_t j = 0; j < n; j++) {
    sfit_buffer_print(text, "\t%zu", j + 1);
  }
  sfit_buffer_add_text(text, "\n");
  names name = {0};
  for (size_t i = 0; i < n; i++) {
    name_weight(model, i, &name, text);
    sfit_tsv_escape(text, sfit_buffer_text(&name.feature));
    sfit_buffer_add_text(text, "\t");
    sfit_tsv_escape(text, sfit_buffer_text(&name.part));
    for (size_t j = 0; j < n; j++) {
      const double entry = estimates->covariance[i * n + j];
      sfit_buffer_add_text(text, "\t");
      if (isfinite(entry)) {
        const sfit_number_text number = sfit_number_format(entry);
        sfit_buffer_add_text(text, number.text);
      }
    }
    sfit_buffer_add_text(text, "\n");
  }
  free_names(&name);
  return sfit_buffer_status(text, error);
}

static const char *stars(double p) {
  if (p < 0.01) {
    return p < 0.001 ? "***" : "**";
  }
  return p < 0.05 ? "*" : "";
}

static void add_cells(sfit_grid *grid, const char *const *cells, size_t count) {
  for (size_t i = 0; i < count; i++) {
    sfit_grid_add(grid, "%s", cells[i]);
  }
}

static void add_estimate(sfit_grid *grid, double weight, double std_error) {
  if (isnan(std_error)) {
    static const char *const cells[] = {"-", "-", "-", "-", "not identified"};
    add_cells(grid, cells, SFIT_COUNT_OF(cells));
    return;
  }
  const double z = weight / std_error;
  const double p = sfit_weight_p_value(z);
  sfit_grid_add(grid, "%#.6g", weight);
  sfit_grid_add(grid, "%#.6g", std_error);
  sfit_grid_add(grid, "%.2f", z);
  if (p < 1e-4) {
    sfit_grid_add(grid, "<0.0001");
  } else {
    sfit_grid_add(grid, "%.4f", p);
  }
  sfit_grid_add(grid, "%s", stars(p));
}

sfit_status sfit_estimates_print_table(const sfit_model *model, const sfit_estimates *estimates,
                                       sfit_buffer *text, sfit_error *error) {
  if (estimates->std_errors == NULL) {
    return SFIT_OK;
  }
  const size_t n = model->layout.weight_count;
  double *weights = sfit_weights_original(model);
  if (weights == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }

  // A choice has one part, which says nothing.
  const bool parts = model->layout.block_count != 1 || model->layout.blocks[0].columns > 1;
  static const char *const header[] = {"part", "estimate", "std. error", "z", "p", ""};
  sfit_grid grid = {.align = parts ? "llrrrrl" : "lrrrrl"};
  sfit_grid_add(&grid, "feature");
  add_cells(&grid, header + !parts, SFIT_COUNT_OF(header) - !parts);
  names name = {0};
  for (size_t w = 0; w < sfit_min(n, TABLE_ROWS); w++) {
    name_weight(model, w, &name, text);
    const char *const cells[] = {sfit_buffer_text(&name.feature), sfit_buffer_text(&name.part)};
    add_cells(&grid, cells, parts ? 2 : 1);
    add_estimate(&grid, weights[w], estimates->std_errors[w]);
  }
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  if (n > TABLE_ROWS) {
    sfit_buffer_print(text, "and %zu more in weights.tsv\n", n - TABLE_ROWS);
  }
  sfit_buffer_print(text, "%s standard errors", sfit_errors_name(estimates->kind));
  if (estimates->clusters > 0) {
    sfit_buffer_print(text, ", from %zu clusters", estimates->clusters);
  }
  sfit_buffer_add_text(text, "; * p < 0.05, ** p < 0.01, *** p < 0.001\n");
  sfit_grid_free(&grid);
  free_names(&name);
  free(weights);
  return sfit_buffer_status(text, error);
}
