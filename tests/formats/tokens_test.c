// SPDX-License-Identifier: GPL-3.0-or-later
// Token files as they are published: the keys that read them, and the refusals without those keys.
#include "tests/support/listing.h"

#define WORD "templates: ['U%x[0,0]']"
#define SECOND "templates: ['U%x[0,1]']"
#define JSONL "format: jsonl, label: tags"

Test(conll, a_macro_with_a_slip_is_refused) {
  static const char *const slips[] = {"U1:%[0,0]", "U1:x[0,0]", "U:%x[0,0]/$x[1,0]", "U% x[0,0]"};
  for (size_t s = 0; s < sizeof slips / sizeof *slips; s++) {
    ASSERT_HOLDS(test_listing(TEST_FILES("format: conll",
                                         test_format("templates: ['%s']", slips[s]), "a A\n")),
                 "is no macro");
  }
  ASSERT_LISTS("A [Uw[0,1]=a 5%]\n", "format: conll", "templates: ['Uw[0,1]=%x[0,0] 5%']", "a A\n");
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
  ASSERT_HOLDS(test_listing(TEST_FILES(data, "", "2 4 2\n0,1 0:1\n")),
               "train:1: this line counts 2 examples, but the file has 1");
  ASSERT_REFUSES("train:1: these look like the sizes", "format: libsvm", "", "1 4 2\n1 0:1\n");
}
