// SPDX-License-Identifier: GPL-3.0-or-later
// Sweeps, folds and splits, each held against plain runs on files that the test has split itself.
#include "core/base/memory.h"
#include "tests/support/runs.h"

#include <stdlib.h>

#define RUN "sfit run experiment.yaml"

// Whatever a fold learnt from its held-out rows would show against a run that never had them: a
// name, a count, a scale, a seen combination or a tree.
Test(folds, none_sees_its_held_out_examples) {
  static const char *const settings[TEST_TASKS] = {
      "--set features.min_count=2 --set features.combinations=seen", "--set structure.graph=tree",
      "--set objective.l2=1"};
  for (test_task task = 0; task < TEST_TASKS; task++) {
    test_write_experiment(task, 27);
    const char *command = test_format(RUN " --set features.standardize=true %s", settings[task]);
    MUST_RUN("%s --set data.fold=fold --output folds", command);
    double losses[3];
    double weights = 0;
    for (size_t f = 0; f < 3; f++) {
      MUST_RUN("awk -F, 'NR == 1 || $4 != \"%c\"' train.csv > in.csv; "
               "awk -F, 'NR == 1 || $4 == \"%c\"' train.csv > out.csv; "
               "%s --set data.train=in.csv --set data.test=out.csv --output plain",
               "abc"[f], "abc"[f], command);
      losses[f] = test_number("plain", "metrics.test.log_loss");
      weights += test_number("plain", "model.parameters");
      ASSERT_CLOSE(test_number("folds", test_format("sweep.0.folds.%zu.log_loss", f)), losses[f],
                   1e-5);
    }
    const double mean = (losses[0] + losses[1] + losses[2]) / 3;
    const double squares =
        pow(losses[0] - mean, 2) + pow(losses[1] - mean, 2) + pow(losses[2] - mean, 2);
    ASSERT_CLOSE(test_number("folds", "metrics.validation.log_loss"), mean, 1e-5);
    ASSERT_CLOSE(test_number("folds", "sweep.0.spread.log_loss"), sqrt(squares / 2), 1e-5);
    cr_assert(test_number("folds", "sweep.0.parameters") == round(weights / 3));
  }
}

// A word is all that tells its label, and it stands twice. A fold that has not seen it has equal
// scores for both labels, so a loss of log 2.
Test(folds, keep_a_cluster_whole) {
  MUST_RUN("awk 'BEGIN { print \"word,person,y\"; for (i = 0; i < 60; i++) "
           "print \"w\" i %% 30 \",p\" i %% 30 \",\" (i %% 2 ? \"a\" : \"b\") }' > train.csv");
  test_write("experiment.yaml", "data: {train: train.csv, label: y}\nstructure: independent\n"
                                "features: {columns: [], categorical: [word], bias: false}\n"
                                "validation: {folds: 4}\n");
  MUST_RUN(RUN " --set data.test_fraction=0.2 --set data.cluster=person --output whole");
  ASSERT_CLOSE(test_number("whole", "metrics.validation.log_loss"), log(2), 1e-12);
  ASSERT_CLOSE(test_number("whole", "metrics.test.log_loss"), log(2), 1e-12);
  cr_assert(test_number("whole", "data.test.examples") == 12);
  MUST_RUN(RUN " --output parted");
  cr_assert(test_number("parted", "metrics.validation.log_loss") < log(2) - 0.05);
  MUST_FAIL(
      2, "is in more than one fold",
      "sed -i '$s/,a$/,b/' train.csv; awk -F, '{ print $0 \",\" (NR > 1 ? NR > 40 : \"f\") }' "
      "train.csv > given.csv; " RUN " --set data.train=given.csv --set validation= "
      "--set data.fold=f --set data.cluster=person");
}

Test(folds, one_with_nothing_to_score_is_refused) {
  test_write("train.csv", "x,y,f,w\n1,a,p,1\n2,b,p,1\n1,b,q,1\n3,a,q,1\n2,?,r,0\n");
  test_write("experiment.yaml", "data: {train: train.csv, label: y, fold: f, unknown: '?'}\n"
                                "structure: independent\nsweep: {objective.l2: [100, 1]}\n");
  MUST_FAIL(2, "fold 'r' has no example with a weight above 0", RUN " --set data.weight=w");
  MUST_FAIL(
      2, "use fewer folds",
      RUN
      " --set data.weight=w --set data.fold= --set 'features.ignore=[f]' --set validation.folds=5");
  MUST_FAIL(2, "no setting has a", RUN);
}

Test(splits, test_fraction_is_seeded_and_never_fitted) {
  test_write_experiment(TEST_CHAIN, 40);
  const char *command = RUN " --set data.test= --set data.test_fraction=0.25";
  MUST_RUN(
      "%s --output a && %s --output b && %s --set seed=1 --output c && "
      "cmp a/predictions.csv b/predictions.csv && ! cmp -s a/predictions.csv c/predictions.csv",
      command, command, command);
  cr_assert(test_number("a", "data.test.examples") == 10);
  MUST_RUN("awk -F, 'NR == FNR { out[$1]; next } FNR == 1 || !($1 in out)' a/predictions.csv "
           "train.csv > in.csv; sed 's/,[^,]*$//' a/predictions.csv > out.csv; " RUN
           " --set data.train=in.csv --set data.test=out.csv --output plain");
  cr_assert(test_number("plain", "data.train.examples") == 30);
  ASSERT_CLOSE(test_number("a", "fit.objective"), test_number("plain", "fit.objective"), 1e-10);
  ASSERT_CLOSE(test_number("a", "metrics.test.log_loss"),
               test_number("plain", "metrics.test.log_loss"), 1e-5);
}

Test(sweeps, rank_on_dev_what_plain_runs_score_there) {
  test_write_experiment(TEST_LABEL_SET, 60);
  test_write_examples("dev.csv", TEST_LABEL_SET, 500, 200);
  const test_result result =
      MUST_RUN(RUN " --set data.dev=dev.csv --output out "
                   "--set 'sweep={structure: [independent, pairwise], objective.l2: [1, 1000]}'");
  ASSERT_HOLDS(result.out, "4 settings, ranked by log_loss on data.dev");
  double before = 0;
  for (size_t r = 0; r < 4; r++) {
    const char *structure = test_text("out", test_format("sweep.%zu.settings.structure", r));
    const json_t *settings = test_result_at("out", test_format("sweep.%zu.settings", r));
    const double l2 = json_number_value(json_object_get(settings, "objective.l2"));
    MUST_RUN(RUN " --set data.dev=dev.csv --set structure=%s --set objective.l2=%g --output plain",
             structure, l2);
    const double loss = test_number("plain", "metrics.validation.log_loss");
    ASSERT_CLOSE(test_number("out", test_format("sweep.%zu.metrics.validation.log_loss", r)), loss,
                 1e-5);
    cr_assert(loss > before);
    before = loss;
    const json_t *tested = test_result_at("out", test_format("sweep.%zu.metrics.test", r));
    cr_assert((tested != NULL) == (l2 == 1), "only each structure's best is tested");
    if (l2 == 1) {
      MUST_RUN("cmp plain/model.sfit out/%s/model.sfit", structure);
      cr_assert(json_equal(tested, test_result_at("plain", "metrics.test")));
    }
  }
  cr_assert_str_eq(test_text("out", "model.structure"), "pairwise");
  MUST_RUN("cmp out/model.sfit out/pairwise/model.sfit && test -s out/report.html");
  ASSERT_HOLDS(test_read(test_path("out/sweep.tsv")), "\n1\tpairwise\t1\t12\t");
  ASSERT_HOLDS(test_read(test_path("out/sweep.md")), "| 1 | pairwise | 1 | 12 |");
  ASSERT_HOLDS(test_read(test_path("out/sweep.tex")), "1 & pairwise & 1 & 12 &");
}

Test(sweeps, put_a_higher_accuracy_first) {
  test_write_experiment(TEST_CHAIN, 40);
  MUST_RUN(RUN " --set validation.folds=3 --set validation.metric=accuracy --output out "
               "--set 'sweep={features.categorical: [[], [word]]}'");
  cr_assert(test_number("out", "sweep.0.metrics.validation.accuracy") >
            test_number("out", "sweep.1.metrics.validation.accuracy"));
  MUST_FAIL(2, "this data has no uas", RUN " --set validation.folds=3 --set validation.metric=uas");
}

Test(sweeps, rank_by_bic_without_held_out_data) {
  test_write_experiment(TEST_CHOICE, 150);
  MUST_RUN(RUN " --set validation.metric=bic --output out "
               "--set 'sweep={features.columns: [[cost], [cost, time]]}'");
  cr_assert(test_number("out", "model.parameters") == 4);
  ASSERT_CLOSE(test_number("out", "sweep.0.metrics.validation.bic"),
               2 * test_number("out", "fit.loss") + 4 * log(150), 1e-10);
}

Test(sweeps, do_not_rank_by_a_log_loss_of_different_examples) {
  test_write_experiment(TEST_LABEL_SET, 9);
  MUST_FAIL(0, "the sweep is ranked by exact_match",
            RUN
            " --set validation.folds=3 --set 'sweep={structure: [powerset, chain]}' --output o");
  cr_assert_str_eq(test_text("o", "validation.metric"), "exact_match");
}

Test(sweeps, refuse_a_named_metric_that_means_different_things) {
  test_write_experiment(TEST_LABEL_SET, 9);
  MUST_FAIL(2, "log_loss cannot rank this sweep, since the settings leave different examples out",
            RUN " --set validation.folds=3 --set 'sweep={structure: [powerset, chain]}' "
                "--set validation.metric=log_loss");
  test_write_experiment(TEST_CHOICE, 30);
  const char *both = RUN " --set validation.folds=2 --set objective.l2=1 --set 'sweep={structure: "
                         "[enumerate, subset]}'";
  MUST_FAIL(2, "accuracy cannot rank this sweep", "%s --set validation.metric=accuracy", both);
  MUST_RUN("%s --output o", both);
  cr_assert_str_eq(test_text("o", "validation.metric"), "log_loss");
}

Test(sweeps, do_not_rank_lifted_trees_against_the_real_ones) {
  MUST_RUN(
      "for h in '3 4 0 3' '2 0 2 3' '2 0 2 2' '3 4 0 3'; do i=0; for head in $h; do i=$((i + 1)); "
      "printf '%%d\\tw\\t_\\tN\\t_\\t_\\t%%d\\tx\\t_\\t_\\n' $i $head; done; echo; done > "
      "t.conllu");
  test_write("experiment.yaml", "data: {train: t.conllu, label: head}\nstructure: spanning_tree\n"
                                "sweep: {structure: [spanning_tree, projective_tree]}\n");
  MUST_FAIL(0, "the sweep is ranked by accuracy", RUN " --set validation.folds=2");
  MUST_FAIL(2, "ebic cannot rank this sweep",
            RUN " --set validation.metric=ebic --set objective.l1=1");
}

// With one iteration each, a fit shows where it began.
Test(sweeps, warm_start_from_the_next_stronger_penalty) {
  test_write_experiment(TEST_CHAIN, 40);
  const char *command = RUN " --set optimizer.max_iterations=1 --set data.dev=test.csv";
  MUST_RUN("%s --set 'sweep={objective.l2: [1, 4]}' --output path && "
           "%s --set objective.l2=4 --output strong && %s --output cold && "
           "%s --set init=strong/model.sfit --output warm",
           command, command, command, command);
  const json_t *first = test_result_at("path", "sweep.0.settings");
  const int weak = json_number_value(json_object_get(first, "objective.l2")) == 1 ? 0 : 1;
  const double objective = test_number("path", test_format("sweep.%d.fit.objective", weak));
  ASSERT_CLOSE(objective, test_number("warm", "fit.objective"), 1e-12);
  cr_assert(fabs(objective - test_number("cold", "fit.objective")) > 1e-3);
}

// Setting l1 turns the default l2 off, so a default may belong to one trial alone.
Test(sweeps, the_folders_experiment_repeats_the_run) {
  static const char *const settings[] = {
      "", "--set 'sweep={objective.l1: [null, 0.5], optimizer.memory: [3]}'",
      "--set 'sweep={structure: [independent, {type: chain, boundaries: true}], seed: [1, 2]}'",
      "--set 'sweep={objective: [{l1: 1}, {l2: 3}], data.train: [train.csv, test.csv]}'"};
  test_write_experiment(TEST_CHAIN, 20);
  for (size_t s = 0; s < SFIT_COUNT_OF(settings); s++) {
    MUST_RUN(RUN " --set validation.folds=2 %s --output a && cd a && "
                 "sfit run experiment.yaml --output ../b && cmp model.sfit ../b/model.sfit && "
                 "cmp experiment.yaml ../b/experiment.yaml",
             settings[s]);
    cr_assert(json_equal(test_result_at("a", "metrics"), test_result_at("b", "metrics")));
  }
  MUST_RUN("test ! -e a/chain && test ! -e a/independent");
}

// `rare` is 1 in an example of each label, so a fold that holds one of them out is separated.
Test(sweeps, a_setting_that_is_separated_on_a_fold_has_no_score) {
  test_write("train.csv", "rare,y,f\n1,1,p\n0,0,p\n0,1,p\n1,0,q\n0,1,q\n0,0,q\n");
  test_write("experiment.yaml", "data: {train: train.csv, label_set: [y], fold: f}\n"
                                "structure: independent\nsweep: {objective.l2: [0, 1]}\n");
  const test_result result = MUST_RUN(RUN " --output run");
  ASSERT_HOLDS(result.err, "fold 2 of 2 has no score");
  ASSERT_HOLDS(result.err, "'rare'");
  ASSERT_HOLDS(test_read(test_path("run/sweep.md")), "no finite optimum");
  cr_assert_str_eq(test_text("run", "validation.metric"), "log_loss");
  cr_assert(test_number("run", "objective.l2") == 1);
  cr_assert(json_is_true(test_result_at("run", "sweep.1.separated")));
  cr_assert(json_is_null(test_result_at("run", "sweep.1.metrics.validation.log_loss")));
  MUST_FAIL(1, "no setting can be ranked",
            RUN " --set sweep= --set objective.l2=0 --set 'sweep={seed: [1, 2]}'");
}

Test(sweeps, one_that_changes_what_is_scored_gets_a_warning) {
  test_write_experiment(TEST_LABEL_SET, 27);
  const char *command = RUN " --set data.fold=fold --set";
  ASSERT_HOLDS(MUST_RUN("%s 'sweep={data.weight: [weight, null]}'", command).err,
               "the sweep changes data.weight");
  cr_assert_null(strstr(MUST_RUN("%s 'sweep={objective.l2: [1, 2]}'", command).err, "changes"));
}

Test(sweeps, are_not_ranked_by_spans_that_unknown_tags_hide) {
  test_write("train.conll", "a B-X\nb ?\n\na ?\nb I-X\nc O\n\na B-X\nc ?\n\nc O\nb ?\n");
  test_write("experiment.yaml", "data: {train: train.conll, unknown: '?'}\nstructure: chain\n");
  ASSERT_HOLDS(MUST_RUN(RUN " --output run").err, "with an unknown tag, 4 of them");
  cr_assert(json_is_null(test_result_at("run", "metrics.train.span_f1")));
  MUST_FAIL(2, "no setting has a span_f1",
            RUN " --set data.dev=train.conll --set validation.metric=span_f1 "
                "--set 'sweep={objective.l2: [1000, 1]}'");
}
