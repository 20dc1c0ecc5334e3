// SPDX-License-Identifier: GPL-3.0-or-later
// Token files as they are published: the keys that read them, and the refusals without those keys.
#include "tests/support/listing.h"

#define WORD "templates: ['U%x[0,0]']"
#define SECOND "templates: ['U%x[0,1]']"
#define JSONL "format: jsonl, label: tags"

Test(conll, comments_need_their_key_and_a_hash_stays_a_word) {
  const char *text = "# id = 1\n#owl x A\n# y B\n\n# a longer remark\nb x A\n";
  ASSERT_LISTS("A B [U#owl] [U#]\nA [Ub]\n", "format: conll, comment: '#'", WORD, text);
  ASSERT_TEXT(test_written(TEST_FILES("format: conll, comment: '#'", WORD, "# a b c\na A\n")),
              "# a b c\na A A\n\n");
  ASSERT_REFUSES("train:1: this line looks like a comment; set data.comment to \"#\"",
                 "format: conll", WORD, "# id = 1\na _ _ A\n");
  ASSERT_LISTS("1 A [U#] [Ua]\n", "format: conll, comment: none", WORD, "# id = 1\na _ _ A\n");
  ASSERT_REFUSES("other:1: this line looks like a comment", "format: conll", WORD, "a _ _ A\n",
                 "# id = 1\na _ _ A\n");
  text = "# doc one\na x A\n\n# doc two\n# x B\n";
  ASSERT_REFUSES("train:1: this line looks like a comment; set data.comment to \"# doc\"",
                 "format: conll", WORD, text);
  ASSERT_LISTS("A [Ua]\nB [U#]\n", "format: conll, comment: '# doc'", WORD, text);
}

Test(conll, a_header_names_the_columns_and_other_files_may_lack_it) {
  const char *text = "tag word\nB-X a\nO word\n\ntag word\nO b\n";
  const char *data = "format: conll, header: true, label: tag";
  ASSERT_REFUSES("train:1: this line looks like the names of the columns; set data.header",
                 "format: conll, label: 0", SECOND, text);
  ASSERT_LISTS("B-X O [Ua] [Uword]\nO [Ub]\n", data, SECOND, text);
  ASSERT_LISTS("O [Ub]\n", data, SECOND, text, "O b\n");
  ASSERT_TEXT(test_written(TEST_FILES(data, SECOND, text, "word\na\nword\n")),
              "word predicted\na ?\nword ?\n\n");
}

Test(conll, between_tabs_a_word_may_be_blank_or_hold_a_space) {
  const char *text = "hi\tO\n \tO\nNew York\tB-LOC\t\n";
  const char *data = "format: conll, delimiter: tab";
  ASSERT_REFUSES("train:2: this line has 1 column, but line 1 has 2; set data.delimiter to tab",
                 "format: conll", WORD, "hi\tO\n \tO\nyou\tO\n");
  ASSERT_LISTS("O O B-LOC [Uhi] [U] [UNew York]\n", data, WORD, text);
  ASSERT_TEXT(test_written(TEST_FILES(data, WORD, text, "hi\t\n \tO\n")), "hi\t\t?\n \tO\tO\n\n");
  ASSERT_REFUSES("other:1: a space stands before the label", data, WORD, text, "hi O\n");
}

Test(conll, numbers_of_tokens_and_labels_that_come_first_are_noticed) {
  const char *numbered = "1 a A\n2 b B\n\n1 c A\n2 a A\n";
  ASSERT_REFUSES("train: column 0 numbers the tokens", "format: conll", "", numbered);
  ASSERT_HOLDS(test_listing(TEST_FILES("format: conll", "tokens: 1", numbered)), "Uword:b ");
  ASSERT_REFUSES("train: the labels seem to be in column 0", "format: conll", "",
                 "B-X a\nO b\nO c\n");
}

Test(conll, real_numbers_are_numbers_or_categories_as_a_key_says) {
  const char *text = "a 0.5 A\nb -2 B\n";
  ASSERT_REFUSES("train: column 1 holds real numbers", "format: conll", "", text);
  ASSERT_REFUSES("train: column 1 holds real numbers", "format: conll", SECOND, text);
  ASSERT_LISTS("A B [U0.5] [U-2]\n", "format: conll", "tokens: [0, 1], " SECOND, text);
  ASSERT_LISTS("A B [Ua column 1:0.5] [Ub column 1:-2]\n", "format: conll", "columns: 1, " WORD,
               text);
  ASSERT_LISTS("A [(bias) x:0.5]\nB [(bias) x]\n", "format: conll, header: true", "columns: x",
               "x y\n0.5 A\n\n1 B\n");
  ASSERT_REFUSES("other:1: 'c' is not a number", "format: conll", "columns: 1", text, "a c\n");
}

Test(conll, a_macro_with_a_slip_is_refused) {
  static const char *const slips[] = {"U1:%[0,0]", "U1:x[0,0]", "U:%x[0,0]/$x[1,0]", "U% x[0,0]"};
  for (size_t s = 0; s < sizeof slips / sizeof *slips; s++) {
    ASSERT_HOLDS(test_listing(TEST_FILES("format: conll",
                                         test_format("templates: ['%s']", slips[s]), "a A\n")),
                 "is no macro");
  }
  ASSERT_LISTS("A [Uw[0,1]=a 5%]\n", "format: conll", "templates: ['Uw[0,1]=%x[0,0] 5%']", "a A\n");
}

Test(jsonl, lists_of_the_labels_length_are_columns) {
  const char *text =
      "{\"id\":7,\"spans\":[\"x\"],\"tokens\":[\"e\\u0301\",\"a b\"],\"tags\":[1,0]}\n\n"
      "{\"tags\":[0],\"tokens\":[\"c\"],\"spans\":[]}\n";
  ASSERT_LISTS("1 0 [Ué] [Ua b]\n0 [Uc]\n", JSONL, WORD, text);
  ASSERT_LISTS("? [Uc]\n? 0 [Uc] []\n", JSONL, WORD, text,
               "{\"tokens\":[\"c\"]}\n{\"tokens\":[\"c\",5],\"tags\":[null,0]}");
  ASSERT_HOLDS(
      test_listing(TEST_FILES(JSONL, "", "{\"pos\":[\"N\"],\"words\":[\"a\"],\"tags\":[1]}")),
      "Uword:a ");
}

Test(jsonl, a_prediction_joins_the_object_and_replaces_an_earlier_one) {
  const char *text = "{\"w\": [\"a\", \"b\"], \"tags\": [1, 0], \"x\": 0.1}\n";
  ASSERT_TEXT(test_written(TEST_FILES(JSONL, WORD, text)),
              "{\"w\": [\"a\", \"b\"], \"tags\": [1, 0], \"x\": 0.1,\"predicted\":[1,0]}\n");
  ASSERT_TEXT(
      test_written(TEST_FILES(JSONL, WORD, "{\"w\":[\"a\"],\"tags\":[\"\\\"\"]}",
                              "{\"w\":[]}\n{\"predicted\":[2],\"w\":[\"a\"],\"tags\":[\"\\\"\"]}")),
      "{\"w\":[]}\n{\"w\":[\"a\"],\"tags\":[\"\\\"\"],\"predicted\":[\"\\\"\"]}\n");
}

Test(jsonl, faults_are_placed) {
#define GOOD "{\"w\":[\"a\"],\"tags\":[\"A\"]}\n"
  ASSERT_REFUSES("train:3: 'tags' has 1 entries, but 'w' has 2", JSONL, WORD,
                 GOOD GOOD "{\"w\":[\"a\",\"b\"],\"tags\":[\"A\"]}\n");
  ASSERT_REFUSES("train:2: 'tags' is missing", JSONL, WORD, GOOD "{\"w\":[\"a\"]}\n");
  ASSERT_REFUSES("train:2:6: this line is no JSON object", JSONL, WORD, GOOD "{\"w\":[\n");
  ASSERT_REFUSES("train: found no list of labels 'tags'", JSONL, WORD,
                 "{\"w\":\"a\",\"tags\":1}\n");
  ASSERT_HOLDS(test_listing(TEST_FILES("format: jsonl", WORD, GOOD)), "set data.label");
}

Test(conllu, global_columns_may_reorder_add_and_drop_fields) {
  const char *text = "# global.columns = UPOS FORM NE:TAG\nN\ta\tB-X\n#\t#\tO\n";
  ASSERT_LISTS("N # [Ua] [U#]\n", "format: conllu", SECOND, text);
  ASSERT_LISTS("B-X O [UN] [U#]\n", "format: conllu, label: 'NE:TAG'", "templates: ['U%x[0,3]']",
               text);
  ASSERT_LISTS("N [Ua]\n", "format: conllu", SECOND, text, "1\ta\t_\tN\t_\t_\t0\t_\t_\t_\n");
  ASSERT_TEXT(test_written(TEST_FILES("format: conllu", SECOND, text,
                                      "# global.columns = FORM X UPOS\na\tx\t_\n")),
              "# global.columns = FORM X UPOS\na\tx\t?\n\n");
  ASSERT_REFUSES("train:2: this file has no field lemma", "format: conllu",
                 "templates: ['U%x[0,2]']", text);
  ASSERT_REFUSES("train:5: these columns differ", "format: conllu", SECOND,
                 test_format("%s\n# global.columns = FORM UPOS NE:TAG\n", text));
}

Test(conllu, an_underscore_is_no_label_except_where_it_means_none) {
#define TAGGED(id, xpos) id "\ta\t_\tN\t" xpos "\t" xpos "\t0\t_\t_\t_\n"
  ASSERT_REFUSES("train: every word's xpos is '_'", "format: conllu, label: xpos, unknown: _", "",
                 TAGGED("1", "_"));
  ASSERT_REFUSES("train:2:9: this word has no xpos", "format: conllu, label: xpos", "",
                 TAGGED("1", "X") TAGGED("2", "_"));
  ASSERT_LISTS("X _ [Ua] [Ua]\n", "format: conllu, label: feats", SECOND,
               TAGGED("1", "X") TAGGED("2", "_"));
}

Test(crfsuite, declarations_and_empty_values_are_read_as_crfsuite_reads_them) {
  ASSERT_LISTS("A @ *2 [w= x] [y]\n", "format: crfsuite", "", "@weight:2\tA\tw=:\tx\n@\ty\n");
  ASSERT_TEXT(test_written(TEST_FILES("format: crfsuite", "", "@weight:2\tA\tx\n")),
              "@weight:2\nA\tA\tx\n\n");
  ASSERT_REFUSES("train:1: '@wieght:2' is no known declaration", "format: crfsuite", "",
                 "@wieght:2\nA\tx\n");
}

Test(libsvm, a_first_line_of_sizes_is_no_example) {
  const char *data = "format: libsvm, multilabel: true";
  ASSERT_LISTS("1 1 [0]\n0 1 [3]\n", data, "bias: false", "2 4 2\n0,1 0:1\n1 3:1\n");
  ASSERT_REFUSES("train:1: this line counts 2 examples, but the file has 1", data, "",
                 "2 4 2\n0,1 0:1\n");
  ASSERT_REFUSES("train:1: these look like the sizes", "format: libsvm", "", "1 4 2\n1 0:1\n");
}
