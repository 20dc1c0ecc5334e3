// SPDX-License-Identifier: GPL-3.0-or-later
// The Laplacian's determinant with no subtraction, in log space. Eliminating word k from a
// Laplacian leaves the Laplacian of a smaller graph, whose arcs may pass through k:
//
//   pivot[k] = sum_h w[k][h]      w[i][h] += w[i][k] w[k][h] / pivot[k]      Z = prod_k pivot[k]
//
// A single root is the limit of root arcs that weigh next to nothing: they then count in no pivot
// but the last.
#include "structures/trees/arcs.h"

#include "core/base/logspace.h"

#include <string.h>

// Step t eliminates word order[t]. Its heads are the later words and, at position `words`, the
// root.
static size_t head_at(const sfit_arcs *arcs, size_t position) {
  return position < arcs->words ? arcs->order[position] + 1 : 0;
}

static double *row_at(const sfit_arcs *arcs, double *matrix, size_t position) {
  return matrix + arcs->order[position] * (arcs->words + 1);
}

// The position after the last head that counts in step t's pivot.
static size_t pivot_end(const sfit_arcs *arcs, size_t t) {
  return arcs->single_root && t + 1 < arcs->words ? arcs->words : arcs->words + 1;
}

static double pivot_of(const sfit_arcs *arcs, double *w, size_t t) {
  const double *row = row_at(arcs, w, t);
  double pivot = -INFINITY;
  for (size_t b = t + 1; b < pivot_end(arcs, t); b++) {
    pivot = sfit_log_add(pivot, row[head_at(arcs, b)]);
  }
  return pivot;
}

static void eliminate(const sfit_arcs *arcs, double *w, size_t t, double pivot) {
  const double *gone = row_at(arcs, w, t);
  for (size_t a = t + 1; a < arcs->words; a++) {
    double *row = row_at(arcs, w, a);
    const double into = row[head_at(arcs, t)] - pivot;
    for (size_t b = t + 1; b <= arcs->words; b++) {
      const size_t h = head_at(arcs, b);
      if (b != a && into + gone[h] - row[h] > SFIT_LOG_NEGLIGIBLE) {
        row[h] = sfit_log_add(row[h], into + gone[h]);
      }
    }
  }
}

// exp(part - whole), where 0 / 0 is 0.
static double share(double part, double whole) {
  return part > -INFINITY ? exp(part - whole) : 0;
}

// The reverse of one step. An arc's probability passes to the two arcs through the eliminated
// word, by their share of its weight. That word has one head in all, and the pivot's terms make up
// the difference.
static void restore(sfit_arcs *arcs, double *w, size_t t, double pivot) {
  const double *gone = row_at(arcs, w, t);
  double *gone_p = row_at(arcs, arcs->marginals, t);
  const size_t k = head_at(arcs, t);
  double rest = 1;
  for (size_t a = t + 1; a < arcs->words; a++) {
    const double *row = row_at(arcs, w, a);
    double *p = row_at(arcs, arcs->marginals, a);
    for (size_t b = t + 1; b <= arcs->words; b++) {
      const size_t h = head_at(arcs, b);
      const double log_share = row[k] - pivot + gone[h] - row[h];
      if (b != a && log_share > SFIT_LOG_NEGLIGIBLE) {
        const double flow = p[h] * exp(log_share);
        p[k] += flow;
        gone_p[h] += flow;
      }
    }
    rest -= p[k];
  }
  for (size_t b = t + 1; b < pivot_end(arcs, t); b++) {
    const size_t h = head_at(arcs, b);
    gone_p[h] += rest * share(gone[h], pivot);
  }
}

void sfit_arcs_by_elimination(sfit_arcs *arcs) {
  const size_t n = arcs->words;
  const size_t cells = n * (n + 1);
  double *w = arcs->scratch;
  double *pivots = w + cells;
  memcpy(w, arcs->scores, cells * sizeof *w);
  for (size_t t = 0; t < n; t++) {
    arcs->order[t] = t;
  }
  arcs->log_z = 0;
  for (size_t t = 0; t < n; t++) {
    pivots[t] = pivot_of(arcs, w, t);
    if (pivots[t] == -INFINITY) {
      // A word that only the root can head must go last.
      const size_t word = arcs->order[t];
      arcs->order[t] = arcs->order[n - 1];
      arcs->order[n - 1] = word;
      pivots[t] = pivot_of(arcs, w, t);
    }
    arcs->log_z += pivots[t];
    if (arcs->log_z == -INFINITY) {
      return;
    }
    eliminate(arcs, w, t, pivots[t]);
  }
  memset(arcs->marginals, 0, cells * sizeof *arcs->marginals);
  for (size_t t = n; t-- > 0;) {
    restore(arcs, w, t, pivots[t]);
  }
  for (size_t i = 0; i < cells; i++) {
    arcs->marginals[i] = fmax(0, arcs->marginals[i]) * share(arcs->scores[i], w[i]);
  }
}
