// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "core/base/names.h"
#include "core/base/number.h"
#include "core/base/options.h"
#include "core/base/random.h"
#include "tests/support/support.h"

#include <stdio.h>

Test(number, reads_what_strtod_reads_and_writes_it_back) {
  sfit_random random = {1};
  size_t wrong = 0;
  for (int i = 0; i < 20000; i++) {
    char text[64];
    const double x = (sfit_random_uniform(&random) - 0.5) * pow(10, i % 24 - 8);
    snprintf(text, sizeof text, i % 2 == 0 ? "%.*f" : "%.*e", i % 19, x);
    double read = 0;
    wrong += !sfit_number_parse(text, strlen(text), &read) || read != strtod(text, NULL);
    wrong += strtod(sfit_number_format(x).text, NULL) != x;
  }
  cr_assert_eq(wrong, 0);
}

Test(number, refuses_what_is_not_a_finite_decimal) {
  static const char *const texts[] = {"",     "-",   ".",  "nan",   "inf", "1e999",
                                      "0x10", "1,5", " 1", "1.2.3", "1e"};
  for (size_t i = 0; i < SFIT_COUNT_OF(texts); i++) {
    double number = 0;
    cr_assert_not(sfit_number_parse(texts[i], strlen(texts[i]), &number), "%s", texts[i]);
  }
}

Test(names, keep_their_numbers_as_the_table_grows) {
  sfit_names names = {0};
  size_t wrong = 0;
  for (uint32_t i = 0; i < 2 * 5000; i++) {
    const char *name = test_format("name %u", i % 5000);
    wrong += sfit_names_add(&names, name, strlen(name)) != i % 5000;
    wrong += strcmp(sfit_names_text(&names, i % 5000), name) != 0;
  }
  cr_assert(wrong == 0 && names.count == 5000 && sfit_names_find(&names, "name", 4) == SFIT_NO_ID);
  sfit_names_free(&names);
}

Test(error, is_one_line_of_valid_text) {
  sfit_error_write(&test_error, (sfit_place){"a.csv", 3, 2}, "'%s'", "q\xc3\xa9\n\x1b\xff");
  cr_assert_str_eq(test_error.message, "a.csv:3:2: 'q\xc3\xa9 ?"
                                       "?'");
}

static sfit_status apply(const char *key, const char *text) {
  static const sfit_option table[] = {{"count", SFIT_OPTION_INTEGER, "3", 1, 9, NULL, ""},
                                      {"graph", SFIT_OPTION_TEXT, NULL, 0, 0, "full|tree", ""},
                                      {"on", SFIT_OPTION_FLAG, NULL, 0, 0, NULL, ""},
                                      {0}};
  sfit_value *map = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){"e.yaml", 4, 7});
  ASSERT_OK(sfit_value_put_text(map, key, text, &test_error));
  const sfit_status status =
      sfit_options_apply((const sfit_option *const[]){table, NULL}, "s", map, &test_error);
  cr_assert(status != SFIT_OK || sfit_value_number(map, "count", 0) == 3);
  sfit_value_free(map);
  return status;
}

Test(options, are_checked_with_the_place_and_the_cure) {
  ASSERT_OK(apply("graph", "tree"));
  ASSERT_FAILS(apply("cuont", "1"), SFIT_INVALID,
               "e.yaml:4:7: unknown key 's.cuont'; did you mean 'count'?");
  ASSERT_FAILS(apply("count", "1.5"), SFIT_INVALID, "not a whole number");
  ASSERT_FAILS(apply("count", "10"), SFIT_INVALID, "at most 9");
  ASSERT_FAILS(apply("graph", "ful"), SFIT_INVALID, "did you mean 'full'?");
  ASSERT_FAILS(apply("on", "flase"), SFIT_INVALID, "true or false");
}
