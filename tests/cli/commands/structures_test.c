// SPDX-License-Identifier: GPL-3.0-or-later
// What the program promises for every structure: models that move, and partly known labels.
#include "core/base/memory.h"
#include "structures/structures.h"
#include "tests/support/support.h"

#include <jansson.h>

typedef struct sample {
  const char *file;
  const char *config;
  const char *pattern; // of the file, with %s for the one value that varies
  const char *values[4];
} sample;

// `values` are all that the last example's open variable can take.
static const sample samples[] = {
    [SFIT_TASK_SEQUENCE] = {"d.txt",
                            "format: conll",
                            "a B-X\nb I-X\na O\n\nb O\na B-X\n\nb B-X\na %s\n",
                            {"O", "B-X", "I-X"}},
    [SFIT_TASK_LABEL_SET] = {"d.csv",
                             "label_set: [a, b]",
                             "x,a,b\n1,1,0\n-2,0,1\n3,1,1\n0.5,1,%s\n",
                             {"0", "1"}},
    [SFIT_TASK_ORDINAL] = {"d.txt",
                           "format: conll}\nobjective: {l2: 1",
                           "a 10\nb 2\na 1\n\nb 1\na 2\n\nb 10\na %s\n",
                           {"1", "2", "10"}},
    [SFIT_TASK_TREE] = {"d.conllu",
                        "label: head",
                        "1\ta\ta\tN\t_\t_\t2\tx\t_\t_\n2\tb\tb\tV\t_\t_\t0\tx\t_\t_\n\n"
                        "1\ta\ta\tN\t_\t_\t2\tx\t_\t_\n2\tb\tb\tV\t_\t_\t0\tx\t_\t_\n"
                        "3\ta\ta\tN\t_\t_\t%s\tx\t_\t_\n\n",
                        {"2", "1", "0"}},
    [SFIT_TASK_LABELLED_TREE] = {"d.conllu",
                                 "label: [head, deprel]",
                                 "1\ta\ta\tN\t_\t_\t2\tx\t_\t_\n2\tb\tb\tV\t_\t_\t0\ty\t_\t_\n\n"
                                 "1\ta\ta\tN\t_\t_\t2\ty\t_\t_\n2\tb\tb\tV\t_\t_\t0\ty\t_\t_\n"
                                 "3\ta\ta\tN\t_\t_\t2\t%s\t_\t_\n\n",
                                 {"x", "y"}},
};

static const char *output_of(const char *command) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, 0, "%s: %s", command, result.err);
  return result.out;
}

static void write_data(const sample *chosen, const char *value) {
  const char *gap = strstr(chosen->pattern, "%s");
  test_write(chosen->file, test_format("%.*s%s%s", (int)(gap - chosen->pattern), chosen->pattern,
                                       value, gap + 2));
}

// NAN for null.
static double number_from(const char *command, const char *key) {
  json_t *printed = json_loads(output_of(command), 0, NULL);
  const json_t *value = json_object_get(printed, key);
  cr_assert_not_null(value, "%s has no %s", command, key);
  const double number = json_is_number(value) ? json_number_value(value) : NAN;
  json_decref(printed);
  return number;
}

// Z over the outputs that agree with the last example's known labels; 0 if there is none.
static double known_mass(const sample *chosen, const char *value) {
  write_data(chosen, value);
  const char *command =
      test_format("sfit predict moved.sfit %s --keep-known --json --threads 1", chosen->file);
  const test_result result = test_shell("%s > lines", command);
  if (result.status != 0) {
    cr_assert_eq(result.status, 2);
    ASSERT_HOLDS(result.err, "no output of example 2 agrees"); // a second root
    return 0;
  }
  return exp(number_from("tail -n 1 lines", "log_z"));
}

static void check_structure(const char *name, const sample *chosen) {
  write_data(chosen, "?");
  test_write("e.yaml", test_format("data: {train: %s, test: %s, unknown: '?', %s}\nstructure: %s\n",
                                   chosen->file, chosen->file, chosen->config, name));
  output_of(
      "rm -rf r && sfit run e.yaml --quiet --threads 1 --output r && mv r/model.sfit moved.sfit");
  cr_assert_str_eq(output_of(test_format("sfit predict moved.sfit %s", chosen->file)),
                   output_of("cat r/predictions.*"), "%s", name);

  const double log_z = number_from(
      test_format("sfit predict moved.sfit %s --json | tail -n 1", chosen->file), "log_z");
  const double loss =
      number_from(test_format("sfit explain e.yaml --model moved.sfit --json --example \"$(sfit "
                              "predict moved.sfit %s --json | wc -l)\"",
                              chosen->file),
                  "loss");
  double sum = 0;
  for (const char *const *value = chosen->values; *value != NULL; value++) {
    sum += known_mass(chosen, *value);
  }
  ASSERT_CLOSE(known_mass(chosen, "?"), sum, 1e-10);
  ASSERT_CLOSE(loss, log_z - log(sum), 1e-10);
}

// A choice has one variable, so it is known or not.
Test(structures, an_unknown_label_is_summed_out_and_a_moved_model_predicts_as_its_run) {
  size_t checked = 0;
  for (size_t i = 0; sfit_catalog_at(NULL, i) != NULL; i++) {
    const sfit_structure *structure = sfit_catalog_at(NULL, i);
    if (sfit_task_at(structure->task)->source != SFIT_SOURCE_CANDIDATE) {
      check_structure(structure->name, &samples[structure->task]);
      checked++;
    }
  }
  cr_assert_geq(checked, 9);
}

Test(structures, known_labels_that_contradict_the_structure_are_refused_with_their_line) {
  test_write("d.txt", "a B-X\nb I-X\nc O\n\nq ?\na O\nb I-X\n");
  test_write("e.yaml", "data: {train: d.txt, format: conll, unknown: '?'}\nstructure: chain\n");
  const char *const settings[] = {"structure.scheme=iob2", "structure=semi_markov"};
  for (size_t i = 0; i < SFIT_COUNT_OF(settings); i++) {
    const test_result result = test_shell("sfit run e.yaml --quiet --set %s", settings[i]);
    cr_assert_eq(result.status, 2);
    ASSERT_HOLDS(result.err, "d.txt:5: no output of");
  }
}

Test(structures, a_scheme_shapes_predictions_top_outputs_and_samples) {
  test_write("d.txt", "a B-X\nb I-X\nb I-X\n\nc O\n");
  test_write("e.yaml",
             "data: {train: d.txt, format: conll}\nobjective: {l2: 0.01}\n"
             "features: {templates: ['U:%x[0,0]']}\nstructure: {type: chain, scheme: iob2}\n");
  output_of("sfit run e.yaml --quiet --output r");
  const char *line =
      output_of("printf 'b\\nc\\nb\\n' | sfit predict r/model.sfit - --top 27 --samples 500");
  ASSERT_HOLDS(line, "\"I-X\"");
  cr_assert(strstr(line, "[\"I-X\"") == NULL && strstr(line, "\"O\",\"I-X\"") == NULL);
}
