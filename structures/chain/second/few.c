// SPDX-License-Identifier: GPL-3.0-or-later
// The recursions of scaled.c for few triples and plain steps, at the cost of order 1 and a term for
// each triple. Only a pair that is part of a triple needs a state of its own. With r_t the sums of
// u_t's columns, and x and y zero for any other pair:
//
//   u_t[j][k] = s_t-1[j] E[j][k] (r_t-1[j] + x_t[j][k])     x_t[j][k] = sum_i (T - 1) u_t-1[i][j]
//   b_t[j][k] = beta_t[k] + y_t[j][k]                       y_t[j][k] = sum_l (T - 1) m_t+1[k][l]
//
// So r_t is alpha_t-1 E, with alpha = s r, and beta_t-1 is s_t-1 (E beta_t), as at order 1, but for
// a correction from each listed pair. Those sums' products give the marginals likewise.
#include "core/base/memory.h"
#include "structures/chain/second/second.h"

#include <math.h>
#include <string.h>

// Sequences of one length. A row is [width], and a list has a number for each listed pair.
typedef struct group {
  const sfit_chain *chain;
  const sfit_chain_prepared *prepared;
  const sfit_triples_prepared *triples;
  const sfit_kernels *kernels;
  sfit_example *const *examples;
  size_t count;
  size_t items;
  double *r; // [items][count] rows, as are the next three
  double *s;
  double *alpha;
  double *beta;
  double *x;       // [items][count] lists
  double *y;       // [count] lists, at one item
  double *scratch; // two lists and a row
  // Sums over the batch, or null if they are not wanted: p(j, k) / E, and p(i, j, k) / T.
  double *pair_sums;
  double *triple_sums;
} group;

static double *row_at(const group *g, double *rows, size_t t, size_t e) {
  return rows + (t * g->count + e) * g->chain->width;
}

static double *x_at(const group *g, size_t t, size_t e) {
  return g->x + (t * g->count + e) * g->triples->pair_count;
}

// to = from * matrix, for the group's rows at one item.
static void multiply(const group *g, double *to, const double *from, const double *matrix) {
  const size_t width = g->chain->width;
  g->kernels->product(&(sfit_product){g->count, g->chain->labels, width, from, width, 1, matrix,
                                      width, to, width, false});
}

static void find_u(const group *g, size_t t, size_t e, double *u) {
  const double *r = row_at(g, g->r, t - 1, e);
  const double *s = row_at(g, g->s, t - 1, e);
  const double *x = x_at(g, t, e);
  for (size_t p = 0; p < g->triples->pair_count; p++) {
    const sfit_listed_pair pair = g->triples->pairs[p];
    u[p] = s[pair.j] * pair.step * (r[pair.j] + x[p]);
  }
}

// Sets x_t, and corrects r_t.
static void add_triples(const group *g, size_t t, size_t e) {
  const sfit_triples_prepared *triples = g->triples;
  double *x = x_at(g, t, e);
  memset(x, 0, triples->pair_count * sizeof *x);
  if (t == 1) {
    return;
  }
  double *u = g->scratch;
  find_u(g, t - 1, e, u);
  for (size_t c = 0; c < g->chain->triples->count; c++) {
    x[triples->sparse[c].after] += triples->sparse[c].excess * u[triples->sparse[c].before];
  }
  const double *s = row_at(g, g->s, t - 1, e);
  double *r = row_at(g, g->r, t, e);
  for (size_t p = 0; p < triples->pair_count; p++) {
    r[triples->pairs[p].k] += s[triples->pairs[p].j] * triples->pairs[p].step * x[p];
  }
}

// Sets s_t and alpha_t. Returns item t's share of log Z, or NAN if that is not safe.
static double finish_item(const group *g, size_t t, size_t e) {
  const double *r = row_at(g, g->r, t, e);
  double *s = row_at(g, g->s, t, e);
  double *alpha = row_at(g, g->alpha, t, e);
  double log_z = sfit_second_scale_item(g->chain, g->prepared, g->examples[e], t, r, g->scratch, s);
  for (size_t k = 0; k < g->chain->width; k++) {
    s[k] = r[k] != 0 ? s[k] : 0; // the beta of a label that cannot be reached has no bound
    alpha[k] = s[k] * r[k];
    log_z = g->triples->gaps && r[k] != 0 && r[k] < SFIT_SECOND_LEAST_SAFE ? NAN : log_z;
  }
  return log_z + (t > 0 ? g->prepared->shift : 0);
}

// An unsafe sequence is zeroed, so that it adds nothing on the way back.
static void forward(const group *g) {
  const size_t width = g->chain->width;
  for (size_t cell = 0; cell < g->count * width; cell++) {
    g->r[cell] = 1;
  }
  for (size_t t = 0; t < g->items; t++) {
    if (t > 0) {
      multiply(g, row_at(g, g->r, t, 0), row_at(g, g->alpha, t - 1, 0), g->prepared->exp_from);
    }
    for (size_t e = 0; e < g->count; e++) {
      if (t > 0) {
        add_triples(g, t, e);
      }
      g->examples[e]->log_z = (t > 0 ? g->examples[e]->log_z : 0) + finish_item(g, t, e);
    }
  }
  for (size_t e = 0; e < g->count; e++) {
    for (size_t t = 0; !isfinite(g->examples[e]->log_z) && t < g->items; t++) {
      g->examples[e]->log_z = NAN;
      memset(row_at(g, g->r, t, e), 0, width * sizeof(double));
      memset(row_at(g, g->s, t, e), 0, width * sizeof(double));
      memset(row_at(g, g->alpha, t, e), 0, width * sizeof(double));
      memset(x_at(g, t, e), 0, g->triples->pair_count * sizeof(double));
    }
  }
}

// Adds the listed pairs' terms to p(y_t), to the pair sums and to E beta_t, and sets their m_t.
static void count_pairs(const group *g, size_t t, size_t e, double *item, double *m) {
  const double *r = row_at(g, g->r, t - 1, e);
  const double *s = row_at(g, g->s, t - 1, e);
  const double *beta = row_at(g, g->beta, t, e);
  const double *x = x_at(g, t, e);
  const double *y = g->y + e * g->triples->pair_count;
  double *beta_before = row_at(g, g->beta, t - 1, e);
  for (size_t p = 0; p < g->triples->pair_count; p++) {
    const sfit_listed_pair pair = g->triples->pairs[p];
    const double extra = s[pair.j] * (r[pair.j] + x[p]) * y[p];
    item[pair.k] += pair.step * extra;
    beta_before[pair.j] += pair.step * y[p];
    m[p] = s[pair.j] * pair.step * (beta[pair.k] + y[p]);
    if (g->pair_sums != NULL) {
      g->pair_sums[pair.j * g->chain->width + pair.k] += s[pair.j] * x[p] * beta[pair.k] + extra;
    }
  }
  for (size_t j = 0; j < g->chain->width; j++) {
    beta_before[j] *= s[j];
  }
}

// Counts the triples into item t, and sets y_t-1.
static void count_triples(const group *g, size_t t, size_t e, const double *m) {
  double *y = g->y + e * g->triples->pair_count;
  double *u = g->scratch + g->triples->pair_count;
  memset(y, 0, g->triples->pair_count * sizeof *y);
  find_u(g, t - 1, e, u);
  for (size_t c = 0; c < g->chain->triples->count; c++) {
    const sfit_sparse_triple triple = g->triples->sparse[c];
    y[triple.before] += triple.excess * m[triple.after];
    if (g->triple_sums != NULL) {
      g->triple_sums[c] += u[triple.before] * m[triple.after];
    }
  }
}

// Each sequence's beta starts at its coefficient, which so reaches all its marginals.
static void backward(const group *g) {
  const size_t width = g->chain->width;
  double *item = g->scratch + 2 * g->triples->pair_count;
  memset(g->y, 0, g->count * g->triples->pair_count * sizeof *g->y);
  for (size_t e = 0; e < g->count; e++) {
    for (size_t k = 0; k < width; k++) {
      row_at(g, g->beta, g->items - 1, e)[k] =
          g->examples[e]->coefficient * row_at(g, g->s, g->items - 1, e)[k];
    }
  }
  for (size_t t = g->items; t-- > 0;) {
    if (t > 0) {
      multiply(g, row_at(g, g->beta, t - 1, 0), row_at(g, g->beta, t, 0), g->prepared->exp_into);
    }
    for (size_t e = 0; e < g->count; e++) {
      g->kernels->multiply_rows(item, row_at(g, g->r, t, e), row_at(g, g->beta, t, e), &(double){1},
                                1, width);
      if (t > 0) {
        count_pairs(g, t, e, item, g->scratch);
      }
      sfit_second_add_item(g->chain, g->examples[e], t, item);
      if (t > 1) {
        count_triples(g, t, e, g->scratch);
      }
    }
  }
  // The sum of alpha_t-1' beta_t, a few rows at a time so that they stay in the cache.
  enum { ROWS = 64 };
  const size_t rows = g->pair_sums != NULL ? (g->items - 1) * g->count : 0;
  for (size_t row = 0; row < rows; row += ROWS) {
    g->kernels->product(&(sfit_product){
        g->chain->labels, sfit_min(ROWS, rows - row), width, g->alpha + row * width, 1, width,
        g->beta + (g->count + row) * width, width, g->pair_sums, width, true});
  }
}

static size_t group_size(const group *g, sfit_example *const *batch, size_t count) {
  return sfit_second_group_size(batch, count, 4 * g->chain->width + g->triples->pair_count);
}

static bool take_memory(group *g, sfit_context *context, sfit_example *const *batch, size_t count,
                        bool with_sums) {
  const size_t width = g->chain->width;
  const size_t pairs = g->triples->pair_count;
  size_t most = 0; // items of a group
  size_t widest = 0;
  for (size_t first = 0, size = 0; first < count; first += size) {
    size = group_size(g, batch + first, count - first);
    widest = sfit_max(widest, size);
    most = sfit_max(most, size * batch[first]->items);
  }
  const size_t sums = with_sums ? g->chain->labels * width + g->chain->triples->count : 0;
  g->r = context->take(context, most, (4 * width + pairs) * sizeof(double));
  double *rest = context->take(context, sums + (widest + 2) * pairs + width, sizeof(double));
  if (g->r == NULL || rest == NULL) {
    return false;
  }
  g->s = g->r + most * width;
  g->alpha = g->s + most * width;
  g->beta = g->alpha + most * width;
  g->x = g->beta + most * width;
  memset(rest, 0, sums * sizeof *rest);
  g->pair_sums = with_sums ? rest : NULL;
  g->triple_sums = with_sums ? rest + g->chain->labels * width : NULL;
  g->y = rest + sums;
  g->scratch = g->y + widest * pairs;
  return true;
}

sfit_status sfit_second_few(const sfit_chain *chain, sfit_context *context,
                            sfit_example *const *batch, size_t count, bool expected) {
  const sfit_chain_prepared *prepared = context->prepared;
  group g = {.chain = chain,
             .prepared = prepared,
             .triples = prepared->triples,
             .kernels = sfit_kernels_active()};
  double *const *tables = batch[0]->marginals;
  if (!take_memory(&g, context, batch, count, expected && tables[TRANSITIONS] != NULL)) {
    return SFIT_NO_MEMORY;
  }
  for (size_t first = 0; first < count; first += g.count) {
    g.examples = batch + first;
    g.count = group_size(&g, g.examples, count - first);
    g.items = batch[first]->items;
    forward(&g);
    if (expected) {
      backward(&g);
    }
  }
  if (g.pair_sums != NULL) {
    g.kernels->multiply_rows(g.pair_sums, g.pair_sums, prepared->exp_from, &(double){1}, 1,
                             chain->labels * chain->width);
    sfit_second_add_pairs(chain, g.pair_sums, tables[TRANSITIONS]);
    sfit_second_add_sparse(chain, g.triples, g.triple_sums, tables[chain->triples->table]);
  }
  return SFIT_OK;
}
