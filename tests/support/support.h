// SPDX-License-Identifier: GPL-3.0-or-later
// What many tests need: assertions, scratch files, and running the sfit program.
#ifndef SFIT_TESTS_SUPPORT_SUPPORT_H
#define SFIT_TESTS_SUPPORT_SUPPORT_H

#include "core/base/error.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

// The error to pass to the call under test. Each test runs in a process of its own.
extern sfit_error test_error;

#define ASSERT_OK(call) cr_assert((call) == SFIT_OK, "%s: %s", #call, test_error.message)
#define ASSERT_FAILS(call, status, words) test_assert_fails(call, status, words, __FILE__, __LINE__)
// Within `tolerance`, relative above 1 and absolute below. Equal infinities are close.
#define ASSERT_CLOSE(found, wanted, tolerance)                                                     \
  test_assert_close(found, wanted, tolerance, #found, __FILE__, __LINE__)
#define ASSERT_HOLDS(text, words) test_assert_holds(text, words, __FILE__, __LINE__)

void test_assert_fails(sfit_status found, sfit_status wanted, const char *words, const char *file,
                       int line);
void test_assert_close(double found, double wanted, double tolerance, const char *what,
                       const char *file, int line);
void test_assert_holds(const char *text, const char *words, const char *file, int line);

// Strings from here last until the test ends, as does its scratch folder.
const char *test_format(const char *pattern, ...) SFIT_PRINTF(1, 2);
const char *test_path(const char *name);                    // in the scratch folder
const char *test_write(const char *name, const char *text); // returns the path
const char *test_write_bytes(const char *name, const void *bytes, size_t length);
const char *test_read(const char *path);

typedef struct test_result {
  int status;
  const char *out;
  const char *err;
} test_result;

// Runs a shell command in the scratch folder, with the built `sfit` first on the PATH.
test_result test_shell(const char *pattern, ...) SFIT_PRINTF(1, 2);

#endif
