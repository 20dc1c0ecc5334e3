// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/logit.h"

#include "core/base/memory.h"
#include "tests/support/support.h"

#include <tgmath.h>

static real dot(const real *a, const real *b, size_t count) {
  real sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

// Also sets the probabilities p, [rows][classes], and the loss's gradient.
static real loss_at(const test_logit *t, const real *weights, real *p, real *gradient) {
  const size_t classes = t->classes;
  real loss = 0;
  memset(gradient, 0, t->columns * classes * sizeof *gradient);
  for (size_t i = 0; i < t->rows; i++, p += classes) {
    const real *x = t->values + i * t->columns;
    real top = -INFINITY;
    real total = 0;
    for (size_t k = 0; k < classes; k++) {
      p[k] = 0;
      for (size_t j = 0; j < t->columns; j++) {
        p[k] += x[j] * weights[j * classes + k];
      }
      top = fmax(top, p[k]);
    }
    loss += top - p[t->labels[i]];
    for (size_t k = 0; k < classes; k++) {
      total += p[k] = exp(p[k] - top);
    }
    loss += log(total);
    for (size_t k = 0; k < classes; k++) {
      p[k] /= total;
      for (size_t j = 0; j < t->columns; j++) {
        gradient[j * classes + k] += x[j] * (p[k] - (k == t->labels[i]));
      }
    }
  }
  return loss;
}

static real penalty_at(const test_logit *t, const real *weights) {
  real sum = 0;
  for (size_t w = 0; w < t->columns * t->classes; w++) {
    sum += t->l1 * fabs(weights[w]) + t->l2 * weights[w] * weights[w];
  }
  return sum;
}

real test_logit_objective(const test_logit *logit, const real *weights) {
  real *room = sfit_allocate((logit->rows + logit->columns) * logit->classes, sizeof *room);
  const real loss = loss_at(logit, weights, room, room + logit->rows * logit->classes);
  free(room);
  return loss + penalty_at(logit, weights);
}

// The loss lies above its tangent, and above any share of it, being positive. This is the least of
// such a line plus the penalty.
static real dual_bound(const test_logit *t, const real *weights, real loss, const real *gradient) {
  const size_t size = t->columns * t->classes;
  real bound = loss - dot(gradient, weights, size);
  real steepest = t->l1;
  for (size_t w = 0; w < size; w++) {
    const real excess = fmax(fabs(gradient[w]) - t->l1, 0);
    bound -= t->l2 > 0 ? excess * excess / (4 * t->l2) : 0;
    steepest = fmax(steepest, fabs(gradient[w]));
  }
  return t->l2 > 0 ? bound : bound * t->l1 / steepest;
}

// Turns the columns so that only as many as there are rows are not 0, which l2 does not notice.
static void drop_surplus_columns(test_logit *t, real *weights) {
  const size_t n = t->rows;
  real *axes = t->values;
  real *turned = sfit_allocate(n * (n + t->classes), sizeof *turned);
  for (size_t i = 0; i < n; i++) {
    real *axis = axes + i * t->columns;
    for (size_t twice = 0; twice < 2 * i; twice++) {
      const real *earlier = axes + twice % i * t->columns;
      const real share = dot(axis, earlier, t->columns);
      turned[i * n + twice % i] += share;
      for (size_t j = 0; j < t->columns; j++) {
        axis[j] -= share * earlier[j];
      }
    }
    turned[i * n + i] = sqrt(dot(axis, axis, t->columns));
    for (size_t j = 0; j < t->columns; j++) {
      axis[j] /= turned[i * n + i];
      for (size_t k = 0; k < t->classes; k++) {
        turned[n * n + i * t->classes + k] += axis[j] * weights[j * t->classes + k];
      }
    }
  }
  memcpy(t->values, turned, n * n * sizeof *turned);
  memcpy(weights, turned + n * n, n * t->classes * sizeof *turned);
  t->columns = n;
  free(turned);
}

typedef struct search {
  test_logit t;
  real *weights;
  real *p;
  real *gradient;
  real *slopes;  // the smallest subgradient
  real *step;    // [count]
  size_t *moved; // [count]: the weights that take part in the step
  size_t count;
} search;

// Those that are not 0, and the steepest of the others once these are at rest.
static void choose_weights(search *s) {
  const size_t size = s->t.columns * s->t.classes;
  size_t steepest = 0;
  real restless = 0;
  s->count = 0;
  for (size_t w = 0; w < size; w++) {
    const real smooth = s->gradient[w] + 2 * s->t.l2 * s->weights[w];
    s->slopes[w] = s->weights[w] != 0 ? smooth + copysign(s->t.l1, s->weights[w])
                                      : copysign(fmax(fabs(smooth) - s->t.l1, 0), smooth);
    steepest = fabs(s->slopes[w]) > fabs(s->slopes[steepest]) ? w : steepest;
    restless = fmax(restless, s->weights[w] != 0 ? fabs(s->slopes[w]) : 0);
    s->moved[s->count] = w;
    s->count += s->weights[w] != 0 || s->t.l1 == 0;
  }
  if (s->t.l1 > 0 && restless < 1e-6L * fabs(s->slopes[steepest])) {
    s->moved[s->count++] = steepest;
  }
}

static real hessian_at(const search *s, size_t v, size_t w) {
  const size_t classes = s->t.classes;
  const real *p = s->p;
  real sum = v == w ? 2 * s->t.l2 : 0;
  for (const real *x = s->t.values; x < s->t.values + s->t.rows * s->t.columns; p += classes) {
    sum += x[v / classes] * x[w / classes] * p[v % classes] *
           ((v % classes == w % classes) - p[w % classes]);
    x += s->t.columns;
  }
  return sum;
}

// Newton's step, by Cholesky's factor.
static void solve(search *s) {
  const size_t n = s->count;
  real *factor = sfit_allocate(n * n, sizeof *factor);
  for (size_t i = 0; i < n; i++) {
    real *row = factor + i * n;
    for (size_t j = 0; j <= i; j++) {
      const real entry = hessian_at(s, s->moved[i], s->moved[j]);
      const real rest = entry - dot(row, factor + j * n, j);
      row[j] = j < i ? rest / factor[j * n + j] : sqrt(fmax(rest, 1e-17L * entry));
    }
    s->step[i] = (-s->slopes[s->moved[i]] - dot(row, s->step, i)) / row[i];
  }
  for (size_t i = n; i-- > 0;) {
    s->step[i] /= factor[i * n + i];
    for (size_t j = 0; j < i; j++) {
      s->step[j] -= factor[i * n + j] * s->step[i];
    }
  }
  free(factor);
}

// As far as the first weight that reaches 0, or less if the objective rises.
static void advance(search *s, real objective) {
  real length = 1;
  for (size_t i = 0; s->t.l1 > 0 && i < s->count; i++) {
    const real to_zero = -s->weights[s->moved[i]] / s->step[i];
    length = to_zero > 0 ? fmin(length, to_zero) : length;
  }
  real *old = memcpy(s->slopes, s->weights, s->t.columns * s->t.classes * sizeof *old);
  do {
    for (size_t i = 0; i < s->count; i++) {
      const size_t w = s->moved[i];
      s->weights[w] = -old[w] / s->step[i] == length ? 0 : old[w] + length * s->step[i];
    }
    length /= 2;
  } while (!(test_logit_objective(&s->t, s->weights) <= objective + 1e-10L));
}

real test_logit_minimum(test_logit logit, real *weights) {
  if (logit.l1 == 0 && logit.columns > logit.rows) {
    drop_surplus_columns(&logit, weights);
  }
  const size_t size = logit.columns * logit.classes;
  real *room = sfit_allocate(3 * size + logit.rows * logit.classes, sizeof *room);
  search s = {logit,
              weights,
              room + 3 * size,
              room,
              room + size,
              room + 2 * size,
              sfit_allocate(size + 1, sizeof(size_t)),
              0};
  for (int iteration = 0;; iteration++) {
    const real loss = loss_at(&logit, weights, s.p, s.gradient);
    const real objective = loss + penalty_at(&logit, weights);
    const real bound = dual_bound(&logit, weights, loss, s.gradient);
    if (objective - bound <= 1e-8L * fmax(objective, 1)) {
      free(room);
      free(s.moved);
      return bound;
    }
    cr_assert(iteration < 200, "the test's own search is at %Lg, above %Lg", objective, bound);
    choose_weights(&s);
    solve(&s);
    advance(&s, objective);
  }
}
