// SPDX-License-Identifier: GPL-3.0-or-later
// What the readers make of a file, as text to compare.
#ifndef SFIT_TESTS_SUPPORT_LISTING_H
#define SFIT_TESTS_SUPPORT_LISTING_H

#include "tests/support/support.h"

// `data` and `features` are the insides of those maps, in YAML.
typedef struct test_files {
  const char *data;
  const char *features;
  const char *train; // the text of the file "train"; null if the test wrote it
  const char *other; // if not null, the file "other" is listed instead, read as `predict` would
} test_files;

// A line per example: its gold values, "*WEIGHT" unless that is 1, and each row as
// "[name name:value]". Warnings come first, each as a line "warning: ...". A refusal gives
// "error: ..." alone.
const char *test_listing(test_files files);
// The same on that many threads, with each attribute as "number=name".
const char *test_numbered(test_files files, int threads);
// The same, where "other" is read with a map of changes (sfit_reading), of which this is the
// inside.
const char *test_changed(test_files files, const char *changes);
// The file as `predict` writes it, with the gold values standing in for predictions.
const char *test_written(test_files files);

// True while those two are inside the readers.
extern bool test_is_reading;

// The members in order, of which the last may be left out.
#define TEST_FILES(...) ((test_files){.data = __VA_ARGS__})
#define ASSERT_TEXT(found, wanted) test_assert_text(found, wanted, __FILE__, __LINE__)
#define ASSERT_LISTS(wanted, ...) ASSERT_TEXT(test_listing(TEST_FILES(__VA_ARGS__)), wanted)
// The message must start with `words`.
#define ASSERT_REFUSES(words, ...)                                                                 \
  ASSERT_HOLDS(test_listing(TEST_FILES(__VA_ARGS__)), test_format("error: %s", words))

void test_assert_text(const char *found, const char *wanted, const char *file, int line);

#endif
