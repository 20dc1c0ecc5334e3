// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "tests/support/listing.h"

#define PLAIN "bias: false"
#define BIRDS                                                                                      \
  "% birds\n@RELATION birds\n@Attribute 'wing span' NUMERIC\n@attribute hue {red, \"it's "         \
  "blue\"}\n"                                                                                      \
  "@attribute wet{1,0}\n@attribute y {a,'b c'}\n@DATA\n"
#define BITS "@attribute a {0,1}\n@attribute b {0,1}\n@attribute c {0,1}\n@data\n1,1,0\n"

Test(arff, dense_and_sparse_rows_agree) {
  ASSERT_LISTS("a [wing span:2 hue=red wet]\nb c *3 [wing span:-0.5 hue=it's blue wet:0]\n? [wing "
               "span:4 wet]\n",
               "format: arff", PLAIN,
               BIRDS "2,red,1,a % first\n\n-.5, 'it\\'s blue', 0, 'b c', {3}\n4,?,1,?\n");
  // An omitted nominal is its first value, even where that is 1.
  ASSERT_LISTS(
      "a [hue=red wet wing span:2]\nb c *3 [hue=it's blue wet:0 wing span:-0.5]\na [hue=red wet]\n",
      "format: arff", PLAIN, BIRDS "{0 2}\n{0 -.5, 1 \"it's blue\", 2 0, 3 'b c'}, {3}\n{}\n");
}

Test(arff, labels_come_from_meka_or_mulan) {
  ASSERT_LISTS("1 1 [c:0]\n", "format: arff", PLAIN, "@relation 'r: -C 2'\n" BITS);
  ASSERT_LISTS("1 0 [a]\n", "format: arff", PLAIN, "@relation 'r: -C -2 -split 1'\n" BITS);
  ASSERT_LISTS("0 [a b]\n", "format: arff", PLAIN, "@relation 'r-weka.Normalize -C 2'\n" BITS);
  test_write("labels.xml", "<labels><label name='c'><label name='b'/></label></labels>");
  ASSERT_LISTS("1 0 [a]\n", "format: arff, label_set: labels.xml", PLAIN,
               "@relation 'r: -C 2'\n" BITS);
  test_write("labels.xml", "<labels>\n<label name='c'></labels>");
  ASSERT_REFUSES("labels.xml:2:", "format: arff, label_set: labels.xml", PLAIN, BITS);
}

Test(arff, a_file_to_predict_is_matched_by_name) {
  ASSERT_LISTS(
      "warning: other:5: the model has no weight for 'teal' in column 'hue', so such values "
      "add nothing, as a base level does; check how the training file spells it\n"
      "? [wing span:3 wet:0]\n",
      "format: arff", PLAIN, BIRDS "2,red,1,a\n",
      "@attribute wet {0,1}\n@attribute hue {teal}\n@attribute 'wing span' "
      "real\n@data\n0,teal,3\n");
  ASSERT_REFUSES("other: the column 'wing span' of the training file is missing", "format: arff",
                 PLAIN, BIRDS "2,red,1,a\n",
                 "@attribute wet {0,1}\n@attribute hue {teal}\n@data\n0,teal\n");
}

Test(arff, predictions_become_attributes) {
  const char *text =
      test_written(TEST_FILES("format: arff", PLAIN, BIRDS "2,red,1,'b c',{2} % x\n{0 1}\n"));
  ASSERT_HOLDS(text,
               "@attribute predicted {'b c',a}\n@data\n2,red,1,'b c','b c',{2} % x\n{0 1,4 a}\n");
  ASSERT_HOLDS(test_listing(TEST_FILES("format: arff", "columns: []", text)),
               "b c *2 [(bias)]\na [(bias)]\n");
}

Test(arff, a_question_mark_in_quotes_is_a_value) {
  const char *text = "@attribute a {'?',b}\n@attribute y {'?',n}\n@data\n'?','?'\n?,?\nb,n\n";
  ASSERT_HOLDS(test_listing(TEST_FILES("format: arff", PLAIN, text)), " [a=?]\n? []\nn [a=b]\n");
  ASSERT_HOLDS(test_written(TEST_FILES("format: arff", PLAIN, text)), "'?','?','?'\n?,?,?\n");
}

Test(arff, predicting_on_predictions_repeats_no_name) {
  const char *once = test_written(TEST_FILES("format: arff", PLAIN, BIRDS "2,red,1,a\n"));
  ASSERT_HOLDS(test_written(TEST_FILES("format: arff", PLAIN, BIRDS "2,red,1,a\n", once)),
               "@attribute predicted {a}\n@attribute predicted_2 {a}\n");
}

Test(arff, faults_are_placed) {
  static const char *const cases[][2] = {
      {BIRDS "2,red,1\n", "train:8: this row has 3 values, but there are 4 attributes"},
      {BIRDS "2,teal,1,a\n", "train:8:2: 'teal' is not a value of the attribute 'hue'"},
      {BIRDS "?,red,1,a\n", "train:8:1: the number in column 'wing span' is missing"},
      {BIRDS "2,red,1,'a\n", "train:8: a quote is never closed"},
      {BIRDS "{4 1}\n", "train:8: there is no attribute 4"},
      {BIRDS "{0 1, 0 2}\n", "train:8: this row has the index 0 twice"},
      {BIRDS "{0 1\n", "train:8: this sparse row is malformed"},
      {"@attribute bag relational\n", "train:1: the type 'relational' is not read"},
      {"@relation 'r: -C 4'\n" BITS, "train: its relation says -C 4, but it has 3 attributes"},
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    ASSERT_REFUSES(cases[c][1], "format: arff", PLAIN, cases[c][0]);
  }
}
