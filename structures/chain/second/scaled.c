// SPDX-License-Identifier: GPL-3.0-or-later
// Forward-backward of order 2 in probability space. With psi, E and T the exponentials of the item,
// step and triple scores, u_t sums the ways to reach a pair of labels, short of item t's own score:
//
//   u_t[j][k] = s_t-1[j] E_t[j][k] sum_i u_t-1[i][j] T[i][j][k]        (the sum is 1 at t = 1)
//   s_t[k]    = psi_t[k] / c_t        c_t = sum_jk u_t[j][k] psi_t[k]        Z = prod_t c_t
//
// The way back carries b_t, the derivative of log Z in u_t, which at the last item is s_t[k]:
//
//   m_t[j][k] = s_t-1[j] E_t[j][k] b_t[j][k]           b_t-1[i][j] = sum_k T[i][j][k] m_t[j][k]
//   p(j, k)   = u_t[j][k] b_t[j][k]                    p(i, j, k)  = u_t-1[i][j] T m_t[j][k]
//
// Sequences of one length advance together, so that for each j those sums are matrix products. With
// few triples T is 1 but for them, so a sum is a plain total and a correction for each triple.
#include "core/base/memory.h"
#include "structures/chain/second/second.h"

#include <math.h>
#include <string.h>

// A matrix is [labels][width], and a row is [width].
typedef struct group {
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_triples_prepared *triples;
  const sfit_kernels *kernels;
  size_t cells; // of a matrix
  sfit_example *const *examples;
  size_t count;
  size_t items;
  double *u;           // [items][count] matrices; those of item 0 are not used
  double *input_steps; // the same shape: E_t, if the steps read the input
  double *s;           // [items][count] rows
  double *reached;     // [count] rows: sum_j u_t[j][k], at the latest t
  double *b;           // [count] matrices, and then m in their place
  double *spare;       // [count] matrices
  double *ones;        // a row
  double *row;
  // Sums over the batch, or null if they are not wanted: p(j, k), and p(i, j, k) / T laid out as
  // `exp_forward` or as `sparse`.
  double *pair_sums;
  double *triple_sums;
} group;

static double *matrix_at(const group *g, double *matrices, size_t t, size_t e) {
  return matrices + (t * g->count + e) * g->cells;
}

static double *s_at(const group *g, size_t t, size_t e) {
  return g->s + (t * g->count + e) * g->chain->width;
}

// matrix[j][k] *= s_t-1[j] E_t[j][k]
static void apply_step(const group *g, size_t t, size_t e, double *matrix) {
  const double *steps =
      g->chain->steps ? matrix_at(g, g->input_steps, t, e) : g->prepared->exp_from;
  g->kernels->multiply_rows(matrix, matrix, steps, s_at(g, t - 1, e), g->chain->labels,
                            g->chain->width);
}

static void sum_columns(const group *g, const double *matrix, double *sums) {
  const size_t width = g->chain->width;
  g->kernels->product(&(sfit_product){1, g->chain->labels, width, g->ones, 0, 0, matrix, width,
                                      sums, width, false});
}

static void sum_rows(const group *g, const double *matrix, double *sums) {
  const size_t width = g->chain->width;
  memset(sums, 0, width * sizeof *sums);
  for (size_t j = 0; j < g->chain->labels; j++) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < width; k++) {
      sum += matrix[j * width + k];
    }
    sums[j] = sum;
  }
}

// matrix[j][k] = column[j] row[k]
static void outer_product(const group *g, const double *column, const double *row, double *matrix) {
  const size_t width = g->chain->width;
  g->kernels->product(
      &(sfit_product){g->chain->labels, 1, width, column, 1, 0, row, width, matrix, width, false});
}

// ---- Forward ----

// Sets E_t, and returns what it took out of the scores, or NAN if they are not safe.
static double exponentiate_steps(const group *g, size_t t, size_t e) {
  const sfit_chain *chain = g->chain;
  const sfit_example *example = g->examples[e];
  const double *input = example->scores[STEPS] + (t - 1) * example->strides[STEPS];
  double *steps = matrix_at(g, g->input_steps, t, e);
  memcpy(steps, g->prepared->from, g->cells * sizeof *steps);
  double lowest = INFINITY;
  for (size_t j = 0; j < chain->labels; j++) {
    for (size_t k = 0; k < chain->labels; k++) {
      double *step = &steps[j * chain->width + k];
      const bool permitted = *step > -INFINITY;
      *step += input[j * chain->labels + k];
      lowest = permitted && *step < lowest ? *step : lowest;
    }
  }
  double shift = 0;
  g->kernels->exp_rows(steps, steps, 1, g->cells, g->cells, &shift);
  return shift - lowest <= SFIT_SECOND_SAFE_SPREAD ? shift : NAN;
}

// Where a sparse triple's pair lies in a matrix.
static size_t cell_of(const group *g, uint32_t place) {
  const sfit_listed_pair *pairs = g->triples->pairs;
  return pairs != NULL ? pairs[place].j * g->chain->width + pairs[place].k : place;
}

// u_t[j][k] = sum_i u_t-1[i][j] T[i][j][k]
static void advance(const group *g, size_t t) {
  const size_t labels = g->chain->labels;
  const size_t width = g->chain->width;
  const sfit_sparse_triple *sparse = g->triples->sparse;
  if (t > 1 && sparse == NULL) {
    for (size_t j = 0; j < labels; j++) {
      g->kernels->product(&(sfit_product){.rows = g->count,
                                          .inner = labels,
                                          .width = width,
                                          .a = matrix_at(g, g->u, t - 1, 0) + j,
                                          .a_row_step = g->cells,
                                          .a_inner_step = width,
                                          .b = g->triples->exp_forward + j * g->cells,
                                          .b_stride = width,
                                          .c = matrix_at(g, g->u, t, 0) + j * width,
                                          .c_stride = g->cells});
    }
    return;
  }
  for (size_t e = 0; e < g->count; e++) {
    const double *before = matrix_at(g, g->u, t - 1, e);
    double *u = matrix_at(g, g->u, t, e);
    outer_product(g, g->reached + e * width, g->ones, u);
    for (size_t c = 0; t > 1 && c < g->chain->triples->count; c++) {
      u[cell_of(g, sparse[c].after)] += sparse[c].excess * before[cell_of(g, sparse[c].before)];
    }
  }
}

static bool nears_underflow(const double *u, size_t cells) {
  bool near = false;
  for (size_t cell = 0; cell < cells; cell++) {
    near |= (u[cell] != 0) & (u[cell] < SFIT_SECOND_LEAST_SAFE);
  }
  return near;
}

// Completes u_t and sets s_t. Returns item t's share of log Z, or NAN if that is not safe.
static double finish_item(const group *g, size_t t, size_t e) {
  const sfit_chain *chain = g->chain;
  double *reached = g->reached + e * chain->width;
  double *s = s_at(g, t, e);
  double log_z = 0;
  bool safe = true;
  if (t > 0) {
    double *u = matrix_at(g, g->u, t, e);
    log_z = chain->steps ? exponentiate_steps(g, t, e) : g->prepared->shift;
    apply_step(g, t, e, u);
    sum_columns(g, u, reached);
    safe = !g->triples->gaps || !nears_underflow(u, g->cells);
  } else {
    memcpy(reached, g->ones, chain->width * sizeof *reached);
  }
  log_z += sfit_second_scale_item(chain, g->prepared, g->examples[e], t, reached, g->row, s);
  return safe ? log_z : NAN;
}

// An unsafe sequence is zeroed, so that it adds nothing on the way back.
static void forward(const group *g) {
  for (size_t t = 0; t < g->items; t++) {
    if (t > 0) {
      advance(g, t);
    }
    for (size_t e = 0; e < g->count; e++) {
      g->examples[e]->log_z = (t > 0 ? g->examples[e]->log_z : 0) + finish_item(g, t, e);
    }
  }
  for (size_t e = 0; e < g->count; e++) {
    const bool safe = isfinite(g->examples[e]->log_z);
    for (size_t t = 0; !safe && t < g->items; t++) {
      g->examples[e]->log_z = NAN;
      memset(s_at(g, t, e), 0, g->chain->width * sizeof(double));
      memset(matrix_at(g, g->u, t, e), 0, g->cells * sizeof(double));
      memset(matrix_at(g, g->input_steps, t, e), 0, g->cells * sizeof(double));
    }
  }
}

// ---- Backward ----

// Adds the marginals of item t and of the step into it, and turns b_t into m_t.
static void count_pairs(const group *g, size_t t, size_t e) {
  const sfit_chain *chain = g->chain;
  const sfit_example *example = g->examples[e];
  const double *u = matrix_at(g, g->u, t, e);
  double *b = g->b + e * g->cells;
  // The b of a pair that cannot be reached has no bound.
  for (size_t cell = 0; g->triples->gaps && cell < g->cells; cell++) {
    b[cell] = u[cell] != 0 ? b[cell] : 0;
  }
  double *pairs = g->spare;
  g->kernels->multiply_rows(pairs, u, b, g->ones, 1, g->cells);
  sum_columns(g, pairs, g->row);
  sfit_second_add_item(chain, example, t, g->row);
  if (t == 1) {
    sum_rows(g, pairs, g->row);
    sfit_second_add_item(chain, example, 0, g->row);
  }
  if (g->pair_sums != NULL) {
    g->kernels->add_products(&g->pair_sums, u, b, 1, g->cells);
  }
  if (chain->steps && example->marginals[STEPS] != NULL) {
    sfit_second_add_pairs(chain, pairs,
                          example->marginals[STEPS] + (t - 1) * example->strides[STEPS]);
  }
  apply_step(g, t, e, b);
}

// Each of the two counts the triples into item t, and turns m_t into b_t-1.
static void retreat_dense(const group *g, size_t t) {
  const size_t labels = g->chain->labels;
  const size_t width = g->chain->width;
  for (size_t j = 0; j < labels; j++) {
    if (g->triple_sums != NULL) {
      g->kernels->product(&(sfit_product){.rows = labels,
                                          .inner = g->count,
                                          .width = width,
                                          .a = matrix_at(g, g->u, t - 1, 0) + j,
                                          .a_row_step = width,
                                          .a_inner_step = g->cells,
                                          .b = g->b + j * width,
                                          .b_stride = g->cells,
                                          .c = g->triple_sums + j * g->cells,
                                          .c_stride = width,
                                          .add = true});
    }
    g->kernels->product(&(sfit_product){.rows = g->count,
                                        .inner = labels,
                                        .width = width,
                                        .a = g->b + j * width,
                                        .a_row_step = g->cells,
                                        .a_inner_step = 1,
                                        .b = g->triples->exp_backward + j * g->cells,
                                        .b_stride = width,
                                        .c = g->spare + j * width,
                                        .c_stride = g->cells});
  }
  // The products gave b transposed.
  for (size_t e = 0; e < g->count; e++) {
    const double *restrict from = g->spare + e * g->cells;
    double *restrict to = g->b + e * g->cells;
    for (size_t i = 0; i < labels; i++) {
#pragma omp simd
      for (size_t j = 0; j < labels; j++) {
        to[i * width + j] = from[j * width + i];
      }
    }
  }
}

static void retreat_sparse(const group *g, size_t t) {
  const sfit_sparse_triple *sparse = g->triples->sparse;
  for (size_t e = 0; e < g->count; e++) {
    const double *before = matrix_at(g, g->u, t - 1, e);
    double *b = g->b + e * g->cells;
    double *m = g->spare;
    memcpy(m, b, g->cells * sizeof *m);
    sum_rows(g, m, g->row);
    outer_product(g, g->ones, g->row, b);
    for (size_t c = 0; c < g->chain->triples->count; c++) {
      b[sparse[c].before] += sparse[c].excess * m[sparse[c].after];
    }
    for (size_t c = 0; g->triple_sums != NULL && c < g->chain->triples->count; c++) {
      g->triple_sums[c] += before[sparse[c].before] * m[sparse[c].after];
    }
  }
}

// Each sequence's b starts at its coefficient, which so reaches all its marginals.
static void backward(const group *g) {
  for (size_t e = 0; e < g->count; e++) {
    g->kernels->multiply_rows(g->row, s_at(g, g->items - 1, e), g->ones,
                              &g->examples[e]->coefficient, 1, g->chain->width);
    outer_product(g, g->ones, g->row, g->b + e * g->cells);
    if (g->items == 1) {
      sfit_second_add_item(g->chain, g->examples[e], 0, g->row);
    }
  }
  for (size_t t = g->items - 1; t > 0; t--) {
    for (size_t e = 0; e < g->count; e++) {
      count_pairs(g, t, e);
    }
    if (t > 1) {
      (g->triples->sparse != NULL ? retreat_sparse : retreat_dense)(g, t);
    }
  }
}

// ---- The batch ----

static double *take_filled(sfit_context *context, size_t count, double value) {
  double *cells = context->take(context, count, sizeof *cells);
  for (size_t cell = 0; cells != NULL && cell < count; cell++) {
    cells[cell] = value;
  }
  return cells;
}

static bool take_memory(group *g, sfit_context *context, sfit_example *const *batch, size_t count) {
  size_t widest = 0;
  size_t most = 0; // items of a group
  for (size_t first = 0, size = 0; first < count; first += size) {
    size = sfit_second_group_size(batch + first, count - first, g->cells);
    widest = sfit_max(widest, size);
    most = sfit_max(most, size * batch[first]->items);
  }
  const size_t row_bytes = g->chain->width * sizeof(double);
  const size_t matrix_bytes = g->cells * sizeof(double);
  g->u = context->take(context, most, matrix_bytes);
  g->input_steps = g->chain->steps ? context->take(context, most, matrix_bytes) : g->u;
  g->s = context->take(context, most, row_bytes);
  g->reached = context->take(context, widest, row_bytes);
  g->b = context->take(context, widest, matrix_bytes);
  g->spare = context->take(context, widest, matrix_bytes);
  g->ones = take_filled(context, g->chain->width, 1);
  g->row = context->take(context, 1, row_bytes);
  return g->u != NULL && g->input_steps != NULL && g->s != NULL && g->reached != NULL &&
         g->b != NULL && g->spare != NULL && g->ones != NULL && g->row != NULL;
}

static group start_group(const sfit_chain *chain, const sfit_chain_prepared *prepared) {
  return (group){.chain = chain,
                 .prepared = prepared,
                 .triples = prepared->triples,
                 .kernels = sfit_kernels_active(),
                 .cells = chain->labels * chain->width};
}

sfit_status sfit_second_forward_alone(const sfit_chain *chain, sfit_context *context,
                                      const sfit_example *example, sfit_second_forward *values) {
  sfit_example copy = *example;
  group g = start_group(chain, context->prepared);
  g.examples = (sfit_example *[]){&copy};
  g.count = 1;
  g.items = example->items;
  *values = (sfit_second_forward){0};
  if (g.triples->needs_logs) {
    return SFIT_OK;
  }
  if (!take_memory(&g, context, g.examples, 1)) {
    return SFIT_NO_MEMORY;
  }
  forward(&g);
  *values = (sfit_second_forward){isnan(copy.log_z) ? NULL : g.u, g.s};
  return SFIT_OK;
}

sfit_status sfit_second_scaled(const sfit_chain *chain, sfit_context *context,
                               sfit_example *const *batch, size_t count, bool expected) {
  group g = start_group(chain, context->prepared);
  const bool counts_constants = expected && batch[0]->marginals[TRANSITIONS] != NULL;
  if (counts_constants) {
    g.pair_sums = take_filled(context, g.cells, 0);
    g.triple_sums = take_filled(
        context, g.triples->sparse != NULL ? chain->triples->count : chain->labels * g.cells, 0);
  }
  if ((counts_constants && (g.pair_sums == NULL || g.triple_sums == NULL)) ||
      !take_memory(&g, context, batch, count)) {
    return SFIT_NO_MEMORY;
  }
  for (size_t first = 0; first < count; first += g.count) {
    g.examples = batch + first;
    g.count = sfit_second_group_size(g.examples, count - first, g.cells);
    g.items = batch[first]->items;
    forward(&g);
    if (expected) {
      backward(&g);
    }
  }
  if (counts_constants) {
    sfit_second_add_pairs(chain, g.pair_sums, batch[0]->marginals[TRANSITIONS]);
    (g.triples->sparse != NULL ? sfit_second_add_sparse : sfit_second_add_dense)(
        chain, g.triples, g.triple_sums, batch[0]->marginals[chain->triples->table]);
  }
  return SFIT_OK;
}
