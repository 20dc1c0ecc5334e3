// SPDX-License-Identifier: GPL-3.0-or-later
// Eisner's algorithm for projective trees. Positions run from the root, 0, to the last word. The
// complete span C[h][e] is the head h with all its dependents on the side of e, which reach to e.
// The incomplete span I[h][d] is the arc from h to d, with all that lies between them. For s < t:
//
//   J[s][t] = sum_{s <= r < t} C[s][r] C[t][r + 1]      two complete spans that face each other
//   I[s][t] = J[s][t] w(s -> t)                          I[t][s] = J[s][t] w(t -> s)
//   C[s][t] = sum_{s < r <= t} I[s][r] C[r][t]           C[t][s] = sum_{s <= r < t} I[t][r] C[r][s]
//
// Z is C[0][n]. With a single root, J[0][t] has only its first term.
#include "core/base/logspace.h"
#include "core/base/random.h"
#include "structures/trees/arcs.h"

#include <string.h>

// Each word's weights are scaled to sum to 1, so no span exceeds 1, and what underflows cannot
// matter beside a Z this large. A smaller one is found again in logs.
#define SMALLEST_Z 1e-280

// The squares of the scratch memory. C is also kept transposed, so that both factors of every sum
// lie in a row. The first three have twins that hold the probability of using each span.
enum { COMPLETE, TRANSPOSED, INCOMPLETE, USES, JOINED = 2 * USES, SQUARES };

static double *cell(const sfit_arcs *arcs, size_t square, size_t row, size_t column) {
  const size_t size = arcs->words + 1;
  return arcs->scratch + (square * size + row) * size + column;
}

// The terms a[k] b[k] of one sum above, in which r is first + k.
typedef struct terms {
  double *a;
  double *b;
  size_t first;
  size_t count;
} terms;

static terms joined_terms(const sfit_arcs *arcs, size_t s, size_t t) {
  return (terms){cell(arcs, COMPLETE, s, s), cell(arcs, COMPLETE, t, s + 1), s,
                 s == 0 && arcs->single_root ? 1 : t - s};
}

static terms complete_terms(const sfit_arcs *arcs, size_t head, size_t end) {
  const size_t first = head < end ? head + 1 : end;
  return (terms){cell(arcs, INCOMPLETE, head, first), cell(arcs, TRANSPOSED, end, first), first,
                 head < end ? end - head : head - end};
}

static inline double total(sfit_arithmetic arithmetic, terms t) {
  double sum = 0;
  if (arithmetic == SFIT_SUMS) {
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < t.count; k++) {
      sum += t.a[k] * t.b[k];
    }
    return sum;
  }
  double top = -INFINITY;
  for (size_t k = 0; k < t.count; k++) {
    top = t.a[k] + t.b[k] > top ? t.a[k] + t.b[k] : top;
  }
  if (arithmetic == SFIT_MAXIMA || top == -INFINITY) {
    return top;
  }
  for (size_t k = 0; k < t.count; k++) {
    const double below = t.a[k] + t.b[k] - top;
    sum += below > SFIT_LOG_NEGLIGIBLE ? exp(below) : 0;
  }
  return top + log(sum);
}

// Sets I and C from a head to another position. `weights` is laid out like the scores.
static inline void extend(const sfit_arcs *arcs, const double *weights, size_t head, size_t end,
                          double joined) {
  const double arc = weights[(end - 1) * (arcs->words + 1) + head];
  *cell(arcs, INCOMPLETE, head, end) = arcs->arithmetic == SFIT_SUMS ? joined * arc : joined + arc;
  *cell(arcs, COMPLETE, head, end) = *cell(arcs, TRANSPOSED, end, head) =
      total(arcs->arithmetic, complete_terms(arcs, head, end));
}

// Returns C[0][n].
static double inside(sfit_arcs *arcs, sfit_arithmetic arithmetic, const double *weights) {
  arcs->arithmetic = arithmetic;
  for (size_t t = 0; t <= arcs->words; t++) {
    *cell(arcs, COMPLETE, t, t) = *cell(arcs, TRANSPOSED, t, t) = arithmetic == SFIT_SUMS ? 1 : 0;
    for (size_t s = t; s-- > 0;) {
      const double joined = *cell(arcs, JOINED, s, t) = total(arithmetic, joined_terms(arcs, s, t));
      extend(arcs, weights, s, t, joined);
      if (s > 0) {
        extend(arcs, weights, t, s, joined);
      }
    }
  }
  return *cell(arcs, COMPLETE, 0, arcs->words);
}

// Passes the probability of using a span on to its terms' factors, by their shares of the `whole`.
static inline void pass_down(const sfit_arcs *arcs, terms t, double whole, double probability) {
  const ptrdiff_t to_uses = cell(arcs, USES, 0, 0) - arcs->scratch;
  double *restrict a_uses = t.a + to_uses;
  double *restrict b_uses = t.b + to_uses;
  if (probability > 0 && arcs->arithmetic == SFIT_SUMS) {
    const double factor = probability / whole;
#pragma omp simd
    for (size_t k = 0; k < t.count; k++) {
      const double share = factor * (t.a[k] * t.b[k]);
      a_uses[k] += share;
      b_uses[k] += share;
    }
  } else if (probability > 0) {
    for (size_t k = 0; k < t.count; k++) {
      const double below = t.a[k] + t.b[k] - whole;
      const double share = below > SFIT_LOG_NEGLIGIBLE ? probability * exp(below) : 0;
      a_uses[k] += share;
      b_uses[k] += share;
    }
  }
}

// The reverse of `extend`. Returns the arc's marginal.
static inline double retract(const sfit_arcs *arcs, size_t head, size_t end) {
  pass_down(arcs, complete_terms(arcs, head, end), *cell(arcs, COMPLETE, head, end),
            *cell(arcs, USES + COMPLETE, head, end) + *cell(arcs, USES + TRANSPOSED, end, head));
  return arcs->marginals[(end - 1) * (arcs->words + 1) + head] =
             *cell(arcs, USES + INCOMPLETE, head, end);
}

static void outside(const sfit_arcs *arcs) {
  const size_t n = arcs->words;
  memset(cell(arcs, USES, 0, 0), 0, USES * (n + 1) * (n + 1) * sizeof(double));
  *cell(arcs, USES + COMPLETE, 0, n) = 1;
  for (size_t t = n; t > 0; t--) {
    arcs->marginals[(t - 1) * (n + 1) + t] = 0;
    for (size_t s = 0; s < t; s++) {
      const double either = (s > 0 ? retract(arcs, t, s) : 0) + retract(arcs, s, t);
      pass_down(arcs, joined_terms(arcs, s, t), *cell(arcs, JOINED, s, t), either);
    }
  }
}

static void sum(sfit_arcs *arcs) {
  sfit_free_heads.sum(arcs); // whose marginals are the scaled weights
  if (arcs->log_z == -INFINITY) {
    return;
  }
  const double z = inside(arcs, SFIT_SUMS, arcs->marginals);
  arcs->log_z = z > SMALLEST_Z ? arcs->log_z + log(z) : inside(arcs, SFIT_LOG_SUMS, arcs->scores);
  if (arcs->log_z > -INFINITY) {
    outside(arcs);
  }
}

static sfit_status maximize(sfit_arcs *arcs, sfit_context *context) {
  return inside(arcs, SFIT_MAXIMA, arcs->scores) > -INFINITY
             ? SFIT_OK
             : SFIT_ARCS_NONE_ALLOWED(context->error);
}

// A tree is read off from the top down. Each decision splits the span on top of a stack.
enum { KIND, HEAD, END, FIELDS };

static void push(sfit_arcs *arcs, size_t kind, size_t head, size_t end) {
  if (head != end) {
    size_t *span = arcs->order + FIELDS * arcs->open_spans++;
    span[KIND] = kind;
    span[HEAD] = head;
    span[END] = end;
  }
}

static terms terms_of(const sfit_arcs *arcs, const size_t *span) {
  if (span[KIND] == COMPLETE) {
    return complete_terms(arcs, span[HEAD], span[END]);
  }
  return span[HEAD] < span[END] ? joined_terms(arcs, span[HEAD], span[END])
                                : joined_terms(arcs, span[END], span[HEAD]);
}

// The terms of the span that is split at this step.
static terms next_terms(sfit_arcs *arcs, size_t step) {
  if (step == 0) {
    arcs->open_spans = 0;
    push(arcs, COMPLETE, 0, arcs->words);
  }
  return terms_of(arcs, arcs->order + FIELDS * (arcs->open_spans - 1));
}

static size_t split_scores(sfit_arcs *arcs, size_t step, double *scores) {
  const terms t = next_terms(arcs, step);
  for (size_t k = 0; k < t.count; k++) {
    scores[k] = t.a[k] + t.b[k];
  }
  return t.count;
}

static void take_split(sfit_arcs *arcs, size_t step, size_t option) {
  (void)step;
  const size_t *span = arcs->order + FIELDS * --arcs->open_spans;
  const size_t head = span[HEAD];
  const size_t end = span[END];
  const size_t r = terms_of(arcs, span).first + option;
  if (span[KIND] == COMPLETE) {
    push(arcs, INCOMPLETE, head, r);
    push(arcs, COMPLETE, r, end);
  } else {
    arcs->heads[end - 1] = (int32_t)head;
    push(arcs, COMPLETE, head < end ? head : end, r);
    push(arcs, COMPLETE, head < end ? end : head, r + 1);
  }
}

static sfit_status draw(sfit_arcs *arcs, sfit_context *context) {
  double *shares = cell(arcs, USES, 0, 0); // which the marginals no longer need
  for (size_t step = 0; step < 2 * arcs->words; step++) {
    const terms t = next_terms(arcs, step);
    size_t option = 0;
    if (t.count > 1) {
      const bool sums = arcs->arithmetic == SFIT_SUMS;
      const double whole = total(arcs->arithmetic, t);
      for (size_t k = 0; k < t.count; k++) {
        shares[k] = sums ? t.a[k] * t.b[k] : exp(t.a[k] + t.b[k] - whole);
      }
      option = sfit_draw(shares, t.count, context->uniform(context) * (sums ? whole : 1));
    }
    take_split(arcs, step, option);
  }
  return SFIT_OK;
}

const sfit_tree_algorithm sfit_eisner = {.squares = SQUARES,
                                         .sum = sum,
                                         .maximize = maximize,
                                         .draw = draw,
                                         .steps_per_word = 2,
                                         .options = split_scores,
                                         .take = take_split};
