// SPDX-License-Identifier: GPL-3.0-or-later
// Word vectors in the matrix G of differences.h. An entry for each dimension would make G dense. So
// G has a column for each word of each bundle, after the weights' own. A bundle is the weights of
// one use of vectors in one column of a table, and a word's column stands for its vector . those.
#ifndef SFIT_CORE_LOSS_WORD_COLUMNS_H
#define SFIT_CORE_LOSS_WORD_COLUMNS_H

#include "core/loss/loss.h"

// G's column for word 0 of a table's first bundle. With the number of tables, all of G's columns.
size_t sfit_word_columns_start(const sfit_loss_setup *setup, size_t table);

// G's column for a word.
size_t sfit_word_column(const sfit_loss_setup *setup, size_t table, size_t column, size_t use,
                        uint32_t word);

// Some of those columns, and their values at the weights `factor` * scales * vector.
typedef struct sfit_word_values {
  size_t count;
  const uint32_t *columns; // [count], rising
  double *values;          // [count]
  double factor;
  const double *scales; // like the weights
  double *vector;
  bool transposed; // adds the transpose of that map to `vector`, in place of setting `values`
} sfit_word_values;

void sfit_word_values_map(const sfit_loss_setup *setup, const sfit_word_values *words);

#endif
