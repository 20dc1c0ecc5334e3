// SPDX-License-Identifier: GPL-3.0-or-later
//   likelihood ratio = 2 (the smaller model's loss - the larger's)
//   Wald's           = b' V^-1 b, for the q added weights b and their covariance V
// Each is chi-squared on q degrees of freedom. With G clusters, Wald's over q is F on q and G - 1.
#include "analysis/nested.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/names.h"
#include "core/base/number.h"
#include "core/store/file.h"

#include <gsl/gsl_cdf.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

typedef struct run {
  sfit_place place; // the folder
  json_t *results;
  sfit_buffer text; // of the file that was read last
  char *rest;       // its lines after the header, not yet taken
  sfit_names names; // of the weights: feature, tab, part
  double *weights;
  size_t capacity;
} run;

static const json_t *fit_entry(const run *self, const char *key) {
  return json_object_get(json_object_get(self->results, "fit"), key);
}

static double fit_number(const run *self, const char *key) {
  return json_is_number(fit_entry(self, key)) ? json_number_value(fit_entry(self, key)) : NAN;
}

static sfit_status load(run *self, const char *name, sfit_error *error) {
  sfit_buffer path = {0};
  sfit_buffer_print(&path, "%s/%s", self->place.file, name);
  sfit_buffer_free(&self->text);
  sfit_status status = sfit_buffer_status(&path, error);
  if (status == SFIT_OK) {
    status = sfit_file_load(path.bytes, PTRDIFF_MAX, &self->text, error);
  }
  sfit_buffer_free(&path);
  self->rest = strchr(sfit_buffer_text(&self->text), '\n');
  self->rest = self->rest != NULL ? self->rest + 1 : NULL;
  return status;
}

// The next row's numbers, after its two names; null at the end. `names` is set to those.
static char *next_row(run *self, char **names) {
  *names = self->rest != NULL ? strsep(&self->rest, "\n") : NULL;
  char *tab = *names != NULL ? strchr(*names, '\t') : NULL;
  tab = tab != NULL ? strchr(tab + 1, '\t') : NULL;
  if (tab == NULL) {
    return NULL;
  }
  *tab = '\0';
  return tab + 1;
}

// NAN for an empty or absent field.
static double next_number(char **fields) {
  const char *field = *fields != NULL ? strsep(fields, "\t") : "";
  double number = 0;
  return sfit_number_parse(field, strcspn(field, "\r"), &number) ? number : NAN;
}

static sfit_status read_run(run *self, sfit_error *error) {
  SFIT_TRY(load(self, "results.json", error));
  self->results = json_loadb(sfit_buffer_text(&self->text), self->text.length, 0, NULL);
  if (!json_is_string(fit_entry(self, "examples_hash"))) {
    return SFIT_REFUSE(error, self->place,
                       "is not a fit without a penalty; run it with standard_errors: auto");
  }
  if (!json_is_true(fit_entry(self, "converged"))) {
    return SFIT_REFUSE(error, self->place, "did not converge; raise optimizer.max_iterations");
  }
  SFIT_TRY(load(self, "weights.tsv", error));
  char *names = NULL;
  for (char *fields = NULL; (fields = next_row(self, &names)) != NULL;) {
    const size_t w = sfit_names_add(&self->names, names, strlen(names));
    if (w == SFIT_NO_ID || !SFIT_RESERVE(self->weights, self->capacity, w + 1)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    self->weights[w] = next_number(&fields);
  }
  const json_t *count = json_object_get(json_object_get(self->results, "model"), "parameters");
  return json_number_value(count) == (double)self->names.count
             ? SFIT_OK
             : SFIT_REFUSE(error, self->place,
                           "its weights.tsv does not name each weight once; run it again");
}

static bool has_weight(const run *self, const run *other, size_t w) {
  return sfit_names_find(&self->names, sfit_names_text(&other->names, w),
                         sfit_names_length(&other->names, w)) != SFIT_NO_ID;
}

static sfit_status check_nested(const run *small, const run *large, sfit_error *error) {
  if (!json_equal(fit_entry(small, "examples_hash"), fit_entry(large, "examples_hash"))) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the two were fitted to different examples, outputs or example weights; give "
                     "both the same data section");
  }
  // The loss at zero weights counts the outputs.
  if (!(fabs(fit_number(small, "null_loss") / fit_number(large, "null_loss") - 1) < 1e-9)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the two allow different outputs, so neither is part of the other; give both "
                     "the same structure and loss");
  }
  for (size_t w = 0; w < small->names.count; w++) {
    if (!has_weight(large, small, w)) {
      const char *name = sfit_names_text(&small->names, w);
      return SFIT_REFUSE(error, large->place,
                         "lacks the other's weight for '%.*s', so the two are not nested; give it "
                         "all the other's features and references, or compare their AIC",
                         (int)strcspn(name, "\t"), name);
    }
  }
  if (!(fit_number(large, "identified") > fit_number(small, "identified"))) {
    return SFIT_FAIL(error, SFIT_INVALID, "neither has more identified weights; add one to test");
  }
  return SFIT_OK;
}

// Fills [q][q + 1]: each added weight's row of their covariance, then its value.
static void read_added(const run *small, run *large, size_t q, double *matrix) {
  char *names = NULL;
  for (size_t w = 0; w < large->names.count; w++) {
    char *fields = next_row(large, &names);
    if (has_weight(small, large, w)) {
      continue;
    }
    for (size_t other = 0, j = 0; other < large->names.count; other++) {
      matrix[j] = next_number(&fields); // j stops at q
      j += !has_weight(small, large, other);
    }
    matrix[q] = large->weights[w];
    matrix += q + 1;
  }
}

// With V = L L', b' V^-1 b is the squared length of L^-1 b. NAN if V is singular, on which GSL's
// Cholesky would abort or report success.
static double wald_statistic(size_t q, double *matrix) {
  double sum = 0;
  for (size_t i = 0; i < q; i++) {
    double *row = matrix + i * (q + 1);
    const double variance = row[i];
    for (size_t j = 0; j < i; j++) {
      const double *above = matrix + j * (q + 1);
      for (size_t k = 0; k < j; k++) {
        row[j] -= row[k] * above[k];
      }
      row[j] /= above[j];
      row[i] -= row[j] * row[j];
      row[q] -= row[j] * above[q];
    }
    row[i] = row[i] > 1e-12 * variance ? sqrt(row[i]) : NAN;
    row[q] /= row[i];
    sum += row[q] * row[q];
  }
  return sum;
}

static sfit_status test_by_wald(const run *small, run *large, size_t clusters,
                                sfit_nested_test *test, sfit_error *error) {
  const char *needed = clusters > 0 ? "clustered" : "robust";
  const char *kind = json_string_value(json_object_get(large->results, "standard_errors"));
  if (kind == NULL || strcmp(kind, needed) != 0) {
    return SFIT_REFUSE(error, large->place,
                       "the likelihood ratio does not hold for these examples or this loss, and "
                       "Wald's test needs a covariance; run it with standard_errors: %s",
                       needed);
  }
  SFIT_TRY(load(large, "covariance.tsv", error));
  const size_t q = test->freedom = large->names.count - small->names.count;
  double *matrix = sfit_allocate(q, (q + 1) * sizeof *matrix);
  if (matrix == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  read_added(small, large, q, matrix);
  test->statistic = wald_statistic(q, matrix);
  free(matrix);
  if (q == 0 || !isfinite(test->statistic) || (clusters > 0 && clusters <= q)) {
    return SFIT_REFUSE(error, large->place,
                       "its %zu added weights are collinear, or too many for its clusters; test "
                       "fewer",
                       q);
  }
  if (clusters > 0) {
    test->statistic /= (double)q;
    test->denominator_freedom = clusters - 1;
  }
  return SFIT_OK;
}

static sfit_status test_pair(run *runs, sfit_nested_test *test, sfit_error *error) {
  SFIT_TRY(read_run(&runs[0], error));
  SFIT_TRY(read_run(&runs[1], error));
  *test = (sfit_nested_test){.larger = runs[1].names.count >= runs[0].names.count};
  run *large = &runs[test->larger];
  const run *small = &runs[!test->larger];
  SFIT_TRY(check_nested(small, large, error));
  const json_int_t clusters = json_integer_value(json_object_get(large->results, "clusters"));
  if (clusters <= 0 && json_object_get(small->results, "clusters") != NULL) {
    return SFIT_REFUSE(error, large->place, "lacks the other's data.cluster; add it");
  }
  test->wald = clusters > 0 || isnan(fit_number(small, "aic") + fit_number(large, "aic"));
  if (test->wald) {
    SFIT_TRY(test_by_wald(small, large, clusters > 0 ? (size_t)clusters : 0, test, error));
  } else {
    const double added = fit_number(large, "identified") - fit_number(small, "identified");
    const double gain = fit_number(small, "loss") - fit_number(large, "loss");
    if (!(gain >= -1e-9 * fit_number(small, "null_loss")) || added > (double)large->names.count) {
      return SFIT_REFUSE(error, large->place,
                         "has more weights and yet fits worse, so the two are not nested; give "
                         "their common features the same values");
    }
    test->freedom = (size_t)added;
    test->statistic = 2 * fmax(gain, 0);
  }
  test->p = test->denominator_freedom > 0 ? gsl_cdf_fdist_Q(test->statistic, (double)test->freedom,
                                                            (double)test->denominator_freedom)
                                          : gsl_cdf_chisq_Q(test->statistic, (double)test->freedom);
  return SFIT_OK;
}

sfit_status sfit_nested_test_runs(const char *const folders[2], sfit_nested_test *test,
                                  sfit_error *error) {
  run runs[2] = {{.place.file = folders[0]}, {.place.file = folders[1]}};
  const sfit_status status = test_pair(runs, test, error);
  for (size_t r = 0; r < 2; r++) {
    json_decref(runs[r].results);
    sfit_buffer_free(&runs[r].text);
    sfit_names_free(&runs[r].names);
    free(runs[r].weights);
  }
  return status;
}

json_t *sfit_nested_test_json(const sfit_nested_test *test) {
  json_t *json = json_pack("{ss ss sf sI sf}", "test", test->wald ? "wald" : "likelihood_ratio",
                           "larger", test->larger == 0 ? "a" : "b", "statistic", test->statistic,
                           "df", (json_int_t)test->freedom, "p", test->p);
  if (test->denominator_freedom > 0) {
    sfit_json_put(&json, "denominator_df", json_integer((json_int_t)test->denominator_freedom));
  }
  return json;
}
