// SPDX-License-Identifier: GPL-3.0-or-later
// Word vectors. Each is stored once, and a row of attributes holds only its word's number.
#ifndef SFIT_CORE_DATA_VECTORS_H
#define SFIT_CORE_DATA_VECTORS_H

#include <stddef.h>
#include <stdint.h>

typedef struct sfit_vectors {
  size_t count;
  size_t dimensions;
  float *values; // [count][dimensions]
} sfit_vectors;

// One way in which rows read vectors, such as those of the previous word.
typedef struct sfit_vector_use {
  const sfit_vectors *vectors; // borrowed
  uint32_t *ids;               // [dimensions]: the attribute that each is, or SFIT_NO_ID
} sfit_vector_use;

#endif
