// SPDX-License-Identifier: GPL-3.0-or-later
// Files that `sfit new` could read in a plausible way that is wrong.
#include "tests/support/support.h"

// Runs it on the lines that an awk program prints for i from 1 to 30.
static test_result guess(const char *header, const char *program) {
  test_write("a.txt", header);
  return test_shell("awk 'BEGIN {for (i = 1; i <= 30; i++) {%s}}' >> a.txt && sfit new a.txt",
                    program);
}

Test(guess, a_comma_between_thousands_is_no_decimal_comma) {
  const test_result result =
      guess("pay\ty\n", "print (i % 3 ? i \",500\" : 980 + i) \"\\t\" i % 2");
  cr_assert_eq(result.status, 2);
  ASSERT_HOLDS(result.err, "'1,500' in column 'pay' seems to stand between thousands");
  ASSERT_HOLDS(guess("pay\ty\n", "print i % 7 \",500\\t\" i % 2").out, "decimal: \",\"");
  ASSERT_HOLDS(guess("pay;y\n", "print i \",500;\" i % 2").out, "decimal: \",\"");
}

Test(guess, a_class_is_no_mark_of_a_missing_number) {
  const char *program =
      "print (i %% 9 ? i : \"none\") \",\" i %% 4 \",\" (i %% 2 ? \"%s\" : \"b\")";
  ASSERT_HOLDS(guess("dose,x,label\n", test_format(program, "a")).out, "missing: [none]");
  const test_result result = guess("dose,x,label\n", test_format(program, "none"));
  cr_assert_null(strstr(result.out, "missing: [none]"));
  ASSERT_HOLDS(result.err, "column 'dose' is put in features.ignore, since 'none'");
}

Test(guess, years_are_not_left_out_in_silence_as_row_numbers_are) {
  ASSERT_HOLDS(guess("year,x,label\n", "print 1960 + i \",\" i % 4 \",\" i % 2").err,
               "column 'year' is put in features.ignore");
  cr_assert_str_empty(guess("row,x,label\n", "print i \",\" i % 4 \",\" i % 2").err);
}

Test(guess, fasttext_is_refused_with_a_command_that_converts_it) {
  static const char *const labels[][2] = {{"", "label: 0"},
                                          {" (i % 3 ? \" __label__z\" : \"\")", "label_set: 0"}};
  for (size_t k = 0; k < 2; k++) {
    const test_result result = guess(
        "", test_format("print \"__label__c\" i %% 2 %s \" well, it was no \" i", labels[k][0]));
    cr_assert_eq(result.status, 2);
    ASSERT_HOLDS(result.err, "fastText");
    ASSERT_HOLDS(test_shell("eval \"$(sfit new a.txt 2>&1 | cut -d '`' -f 2) a.txt\" > b.txt && "
                            "sfit new b.txt")
                     .out,
                 labels[k][1]);
  }
}

Test(guess, a_name_in_two_parts_is_no_list_of_labels) {
  ASSERT_HOLDS(guess("x\ttown\n", "print i % 4 \"\\tt\" i % 3 \", s\" i % 2").out, "label: town");
  ASSERT_HOLDS(guess("x\tmood\n", "print i % 4 \"\\tm\" i % 3 \", m\" 1 + i % 2").out,
               "label_set: mood");
}

Test(guess, one_odd_cell_does_not_make_the_first_row_a_header) {
  const char *rows = "print i \".5,0.\" 1 + i % 9 \",\" i % 2";
  ASSERT_HOLDS(guess("#VALUE!,0.35,1\n", rows).out, "header: false");
  ASSERT_HOLDS(guess("n/a,0,1\n", rows).out, "header: false");
  rows = "print i \".5,\" i % 9 \",\" i % 7 \",\" i % 2";
  ASSERT_HOLDS(guess("2.5,3.5,4.5,label\n", rows).out, "header: true");
}

Test(guess, numbers_with_a_unit_do_not_become_categories_in_silence) {
  ASSERT_HOLDS(guess("rate,label\n", "print i % 7 \"%,\" i % 2").err,
               "column 'rate' is put in features.categorical, since '1%'");
  cr_assert_str_empty(guess("age,label\n", "print i % 7 \"0-\" i % 7 \"9,\" i % 2").err);
}
