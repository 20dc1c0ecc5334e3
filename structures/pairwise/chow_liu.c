// SPDX-License-Identifier: GPL-3.0-or-later
// The Chow-Liu tree: Prim's maximum spanning tree under the labels' mutual information. A label's
// row of counts is made when it joins the tree, so memory is linear in the labels.
#include "structures/pairwise/pairwise.h"

#include <string.h>

enum { OFF, ON, NOT_KNOWN, STATES };

typedef struct candidate {
  double totals[STATES];        // the weight of the examples in each state of this label
  double joint[STATES][STATES]; // [the newest label's state][this one's]
  double information;           // shared with `parent`, the best so far
  uint32_t parent;
  bool joined;
} candidate;

static size_t state_of(int32_t value) {
  return value == SFIT_UNKNOWN ? NOT_KNOWN : (size_t)(value != 0);
}

// Most labels are mostly off, so that row is left to subtraction.
static void count_with(const sfit_outputs *outputs, size_t newest, candidate *labels, size_t n) {
  for (size_t k = 0; k < n; k++) {
    memset(labels[k].joint, 0, sizeof labels[k].joint);
  }
  for (size_t e = 0; e < outputs->count; e++) {
    const int32_t *y = outputs->values + outputs->starts[e];
    const size_t state = state_of(y[newest]);
    for (size_t k = 0; state != OFF && k < n; k++) {
      labels[k].joint[state][state_of(y[k])] += outputs->weights[e];
    }
  }
  for (candidate *label = labels; label < labels + n; label++) {
    for (size_t b = OFF; b <= ON; b++) {
      label->joint[OFF][b] =
          fmax(0, label->totals[b] - label->joint[ON][b] - label->joint[NOT_KNOWN][b]);
    }
  }
}

// sum_ab p(a, b) log p(a, b) / (p(a) p(b)), over the examples where both labels are known.
static double mutual_information(const candidate *label) {
  const double(*joint)[STATES] = label->joint;
  const double total = joint[OFF][OFF] + joint[OFF][ON] + joint[ON][OFF] + joint[ON][ON];
  double information = 0;
  for (size_t a = OFF; a <= ON; a++) {
    for (size_t b = OFF; b <= ON; b++) {
      if (joint[a][b] > 0) {
        const double given_a = joint[a][b] / (joint[a][OFF] + joint[a][ON]);
        const double overall = (joint[OFF][b] + joint[ON][b]) / total;
        information += joint[a][b] / total * log(given_a / overall);
      }
    }
  }
  return information;
}

// Offers the newest label as a parent to those outside the tree, and returns the next to join.
static size_t next_label(size_t newest, candidate *labels, size_t n) {
  size_t best = n;
  for (size_t k = 0; k < n; k++) {
    if (labels[k].joined) {
      continue;
    }
    const double information = mutual_information(&labels[k]);
    if (newest == 0 || information > labels[k].information) {
      labels[k].information = information;
      labels[k].parent = (uint32_t)newest;
    }
    if (best == n || labels[k].information > labels[best].information) {
      best = k;
    }
  }
  return best;
}

sfit_status sfit_chow_liu(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                          size_t *learnt_bytes) {
  const size_t n = problem->label_count;
  candidate *labels = problem->allocate(problem, n, sizeof *labels);
  uint8_t *bytes = problem->allocate(problem, n, 4);
  if (labels == NULL || bytes == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t e = 0; e < outputs->count; e++) {
    for (size_t k = 0; k < n; k++) {
      labels[k].totals[state_of(outputs->values[outputs->starts[e] + k])] += outputs->weights[e];
    }
  }
  for (size_t newest = 0; newest < n; newest = next_label(newest, labels, n)) {
    labels[newest].joined = true;
    count_with(outputs, newest, labels, n);
  }
  *learnt = bytes;
  *learnt_bytes = 4 * (n - 1);
  for (size_t i = 0; i < *learnt_bytes; i++) {
    bytes[i] = (uint8_t)(labels[1 + i / 4].parent >> (8 * (i % 4)));
  }
  return SFIT_OK;
}
