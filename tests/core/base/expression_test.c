// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/buffer.h"
#include "core/base/expression.h"
#include "core/base/memory.h"
#include "tests/support/support.h"

static const sfit_place place = {"e.yaml", 3, 7};

// The operands are 2, 3, 4, ... in the order of their first use.
static double value_of(const char *text) {
  sfit_expression expression;
  cr_assert_eq(sfit_expression_create(text, place, &expression, &test_error), SFIT_OK, "%s",
               test_error.message);
  for (size_t i = 0; i < expression.count; i++) {
    expression.values[i] = 2 + (double)i;
  }
  const double value = sfit_expression_evaluate(&expression);
  sfit_expression_free(&expression);
  return value;
}

Test(expression, follows_the_usual_rules) {
  ASSERT_CLOSE(value_of(" 60 * time / cost + time"), 42, 1e-15);
  ASSERT_CLOSE(value_of("-a^2 + 2^b^2 - 1e-1 + .5E+1 - -a"), -4 + 512 - 0.1 + 5 + 2, 1e-15);
  ASSERT_CLOSE(value_of("log (exp(a)) + max(a, b, 1) + floor(2.5) + min"), 2 + 3 + 2 + 4, 1e-15);
  ASSERT_CLOSE(value_of("a == 2 && (b != 3 || b >= 3) ? 7 : 8"), 7, 0);
  ASSERT_CLOSE(value_of("ic.gc * größe + `income ($)`"), 10, 0);
  ASSERT_CLOSE(value_of("1 / (a - 2)"), INFINITY, 0);
}

Test(expression, lists_its_operands_and_compares_text) {
  sfit_expression e;
  ASSERT_OK(sfit_expression_create("x * (mode != \"a = b\") + ('a = b' == mode) + (`m 2` == '')",
                                   place, &e, &test_error));
  cr_assert_eq(e.count, 3);
  cr_assert_str_eq(e.operands[0].name, "x");
  cr_assert_null(e.operands[0].text);
  cr_assert_str_eq(e.operands[1].name, "mode");
  cr_assert_str_eq(e.operands[1].text, "a = b");
  cr_assert_str_eq(e.operands[2].name, "m 2");
  cr_assert_str_eq(e.operands[2].text, "");
  e.values[0] = 5;
  cr_assert_eq(sfit_expression_evaluate(&e), 5);
  e.values[1] = 1;
  cr_assert_eq(sfit_expression_evaluate(&e), 1);
  sfit_expression_free(&e);
}

Test(expression, refuses_what_would_be_misread) {
  static const char *const cases[][2] = {{"a = 1", "write =="},
                                         {"1,5", "with a point"},
                                         {"2 * (1,5)", "out of place"},
                                         {"a b", "out of place"},
                                         {"2a", "out of place"},
                                         {"a & b", "out of place"},
                                         {"a \x01 + 1", "out of place"},
                                         {"", "ends too soon"},
                                         {"a +", "ends too soon"},
                                         {"(a", "bracket"},
                                         {"a ? 1", "CONDITION"},
                                         {"lg(a)", "'lg' is not a function"},
                                         {"log(a, 2)", "arguments"},
                                         {"a == \"x", "quote is not closed"},
                                         {"a < \"x\"", "only be compared"},
                                         {"1 + a == \"x\"", "in brackets"}};
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    sfit_expression e;
    ASSERT_FAILS(sfit_expression_create(cases[i][0], place, &e, &test_error), SFIT_INVALID,
                 cases[i][1]);
    ASSERT_HOLDS(test_error.message, "e.yaml:3:7");
  }
}

// `before` and `after` stand that many times around the name a, which is 2.
static sfit_status evaluate_repeated(const char *before, const char *after, size_t times,
                                     double *value) {
  sfit_buffer text = {0};
  for (size_t i = 0; i <= 2 * times; i++) {
    sfit_buffer_add_text(&text, i < times ? before : i == times ? "a" : after);
  }
  sfit_expression e;
  const sfit_status status = sfit_expression_create(text.bytes, place, &e, &test_error);
  if (status == SFIT_OK) {
    e.values[0] = 2;
    *value = sfit_expression_evaluate(&e);
    sfit_expression_free(&e);
  }
  sfit_buffer_free(&text);
  return status;
}

Test(expression, a_deep_one_is_right_and_a_longer_one_is_refused) {
  static const struct {
    const char *before;
    const char *after;
    double value;
  } cases[] = {{"(", ")", 2},       {"a + (", ")", 2002},    {"", " + a", 2002}, {"abs(", ")", 2},
               {"a ? ", " : 0", 2}, {"a < 1 ? 0 : ", "", 2}, {"max(1, ", ")", 2}};
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    double value = 0;
    ASSERT_OK(evaluate_repeated(cases[i].before, cases[i].after, 1000, &value));
    ASSERT_CLOSE(value, cases[i].value, 0);
    ASSERT_FAILS(evaluate_repeated(cases[i].before, cases[i].after, 100000, &value), SFIT_INVALID,
                 "too long");
  }
}
