// SPDX-License-Identifier: GPL-3.0-or-later
// What the targets for data files and templates share.
#ifndef SFIT_TESTS_FUZZ_READERS_H
#define SFIT_TESTS_FUZZ_READERS_H

#include <stddef.h>
#include <stdint.h>

// The path of a file in memory that holds the bytes until the next call.
const char *fuzz_file(const uint8_t *bytes, size_t size);

// Reads the file as training data. If that works, it is read again as `eval` would, and must
// give the same examples. `data` and `features` are the insides of those maps, in YAML.
void fuzz_read(const char *path, const char *data, const char *features);

// The same with whatever settings `sfit new` would guess.
void fuzz_guess(const char *path, const char *format);

#endif
