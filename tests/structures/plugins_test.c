// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/oracle_fixture.h"

#include <jansson.h>
#include <sfit/sfit.h>
#include <stdlib.h>
#include <unistd.h>

#define PLUGINS SFIT_BINARY_DIR "/tests/plugins"

static sfit_catalog catalog;
static test_oracle fixture;

static void load_examples(void) {
  ASSERT_OK(sfit_catalog_load(&catalog, PLUGINS "/libexactly_k.so", &test_error));
  ASSERT_OK(sfit_catalog_load(&catalog, PLUGINS "/libpermutation.so", &test_error));
}

static void unload(void) {
  test_oracle_close(&fixture);
  sfit_catalog_free(&catalog);
}

TestSuite(plugins, .init = load_examples, .fini = unload);

static test_structure exactly(size_t k, size_t labels) {
  return (test_structure){.name = "exactly_k",
                          .task = SFIT_TASK_LABEL_SET,
                          .options = test_format("k=%zu", k),
                          .label_count = labels,
                          .catalog = &catalog};
}

Test(plugins, exactly_k_conforms) {
  test_conformance(exactly(2, 5));
  test_conformance(exactly(0, 2));
  test_conformance(exactly(3, 3));
  test_structure listed = exactly(0, 6);
  listed.name = "enumerate";
  listed.options = "of=exactly_k k=3";
  test_conformance(listed);
}

Test(plugins, exactly_k_counts_sets_too_many_to_list) {
  ASSERT_OK(test_oracle_open(&fixture, exactly(20, 50)));
  sfit_example example = test_oracle_example(&fixture, 1);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(47129212243960.0), 1e-13);
  ASSERT_CLOSE(example.marginals[0][17], 0.4, 1e-12);
}

Test(plugins, options_are_checked_by_the_host_and_by_the_plugin) {
  test_structure structure = exactly(4, 3);
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, "there are 3 labels");
  structure.options = "k=1.5";
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, "not a whole number");
}

// With 5 items there are more items than labels, and so no output.
Test(plugins, permutation_conforms_by_either_name) {
  test_structure structure = {
      .name = "permutation", .label_count = 4, .max_items = 5, .catalog = &catalog};
  test_conformance(structure);
  structure.name = "enumerate";
  structure.options = "of=permutation";
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, 4);
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(24), 1e-14);
}

Test(plugins, too_many_permutations_are_refused) {
  const test_structure structure = {
      .name = "permutation", .label_count = 12, .max_items = 12, .catalog = &catalog};
  ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, "4.8e8 outputs");
  ASSERT_HOLDS(test_error.message, "give 'permutation' an oracle of its own");
}

Test(plugins, loading_again_by_a_bare_name_is_harmless) {
  cr_assert_eq(chdir(PLUGINS), 0);
  ASSERT_OK(sfit_catalog_load(&catalog, "libexactly_k.so", &test_error));
  cr_assert_eq(catalog.count, 2);
}

// A suite of its own, so that nothing else holds the library open.
Test(plugin_lifetime, a_space_outlives_the_experiment_that_loaded_it) {
  sfit_experiment *experiment = NULL;
  sfit_space *space = NULL;
  ASSERT_OK(sfit_experiment_create(NULL, &experiment, &test_error));
  ASSERT_OK(sfit_experiment_load_plugin(experiment, PLUGINS "/libexactly_k.so", &test_error));
  ASSERT_OK(sfit_experiment_set(experiment, "structure", "{type: exactly_k, k: 2}", &test_error));
  ASSERT_OK(sfit_space_create(experiment, SFIT_TASK_LABEL_SET, (const char *[]){"a", "b", "c", "d"},
                              4, 0, &space, &test_error));
  sfit_experiment_free(experiment);
  double log_z = 0;
  ASSERT_OK(sfit_space_log_partition(space, 1, (const double *[]){NULL}, NULL, &log_z, NULL,
                                     &test_error));
  ASSERT_CLOSE(log_z, log(6), 1e-14);
  sfit_space_free(space);
}

static void assert_refused(const char *path, const char *words) {
  ASSERT_FAILS(sfit_catalog_load(&catalog, path, &test_error), SFIT_INVALID, words);
  ASSERT_HOLDS(test_error.message, test_format("%s: ", path));
  cr_assert_eq(catalog.count, 2);
}

Test(plugins, what_is_no_plugin_is_refused) {
  assert_refused(test_path("absent.so"), "No such file");
  assert_refused(test_write("text.so", "structure: chain\n"), "cannot load the plug-in");
  assert_refused(PLUGINS "/libno_entry.so", "does not export sfit_plugin_entry");
}

Test(plugins, a_faulty_plugin_is_refused) {
  static const char *const cases[][2] = {
      {"version", "is for contract version 2, and this sfit has version 1"},
      {"refusal", "refuses contract version 1"},
      {"empty", "lists no structure"},
      {"hollow", "'hollow' lacks `create` or `parts`"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    setenv("PLUGIN_FAULT", cases[i][0], 1);
    assert_refused(PLUGINS "/libfaulty.so", cases[i][1]);
  }
}

Test(plugins, a_name_that_is_taken_is_refused) {
  cr_assert_eq(test_shell("cp '%s/libexactly_k.so' copy.so", PLUGINS).status, 0);
  assert_refused(test_path("copy.so"), "already a structure 'exactly_k'");

  sfit_structure renamed = *catalog.structures[1];
  renamed.name = "independent";
  ASSERT_FAILS(sfit_catalog_add(&catalog, &renamed, &test_error), SFIT_INVALID,
               "already a structure 'independent' for the task sequence");
  renamed.name = "other";
  renamed.options = (const sfit_option[]){{.name = "of"}, {0}};
  renamed.option_size = sizeof(sfit_option);
  ASSERT_FAILS(sfit_catalog_add(&catalog, &renamed, &test_error), SFIT_INVALID, "option 'of'");
}

// ---- Through the program, laid out as the tutorial has it ----

static const char *run(const char *command, int status) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, status, "%s: %s", command, result.err);
  return test_format("%s%s", result.out, result.err);
}

static void copy_examples(void) {
  run("ln -s '" PLUGINS "' build", 0);
  run("cd '" SFIT_SOURCE_DIR "/examples/plugins' && cp -r exactly_k permutation \"$OLDPWD\"", 0);
}

static json_t *read_json(const char *text) {
  json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
  cr_assert_not_null(json, "%s", text);
  return json;
}

static double fitted(const char *folder, const char *key) {
  json_t *results = read_json(test_read(test_path(test_format("%s/results.json", folder))));
  const double number = json_number_value(json_object_get(json_object_get(results, "fit"), key));
  json_decref(results);
  cr_assert(number > 0);
  return number;
}

Test(plugins, the_program_checks_fits_and_predicts_with_exactly_k) {
  copy_examples();
  run("sfit check exactly_k/experiment.yaml", 0);
  run("sfit run exactly_k/experiment.yaml --output own", 0);
  run("sfit run exactly_k/experiment.yaml --output listed --set optimizer=newton "
      "--set 'structure={type: enumerate, of: exactly_k, k: 2}'",
      0);
  ASSERT_CLOSE(fitted("own", "objective"), fitted("listed", "objective"), 1e-5);

  const char *missing = run("sfit predict own/model.sfit exactly_k/orders.csv", 2);
  ASSERT_HOLDS(missing, "'exactly_k'");
  ASSERT_HOLDS(missing, "--plugin FILE");
  ASSERT_HOLDS(run("sfit predict listed/model.sfit exactly_k/orders.csv", 2), "'exactly_k'");

  json_t *first = read_json(run("sfit predict own/model.sfit exactly_k/orders.csv --json --top 99 "
                                "--plugin build/libexactly_k.so",
                                0));
  cr_assert_eq(json_array_size(json_object_get(first, "top")), 10); // C(5, 2)
  json_decref(first);
}

Test(plugins, the_program_refuses_a_training_output_that_the_plugin_does) {
  copy_examples();
  const char *message = run("sfit run exactly_k/experiment.yaml --set structure.k=3", 2);
  ASSERT_HOLDS(message, "orders.csv:");
  ASSERT_HOLDS(message, "2 labels are on, and structure.k is 3");
}

Test(plugins, the_program_fits_permutations) {
  copy_examples();
  run("sfit run permutation/experiment.yaml --output start --set optimizer.max_iterations=0", 0);
  ASSERT_CLOSE(fitted("start", "loss"), 45 * log(24), 1e-12);
  run("sed -i /test_fraction/d permutation/experiment.yaml", 0);
  run("sfit run permutation/experiment.yaml --output end", 0);
  // The optimum on all 60 races, by Newton's method over the 24 orders in NumPy.
  ASSERT_CLOSE(fitted("end", "objective"), 108.1251101, 1e-5);
}
