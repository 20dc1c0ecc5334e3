// SPDX-License-Identifier: GPL-3.0-or-later
// Writes spans in each tag scheme, by the schemes' definitions and with no code of the library's.
#ifndef SFIT_TESTS_SUPPORT_TAG_SCHEMES_H
#define SFIT_TESTS_SUPPORT_TAG_SCHEMES_H

#include <stddef.h>

enum { TEST_SCHEMES = 8 };
extern const char *const test_schemes[TEST_SCHEMES]; // iob2 is first, and iobes second

// `marks` has a character per item: X or Y opens a span of that type, x or y goes on with it, and a
// full stop is outside. The tag lasts until the test ends.
const char *test_tag(const char *scheme, const char *marks, size_t item);

// Marks for that many items, which depend on the seed alone.
const char *test_marks(unsigned seed, size_t items);

// A conll file of such sentences. A word hints at its tag, and is the same in every scheme.
const char *test_tagged_text(const char *scheme, unsigned first_seed, unsigned sentences);

#endif
