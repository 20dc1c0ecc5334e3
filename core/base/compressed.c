// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/compressed.h"

#include "core/base/memory.h"
#include "core/base/pieces.h"
#include "core/base/threads.h"

bool sfit_compressed_create(size_t rows, size_t entries, sfit_compressed *matrix) {
  *matrix = (sfit_compressed){.rows = rows,
                              .starts = sfit_allocate(rows + 2, sizeof *matrix->starts),
                              .entries = sfit_allocate(entries, sizeof *matrix->entries)};
  return matrix->starts != NULL && matrix->entries != NULL;
}

void sfit_compressed_free(sfit_compressed *matrix) {
  free(matrix->starts);
  free(matrix->entries);
  *matrix = (sfit_compressed){0};
}

bool sfit_compressed_transpose(const sfit_compressed *matrix, size_t columns,
                               sfit_compressed *transposed) {
  const size_t count = matrix->starts[matrix->rows];
  if (!sfit_compressed_create(columns, count, transposed)) {
    return false;
  }
  // next[c] is where column c's next entry goes, and so ends as the start of column c + 1.
  uint32_t *next = transposed->starts + 1;
  for (size_t e = 0; e < count; e++) {
    next[matrix->entries[e].column + 1]++;
  }
  for (size_t c = 0; c < columns; c++) {
    next[c + 1] += next[c];
  }
  for (uint32_t r = 0; r < matrix->rows; r++) {
    for (size_t e = matrix->starts[r], end = matrix->starts[r + 1]; e < end; e++) {
      const sfit_entry32 entry = matrix->entries[e];
      transposed->entries[next[entry.column]++] = (sfit_entry32){r, entry.value};
    }
  }
  return true;
}

typedef struct product {
  const sfit_compressed *matrix;
  const double *from;
  double *to;
} product;

static void multiply_rows(void *context, size_t first, size_t end) {
  const product p = *(const product *)context;
  const sfit_entry32 *entry = p.matrix->entries + p.matrix->starts[first];
  for (size_t r = first; r < end; r++) {
    const sfit_entry32 *stop = p.matrix->entries + p.matrix->starts[r + 1];
    double sums[4] = {0}; // so that no addition waits for the one before
    for (; stop - entry >= 4; entry += 4) {
      for (size_t k = 0; k < 4; k++) {
        sums[k] += entry[k].value * p.from[entry[k].column];
      }
    }
    for (; entry < stop; entry++) {
      sums[0] += entry->value * p.from[entry->column];
    }
    p.to[r] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

void sfit_compressed_multiply(const sfit_compressed *matrix, const double *from, double *to,
                              int threads) {
  sfit_threads_deal(matrix->rows, matrix->starts[matrix->rows] > SFIT_WORTH_THREADS ? threads : 1,
                    multiply_rows, &(product){matrix, from, to});
}
