// SPDX-License-Identifier: GPL-3.0-or-later
// data.train, data.dev and data.test as lists of files.
#include "core/base/memory.h"
#include "tests/support/listing.h"

static test_result run(const char *data, const char *rest, const char *output) {
  test_write("e.yaml", test_format("{data: {%s}, %s}", data, rest));
  return test_shell("cd / && sfit run %s --output %s --quiet --threads 1", test_path("e.yaml"),
                    test_path(output));
}

#define ARFF(name) "% " name "\n@relation " name "\n@attribute x real\n@attribute y {u,v}\n@data\n"

// Each case has the settings, two files, and the one file that holds the same examples.
Test(lists, two_files_give_the_weights_and_predictions_of_one) {
  static const char *const cases[][5] = {
      {"format: conll", "chain", "a A\nb B", "c B\na A\n", "a A\nb B\n\nc B\na A\n"},
      {"format: csv", "independent", "x,y\n1,u\n2,v", "x,y\r\n3,u\r\n", "x,y\n1,u\n2,v\n3,u\n"},
      {"format: arff", "independent", ARFF("a") "1,u\n", ARFF("b") "2,v\n", ARFF("a") "1,u\n2,v\n"},
      {"format: libsvm, multilabel: true", "pairwise", "1 1 1\n0 0:1\n", "1 1 2\n1 0:2\n",
       "0 0:1\n1 0:2\n"},
      {"format: libsvm", "chain", "1 qid:1 0:1\n", "2 qid:1 0:2\n", "1 qid:1 0:1\n2 qid:2 0:2\n"},
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    const char *rest = test_format("structure: %s, objective: {l2: 1}", cases[c][1]);
    test_write("a", cases[c][2]);
    test_write("b", cases[c][3]);
    test_write("whole", cases[c][4]);
    const test_result listed =
        run(test_format("train: [a, b], test: [a, b], %s", cases[c][0]), rest, "listed");
    cr_assert_eq(listed.status, 0, "%s", listed.err);
    cr_assert_eq(run(test_format("train: whole, test: whole, %s", cases[c][0]), rest, "one").status,
                 0);
    ASSERT_TEXT(test_read(test_path("listed/weights.tsv")),
                test_read(test_path("one/weights.tsv")));
    if (strstr(cases[c][0], "libsvm") == NULL) {
      ASSERT_TEXT(test_shell("cat listed/predictions.*").out,
                  test_shell("cat one/predictions.*").out);
    }
  }
}

Test(lists, a_fault_is_placed_in_its_own_file) {
  static const char *const cases[][3] = {
      {"x,y\n1,u\n", "y,x\nv,2\n", "/b:1: the header differs from that of"},
      {"x,y\n1,u\n", "x,y\n2,v\nten,v\n", "/b:3:1: "},
      {"n,x,y\na,1,u\nTotal,1,v\n", "n,x,y\nb,2,v\n", "/a:3: this looks like a row of totals"},
      {"x,y\n1,u\n", "", "/b: the header differs"},
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    test_write("a", cases[c][0]);
    test_write("b", cases[c][1]);
    ASSERT_HOLDS(
        run("train: [a, b], format: csv", "structure: independent, features: {columns: x}", "out")
            .err,
        cases[c][2]);
  }
  ASSERT_HOLDS(run("train: [a, c], format: csv", "structure: independent", "out").err,
               "cannot read");
  ASSERT_HOLDS(run("train: [], format: csv", "structure: independent", "out").err,
               "a list of files");
}
