// SPDX-License-Identifier: GPL-3.0-or-later
// Predictions say only what was predicted, and say it when it is asked for.
#include "tests/support/runs.h"

#include <sfit/sfit.h>

static const char treebank[] = "1\tDogs\tdog\tNOUN\t_\tNumber=Plur\t2\tnsubj\t2:nsubj\t_\n"
                               "2\tbark\tbark\tVERB\t_\t_\t0\troot\t0:root\tSpaceAfter=No\n"
                               "2.1\tdo\tdo\tVERB\t_\t_\t_\t_\t2:conj\t_\n\n"
                               "1\tGo\tgo\tVERB\t_\t_\t0\troot\t0:root\t_\n"
                               "2\thome\thome\tNOUN\t_\t_\t1\tobj\t1:obj\t_\n\n";

static void fit(const char *name, const char *text, const char *config) {
  test_write(name, text);
  test_write("e.yaml", config);
  MUST_RUN("sfit run e.yaml --output run --quiet");
}

static void fit_parser(const char *features) {
  fit("train.conllu", treebank,
      test_format("data: {train: train.conllu, label: head}\nstructure: spanning_tree\n%s",
                  features));
}

// The client keeps the pipe open, and gives up on an answer after 20 seconds.
static const char *answers_to(const char *first, int first_lines, const char *second, int lines) {
  test_write("client.sh", "coproc sfit predict run/model.sfit -\n"
                          "ask() {\n"
                          "  printf \"$1\" >&\"${COPROC[1]}\"\n"
                          "  for _ in $(seq \"$2\"); do\n"
                          "    IFS= read -r -t 20 line <&\"${COPROC[0]}\" || exit 9\n"
                          "    echo \"$line\"\n"
                          "  done\n"
                          "}\n"
                          "ask \"$1\" \"$2\"; ask \"$3\" \"$4\"\n");
  return MUST_RUN("bash client.sh '%s' %d '%s' %d", first, first_lines, second, lines).out;
}

Test(output, a_sequence_from_a_pipe_is_answered_once_it_is_complete) {
  fit("train.conll", "x A\ny B\n\ny B\n", "data: {train: train.conll}\nstructure: chain\n");
  cr_assert_str_eq(answers_to("x\\ny\\n\\n\\nx\\n", 3, "y\\n\\n", 3), "x A\ny B\n\nx A\ny B\n\n");
}

Test(output, a_row_from_a_pipe_is_answered_at_once) {
  fit("train.csv", "x,y\n-1,no\n1,yes\n",
      "data: {train: train.csv, label: y}\nstructure: independent\n");
  const char *answers = answers_to("x\\n-2\\n", 2, "3\\n", 1);
  ASSERT_HOLDS(answers, "\n-2,no\n3,yes\n");
}

Test(output, a_blank_column_is_refused_if_the_model_learnt_from_it) {
  fit_parser("");
  MUST_RUN("sed -E 's/NOUN|VERB/_/' train.conllu >untagged");
  MUST_FAIL(2, "untagged: column 3 (from 0) is all _", "sfit predict run/model.sfit untagged");
  MUST_FAIL(2, "is all _", "sfit eval run/model.sfit untagged");
  MUST_FAIL(2, "is all _", "sfit run e.yaml --output other --set data.test=untagged");

  // XPOS was blank in training too, and FEATS often was.
  fit_parser("features: {templates: ['A:%x[0,3]/%x[0,4]', 'A:[%x[0,5]]']}\n");
  MUST_RUN("tail -n 3 train.conllu >short; for i in $(seq 100); do cat train.conllu; done >long");
  MUST_RUN("sfit predict run/model.sfit short && sfit predict run/model.sfit long");
  MUST_FAIL(2, "column 5", "sed s/Number=Plur/_/ long | sfit predict run/model.sfit -");
}

Test(output, input_is_utf_8_whatever_the_training_file_was) {
  fit("train.conll", "caf\xe9 A\n\ncafe B\n\ntea B\n",
      "data: {train: train.conll, encoding: latin1}\nstructure: chain\n"
      "features: {templates: ['U:%x[0,0]']}\n");
  test_write("new", "café\n");
  cr_assert_str_eq(MUST_RUN("sfit predict run/model.sfit new").out, "café A\n\n");
  MUST_FAIL(2, "--encoding", "sfit eval run/model.sfit train.conll");
  ASSERT_HOLDS(MUST_RUN("sfit predict run/model.sfit train.conll --encoding latin1").out,
               "café A A");
  MUST_RUN("sfit explain e.yaml --model run/model.sfit");

  sfit_model *model = NULL;
  sfit_data *data = NULL;
  ASSERT_OK(sfit_model_load(NULL, test_path("run/model.sfit"), &model, &test_error));
  ASSERT_FAILS(sfit_data_parse(model, "caf\xe9\n", 5, &data, &test_error), SFIT_INVALID, "UTF-8");
  sfit_model_free(model);
}

Test(output, a_new_head_leaves_no_gold_relation_and_one_probability) {
  fit_parser("");
  cr_assert_str_eq(MUST_RUN("sfit predict run/model.sfit train.conllu | cut -f 1,7-9").out,
                   "1\t2\t_\t_\n2\t0\t_\t_\n\n1\t0\t_\t_\n2\t1\t_\t_\n\n");
  MUST_RUN("sfit predict run/model.sfit train.conllu --marginals >once");
  const char *twice = MUST_RUN("sfit predict run/model.sfit once --marginals").out;
  cr_assert_eq(test_count(twice, "Probability="), 4);
  ASSERT_HOLDS(twice, "\tSpaceAfter=No|Probability=");
}

Test(output, added_cells_are_no_formulas) {
  fit("train.csv", "c,y\nk,=1+1\nl,-1.5\nm,+\nn,\"@a,b\"\n",
      "data: {train: train.csv, label: y}\nstructure: independent\n"
      "features: {categorical: [c]}\n");
  test_write("new.csv", "c\nk\nl\nm\nn\n");
  ASSERT_HOLDS(MUST_RUN("sfit predict run/model.sfit new.csv").out,
               "\nk,'=1+1\nl,-1.5\nm,+\nn,\"'@a,b\"\n");
}

Test(output, added_column_names_are_no_formulas) {
  fit("train.csv", "x,=a\n-1,0\n1,1\n",
      "data: {train: train.csv, label_set: ['=a']}\nstructure: independent\n");
  test_write("new.csv", "x\n1\n");
  const char *written = MUST_RUN("sfit predict run/model.sfit new.csv --marginals").out;
  ASSERT_HOLDS(written, "=a");
  cr_assert_null(strstr(written, ",="), "%s", written);
}

#ifndef SFIT_SANITIZED
Test(output, a_failed_allocation_does_not_blame_the_model) {
  test_write("in", "x\ny\n");
  const char *statuses =
      MUST_RUN(
          "for n in $(seq 5 9 240); do FAULT=memory FAULT_AT=$n " WITH_FAULTS
          " sfit predict '%s/tests/stored/chain/model.sfit' in >out 2>&1; echo $?; done | sort -u",
          SFIT_SOURCE_DIR)
          .out;
  cr_assert(strcmp(statuses, "0\n1\n") == 0 || strcmp(statuses, "1\n") == 0, "%s", statuses);
}
#endif
