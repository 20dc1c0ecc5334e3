// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/word_columns.h"

#include "core/base/memory.h"
#include "core/base/threads.h"

enum { DIMENSIONS_AT_ONCE = 512 };

static const sfit_rows *rows_of(const sfit_loss_setup *setup, size_t table) {
  return &setup->data->rows[setup->layout->blocks[table].source];
}

// In one column of the table.
static size_t words_before(const sfit_rows *rows, size_t use) {
  size_t words = 0;
  for (size_t u = 0; u < use; u++) {
    words += rows->uses[u].vectors->count;
  }
  return words;
}

size_t sfit_word_columns_start(const sfit_loss_setup *setup, size_t table) {
  size_t start = setup->layout->weight_count;
  for (size_t t = 0; t < table; t++) {
    const sfit_rows *rows = rows_of(setup, t);
    start += setup->layout->blocks[t].columns * words_before(rows, rows->use_count);
  }
  return start;
}

size_t sfit_word_column(const sfit_loss_setup *setup, size_t table, size_t column, size_t use,
                        uint32_t word) {
  const sfit_rows *rows = rows_of(setup, table);
  return sfit_word_columns_start(setup, table) + column * words_before(rows, rows->use_count) +
         words_before(rows, use) + word;
}

typedef struct job {
  const sfit_loss_setup *setup;
  const sfit_word_values *words;
  size_t table;
} job;

// The place of the first listed column that is not below this one.
static size_t find_column(const sfit_word_values *words, size_t column) {
  size_t low = 0;
  for (size_t high = words->count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (words->columns[middle] < column) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// For the dimensions from `first` on, as many as fit at once.
static void map_bundle(const job *j, size_t column, size_t u, size_t first) {
  const sfit_word_values *words = j->words;
  const sfit_vector_use *use = &rows_of(j->setup, j->table)->uses[u];
  const size_t count = sfit_min(DIMENSIONS_AT_ONCE, use->vectors->dimensions - first);
  size_t weights[DIMENSIONS_AT_ONCE];
  double cells[DIMENSIONS_AT_ONCE];
  for (size_t d = 0; d < count; d++) {
    const size_t w = weights[d] = sfit_weight_of(j->setup, j->table, use->ids[first + d], column);
    cells[d] = w != SIZE_MAX && !words->transposed ? words->scales[w] * words->vector[w] : 0;
  }
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t start = sfit_word_column(j->setup, j->table, column, u, 0);
  const size_t end = find_column(words, start + use->vectors->count);
  for (size_t i = find_column(words, start); i < end; i++) {
    const float *values =
        use->vectors->values + (words->columns[i] - start) * use->vectors->dimensions + first;
    if (words->transposed) {
      kernels->add_scaled(cells, values, words->values[i], count);
    } else {
      words->values[i] =
          (first > 0 ? words->values[i] : 0) + words->factor * kernels->dot(values, cells, count);
    }
  }
  for (size_t d = 0; words->transposed && d < count; d++) {
    if (weights[d] != SIZE_MAX) {
      words->vector[weights[d]] += words->factor * words->scales[weights[d]] * cells[d];
    }
  }
}

static void map_columns(void *context, size_t first_column, size_t end_column) {
  const job *j = context;
  const sfit_rows *rows = rows_of(j->setup, j->table);
  for (size_t column = first_column; column < end_column; column++) {
    for (size_t u = 0; u < rows->use_count; u++) {
      for (size_t d = 0; d < rows->uses[u].vectors->dimensions; d += DIMENSIONS_AT_ONCE) {
        map_bundle(j, column, u, d);
      }
    }
  }
}

void sfit_word_values_map(const sfit_loss_setup *setup, const sfit_word_values *words) {
  for (size_t t = 0; t < setup->layout->block_count; t++) {
    if (rows_of(setup, t)->use_count > 0) {
      sfit_threads_deal(setup->layout->blocks[t].columns, setup->threads, map_columns,
                        &(job){setup, words, t});
    }
  }
}
