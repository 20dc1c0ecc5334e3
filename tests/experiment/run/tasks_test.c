// SPDX-License-Identifier: GPL-3.0-or-later
// Takes every task through all that sfit does with one. A new task adds a row to `samples`.
#include "core/base/memory.h"
#include "tasks/tasks.h"
#include "tests/support/runs.h"

#include <criterion/parameterized.h>
#include <sfit/sfit.h>

typedef struct sample {
  const char *extension;
  const char *header;
  // awk that prints item i of example e, which has n items. x is a number from -1 to 1, and so is
  // each noise().
  const char *item;
  const char *config;    // it goes on from the keys of `data`
  const char *sizes;     // of the training file, as the summary has them
  const char *log_count; // awk for the log of the number of an example's outputs
} sample;

#define CANDIDATES "set,name,x,chosen"
#define CHOSEN "group: set, candidate: name, chosen: chosen}\nobjective: {l2: 0.5}\n"
#define WORDS                                                                                      \
  "h = i == 1 ? 0 : x + noise() > 0 ? i - 1 : 1; "                                                 \
  "print i \"\\tw\" int(3 * x) \"\\t_\\t\" (x > 0 ? \"A\" : \"B\") \"\\t_\\t_\\t\" h \"\\t\" "     \
  "(h == 0 ? \"root\" : x + noise() > 0 ? \"obj\" : \"mod\") \"\\t_\\t_\" (i == n ? \"\\n\" : "    \
  "\"\")"

static const sample samples[] = {
    [SFIT_TASK_SEQUENCE] =
        {"txt", "",
         "y = x + noise(); print \"w\" int(3 * x), (y > 0.4 ? \"B-X\" : y > -0.4 "
         "? \"O\" : \"I-X\") (i == n ? \"\\n\" : \"\")",
         "format: conll}\nstructure: chain\n", "24 sequences, 96 items", "n * log(3)"},
    [SFIT_TASK_LABEL_SET] =
        {"csv", "x,a,b,c",
         "if (i == 1) print x \",\" (x + noise() > 0) \",\" (noise() > 0) \",\" (x < noise())",
         "label_set: [a, b, c]}\nstructure: pairwise\n", "24 examples", "log(8)"},
    [SFIT_TASK_CHOICE] = {"csv", CANDIDATES,
                          "if (i == 1) c = int(n * (1 + noise()) / 2) + 1; print e \",c\" i \",\" "
                          "x + (i == c) / 2 \",\" (i == c)",
                          CHOSEN "structure: enumerate\n", "24 choices, 96 candidates", "log(n)"},
    [SFIT_TASK_TREE] = {"conllu", "", WORDS, "label: head}\nstructure: spanning_tree\n",
                        "24 sentences, 96 words", "(n - 1) * log(n)"},
    [SFIT_TASK_SUBSET] = {"csv", CANDIDATES,
                          "y = (i + int(e / 3)) % n < 2; print e \",c\" i \",\" x + y / 2 \",\" y",
                          CHOSEN "structure: subset\n", "24 sets, 96 candidates",
                          "log(n * (n - 1) / 2)"},
    [SFIT_TASK_LABELLED_TREE] = {"conllu", "", WORDS,
                                 "label: [head, deprel]}\nstructure: spanning_tree\n",
                                 "24 sentences, 96 words", "(n - 1) * log(n) + n * log(3)"},
    [SFIT_TASK_ORDINAL] = {"csv", "set,x,y", "print e \",\" x \",\" int(2.5 + 0.7 * (x + noise()))",
                           "group: set, label: y}\nobjective: {l2: 0.5}\nstructure: ordinal\n",
                           "24 examples, 96 items", "n * log(3)"},
    [SFIT_TASK_RANKING] = {"csv", "set,name,x,rank",
                           "y = (i + int(e / 3)) % n + 1; print e \",c\" i \",\" x - y / 3 \",\" y",
                           "group: set, candidate: name, rank: rank}\nobjective: {l2: 0.5}\n"
                           "structure: plackett_luce\n",
                           "24 rankings, 96 candidates", "log(n == 3 ? 6 : n == 4 ? 24 : 120)"},
};

enum { TRAINED = 24, TESTED = 9 };

// Examples have 3, 4 and 5 items in turn.
#define EACH_EXAMPLE "for (e = 0; e < count; e++) { n = 3 + e %% 3; "
#define RUN "sfit run e.yaml --threads 1"

static const char *write_data(const sample *chosen, const char *name, int count) {
  const char *file = test_format("%s.%s", name, chosen->extension);
  test_write("data.awk", test_format("function noise() { seed = seed * 16807 %% 2147483647; "
                                     "return int(seed / 1073742) / 1000 - 1 }\n"
                                     "BEGIN { if (header != \"\") print header; " EACH_EXAMPLE
                                     "for (i = 1; i <= n; i++) { x = noise(); %s } } }\n",
                                     chosen->item));
  MUST_RUN("awk -v count=%d -v seed=%d -v header=%s -f data.awk > %s", count, 12345 * count,
           chosen->header, file);
  return file;
}

static json_t *parse(const char *text) {
  json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
  cr_assert_not_null(json, "%s", text);
  return json;
}

static double number_in(const json_t *object, const char *key) {
  cr_assert(json_is_number(json_object_get(object, key)), "no number %s", key);
  return json_number_value(json_object_get(object, key));
}

// At zero weights every output is as likely, so the loss counts them.
static void check_reading_and_fitting(const sample *chosen) {
  const char *checked = MUST_RUN("sfit check e.yaml && test ! -e runs").out;
  ASSERT_HOLDS(checked, chosen->sizes);
  ASSERT_HOLDS(checked, "MB to fit");
  ASSERT_HOLDS(checked, "matches brute force");
  ASSERT_HOLDS(checked, "matches finite differences");
  ASSERT_HOLDS(MUST_RUN(RUN " --output one").out, chosen->sizes);
  cr_assert(json_is_true(test_result_at("one", "fit.converged")));
  MUST_RUN(RUN " --set optimizer.max_iterations=0 --output zero");
  const char *counted =
      MUST_RUN("awk -v count=%d 'BEGIN { " EACH_EXAMPLE "sum += %s } printf \"%%.15g\", sum }'",
               TRAINED, chosen->log_count)
          .out;
  ASSERT_CLOSE(test_number("zero", "fit.loss"), strtod(counted, NULL), 1e-12);
  cr_assert_lt(test_number("one", "fit.loss"), 0.99 * test_number("zero", "fit.loss"));
}

// The interrupt comes halfway through the run's writes.
static void check_resuming(void) {
  const char *saving = RUN " --set optimizer.checkpoint_seconds=0";
  MUST_RUN(WITH_FAULTS " %s --output whole", saving);
  MUST_FAIL(130, "interrupted",
            "FAULT=2 FAULT_AT=$(($(cat moments) / 2)) " WITH_FAULTS " %s --output cut", saving);
  MUST_RUN("sfit run --resume cut && cmp cut/model.sfit whole/model.sfit");
}

static void check_sweeping(void) {
  MUST_RUN(RUN
           " --set 'sweep={objective.l2: [0.5, 1000]}' --set validation.folds=2 --output swept");
  const double l2 = strtod(MUST_RUN("sed -n '2s/^[0-9]*\t//p' swept/sweep.tsv").out, NULL);
  cr_assert(l2 == 0.5 || l2 == 1000);
  MUST_RUN(RUN " --set objective.l2=%g --output winner", l2);
  ASSERT_CLOSE(test_number("swept", "fit.objective"), test_number("winner", "fit.objective"), 1e-6);
  json_t *compared = parse(MUST_RUN("sfit compare zero one --json --resamples 100").out);
  const char *name = NULL;
  json_t *metric = NULL;
  cr_assert_geq(json_object_size(json_object_get(compared, "metrics")), 3);
  json_object_foreach(json_object_get(compared, "metrics"), name, metric) {
    ASSERT_CLOSE(number_in(metric, "b"), test_number("one", test_format("metrics.test.%s", name)),
                 1e-12);
  }
  json_decref(compared);
}

// The saved model, moved, must give what its run gave.
static void check_predicting(const char *file) {
  MUST_RUN("cp one/model.sfit m.sfit && sfit predict m.sfit %s | cmp - one/predictions.*", file);
  ASSERT_HOLDS(MUST_RUN("sfit predict m.sfit %s --marginals", file).out, "0.");
  json_t *evaluated = parse(MUST_RUN("sfit eval m.sfit %s --json --mistakes 0", file).out);
  const char *name = NULL;
  json_t *value = NULL;
  json_t *recorded = (json_t *)test_result_at("one", "metrics.test");
  json_object_foreach(recorded, name, value) {
    ASSERT_CLOSE(number_in(evaluated, name), json_number_value(value), 1e-12);
  }
  json_decref(evaluated);
  const char *page = test_read(test_path("one/report.html"));
  ASSERT_HOLDS(page, "\"mistakes\":[[{\"gold\":");
}

// The first example has at most 300 outputs, so its top ones are all, and add up to 1.
static void assert_same_answer(const sfit_answer *answer, const json_t *line, bool all_listed) {
  ASSERT_CLOSE(answer->probability, number_in(line, "probability"), 1e-14);
  ASSERT_CLOSE(answer->log_z, number_in(line, "log_z"), 1e-14);
  const json_t *top = json_object_get(line, "top");
  cr_assert_eq(answer->top_count, json_array_size(top));
  cr_assert(json_equal(json_object_get(line, "output"),
                       json_object_get(json_array_get(top, 0), "output")));
  cr_assert_eq(json_array_size(json_object_get(line, "samples")), answer->sample_count);
  cr_assert_not_null(json_object_get(line, "marginals"));
  double with_best_value = 0;
  double total = 0;
  for (size_t t = 0; t < answer->top_count; t++) {
    const double probability = number_in(json_array_get(top, t), "probability");
    ASSERT_CLOSE(answer->top_probabilities[t], probability, 1e-14);
    with_best_value += answer->top[t * answer->variables] == answer->output[0] ? probability : 0;
    total += probability;
  }
  if (all_listed) {
    ASSERT_CLOSE(total, 1, 1e-12);
    ASSERT_CLOSE(answer->marginals[answer->output[0]], with_best_value, 1e-12);
  }
}

static void check_library(const char *file) {
  sfit_model *model = NULL;
  sfit_data *data = NULL;
  sfit_answers *answers = NULL;
  char *metrics = NULL;
  const sfit_predict_options options = {.size = sizeof options,
                                        .flags = SFIT_PREDICT_MARGINALS | SFIT_PREDICT_PROBABILITY,
                                        .top = 300,
                                        .samples = 2};
  ASSERT_OK(sfit_model_load(NULL, test_path("m.sfit"), &model, &test_error));
  ASSERT_OK(sfit_data_read(model, test_path(file), &data, &test_error));
  ASSERT_OK(sfit_model_predict_with(model, data, &options, &answers, &test_error));
  const char *lines =
      MUST_RUN("sfit predict m.sfit %s --top 300 --samples 2 --marginals", file).out;
  cr_assert_eq(test_count(lines, "\n"), TESTED);
  for (size_t e = 0; e < TESTED; e++, lines = strchr(lines, '\n') + 1) {
    json_t *line = parse(lines);
    assert_same_answer(sfit_answers_at(answers, e), line, e == 0);
    json_decref(line);
  }
  ASSERT_OK(sfit_model_evaluate(model, data, NULL, &metrics, &test_error));
  ASSERT_HOLDS(MUST_RUN("sfit eval m.sfit %s --json --mistakes 0", file).out, metrics);
  sfit_free(metrics);
  sfit_answers_free(answers);
  sfit_data_free(data);
  sfit_model_free(model);
}

static void check_ranks(void) {
#ifdef SFIT_MPIEXEC
  MUST_RUN(MPIEXEC " -n 2 " RUN " --output many && cmp one/predictions.* many/predictions.*");
  cr_assert(test_number("many", "ranks") == 2);
  ASSERT_CLOSE(test_number("many", "fit.objective"), test_number("one", "fit.objective"), 1e-9);
  test_assert_alike("many/weights.tsv", "one/weights.tsv", 1e-4);
  test_assert_alike("many/scores.tsv", "one/scores.tsv", 1e-4);
#endif
}

ParameterizedTestParameters(tasks, go_through_every_stage) {
  static size_t ids[SFIT_COUNT_OF(samples)];
  for (size_t id = 0; id < SFIT_COUNT_OF(ids); id++) {
    ids[id] = id;
  }
  return cr_make_param_array(size_t, ids, SFIT_COUNT_OF(ids));
}

ParameterizedTest(const size_t *id, tasks, go_through_every_stage) {
  const sample *chosen = &samples[*id];
  cr_assert(sfit_task_at(SFIT_COUNT_OF(samples)) == NULL && chosen->item != NULL,
            "a task has no sample");
  cr_assert_eq(sfit_task_at(*id)->id, *id);
  const char *train = write_data(chosen, "train", TRAINED);
  const char *test = write_data(chosen, "test", TESTED);
  test_write("e.yaml", test_format("data: {train: %s, test: %s, %s", train, test, chosen->config));
  check_reading_and_fitting(chosen);
  cr_assert_str_eq(test_text("one", "model.task"), sfit_task_at(*id)->name);
  check_resuming();
  check_sweeping();
  check_predicting(test);
  check_library(test);
  check_ranks();
}
