// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/pairwise/halves.h"

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "structures/pairwise/subsets.h"

#include <string.h>

enum { LOW, HIGH, SIDES };

enum {
  CHUNK = 64, // examples at a time
  PAD = 8,    // rows a power of two apart would all compete for the same cache lines
  PANEL_INNER = 128,
  PANEL_WIDTH = 24,
};

// Every factor is at most 1, so above this the terms lost to underflow are below rounding.
#define SMALLEST_Z 1e-200

// Q both ways round: from[side] has a row for each subset of that side's labels.
typedef struct coupling {
  double *from[SIDES];
  double shift; // Q = exp(edge scores - shift)
} coupling;

typedef struct half {
  size_t first; // of its labels
  size_t labels;
  size_t subsets;
  size_t stride; // of each matrix with a column per subset
  // [CHUNK][stride] each
  double *own;    // A or B
  double *others; // the sum over the other half: B Q' or A Q
  double *own_change;
  double *others_change;
} half;

typedef struct pass {
  const sfit_graph *graph;
  const coupling *q;
  coupling q_change;
  half sides[SIDES];
  double *joint;        // [2^n]: the sum of A' diag(coefficient / Z) B
  double *joint_change; // [2^n]
  double *row;          // over the subsets of one half
  double scales[CHUNK]; // coefficient / Z; 0 for an example that underflowed
  sfit_junction_work fallback;
} pass;

static half half_of(size_t n, size_t side) {
  const size_t labels = side == LOW ? n / 2 : n - n / 2;
  const size_t subsets = sfit_subset_count(labels);
  return (half){
      .first = side * (n / 2), .labels = labels, .subsets = subsets, .stride = subsets + PAD};
}

// In panels of B that stay in the first-level cache.
static void multiply(sfit_product whole) {
  const sfit_kernels *kernels = sfit_kernels_active();
  for (size_t k = 0; k < whole.inner; k += PANEL_INNER) {
    for (size_t j = 0; j < whole.width; j += PANEL_WIDTH) {
      sfit_product panel = whole;
      panel.inner = sfit_min(PANEL_INNER, whole.inner - k);
      panel.width = sfit_min(PANEL_WIDTH, whole.width - j);
      panel.a += k * whole.a_inner_step;
      panel.b += k * whole.b_stride + j;
      panel.c += j;
      panel.add = whole.add || k > 0;
      kernels->product(&panel);
    }
  }
}

// ---- Q ----

// table[y] = sum_(j,k) edges[jk] y_j y_k, for all 2^n label sets.
static void score_label_sets(const sfit_graph *graph, const double *edges, double *table) {
  double below[SFIT_PAIRWISE_MAX_CLIQUE][SFIT_PAIRWISE_MAX_CLIQUE] = {{0}};
  for (size_t e = 0; e < graph->edges; e++) {
    below[graph->pairs[2 * e + 1]][graph->pairs[2 * e]] = edges[e];
  }
  table[0] = 0;
  for (size_t k = 0; k < graph->labels; k++) {
    const size_t count = sfit_subset_count(k);
    sfit_subset_sums(table + count, 0, below[k], k);
#pragma omp simd
    for (size_t y = 0; y < count; y++) {
      table[count + y] += table[y];
    }
  }
}

// The transpose of that: marginals[jk] += sum_y table[y] y_j y_k. It destroys the table.
static void add_edge_moments(const sfit_graph *graph, double *table, double *marginals) {
  double below[SFIT_PAIRWISE_MAX_CLIQUE][SFIT_PAIRWISE_MAX_CLIQUE];
  for (size_t k = graph->labels; k-- > 0;) {
    const size_t count = sfit_subset_count(k);
#pragma omp simd
    for (size_t y = 0; y < count; y++) {
      table[y] += table[count + y];
    }
    sfit_subset_moments(table + count, k, below[k]);
  }
  for (size_t e = 0; e < graph->edges; e++) {
    marginals[e] += below[graph->pairs[2 * e + 1]][graph->pairs[2 * e]];
  }
}

// Leaves each label set's edge score in q->from[HIGH].
static sfit_status start_coupling(const sfit_graph *graph, sfit_context *context,
                                  const double *edges, coupling *q) {
  const half low = half_of(graph->labels, LOW);
  const half high = half_of(graph->labels, HIGH);
  q->from[HIGH] = context->take(context, high.subsets * low.stride, sizeof(double));
  q->from[LOW] = context->take(context, low.subsets * high.stride, sizeof(double));
  if (q->from[HIGH] == NULL || q->from[LOW] == NULL) {
    return SFIT_NO_MEMORY;
  }
  score_label_sets(graph, edges, q->from[LOW]);
  for (size_t i = 0; i < high.subsets; i++) {
    double *row = q->from[HIGH] + i * low.stride;
    memcpy(row, q->from[LOW] + i * low.subsets, low.subsets * sizeof *row);
    memset(row + low.subsets, 0, PAD * sizeof *row);
  }
  return SFIT_OK;
}

static void finish_coupling(const sfit_graph *graph, coupling *q) {
  const half low = half_of(graph->labels, LOW);
  const half high = half_of(graph->labels, HIGH);
  for (size_t top = 0; top < high.subsets; top += PAD) {
    for (size_t j = 0; j < low.subsets; j++) {
      for (size_t i = top; i < top + PAD; i++) {
        q->from[LOW][j * high.stride + i] = q->from[HIGH][i * low.stride + j];
      }
    }
  }
}

static size_t coupling_cells(const sfit_graph *graph) {
  return half_of(graph->labels, HIGH).subsets * half_of(graph->labels, LOW).stride;
}

sfit_status sfit_halves_prepare(const sfit_graph *graph, sfit_context *context, const double *edges,
                                const void **prepared) {
  coupling *q = context->take(context, 1, sizeof *q);
  if (q == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(start_coupling(graph, context, edges, q));
  const size_t cells = coupling_cells(graph);
  sfit_kernels_active()->exp_rows(q->from[HIGH], q->from[HIGH], 1, cells, cells, &q->shift);
  finish_coupling(graph, q);
  *prepared = q;
  return SFIT_OK;
}

// dQ = Q o (each label set's sum of directions)
static sfit_status differentiate_coupling(pass *p, sfit_context *context,
                                          const double *directions) {
  SFIT_TRY(start_coupling(p->graph, context, directions, &p->q_change));
  for (size_t y = coupling_cells(p->graph); y-- > 0;) {
    p->q_change.from[HIGH][y] *= p->q->from[HIGH][y];
  }
  finish_coupling(p->graph, &p->q_change);
  return SFIT_OK;
}

// ---- A chunk of examples ----

// Row e of A and of B. Each label's two factors are scaled so that the larger is 1; returns the
// log of all that was divided out.
static double expand(pass *p, const sfit_example *example, size_t e) {
  const size_t n = p->graph->labels;
  double factors[2 * SFIT_PAIRWISE_MAX_CLIQUE]; // off, and then on
  double shift = 0;
  for (size_t k = 0; k < n; k++) {
    const double off = sfit_pairwise_off(example, k);
    const double on = sfit_pairwise_on(example, k);
    const double top = on > off ? on : off;
    factors[k] = top > -INFINITY ? off - top : top;
    factors[n + k] = top > -INFINITY ? on - top : top;
    shift += top;
  }
  sfit_kernels_active()->exp(factors, factors, 2 * n);
  for (const half *h = p->sides; h < p->sides + SIDES; h++) {
    sfit_subset_products(h->own + e * h->stride, factors + h->first, factors + n + h->first,
                         h->labels);
  }
  return shift;
}

// result (+)= rows Q, where `rows` belongs to the other side than `result`.
static void carry(const pass *p, size_t side, const double *rows, const coupling *q, size_t count,
                  double *result, bool add) {
  const half *to = &p->sides[side];
  const half *from = &p->sides[!side];
  multiply((sfit_product){.rows = count,
                          .inner = from->subsets,
                          .width = to->subsets,
                          .a = rows,
                          .a_row_step = from->stride,
                          .a_inner_step = 1,
                          .b = q->from[!side],
                          .b_stride = to->stride,
                          .c = result,
                          .c_stride = to->stride,
                          .add = add});
}

// joint += high' low
static void add_outer(const pass *p, const double *high, const double *low, size_t count,
                      double *joint) {
  const half *sides = p->sides;
  multiply((sfit_product){.rows = sides[HIGH].subsets,
                          .inner = count,
                          .width = sides[LOW].subsets,
                          .a = high,
                          .a_row_step = 1,
                          .a_inner_step = sides[HIGH].stride,
                          .b = low,
                          .b_stride = sides[LOW].stride,
                          .c = joint,
                          .c_stride = sides[LOW].subsets,
                          .add = true});
}

static double dot(const half *h, const double *a, const double *b, size_t e) {
  double sums[PAD] = {0};
  for (size_t x = e * h->stride; x < e * h->stride + h->subsets; x += PAD) {
#pragma omp simd
    for (size_t i = 0; i < PAD; i++) {
      sums[i] += a[x + i] * b[x + i];
    }
  }
  return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

// Adds scale * the moments of a o b to the unary marginals of the half's labels.
static void add_unary(pass *p, const half *h, const double *a, const double *b, size_t e,
                      const sfit_example *example) {
  double *row = p->row;
  a += e * h->stride;
  b += e * h->stride;
#pragma omp simd
  for (size_t x = 0; x < h->subsets; x++) {
    row[x] = a[x] * b[x];
  }
  double moments[SFIT_PAIRWISE_MAX_CLIQUE];
  sfit_subset_moments(row, h->labels, moments);
  for (size_t k = 0; k < h->labels; k++) {
    example->marginals[SFIT_PAIRWISE_UNARY][h->first + k] += p->scales[e] * moments[k];
  }
}

static void scale_low_rows(const pass *p, double *rows, size_t count) {
  const half *low = &p->sides[LOW];
  for (size_t e = 0; e < count; e++, rows += low->stride) {
    const double scale = p->scales[e];
#pragma omp simd
    for (size_t x = 0; x < low->subsets; x++) {
      rows[x] *= scale;
    }
  }
}

static sfit_status sum_chunk(pass *p, sfit_context *context, sfit_example *const *chunk,
                             size_t count, sfit_pairwise_goal goal) {
  half *low = &p->sides[LOW];
  for (size_t e = 0; e < count; e++) {
    chunk[e]->log_z = expand(p, chunk[e], e) + p->q->shift;
  }
  carry(p, LOW, p->sides[HIGH].own, p->q, count, low->others, false);
  for (size_t e = 0; e < count; e++) {
    const double z = dot(low, low->own, low->others, e);
    if (z >= SMALLEST_Z) {
      chunk[e]->log_z += log(z);
      p->scales[e] = chunk[e]->coefficient / z;
    } else {
      SFIT_TRY(sfit_junction_sum(&p->fallback, context, chunk[e], goal));
      p->scales[e] = 0;
    }
  }
  if (goal != SFIT_PAIRWISE_LOG_Z) {
    carry(p, HIGH, low->own, p->q, count, p->sides[HIGH].others, false);
  }
  return SFIT_OK;
}

static void add_expected(pass *p, sfit_example *const *chunk, size_t count) {
  for (const half *h = p->sides; h < p->sides + SIDES; h++) {
    for (size_t e = 0; e < count; e++) {
      add_unary(p, h, h->own, h->others, e, chunk[e]);
    }
  }
  scale_low_rows(p, p->sides[LOW].own, count);
  add_outer(p, p->sides[HIGH].own, p->sides[LOW].own, count, p->joint);
}

// The derivatives of one side's rows, and so of the other side's sums over them.
static void differentiate_side(pass *p, size_t side, sfit_example *const *chunk, size_t count) {
  const half *h = &p->sides[side];
  for (size_t e = 0; e < count; e++) {
    double *change = h->own_change + e * h->stride;
    sfit_subset_sums(change, 0, chunk[e]->directions[SFIT_PAIRWISE_UNARY] + h->first, h->labels);
    for (size_t x = 0; x < h->subsets; x++) {
      change[x] *= h->own[e * h->stride + x];
    }
  }
  carry(p, !side, h->own_change, p->q, count, p->sides[!side].others_change, false);
  carry(p, !side, h->own, &p->q_change, count, p->sides[!side].others_change, true);
}

// The covariance product is the derivative of the marginals along the directions, so this is
// add_expected under the product rule. That of 1 / Z is folded into dA, as dA - A dZ / Z.
static void add_covariance(pass *p, sfit_example *const *chunk, size_t count) {
  const half *low = &p->sides[LOW];
  const half *high = &p->sides[HIGH];
  differentiate_side(p, LOW, chunk, count);
  differentiate_side(p, HIGH, chunk, count);
  for (size_t e = 0; e < count; e++) {
    const double z_change =
        dot(low, low->own_change, low->others, e) + dot(low, low->own, low->others_change, e);
    const double mean = p->scales[e] != 0 ? z_change / dot(low, low->own, low->others, e) : 0;
    for (size_t x = e * high->stride; x < e * high->stride + high->subsets; x++) {
      high->own_change[x] -= mean * high->own[x];
    }
    for (size_t x = e * low->stride; x < e * low->stride + low->subsets; x++) {
      low->others_change[x] -= mean * low->others[x];
    }
    for (const half *h = p->sides; h < p->sides + SIDES; h++) {
      add_unary(p, h, h->own_change, h->others, e, chunk[e]);
      add_unary(p, h, h->own, h->others_change, e, chunk[e]);
    }
  }
  scale_low_rows(p, low->own, count);
  scale_low_rows(p, low->own_change, count);
  add_outer(p, high->own, low->own, count, p->joint);
  add_outer(p, high->own_change, low->own, count, p->joint_change);
  add_outer(p, high->own, low->own_change, count, p->joint_change);
}

// ---- A batch ----

// From Q o joint, or from its derivative.
static void add_edge_marginals(pass *p, double *marginals) {
  const half *low = &p->sides[LOW];
  for (size_t i = 0; i < p->sides[HIGH].subsets; i++) {
    double *joint = p->joint + i * low->subsets;
    const double *q = p->q->from[HIGH] + i * low->stride;
    if (p->joint_change == NULL) {
#pragma omp simd
      for (size_t j = 0; j < low->subsets; j++) {
        joint[j] *= q[j];
      }
      continue;
    }
    const double *joint_change = p->joint_change + i * low->subsets;
    const double *q_change = p->q_change.from[HIGH] + i * low->stride;
    for (size_t j = 0; j < low->subsets; j++) {
      joint[j] = joint[j] * q_change[j] + joint_change[j] * q[j];
    }
  }
  add_edge_moments(p->graph, p->joint, marginals);
}

static sfit_status start_pass(pass *p, sfit_context *context, size_t rows,
                              sfit_pairwise_goal goal) {
  const bool with_changes = goal == SFIT_PAIRWISE_COVARIANCE;
  for (size_t side = 0; side < SIDES; side++) {
    half *h = &p->sides[side];
    *h = half_of(p->graph->labels, side);
    h->own = context->take(context, 4 * rows * h->stride, sizeof(double));
    if (h->own == NULL) {
      return SFIT_NO_MEMORY;
    }
    h->others = h->own + rows * h->stride;
    h->own_change = h->others + rows * h->stride;
    h->others_change = h->own_change + rows * h->stride;
  }
  if (goal == SFIT_PAIRWISE_LOG_Z) {
    return SFIT_OK;
  }
  const size_t sets = sfit_subset_count(p->graph->labels);
  const size_t cells = with_changes ? 2 * sets : sets;
  p->row = context->take(context, p->sides[HIGH].subsets, sizeof(double));
  p->joint = context->take(context, cells, sizeof(double));
  if (p->row == NULL || p->joint == NULL) {
    return SFIT_NO_MEMORY;
  }
  memset(p->joint, 0, cells * sizeof(double));
  p->joint_change = with_changes ? p->joint + sets : NULL;
  return SFIT_OK;
}

sfit_status sfit_halves_sum(const sfit_pairwise_model *model, sfit_context *context,
                            sfit_example *const *batch, size_t count, sfit_pairwise_goal goal) {
  pass p = {.graph = &model->graph, .q = context->prepared, .fallback.tree = model->junction};
  SFIT_TRY(start_pass(&p, context, sfit_min(count, CHUNK), goal));
  if (goal == SFIT_PAIRWISE_COVARIANCE) {
    SFIT_TRY(differentiate_coupling(&p, context, batch[0]->directions[SFIT_PAIRWISE_EDGE]));
  }
  for (size_t first = 0; first < count; first += CHUNK) {
    const size_t size = sfit_min(CHUNK, count - first);
    SFIT_TRY(sum_chunk(&p, context, batch + first, size, goal));
    if (goal == SFIT_PAIRWISE_EXPECTED) {
      add_expected(&p, batch + first, size);
    } else if (goal == SFIT_PAIRWISE_COVARIANCE) {
      add_covariance(&p, batch + first, size);
    }
  }
  if (goal != SFIT_PAIRWISE_LOG_Z) {
    add_edge_marginals(&p, batch[0]->marginals[SFIT_PAIRWISE_EDGE]);
  }
  return SFIT_OK;
}
