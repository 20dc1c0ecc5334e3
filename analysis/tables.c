// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/tables.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "model/weights.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TERMINAL_ROWS = 60 };

// ---- Files for programs ----

// With one table, or with levels, the model is a logit: exp(weight) is an odds ratio.
static bool is_logit(const sfit_model *model) {
  return model->layout.block_count == 1 || model->vocabulary.task->has_levels;
}

sfit_status sfit_estimates_print_weights(const sfit_model *model, const sfit_estimates *estimates,
                                         sfit_buffer *text, sfit_error *error) {
  if (estimates == NULL || estimates->weights == NULL) {
    return sfit_weights_print(model, NULL, text, error);
  }
#define TESTS "\tstd_error\tz\tp\tlow\thigh"
  const bool logit = is_logit(model);
  const size_t count = logit ? 8 : 5;
  double *values = sfit_allocate(model->layout.weight_count * count, sizeof *values);
  if (values == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    const sfit_estimate e = estimates->weights[w];
    const double odds = sfit_weight_is_unidentified(model, w) ? NAN : exp(e.value);
    const double row[] = {e.std_error, e.z, e.p, e.low, e.high, odds, exp(e.low), exp(e.high)};
    memcpy(values + w * count, row, count * sizeof *row);
  }
  const sfit_weight_columns columns = {.header = logit ? TESTS "\todds_ratio\todds_low\todds_high"
                                                       : TESTS,
                                       .count = count,
                                       .values = values};
  const sfit_status status = sfit_weights_print(model, &columns, text, error);
  free(values);
  return status;
}

// Rows and columns are in the order of weights.tsv, and a column's heading is its row's number.
sfit_status sfit_estimates_print_covariance(const sfit_model *model,
                                            const sfit_estimates *estimates, sfit_buffer *text,
                                            sfit_error *error) {
  const size_t n = model->layout.weight_count;
  sfit_buffer header = {0};
  for (size_t j = 0; j < n; j++) {
    sfit_buffer_print(&header, "\t%zu", j + 1);
  }
  const sfit_weight_columns columns = {sfit_buffer_text(&header), n, estimates->covariance, true};
  text->failed |= header.failed;
  const sfit_status status = sfit_weights_print(model, &columns, text, error);
  sfit_buffer_free(&header);
  return status;
}

json_t *sfit_estimate_json(sfit_estimate estimate) {
  json_t *object = json_object();
  sfit_json_put(&object, "value", sfit_json_number(estimate.value));
  sfit_json_put(&object, "std_error", sfit_json_number(estimate.std_error));
  sfit_json_put(&object, "z", sfit_json_number(estimate.z));
  sfit_json_put(&object, "p", sfit_json_number(estimate.p));
  sfit_json_put(&object, "low", sfit_json_number(estimate.low));
  sfit_json_put(&object, "high", sfit_json_number(estimate.high));
  return object;
}

void sfit_estimates_add_results(const sfit_estimates *estimates, json_t **results) {
  sfit_json_put(results, "standard_errors", json_string(sfit_errors_name(estimates->kind)));
  if (estimates->named_clusters > 0) {
    const size_t count = estimates->clusters > 0 ? estimates->clusters : estimates->named_clusters;
    sfit_json_put(results, "clusters", sfit_json_count((double)count));
  }
  if (estimates->weighted || estimates->sampling) {
    sfit_json_put(results, "weight_type",
                  json_string(estimates->sampling ? "sampling" : "frequency"));
  }
  if (estimates->derived != NULL) {
    json_t *derived = json_object();
    for (size_t e = 0; e < estimates->expressions->count; e++) {
      sfit_json_put(&derived, estimates->expressions->items[e]->key,
                    sfit_estimate_json(estimates->derived[e]));
    }
    sfit_json_put(results, "estimates", derived);
  }
  if (estimates->has_criteria) {
    const sfit_criteria *criteria = &estimates->criteria;
    json_t *fit = json_incref(json_object_get(*results, "fit"));
    sfit_json_put(&fit, "null_loss", sfit_json_number(criteria->null_loss));
    sfit_json_put(&fit, "constants_loss", sfit_json_number(criteria->constant_loss));
    sfit_json_put(&fit, "mcfadden_r2", sfit_json_number(criteria->mcfadden_r2));
    sfit_json_put(&fit, "aic", sfit_json_number(criteria->aic));
    sfit_json_put(&fit, "bic", sfit_json_number(criteria->bic));
    sfit_json_put(&fit, "identified", sfit_json_count((double)criteria->identified));
    sfit_json_put(&fit, "examples_hash", json_sprintf("%09" PRIx64, estimates->examples));
    sfit_json_put(results, "fit", fit);
  }
}

// ---- The table for people ----

typedef struct table {
  sfit_grid grid;
  char align[12];
  bool parts;
  bool errors;
  bool tests;
  bool odds;
} table;

static void add_heading(table *self, bool shown, const char *heading, char align) {
  if (shown) {
    sfit_grid_add(&self->grid, "%s", heading);
    self->align[self->grid.count - 1] = align;
  }
}

static void add_test(sfit_grid *grid, sfit_estimate estimate) {
  const double p = estimate.p;
  sfit_grid_add(grid, "%.2f", estimate.z);
  if (p < 1e-4) {
    sfit_grid_add(grid, "<0.0001");
  } else {
    sfit_grid_add(grid, "%.4f", p);
  }
  sfit_grid_add(grid, "%.*s", (p < 0.05) + (p < 0.01) + (p < 0.001), "***");
  sfit_grid_add(grid, "%.4g to %.4g", estimate.low, estimate.high);
}

// `part` is null for an expression.
static void add_row(table *self, const char *feature, const char *part, sfit_estimate estimate) {
  sfit_grid *grid = &self->grid;
  const size_t end = grid->count + strlen(self->align);
  sfit_grid_add(grid, "%s", feature);
  if (self->parts) {
    sfit_grid_add(grid, "%s", part != NULL ? part : "");
  }
  if (!isfinite(estimate.value)) {
    sfit_grid_add(grid, part != NULL ? "not identified" : "no value");
  } else {
    sfit_grid_add(grid, "%#.6g", estimate.value);
  }
  if (isfinite(estimate.std_error)) {
    sfit_grid_add(grid, "%#.6g", estimate.std_error);
  }
  if (isfinite(estimate.p)) {
    add_test(grid, estimate);
  }
  if (isfinite(estimate.p) && self->odds && part != NULL && fabs(estimate.value) < 700) {
    sfit_grid_add(grid, "%.4g", exp(estimate.value));
  }
  while (grid->count < end && !grid->cells.failed) {
    sfit_grid_add(grid, "%s", "");
  }
}

static void add_weights(table *self, const sfit_model *model, const sfit_estimates *estimates,
                        size_t count) {
  sfit_buffer feature = {0};
  sfit_buffer part = {0};
  for (size_t w = 0; w < count; w++) {
    sfit_buffer_clear(&feature);
    sfit_buffer_clear(&part);
    sfit_weight_names(model, w, &feature, &part);
    sfit_estimate estimate = estimates->weights[w];
    estimate.value = sfit_weight_is_unidentified(model, w) ? NAN : estimate.value;
    add_row(self, sfit_buffer_text(&feature), sfit_buffer_text(&part), estimate);
  }
  self->grid.cells.failed |= feature.failed || part.failed;
  sfit_buffer_free(&feature);
  sfit_buffer_free(&part);
}

// The reader, and not the model, leaves out a choice's reference.
static void add_reference_candidate(const sfit_model *model, sfit_buffer *text) {
  const sfit_value *features = model->schema != NULL
                                   ? sfit_value_get(sfit_schema_settings(model->schema), "features")
                                   : NULL;
  const char *name = sfit_value_text(features, "reference", NULL);
  if (model->vocabulary.task->labels == SFIT_LABELS_CANDIDATES && name != NULL &&
      sfit_value_flag(features, "bias", true)) {
    sfit_buffer_print(text, "%sreference candidate '%s'", text->length > 0 ? "; " : "", name);
  }
}

void sfit_estimates_print_notes(const sfit_model *model, const sfit_estimates *estimates,
                                sfit_buffer *text) {
  sfit_buffer references = {0};
  sfit_references_describe(model, &references);
  add_reference_candidate(model, &references);
  sfit_visible_add(text, sfit_buffer_text(&references));
  sfit_buffer_add_text(text, references.length > 0 ? "\n" : "");
  text->failed |= references.failed;
  sfit_buffer_free(&references);
  if (estimates->kind == SFIT_ERRORS_NONE) {
    return;
  }
  sfit_buffer_print(text, "%s standard errors", sfit_errors_name(estimates->kind));
  if (estimates->clusters > 0) {
    sfit_buffer_print(text, ", from %zu clusters", estimates->clusters);
  }
  if (estimates->weighted || estimates->sampling) {
    sfit_buffer_print(text, "; the examples' weights count as %s",
                      estimates->sampling ? "sampling weights" : "frequencies");
  }
  if (estimates->untested != NULL) {
    sfit_buffer_print(text, "\nno z, p or interval, since %s", estimates->untested);
  } else if (estimates->clusters > 0) {
    sfit_buffer_print(text, "; t has %zu degrees of freedom", estimates->clusters - 1);
  }
  sfit_buffer_add_text(text, "\n");
}

void sfit_criteria_describe(const sfit_criteria *criteria, sfit_buffer *text) {
  const struct {
    const char *words;
    double value;
  } figures[] = {{"log-likelihood ", -criteria->loss},
                 {", at zero weights ", -criteria->null_loss},
                 {", of constants alone ", -criteria->constant_loss},
                 {"; McFadden's R-squared ", criteria->mcfadden_r2},
                 {"; AIC ", criteria->aic},
                 {", BIC ", criteria->bic}};
  for (size_t i = 0; isfinite(criteria->loss) && i < SFIT_COUNT_OF(figures); i++) {
    if (isfinite(figures[i].value)) {
      sfit_buffer_print(text, "%s%.4f", figures[i].words, figures[i].value);
    }
  }
}

sfit_status sfit_estimates_print_table(const sfit_model *model, const sfit_estimates *estimates,
                                       sfit_grid_form form, sfit_buffer *text, sfit_error *error) {
  const sfit_layout *layout = &model->layout;
  const bool terminal = form == SFIT_GRID_TERMINAL;
  table self = {.errors = estimates->weights != NULL};
  self.grid.align = self.align;
  // A choice has one part, which says nothing.
  self.parts = self.errors && (layout->block_count != 1 || layout->blocks[0].columns > 1);
  self.tests = self.errors && estimates->untested == NULL;
  self.odds = self.tests && is_logit(model);
  add_heading(&self, true, "feature", 'l');
  add_heading(&self, self.parts, "part", 'l');
  add_heading(&self, true, "estimate", 'r');
  add_heading(&self, self.errors, "std. error", 'r');
  add_heading(&self, self.tests, estimates->clusters > 0 ? "t" : "z", 'r');
  add_heading(&self, self.tests, "p", 'r');
  add_heading(&self, self.tests, "", 'l');
  add_heading(&self, self.tests, "95% interval", 'r');
  add_heading(&self, self.odds, "odds ratio", 'r');
  const size_t count = estimates->weights != NULL ? layout->weight_count : 0;
  const size_t shown = terminal ? sfit_min(count, TERMINAL_ROWS) : count;
  add_weights(&self, model, estimates, shown);
  for (size_t e = 0; estimates->derived != NULL && e < estimates->expressions->count; e++) {
    add_row(&self, estimates->expressions->items[e]->key, NULL, estimates->derived[e]);
  }
  sfit_buffer notes = {0};
  if (shown < count) {
    sfit_buffer_print(&notes, "and %zu more in weights.tsv\n", count - shown);
  }
  sfit_estimates_print_notes(model, estimates, &notes);
  sfit_buffer_add_text(&notes, self.tests ? "* p < 0.05, ** p < 0.01, *** p < 0.001\n" : "");
  if (!terminal && estimates->has_criteria) {
    sfit_criteria_describe(&estimates->criteria, &notes);
  }
  text->failed |= notes.failed || self.grid.cells.failed;
  if (!text->failed) {
    sfit_grid_print(&self.grid, form, text);
    sfit_grid_print_notes(sfit_buffer_text(&notes), form, text);
  }
  sfit_buffer_free(&notes);
  sfit_grid_free(&self.grid);
  return sfit_buffer_status(text, error);
}
