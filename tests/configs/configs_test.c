// SPDX-License-Identifier: GPL-3.0-or-later
// Everything under configs/ runs as it is.
#include "tests/support/support.h"

#include "core/base/memory.h"
#include "structures/structures.h"

#include <glob.h>
#include <jansson.h>

#define CONFIGS SFIT_SOURCE_DIR "/configs/"

// Sanitizers slow a fit many times over, and its first iterations already run all of its code.
#ifdef SFIT_SANITIZED
static const bool whole_fits = false;
#else
static const bool whole_fits = true;
#endif

static glob_t find_configs(void) {
  glob_t found;
  cr_assert_eq(glob(CONFIGS "*/*.yaml", 0, NULL, &found), 0);
  cr_assert_eq(glob(CONFIGS "*/*/*.yaml", GLOB_APPEND, NULL, &found), 0);
  return found;
}

static json_t *json_of(const char *command) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, 0, "%s: %s", command, result.err);
  cr_assert(!whole_fits || strstr(result.err, "warning") == NULL, "%s: %s", command, result.err);
  json_t *json = json_loads(result.out, 0, NULL);
  cr_assert_not_null(json, "%s: %s", command, result.out);
  return json;
}

static json_t *run(const char *config, const char *flags) {
  return json_of(test_format(
      "sfit run '%s' --quiet --output run %s >/dev/null && cat run/results.json", config, flags));
}

static double number(const json_t *object, const char *key) {
  cr_assert(json_is_number(json_object_get(object, key)), "%s is no number", key);
  return json_number_value(json_object_get(object, key));
}

Test(configs, all_converge_without_a_warning_and_cover_every_structure) {
  const char *fitted = " ";
  glob_t configs = find_configs();
  for (size_t c = 0; c < configs.gl_pathc; c++) {
    const char *config = configs.gl_pathv[c];
    json_t *results = run(config, whole_fits ? "" : "--set optimizer.max_iterations=2");
    int converged = 0;
    const char *structure = NULL;
    cr_assert_eq(json_unpack(results, "{s{sb}s{ss}}", "fit", "converged", &converged, "model",
                             "structure", &structure),
                 0);
    cr_assert(converged || !whole_fits, "%s does not converge", config);
    if (strstr(config, CONFIGS "worked/") == NULL) {
      fitted = test_format("%s%s ", fitted, structure);
    }
    json_decref(results);
  }
  globfree(&configs);
  for (size_t s = 0; sfit_catalog_at(NULL, s) != NULL; s++) {
    ASSERT_HOLDS(fitted, test_format(" %s ", sfit_catalog_at(NULL, s)->name));
  }
}

Test(configs, all_are_in_the_index_and_their_data_has_its_terms) {
  const char *index = test_read(CONFIGS "README.md");
  glob_t configs = find_configs();
  for (size_t c = 0; c < configs.gl_pathc; c++) {
    const char *name = configs.gl_pathv[c] + strlen(CONFIGS);
    ASSERT_HOLDS(index, test_format("](%s)", name));
    const char *terms = test_format("%.*s/LICENSE", (int)strcspn(name, "/"), name);
    if (strcmp(terms, "worked/LICENSE") != 0) {
      ASSERT_HOLDS(index, test_format("](%s)", terms));
      cr_assert_str_not_empty(test_read(test_format("%s%s", CONFIGS, terms)));
    }
  }
  globfree(&configs);
}

// From Greene, Econometric Analysis.
Test(configs, travel_has_the_published_log_likelihood) {
  json_t *results = run(CONFIGS "travel/choice.yaml", "");
  cr_assert_float_eq(number(json_object_get(results, "fit"), "loss"), 199.1284, 5e-5);
  json_decref(results);
}

// A label set has no part that all its outputs share, so here each worked example lists its outputs
// as candidates, with a column of ones that carries the constant. The first candidate is observed.
Test(configs, a_constant_added_to_every_output_changes_no_worked_example) {
  const struct {
    const char *rows;
    double odds[3]; // the weights of x1, x2 and x3 are their logs
    double z;
    double observed;
  } cases[] = {
      {"1,1,0,0,0,1\n1,0,1,0,0,1\n1,0,0,1,0,1\n", {2, 3, 1}, 6, 1},
      {"1,1,0,1,0,1\n1,0,1,0,0,1\n1,0,0,0,0,1\n", {2, 5, 1}, 8, 5},
      {"1,1,1,1,1,1\n1,0,0,0,0,1\n1,0,1,0,0,1\n1,0,0,1,0,1\n", {2, 1, 3}, 10, 6},
      {"1,1,0,0,0,1\n1,0,1,0,0,1\n", {3, 1, 1}, 4, 1},
  };
  test_write("e.yaml", "data: {train: data.csv, group: set, chosen: chosen}\n"
                       "features: {columns: [x1, x2, x3, one], bias: false}\n"
                       "structure: enumerate\ninit: weights.tsv\n");
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    const double *odds = cases[c].odds;
    test_write("data.csv", test_format("set,chosen,x1,x2,x3,one\n%s", cases[c].rows));
    for (int shift = -1000; shift <= 1000; shift += 2000) {
      test_write("weights.tsv",
                 test_format("feature\tpart\tweight\nx1\tchosen\t%.17g\nx2\tchosen\t%.17g\n"
                             "x3\tchosen\t%.17g\none\tchosen\t%d\n",
                             log(odds[0]), log(odds[1]), log(odds[2]), shift));
      json_t *told = json_of("sfit explain e.yaml --json 2>/dev/null");
      ASSERT_CLOSE(number(told, "log_z"), shift + log(cases[c].z), 1e-14);
      ASSERT_CLOSE(number(told, "loss"), log(cases[c].z / cases[c].observed), 1e-12);
      ASSERT_CLOSE(number(json_object_get(told, "observed"), "probability"),
                   cases[c].observed / cases[c].z, 1e-12);
      json_decref(told);
    }
  }
}
