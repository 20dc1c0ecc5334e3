// SPDX-License-Identifier: GPL-3.0-or-later
// Each word takes any head but itself, whatever the others take: a softmax over each row.
#include "core/base/random.h"
#include "core/kernels/kernels.h"
#include "structures/trees/arcs.h"

#include <string.h>

static void sum(sfit_arcs *arcs) {
  const size_t heads = arcs->words + 1;
  arcs->log_z = 0;
  for (size_t i = 0; i < arcs->words; i++) {
    const double *scores = arcs->scores + i * heads;
    double *row = arcs->marginals + i * heads;
    double top = -INFINITY;
    for (size_t h = 0; h < heads; h++) {
      top = scores[h] > top ? scores[h] : top;
    }
    if (top == -INFINITY) {
      arcs->log_z = top;
      return;
    }
    for (size_t h = 0; h < heads; h++) {
      row[h] = scores[h] - top;
    }
    sfit_kernels_active()->exp(row, row, heads);
    double total = 0;
    for (size_t h = 0; h < heads; h++) {
      total += row[h];
    }
    for (size_t h = 0; h < heads; h++) {
      row[h] /= total;
    }
    arcs->log_z += top + log(total);
  }
}

static sfit_status maximize(sfit_arcs *arcs, sfit_context *context) {
  sum(arcs);
  return arcs->log_z > -INFINITY ? SFIT_OK : SFIT_ARCS_NONE_ALLOWED(context->error);
}

static sfit_status draw(sfit_arcs *arcs, sfit_context *context) {
  const size_t heads = arcs->words + 1;
  for (size_t word = 0; word < arcs->words; word++) {
    arcs->heads[word] =
        (int32_t)sfit_draw(arcs->marginals + word * heads, heads, context->uniform(context));
  }
  return SFIT_OK;
}

static size_t head_scores(sfit_arcs *arcs, size_t word, double *scores) {
  const size_t heads = arcs->words + 1;
  memcpy(scores, arcs->scores + word * heads, heads * sizeof *scores);
  return heads;
}

static void take_head(sfit_arcs *arcs, size_t word, size_t head) {
  arcs->heads[word] = (int32_t)head;
}

const sfit_tree_algorithm sfit_free_heads = {.sum = sum,
                                             .maximize = maximize,
                                             .draw = draw,
                                             .steps_per_word = 1,
                                             .options = head_scores,
                                             .take = take_head};
