// SPDX-License-Identifier: GPL-3.0-or-later
// What `sfit new` prints must run.
#include "tests/support/listing.h"
#include "tests/support/runs.h"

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
           "\"\\t_\\t_\\t2\\tobj\\t_\\t_\\n2\\tv\\t_\\tV\\t_\\t_\\t0\\troot\\t_\\t_\\n\"");
  ASSERT_HOLDS(new_and_run("a.conllu"), "preset: words\n");
  ASSERT_HOLDS(new_and_run("a.conllu --label head"), "structure: spanning_tree\n");
  ASSERT_HOLDS(new_and_run("a.conllu --label head --label deprel"), "label: [head, deprel]\n");
  generate("a.crfsuite", "", "print \"A\\tx:\" i \"\\nB\\ty\\n\"");
  ASSERT_HOLDS(new_and_run("a.crfsuite"), "structure: chain\n");
  generate("classes.svm", "", "print i % 2, \"1:\" i % 5");
  ASSERT_HOLDS(new_and_run("classes.svm"), "structure: independent\n");
  generate("words.svm", "", "print i % 2, \"qid:\" int(i / 2), \"1:\" i % 5");
  ASSERT_HOLDS(new_and_run("words.svm"), "structure: chain\n");
  generate("sets.svm", "", "print i % 2 \",2 1:\" i % 5");
  ASSERT_HOLDS(new_and_run("sets.svm"), "multilabel: true\n");
}

Test(new, finds_matched_sets_with_several_cases) {
  generate("a.csv", "stratum,case,dose\n",
           "for (j = 0; j < 4; j++) print i \",\" (j <= i % 2) \",\" (7 * i + 3 * j) % 5 + 0.5");
  ASSERT_HOLDS(new_and_run("a.csv"), "structure: subset\n");
  ASSERT_HOLDS(new_and_run("a.csv --label case"), "chosen: case\n  group: stratum\n");
  generate("survey.csv", "stratum,dose,case\n",
           "for (j = 0; j < 9; j++) print i % 4 \",\" (i + j) % 5 + 0.5 \",\" (i * j % 3 == 1)");
  ASSERT_HOLDS(new_and_run("survey.csv"), "structure: independent\n");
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

Test(new, finds_the_separator_that_splits_all_lines_and_keeps_it_for_predicting) {
  generate("a.txt", "spam;win, win, win it all\n",
           "print i % 2 ? \"ham;see you at \" i : \"spam;win a prize of \" i");
  ASSERT_HOLDS(new_and_run("a.txt"), "delimiter: \";\"\n  header: false\n  label: 0\n");
  ASSERT_TEXT(test_shell("echo 'win a prize of, you' | sfit predict runs/e/model.sfit -").out,
              "win a prize of, you;spam\n");
}

Test(new, takes_a_test_file_beside_it_if_that_has_labels) {
  generate("a.data", "", "print i % 5 \", \" i % 3 \", k\" i % 2");
  test_write("a.test", "|made by hand\n1, 2, k0\n2, 1, k1\n");
  ASSERT_HOLDS(new_and_run("a.data"), "/a.test\n");
  ASSERT_HOLDS(test_shell("sfit run e.yaml").out,
               "test      2 examples\n          1 row above the table left out\n");
  ASSERT_HOLDS(test_shell("(head -1 a.test; cat a.data) > b; sfit new b").out, "label: 2 ");
  generate("train.csv", "x,class\n", "print i % 5 \",\" i % 2");
  test_write("test.csv", "x\n1\n");
  ASSERT_HOLDS(new_and_run("train.csv"), "test_fraction");
  ASSERT_HOLDS(test_shell("sfit new train.csv").err, "test.csv: this file lacks labels");
}

Test(new, leaves_out_a_row_of_units_but_not_a_first_row_with_gaps) {
  static const char *const units[] = {"mm,kg,", "(mm),,(type)", "[m/s],%,-"};
  const char *rows = "print (i == 4 ? \"\" : i % 5) \",\" i % 7 \",k\" i % 2";
  for (size_t u = 0; u < sizeof units / sizeof *units; u++) {
    generate("a.csv", test_format("wing span,mass,kind\n%s\n", units[u]), rows);
    const char *summary =
        test_shell("sfit new a.csv > e.yaml && sfit run e.yaml --set data.test_fraction=").out;
    ASSERT_HOLDS(summary, "train     12 examples\n          1 row left out by data.where\n");
    ASSERT_HOLDS(summary, " 2 labels");
  }
  generate("a.csv", "wing span,mass,kind\n-,-,k1\n", rows);
  cr_assert_null(strstr(new_and_run("a.csv"), "where"));
}

Test(new, reads_no_title_and_no_offsets_as_tokens) {
  static const char *const titles[] = {"Tagged text\n", "CORPUS 2000\n", "TAGGED TEXT\n\n"};
  const char *items =
      "for (j = 1; j <= 5; j++) print \"w\" i * j, (j % 2 ? \"NN\" : \"VB\"); print \"\"";
  for (size_t t = 0; t < sizeof titles / sizeof *titles; t++) {
    generate("a.conll", titles[t], items);
    ASSERT_HOLDS(
        test_shell("sfit new a.conll > e.yaml && sfit run e.yaml --set data.test_fraction=").out,
        "train     12 sequences, 60 items\n");
  }
  test_write("b.conll", "More text\nw1 NN\n");
  MUST_FAIL(2, "b.conll:1: this line may be a title", "sfit eval runs/e/model.sfit b.conll");
  test_write("plain.yaml", "data: {train: a.conll}\nstructure: chain\n");
  ASSERT_HOLDS(test_shell("sfit run plain.yaml").err, "set data.header to true");
  generate("a.conll", "",
           "print \"a\" i, 9 * i, i % 2, \"B-X\"; print \"b\", 9 * i + 4, 0, \"O\\n\"");
  ASSERT_HOLDS(new_and_run("a.conll"), "tokens: [0, 2]\n");
}

Test(new, asks_whether_a_first_line_with_a_label_of_its_own_is_a_title) {
  const char *items =
      "for (j = 1; j <= 5; j++) print \"w\" i * j, (j % 2 ? \"NN\" : \"VB\"); print \"\"";
  generate("a.conll", "TAGGED TEXT\n", items);
  test_write("plain.yaml", "data: {train: a.conll}\nstructure: chain\n");
  MUST_FAIL(2, "a.conll:1: this line may be a title", "sfit check plain.yaml");
  MUST_FAIL(2, "give --header true", "sfit new a.conll");
  for (int title = 0; title < 2; title++) {
    ASSERT_HOLDS(MUST_RUN("sfit new a.conll --header %s > e.yaml && sfit run e.yaml --set "
                          "data.test_fraction=",
                          title ? "true" : "false")
                     .out,
                 test_format("train     12 sequences, %d items\n", 61 - title));
  }
  generate("b.conll", "TEST PART\n", items);
  MUST_FAIL(2, "b.conll:1: this line may be a title", "sfit eval runs/e/model.sfit b.conll");
  MUST_RUN("printf 'w1 PART\\n' >> b.conll && sfit eval runs/e/model.sfit b.conll");
  // A word that comes again, a span tag, and a label among other rare ones are items.
  static const char *const firsts[] = {"w4 UH\n", "Oslo B-LOC\n", "Oh UH\nno DT\n"};
  for (size_t f = 0; f < sizeof firsts / sizeof *firsts; f++) {
    generate("a.conll", firsts[f], items);
    MUST_RUN("sfit check plain.yaml && sfit new a.conll");
  }
  generate("a.csv", "x,y\n", "print i % 5 \",k\" i % 2");
  ASSERT_HOLDS(MUST_RUN("sfit new a.csv --header false").out, "header: false");
}

Test(new, says_when_only_its_place_makes_a_column_the_label) {
  generate("a.csv", "survived,fare,port\n", "print i % 2 \",\" i % 5 \",p\" i % 3");
  ASSERT_HOLDS(test_shell("sfit new a.csv").err,
               "'port' is taken for the label only because it is the last column");
  ASSERT_HOLDS(test_shell("sfit new a.csv").out, "guessed from its place alone");
  const test_result given = test_shell("sfit new a.csv --label port");
  ASSERT_TEXT(given.err, "");
  ASSERT_HOLDS(given.out, "# the column to predict\n");
}

Test(new, asks_for_a_file_in_place_of_a_pipe) {
  ASSERT_HOLDS(test_shell("echo 1,a | sfit new -").err, "save the data as a file");
  ASSERT_HOLDS(test_shell("echo 1,a | sfit new /dev/stdin").err, "save the data as a file");
}

Test(new, takes_no_first_row_for_a_header_because_its_label_is_in_capitals) {
  const char *rows = "print (i % 2 ? \"ham\" : \"spam\") \"\\tcall me on \" i";
  generate("a.tsv", "SPAM\twin it all now\n", rows);
  ASSERT_HOLDS(test_shell("sfit new a.tsv").out, "header: false");
  generate("a.tsv", "SPAM\tMESSAGE\n", rows);
  ASSERT_HOLDS(test_shell("sfit new a.tsv").out, "header: true");
}

Test(new, its_run_counts_the_categories_that_only_the_test_file_has) {
  generate("train.csv", "sex,class\n", "print (i % 3 ? \"Male\" : \"Female\") \",\" i % 2");
  test_write("test.csv", "sex,class\nF,0\nMale,1\nM,1\n");
  ASSERT_HOLDS(test_shell("sfit new train.csv > e.yaml && sfit run e.yaml").out,
               "2 categories that the model has no weight for\n");
}
