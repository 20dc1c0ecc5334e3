// SPDX-License-Identifier: GPL-3.0-or-later
// objective.toward: init.
#include "tests/support/runs.h"
#include "tests/support/tag_schemes.h"

#include <stdlib.h>

static double weight_in(const char *folder, const char *feature, const char *part) {
  const char *row = test_format("\n%s\t%s\t", feature, part);
  const char *found = strstr(test_read(test_path(test_format("%s/weights.tsv", folder))), row);
  cr_assert_not_null(found, "%s has no%s", folder, row);
  return strtod(found + strlen(row), NULL);
}

// The old model knows x for a, y for b and z for c. The new data has only x with the label b.
static void write_old_model(void) {
  test_write("old.txt", "a\tx\n\nb\ty\n\nc\tz\n");
  test_write("new.txt", "b\tx\n");
  test_write("w.tsv", "feature\tpart\tweight\nx\ta\t2\ny\tb\t3\nz\tc\t4\n");
  test_write("e.yaml", "data: {format: crfsuite, train: new.txt}\nstructure: independent\n");
  MUST_RUN("sfit run e.yaml --output old --set data.train=old.txt --set init=w.tsv "
           "--set optimizer.max_iterations=0");
}

#define ADAPT "sfit run e.yaml --set init=old/model.sfit --set objective.toward=init "

// At the minimum, each weight's slope in the loss balances the penalty's on its distance.
Test(adapt, keeps_every_name_and_pulls_toward_the_old_weights) {
  write_old_model();
  ASSERT_HOLDS(MUST_RUN("sfit run e.yaml --output lost --set init=old/model.sfit").err,
               "set objective.toward to init");
  for (int sparse = 0; sparse < 2; sparse++) {
    const double l1 = 0.1 * sparse;
    const test_result result =
        MUST_RUN(ADAPT "--output new --set objective.l1=%g --set objective.l2=0.5", l1);
    cr_assert_null(strstr(result.err, "left out"), "%s", result.err);
    cr_assert(weight_in("new", "y", "b") == 3 && weight_in("new", "z", "c") == 4);
    const double a = weight_in("new", "x", "a");
    const double b = weight_in("new", "x", "b");
    const double z = exp(a) + exp(b) + 1;
    ASSERT_CLOSE(exp(a) / z + (a - 2) - l1, 0, 1e-5);
    ASSERT_CLOSE(exp(b) / z - 1 + b + l1, 0, 1e-5);
    ASSERT_CLOSE(test_number("new", "fit.loss"), log(z) - b, 1e-10);
    ASSERT_CLOSE(test_number("new", "fit.objective"),
                 log(z) - b + 0.5 * ((a - 2) * (a - 2) + b * b) + l1 * (2 - a + b), 1e-10);
    cr_assert(json_is_true(test_result_at("new", "fit.converged")));
  }
}

Test(adapt, scores_held_out_data_with_the_old_attributes_too) {
  write_old_model();
  test_write("dev.txt", "c\tz\n");
  MUST_RUN(ADAPT "--output new --set data.dev=dev.txt --set data.test=dev.txt");
  ASSERT_CLOSE(test_number("new", "metrics.validation.log_loss"), log(exp(4) + 2) - 4, 1e-12);
  ASSERT_CLOSE(test_number("new", "metrics.test.log_loss"), log(exp(4) + 2) - 4, 1e-12);
}

// The gradient from `explain` owes nothing to the optimizer or to merged attributes. With l2 = 1,
// it must be twice each weight's way back to the old one.
Test(adapt, reaches_the_minimum_with_many_attributes) {
  MUST_RUN("head -n 900 '%s/configs/syllables/train.txt' > old.conll && "
           "tail -n 60 '%s/configs/syllables/train.txt' | grep . > new.conll",
           SFIT_SOURCE_DIR, SFIT_SOURCE_DIR);
  test_write("e.yaml", "data: {train: new.conll}\nfeatures: {preset: words}\nstructure: chain\n"
                       "optimizer: {type: lbfgs, tolerance: 1e-12}\n");
  MUST_RUN("sfit run e.yaml --output old --set data.train=old.conll && " ADAPT "--output new");
  json_t *json = json_loads(MUST_RUN("sfit explain new/model.sfit new.conll --json").out, 0, NULL);
  const json_t *features = json_object_get(json, "features");
  const char *old = test_read(test_path("old/weights.tsv"));
  cr_assert_gt(json_array_size(features), 500);
  for (size_t f = 0; f < json_array_size(features); f++) {
    const json_t *row = json_array_get(features, f);
    const char *names =
        test_format("\n%s\t%s\t", json_string_value(json_object_get(row, "feature")),
                    json_string_value(json_object_get(row, "part")));
    const char *found = strstr(old, names);
    const double before = found != NULL ? strtod(found + strlen(names), NULL) : 0;
    ASSERT_CLOSE(json_number_value(json_object_get(row, "gradient")),
                 2 * (before - json_number_value(json_object_get(row, "weight"))), 1e-4);
  }
  json_decref(json);
}

Test(adapt, takes_a_table_with_other_scales_and_fewer_categories) {
  test_write("old.csv", "x,kind,y\n1,p,a\n2,q,b\n3,r,b\n2.5,p,a\n");
  test_write("new.csv", "x,kind,y\n10,p,a\n30,q,b\n20,q,a\n");
  test_write("e.yaml", "data: {train: new.csv, label: y}\nstructure: independent\n"
                       "features: {categorical: [kind], standardize: true}\noptimizer: newton\n");
  MUST_RUN("sfit run e.yaml --output old --set data.train=old.csv && " ADAPT "--output new");
  ASSERT_CLOSE(weight_in("new", "kind=r", "b"), weight_in("old", "kind=r", "b"), 1e-12);
  MUST_RUN(ADAPT "--output held --set objective.l2=1e12");
  ASSERT_CLOSE(weight_in("held", "x", "b"), weight_in("old", "x", "b"), 1e-8);
  ASSERT_CLOSE(weight_in("held", "(bias)", "b"), weight_in("old", "(bias)", "b"), 1e-8);
  MUST_RUN(ADAPT "--output swept --set data.dev=old.csv --set 'sweep={objective.l2: [0.1, 1]}'");
  MUST_FAIL(2, "no standard errors", ADAPT "--set standard_errors=robust");
  MUST_FAIL(2, "`init` is not set", "sfit run e.yaml --set objective.toward=init");
}

Test(adapt, refuses_other_vectors_or_maps_under_the_same_name) {
  test_write("t.conll", "Ana B-P\nRuiz I-P\nde O\n\nEva B-P\n");
  test_write("v.txt", "Ana 1 0\nRuiz 0 1\nde 1 1\n");
  test_write("m.txt", "Ana 00\nRuiz 01\nde 1\n");
  test_write("e.yaml", "data: {train: t.conll}\nstructure: chain\n"
                       "features: {vectors: {v: v.txt}, maps: {m: m.txt}}\n");
  MUST_RUN("sfit run e.yaml --output old");
  test_write("turned.txt", "Ana 0 1\nRuiz 1 0\nde 1 1\n");
  test_write("longer.txt", "Ana 1 0 2\nRuiz 0 1 2\nde 1 1 2\n");
  test_write("renumbered.txt", "Ana 1\nRuiz 00\nde 01\n");
  MUST_FAIL(2, "features.vectors.v of the model", ADAPT "--set features.vectors.v=turned.txt");
  MUST_FAIL(2, "features.vectors.v of the model", ADAPT "--set features.vectors.v=longer.txt");
  MUST_FAIL(2, "features.maps.m of the model", ADAPT "--set features.maps.m=renumbered.txt");
  test_write("more.txt", "Eva 2 2\nde 3 1\nRuiz 0 1\nAna 1.0001 0\n");
  const char *said = MUST_RUN(ADAPT "--set features.vectors.v=more.txt").err;
  cr_assert_null(strstr(said, "`init`"), "%s", said);
}

#define EVALUATE "sfit run e.yaml --set init=old/model.sfit --set optimizer.max_iterations=0 "

Test(adapt, refuses_weights_whose_names_meant_something_else) {
  static const char *const schemes[] = {"iob1", "iob2", "iobes", "bilou"};
  for (size_t s = 0; s < sizeof schemes / sizeof *schemes; s++) {
    test_write(schemes[s], test_tagged_text(schemes[s], 0, 30));
  }
  test_write("e.yaml", "data: {train: iob2, format: conll}\nstructure: chain\nthreads: 1\n"
                       "features: {templates: ['U1:%x[0,0]']}\n");
  MUST_RUN("sfit run e.yaml --output old --set structure.scheme=iobes");
  const char *words = "old/model.sfit: the weights of `init` are for IOBES tags";
  MUST_FAIL(2, words, ADAPT);
  MUST_FAIL(2, words, EVALUATE "--set structure.scheme=iob2");
  MUST_FAIL(2, "has the tag 'S-", EVALUATE "--set data.train=bilou");
  MUST_FAIL(2, "set structure to chain", EVALUATE "--set structure=semi_markov");
  test_write("other", "a NN\nb VB\n");
  MUST_FAIL(2, "no weight of `init` has a namesake", EVALUATE "--set data.train=other");
  MUST_FAIL(2, "would take the weights of 'U1:%x[0,0]'",
            ADAPT "--set structure.scheme=iobes --set \"features.templates=['U1:%%x[1,0]']\"");
  // The cure gives the old model back, in whatever scheme the data is; and a mere start is free.
  MUST_RUN(EVALUATE "--output same --set structure.scheme=iobes --set data.train=iob1");
  ASSERT_CLOSE(test_number("same", "fit.loss"), test_number("old", "fit.loss"), 1e-10);
  MUST_RUN("sfit run e.yaml --set init=old/model.sfit");

  MUST_RUN("sfit run e.yaml --output old");
  MUST_FAIL(2, "for IOB1 or IOB2 tags and this experiment's for IOBES",
            ADAPT "--set data.train=iobes");
  MUST_FAIL(2, "for IOB1 or IOB2 tags",
            EVALUATE "--set structure.scheme=iob2 --set data.train=iob1");
  MUST_RUN(EVALUATE "--set structure.scheme=iob2 && " ADAPT);
}

Test(adapt, fills_a_missing_number_as_the_old_model_did) {
  test_write("old.csv", "x,y\n1,a\n2,b\n3,b\nNA,a\n2.5,a\n");
  test_write("new.csv", "x,y\n10,a\n30,b\nNA,a\n");
  test_write("e.yaml", "data: {train: new.csv, test: old.csv}\nstructure: independent\n"
                       "features: {missing: indicator, standardize: true}\noptimizer: newton\n");
  MUST_RUN("sfit run e.yaml --output old --set data.train=old.csv && " ADAPT
           "--output held --set objective.l2=1e14");
  ASSERT_CLOSE(test_number("held", "metrics.test.log_loss"),
               test_number("old", "metrics.test.log_loss"), 1e-8);
}
