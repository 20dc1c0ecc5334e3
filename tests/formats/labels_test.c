// SPDX-License-Identifier: GPL-3.0-or-later
// data.labels, and the levels of `ordinal`.
#include "tests/support/runs.h"

#define RUN "sfit run e.yaml --threads 1 --output r"

Test(labels, are_all_kept_in_their_order_and_no_other_is_read) {
  // Each file has the label 1, and then on its last line the label 2.
  static const char *const cases[][4] = {
      {"d.txt", "a 1\n\nb 2\n", "format: conll", "3"},
      {"d.crfsuite", "1\ta\n\n2\tb\n", "", "3"},
      {"d.svm", "1 1:1\n2 1:2\n", "", "2"},
      {"d.svm", "1 1:1\n1,2 1:2\n", "multilabel: true", "2"},
      {"d.csv", "x,y\n1,1\n2,2\n", "", "3"},
      {"d.csv", "x,y\n1,1\n2,1|2\n", "label_set: y, label_separator: '|'", "3"},
      {"d.arff", "@relation r\n@attribute x real\n@attribute y {1,2}\n@data\n1,1\n2,2\n", "", "6"},
      {"d.jsonl", "{\"tokens\":[\"a\"],\"y\":[1]}\n{\"tokens\":[\"b\"],\"y\":[2]}\n", "label: y",
       "2"},
      {"d.conllu", "1\ta\t_\t1\t_\t_\t0\tx\t_\t_\n\n1\tb\t_\t2\t_\t_\t0\tx\t_\t_\n", "", "3"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    test_write(cases[i][0], cases[i][1]);
    test_write("e.yaml",
               test_format("data: {train: %s, labels: [3, 2, 1], %s}\nstructure: independent\n"
                           "features: {combinations: all}\n",
                           cases[i][0], cases[i][2]));
    cr_assert_str_eq(MUST_RUN(RUN " --quiet >log && sed -n 2,4p r/weights.tsv | cut -f 2").out,
                     "3\n2\n1\n", "%s", cases[i][0]);
    MUST_FAIL(2,
              test_format("%s:%s: the label '2' is not in data.labels", cases[i][0], cases[i][3]),
              RUN " --set 'data.labels=[3, 1]'");
  }
}

// In each group the counts of the levels are in a geometric series, times 1, 2, 1. So the model
// fits exactly: the odds of a step up are 2 and 1/2 in group a, and 3 times that in group b.
static void write_levels(const char *low, const char *middle, const char *high, const char *keys) {
  test_write("d.csv", test_format("g,n,y\nb,9,%s\na,1,%s\na,2,%s\na,1,%s\nb,1,%s\nb,6,%s\n", high,
                                  low, middle, high, low, middle));
  test_write("e.yaml", test_format("data: {train: d.csv, test: d.csv, weight: n, %s}\n"
                                   "features: {categorical: g}\nstructure: ordinal\n",
                                   keys));
}

static double weight_of(const char *names) {
  return strtod(MUST_RUN("grep -F '%s\t' r/weights.tsv | cut -f 3", names).out, NULL);
}

Test(labels, that_are_numbers_are_levels_in_the_order_of_their_values) {
  write_levels("-1", "2", "10", "");
  MUST_RUN(RUN);
  cr_assert(test_number("r", "model.parameters") == 3);
  ASSERT_CLOSE(weight_of("g=b\tslope"), log(3), 1e-4);
  ASSERT_CLOSE(strtod(MUST_RUN("grep g=b r/weights.tsv | cut -f 9").out, NULL), 3, 1e-3); // odds
  ASSERT_CLOSE(weight_of("[intercept]\t2 vs -1"), log(2), 1e-4);
  ASSERT_CLOSE(weight_of("[intercept]\t10 vs 2"), -log(2), 1e-4);
  ASSERT_CLOSE(test_number("r", "metrics.test.mae"), (1 + 1 + 2 + 6) / 20., 1e-14);
  const double constants_alone = -2 * log(0.1) - 8 * log(0.4) - 10 * log(0.5);
  ASSERT_CLOSE(test_number("r", "fit.mcfadden_r2"),
               1 - test_number("r", "fit.loss") / constants_alone, 1e-8);
}

Test(labels, of_a_penalised_fit_give_the_same_loss_without_a_base_level) {
  write_levels("1", "2", "3", "");
  MUST_RUN("sfit run e.yaml --set objective.l2=1 --output whole");
  MUST_RUN(RUN " --set init=whole/model.sfit --set optimizer.max_iterations=0");
  cr_assert(test_number("whole", "model.parameters") == 4);
  ASSERT_CLOSE(test_number("r", "fit.loss"), test_number("whole", "fit.loss"), 1e-12);
}

Test(labels, that_are_text_need_a_list_whose_first_is_the_reference) {
  write_levels("low", "middle", "high", "");
  MUST_FAIL(2, "list them from lowest to highest", RUN);
  write_levels("low", "middle", "high", "labels: [low, middle, high]");
  MUST_RUN(RUN);
  ASSERT_CLOSE(weight_of("[intercept]\thigh vs middle"), -log(2), 1e-4);
  ASSERT_HOLDS(MUST_RUN(RUN " --set structure=independent --set standard_errors=true").out,
               "reference label 'low'");
  MUST_FAIL(2, "listed twice", RUN " --set 'data.labels=[low, low]'");
}
