// SPDX-License-Identifier: GPL-3.0-or-later
// The formats with an item a line.
#include "tests/support/listing.h"

#define WORD "templates: ['U%x[0,0]']"
#define FORM "templates: ['U%x[0,1]']"
#define LINE(id, form, upos, head) id "\t" form "\t_\t" upos "\t_\t_\t" head "\t_\t_\t_\n"

Test(conll, a_hash_is_a_word_and_docstart_a_boundary) {
  const char *text = "-DOCSTART- O\n# A\nb\t B\n-DOCSTART- O\n\nc A\n \t\nd B";
  ASSERT_LISTS("A B [U#] [Ub]\nA [Uc]\nB [Ud]\n", "format: conll", WORD, text);
  ASSERT_TEXT(test_written(TEST_FILES("format: conll", WORD, text)),
              "-DOCSTART- O\n\n# A A\nb\t B\tB\n\n-DOCSTART- O\n\nc A A\n\nd B B\n\n");
}

Test(conll, a_file_to_predict_may_lack_the_label_wherever_it_stood) {
  ASSERT_LISTS("? ? [Ua] []\n", "format: conll", WORD, "a A\n", "a\nnew\n");
  ASSERT_LISTS("? [Ua]\n", "format: conll, label: 0", FORM, "A a\n", "a\n");
  ASSERT_REFUSES("other:1: this line has 1 column, but the training file has 3", "format: conll",
                 WORD, "a t A\n", "a\n");
}

Test(conll, columns_can_weigh_and_labels_be_unknown) {
  ASSERT_LISTS("A ? *2.5 [Ua] [Ub]\n", "format: conll, weight: 1, unknown: _", WORD,
               "a 2.5 A\nb 2.5 _\n");
  ASSERT_REFUSES("train:2: the weight differs from that on line 1", "format: conll, weight: 1",
                 WORD, "a 2 A\nb 3 A\n");
}

Test(conll, a_ragged_line_is_refused) {
  ASSERT_REFUSES("train:3: this line has 3 columns, but line 1 has 2", "format: conll", WORD,
                 "a A\n\nNew York B\n");
}

Test(conll, labels_that_differ_in_case_stay_apart_with_a_warning) {
  ASSERT_LISTS("warning: train:2: 'o' is read as different from 'O'; if they are the same, set "
               "data.spellings to merge\nO o [Ua] [Ua]\n",
               "format: conll", WORD, "a O\na o\n");
  ASSERT_LISTS(". .. ... [Ua] [Ua] [Ua]\n", "format: conll", WORD, "a .\na ..\na ...\n");
}

Test(conllu, only_words_are_items_and_the_rest_is_written_back) {
  const char *text = "# text = du 10 000\n" LINE("1-2", "du", "_", "_") LINE("1", "de", "ADP", "3")
      LINE("2", "le", "DET", "3") LINE("2.1", "x", "_", "_") LINE("3", "10 000", "NUM", "0") "\n";
  ASSERT_LISTS("ADP DET NUM [Ude] [Ule] [U10 000]\n", "format: conllu", FORM, text);
  ASSERT_TEXT(test_written(TEST_FILES("format: conllu", FORM, text)), text);
  ASSERT_HOLDS(test_listing(TEST_FILES("format: conllu, label: head", "", text)), "3 3 0 [");
  ASSERT_LISTS("? [Ule]\n", "format: conllu", FORM, text, LINE("1", "le", "_", "_"));
}

Test(conllu, faults_are_placed) {
  ASSERT_REFUSES("train:1: this line has 2 fields", "format: conllu", "", "1\ta\n");
  ASSERT_REFUSES("train:2:1: this word's id is '1' where 2 is due", "format: conllu", "",
                 LINE("1", "a", "N", "0") LINE("1", "a", "N", "0"));
  ASSERT_REFUSES("train:1:7: this word has no upos", "format: conllu", "",
                 LINE("1", "a", "_", "0") LINE("2", "b", "N", "1"));
  ASSERT_REFUSES("train:1: word 1 of this sentence has the head 2", "format: conllu, label: head",
                 "", LINE("1", "a", "N", "2"));
}

Test(crfsuite, values_escapes_and_weights) {
  ASSERT_LISTS("A B *2.5 [a b:-0.5 u=c:d e\\f e\\:3] [__EOS__ x x]\nA []\n", "format: crfsuite", "",
               "@weight:2.5\nA\ta b:-5e-1\tu=c\\:d\te\\f\te\\\\:3\nB\t__EOS__\tx\tx\n\nA\n");
}

Test(crfsuite, a_value_that_is_no_number_is_refused_with_its_cause) {
  static const char *const cases[][2] = {{"f:nan", "missing values are not guessed"},
                                         {"f:inf", "must be finite"},
                                         {"f:1e999", "must be finite"},
                                         {"f:1,5", "decimal point"},
                                         {"u=http://x", "write a colon inside a name as \\:"}};
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    ASSERT_REFUSES("train:2:", "format: crfsuite", "", test_format("A\tx\nA\t%s\n", cases[c][0]));
    ASSERT_HOLDS(test_error.message, cases[c][1]);
  }
  ASSERT_REFUSES("train:1: this line has spaces but no tab", "format: crfsuite", "", "A x y\n");
}

Test(crfsuite, a_file_to_predict_may_lack_the_label_or_its_field) {
  ASSERT_LISTS("? ? x C [y] [y:2 x] [y] [y]\n", "format: crfsuite", "", "x\tx\ty\n",
               "\ty\ny:2\tx\nx\ty\nC\ty\tnew\n");
}

Test(libsvm, one_label_has_several_spellings_and_qid_groups_lines) {
  ASSERT_LISTS("1 1 [(bias) 3:0.5] [(bias) 90000000]\n1 [(bias)]\n-1 [(bias) 0:-2]\n",
               "format: libsvm", "",
               "# note\n+1 qid:7 3:.5\n1.0 qid:7\t90000000:1 # 4:1\n1 qid:8\n-1 0:-2\n");
  ASSERT_LISTS("? [3:2]\n", "format: libsvm", "bias: false", "1 3:1\n", "3:2 4:1\n");
}

Test(libsvm, a_label_set_is_a_list_that_may_be_empty) {
  ASSERT_LISTS("1 1 [1]\n0 0 [2]\n0 1 [1]\n", "format: libsvm, multilabel: true", "bias: false",
               "10,2 1:1\n 2:1\n10.0 1:1\n");
  ASSERT_REFUSES("train:1: '1,2' is a list of labels; set data.multilabel", "format: libsvm", "",
                 "1,2 1:1\n");
}

Test(libsvm, faults_are_placed) {
  ASSERT_REFUSES("train:1:7: 'b:1' is not an index:value pair", "format: libsvm", "",
                 "1 2:1 b:1\n");
  ASSERT_REFUSES("train:1:3: in '2:1,5', the value is not", "format: libsvm", "", "1 2:1,5\n");
  ASSERT_REFUSES("train:1:7: the qid '1.2' is not a whole number", "format: libsvm", "",
                 "1 qid:1.2 2:1\n");
  ASSERT_REFUSES("train:2: the label is missing", "format: libsvm", "", "1 2:1\n2:1\n");
}
