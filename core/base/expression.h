// SPDX-License-Identifier: GPL-3.0-or-later
// Arithmetic that a user writes, such as  cost * (mode != "car") / `income ($)`.
//
// An expression has numbers, names, + - * / ^, comparisons, && ||, a ? b : c and the usual
// functions. A name has letters (any beyond ASCII too), digits, _ and dots; any other goes between
// backticks. A name can be compared with quoted text by == or !=. The locale makes no difference.
#ifndef SFIT_CORE_BASE_EXPRESSION_H
#define SFIT_CORE_BASE_EXPRESSION_H

#include "core/base/error.h"
#include "core/base/names.h"

// What an expression reads. Each is listed once, in the order of first use.
typedef struct sfit_expression_input {
  const char *name;
  // Null if the value is the name's number. Else the value is 1 where the name's text is this one,
  // and 0 elsewhere; the expression itself sees to !=.
  const char *text;
} sfit_expression_input;

typedef struct sfit_expression {
  size_t count;
  sfit_expression_input *operands; // [count]
  double *values;                  // [count]: set them, then evaluate
  char *spellings;                 // holds the operands' strings
  void *parser;
} sfit_expression;

// A faulty expression is refused at `place`. Whether its names exist is for the caller to check.
sfit_status sfit_expression_create(const char *text, sfit_place place, sfit_expression *expression,
                                   sfit_error *error);
// Allocates nothing. The result may be infinite or NAN. For one thread at a time.
double sfit_expression_evaluate(const sfit_expression *expression);
void sfit_expression_free(sfit_expression *expression);

// For a condition that sfit_expression_create accepts. Appends it with a new name, which stands for
// 0 or 1, in place of each test that reads one of the `unknown` names:
//
//   x > 0 && log(y) > 1    becomes    x > 0 && `(test 6)`
sfit_status sfit_expression_replace_tests(const char *text, const sfit_names *unknown,
                                          sfit_buffer *result, sfit_error *error);

#endif
