// SPDX-License-Identifier: GPL-3.0-or-later
// The vector kernels: one source, compiled per instruction set and chosen at run time.
//
// Matrices are row-major. A `width` counts doubles and is a multiple of `lanes`, as every stride
// from sfit_kernels_stride is for two columns or more. Pointers need no special alignment.
#ifndef SFIT_CORE_KERNELS_KERNELS_H
#define SFIT_CORE_KERNELS_KERNELS_H

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>

// C = A B, or C += A B. A's two steps let it be read transposed.
typedef struct sfit_product {
  size_t rows;  // of A and C
  size_t inner; // columns of A, rows of B
  size_t width; // columns of B and C
  const double *a;
  size_t a_row_step; // A[i][k] is a[i * a_row_step + k * a_inner_step]
  size_t a_inner_step;
  const double *b;
  size_t b_stride;
  double *c;
  size_t c_stride;
  bool add;
} sfit_product;

// Adds rows of one matrix to rows of another. `columns` may be any number.
typedef struct sfit_row_sums {
  size_t columns;
  double *to;
  size_t to_stride;
  const double *from;
  size_t from_stride;
} sfit_row_sums;

enum { SFIT_HEAD_CELLS = 8, SFIT_MOST_SCALED_CELLS = 32 };

// A multiple of a row. Its first SFIT_HEAD_CELLS cells and its others each start at a place of
// their own in an array, so that rows can share a part.
typedef struct sfit_scaled_row {
  double scale;
  uint32_t head;
  uint32_t tail;
} sfit_scaled_row;

// to[r] = the sum of values[e] * scaled[ids[e]] over e in starts[r]..starts[r + 1], for r < rows.
typedef struct sfit_scaled_sums {
  size_t rows;
  size_t width;
  const size_t *starts;
  const uint32_t *ids;
  size_t readable;      // how many of those there are, since later ones are fetched ahead
  const double *values; // or null for all 1
  const sfit_scaled_row *scaled;
  const double *cells; // their array
  double *to;
} sfit_scaled_sums;

// `count` lists, each of a target and then its `length` sources.
typedef struct sfit_lists {
  uint32_t count;
  uint32_t length;
  const uint32_t *ids;  // [count][1 + length], and SFIT_LISTS_SLACK more that may be read
  const double *values; // [count][length], or null for all 1
} sfit_lists;

enum { SFIT_LISTS_SLACK = 64 };

// With W a matrix of [count][count] with no padding:
//
//   sums[i] = sum_j W[i][j] after[j]      each of totals[i][j] += before[i] W[i][j] after[j]
//
// `after` is padded with 0, the totals to a whole vector, and `weights` and `pairs` by one more.
typedef struct sfit_step_back {
  size_t count;
  const double *weights;
  const double *before;
  const double *after;
  double *sums;
  double *pairs; // scratch, zeroed once
  double *totals[2];
} sfit_step_back;

// A square matrix that is `base` everywhere, plus values[k] at (rows[k], columns[k]).
typedef struct sfit_scattered {
  size_t size;
  size_t width; // of the matrices that it is multiplied with
  double base;
  size_t count;
  const uint32_t *rows;
  const uint32_t *columns;
  const double *values;
} sfit_scattered;

struct sfit_segment_sums; // in segment_sums.h

typedef struct sfit_kernels {
  const char *name;
  size_t lanes;

  void (*product)(const sfit_product *product);
  // to[i] = exp(from[i]) for any count, to about an ulp; in place if they are the same. Below -708,
  // -INFINITY included, it gives 0. Inputs must not exceed 709.
  void (*exp)(double *to, const double *from, size_t count);
  // to[i] = log(from[i]) for a count of whole vectors, to about an ulp of 1 or of the result. For a
  // number that is not positive and normal, the result means nothing.
  void (*log)(double *to, const double *from, size_t count);
  // For each of `rows` rows: shifts[r] = the largest of its `columns` values, and
  // to = exp(from - shifts[r]), with 0 from there up to `width`, the next whole vector. A row of
  // -INFINITY gives zeros.
  void (*exp_rows)(double *to, const double *from, size_t rows, size_t columns, size_t width,
                   double *shifts);
  // The same, from rows that lie anywhere.
  void (*exp_listed_rows)(double *to, const double *const *from, size_t rows, size_t columns,
                          size_t width, double *shifts);
  // totals[i] = log(exp a[i] + exp b[i]), and the two become their shares of that sum, for a count
  // of whole vectors. Two of -INFINITY become 1 and 0.
  void (*softmax_pairs)(double *a, double *b, size_t count, double *totals);

  // to[r] += sum of values[e] * from[ids[e]] over e in starts[r]..starts[r + 1], for r < rows. Null
  // `values` are all 1.
  void (*gather)(const sfit_row_sums *sums, size_t rows, const size_t *starts, const uint32_t *ids,
                 const double *values);
  void (*gather_scaled)(const sfit_scaled_sums *sums);
  // to[target] = the sum of value * from[source], on rows of `width`; and the same with +=.
  void (*sum_lists)(const sfit_lists *lists, size_t width, const double *from, double *to);
  void (*add_lists)(const sfit_lists *lists, size_t width, const double *from, double *to);

  // For each of `rows` rows: values *= factors, then totals[r] = their sum, then values /= that.
  void (*normalize_rows)(double *values, const double *factors, size_t rows, size_t width,
                         double *totals);
  // to[r] = a[r] * b[r] * scales[r] for each of `rows` rows.
  void (*multiply_rows)(double *to, const double *a, const double *b, const double *scales,
                        size_t rows, size_t width);
  // to[r] += a[r] * b[r] for each of `rows` rows, where those of `to` lie anywhere.
  void (*add_products)(double *const *to, const double *a, const double *b, size_t rows,
                       size_t width);
  // to[j] = plus[j] + max_i (from[i] + steps[i][j]), for i < count.
  void (*best_step)(double *to, const double *from, const double *steps, const double *plus,
                    size_t count, size_t width);
  // That step for each of `rows` rows of `best` after the first, from the row before it.
  void (*best_steps)(double *best, const double *steps, const double *plus, size_t rows,
                     size_t count, size_t width);
  // The way back from path[rows]: path[r] is the first i < count with the largest best[r][i] +
  // into[path[r + 1]][i].
  void (*best_path)(const double *best, const double *into, size_t rows, size_t count, size_t width,
                    int32_t *path);

  // to = factors * exp(from), for a count of whole vectors. Returns the largest |from|, and beyond
  // 708 the results mean nothing.
  double (*scale_by_exp)(double *to, const double *factors, const double *from, size_t count);
  void (*step_back)(const sfit_step_back *step, size_t width);

  // to = from * matrix, for `rows` rows. `scratch` is 2 * size vectors, aligned to their size.
  void (*scattered_product)(const sfit_scattered *matrix, double *to, const double *from,
                            size_t rows, double *scratch);
  // Adds a' b at the matrix's listed cells: cell k to the lanes of vector k of `sums`.
  void (*scattered_sums)(const sfit_scattered *matrix, double *sums, const double *a,
                         const double *b, size_t rows, double *scratch);

  // Sets log Z and the counts of a semi-Markov lattice. Returns false if it may have lost something
  // to underflow.
  bool (*sum_segments)(const struct sfit_segment_sums *sums, double *log_z);
  // Sets the counts of the middle role from the others. Unless `marginals` is null, it adds all,
  // times the coefficient, to that, which is laid out like the table.
  void (*count_roles)(const struct sfit_segment_sums *sums, double coefficient, double *marginals);

  // For an optimizer's history, which is kept in single precision. Any count.
  double (*dot)(const float *a, const double *b, size_t count);
  void (*add_scaled)(double *to, const float *from, double scale, size_t count);
} sfit_kernels;

// The best that this processor runs, or the one that SFIT_KERNEL names.
const sfit_kernels *sfit_kernels_active(void);

// Refuses an SFIT_KERNEL that is unknown or that this processor cannot run.
sfit_status sfit_kernels_check(sfit_error *error);

// The kernels that this processor runs, by index from the portable one; then null.
const sfit_kernels *sfit_kernels_available(size_t index);

// For tests: replaces the active kernels. No oracle or thread may exist yet.
void sfit_kernels_use(const sfit_kernels *kernels);

// A count rounded up to whole vectors.
static inline size_t sfit_kernels_width(size_t count) {
  const size_t lanes = sfit_kernels_active()->lanes;
  return (count + lanes - 1) & ~(lanes - 1);
}

// The distance between the rows of a table. One column is not padded.
static inline size_t sfit_kernels_stride(size_t columns) {
  return columns <= 1 ? columns : sfit_kernels_width(columns);
}

#endif
