// SPDX-License-Identifier: GPL-3.0-or-later
// What `sfit new` prints must run.
#include "tests/support/listing.h"

// Writes the file as the lines that an awk program prints for i from 1 to 12.
static void generate(const char *name, const char *header, const char *program) {
  test_write(name, header);
  cr_assert_eq(
      test_shell("awk 'BEGIN {for (i = 1; i <= 12; i++) {%s}}' >> '%s'", program, name).status, 0);
}

// Returns the experiment without its comments.
static const char *new_and_run(const char *arguments) {
  const test_result result =
      test_shell("sfit new %s > e.yaml && sfit run e.yaml --quiet --threads 1 && "
                 "sed 's/ *#.*//' e.yaml",
                 arguments);
  cr_assert_eq(result.status, 0, "%s: %s", arguments, result.err);
  return result.out;
}

Test(new, runs_on_each_format_with_an_item_a_line) {
  generate("train.txt", "", "print \"w\" i, \"A\\nb B\\n\"");
  test_write("test.txt", "b B\n");
  const char *conll = new_and_run("train.txt --format conll");
  ASSERT_HOLDS(conll, "/test.txt\n");
  ASSERT_HOLDS(conll, "structure: chain\n");
  generate("a.conllu", "",
           "print \"1\\tw\\t_\\tT\" i % 2 "
           "\"\\t_\\t_\\t2\\t_\\t_\\t_\\n2\\tv\\t_\\tV\\t_\\t_\\t0\\t_\\t_\\t_\\n\"");
  ASSERT_HOLDS(new_and_run("a.conllu"), "preset: words\n");
  ASSERT_HOLDS(new_and_run("a.conllu --label head"), "structure: spanning_tree\n");
  generate("a.crfsuite", "", "print \"A\\tx:\" i \"\\nB\\ty\\n\"");
  ASSERT_HOLDS(new_and_run("a.crfsuite"), "structure: chain\n");
  generate("classes.svm", "", "print i % 2, \"1:\" i % 5");
  ASSERT_HOLDS(new_and_run("classes.svm"), "structure: independent\n");
  generate("words.svm", "", "print i % 2, \"qid:\" int(i / 2), \"1:\" i % 5");
  ASSERT_HOLDS(new_and_run("words.svm"), "structure: chain\n");
  generate("sets.svm", "", "print i % 2 \",2 1:\" i % 5");
  ASSERT_HOLDS(new_and_run("sets.svm"), "multilabel: true\n");
}

Test(new, sorts_the_columns_of_a_table) {
  generate("a.csv", "Survey\nid;kind: #1;hue;size\n",
           "print i \";k\" i % 2 \";h\" i % 3 \";\" i % 5 \",5\"");
  const char *text = new_and_run("a.csv --label 'KIND: #1'");
  ASSERT_HOLDS(text, "decimal: \",\"\n");
  ASSERT_HOLDS(text, "categorical: [hue]\n");
  ASSERT_HOLDS(text, "ignore: [id]\n");
  generate("bare.csv", "", "print i % 5 \".5,\" i % 3 \",\" i % 2");
  ASSERT_HOLDS(new_and_run("bare.csv"), "label: 2\n");
  generate("sets.csv", "a,b,x\n", "print i % 2 \",\" (i % 3 == 0) \",\" i % 5");
  ASSERT_HOLDS(new_and_run("sets.csv --label a --label b"), "label_set: [a, b]\n");
}

Test(new, leaves_out_text_that_never_changes) {
  generate("a.csv", "x,remark,gap,y\n", "print i % 5 \",checked,,\" i % 2");
  ASSERT_HOLDS(new_and_run("a.csv"), "ignore: [remark, gap]\n");
}

Test(new, says_why_a_column_of_numbers_is_left_out) {
  test_write("a.csv", "x,cost,y\n1,2.5,a\n5,(3.5),b\n2,4,a\n");
  const test_result result = test_shell("sfit new a.csv");
  ASSERT_HOLDS(result.out, "ignore: [cost]");
  ASSERT_HOLDS(result.err, "a.csv:3:2: column 'cost' is put in features.ignore, since '(3.5)' is");
}

Test(new, finds_the_labels_of_an_arff_file) {
  generate("birds-train.arff", "@attribute x real\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n",
           "print i % 5 \",\" i % 2 \",\" (i % 3 == 0)");
  ASSERT_HOLDS(new_and_run("birds-train.arff"), "label: b\n");
  test_write("birds.xml", "<labels><label name='a'/><label name='b'/></labels>");
  ASSERT_HOLDS(new_and_run("birds-train.arff"), "/birds.xml\n");
}

Test(new, finds_a_panel_of_choices_but_not_a_dummy_for_its_first_wave) {
  generate("a.csv", "who,trip,mode,bus,taken,fare,age\n",
           "w = int(i / 2); print w \",\" i \",bus,1,\" i % 2 \",\" i % 5 \",\" w % 3; "
           "print w \",\" i \",car,0,\" 1 - i % 2 \",\" i % 3 \",\" w % 3");
  const char *text = test_shell("sfit new a.csv | sed 's/ *#.*//'").out;
  ASSERT_HOLDS(text, "chosen: taken\n  group: trip\n");
  ASSERT_HOLDS(text, "candidate: mode\n  cluster: who\n");
  ASSERT_HOLDS(text, "ignore: [age]\n");
  generate("b.csv", "patient_id,first,x,y\n",
           "print i \",1,\" i % 5 \",\" (i % 3 == 0); print i \",0,\" i % 4 \",\" (i % 4 == 0)");
  ASSERT_HOLDS(new_and_run("b.csv"), "label: y\n  cluster: patient_id\n");
}

Test(new, refuses_to_make_classes_of_measurements) {
  test_shell("awk 'BEGIN {print \"kind,x,score\"; for (i = 0; i < 990; i++) "
             "print i %% 2 \",\" i / 7 \",\" 1 + i %% 99}' > a.csv; "
             "awk -F, 'NR > 1 {print $2, \"1:\" $3}' a.csv > a.svm");
  const test_result result = test_shell("sfit new a.csv");
  cr_assert_eq(result.status, 2);
  ASSERT_HOLDS(result.err, "column 'score' has 99 different numbers in 990 rows");
  ASSERT_HOLDS(result.err, "such as 'kind'");
  cr_assert_eq(test_shell("sfit new a.csv --label x").status, 2);
  cr_assert_eq(test_shell("sfit new a.svm").status, 2);
  ASSERT_HOLDS(test_shell("sfit new a.csv --label score").err, "each of the 99 numbers");
}

Test(new, reads_free_text_after_its_label_and_no_missing_label_as_a_class) {
  generate("sms", "", "print (i == 5 ? \"NA\" : i % 2 ? \"ham\" : \"spam\") \"\\tcall me on \" i");
  const char *text = new_and_run("sms");
  ASSERT_HOLDS(text, "header: false\n  label: 0\n  unknown: NA\n");
  ASSERT_HOLDS(text, "text: [1]\n");
}

Test(new, finds_gaps_past_the_rows_whose_values_it_keeps) {
  test_shell(
      "awk 'BEGIN {for (i = 0; i < 5100; i++) print (i == 5050 ? \"?\" : i %% 7) \",\" i %% 2}' "
      "> a.csv");
  ASSERT_HOLDS(test_shell("sfit new a.csv").out, "missing: indicator");
}

Test(new, names_its_own_flags_in_a_cure) {
  test_write("a.txt", "caf\xe9 A\n");
  ASSERT_HOLDS(test_shell("sfit new a.txt").err, "give --encoding with");
}
