// SPDX-License-Identifier: GPL-3.0-or-later
// The sparse linear map and its transpose in training: sums of listed rows. Part of vector.c.
#ifndef SFIT_CORE_KERNELS_LISTS_H
#define SFIT_CORE_KERNELS_LISTS_H

#include "core/kernels/gather.h"

// Lists between asking for a target and adding to it.
enum { TARGETS_AHEAD = 8 };

// The rows that come from far away are the attributes': sources when overwriting scores, and
// targets when adding to the gradient.
INLINE void lists_run(sfit_lists lists, size_t width, const double *from, double *to, bool add,
                      bool valued, size_t vectors) {
  const size_t step = (size_t)lists.length + 1;
  const uint32_t *ids = lists.ids;
  for (size_t l = 0; l < lists.count; l++, ids += step) {
    double *target = to + ids[0] * width;
    if (add && l + TARGETS_AHEAD < lists.count) {
      prefetch_run(to + ids[TARGETS_AHEAD * step] * width, vectors);
    }
    vector sums[RUN];
    UNROLL for (size_t v = 0; v < vectors; v++) {
      sums[v] = add ? load(target + v * LANES) : (vector){0};
    }
    for (size_t k = 1; k < step; k++) {
      const double *row = from + ids[k] * width;
      const double value = valued ? lists.values[l * lists.length + k - 1] : 1;
      if (!add) {
        prefetch_run(from + ids[k + SFIT_LISTS_SLACK] * width, vectors);
      }
      UNROLL for (size_t v = 0; v < vectors; v++) {
        sums[v] += value * load(row + v * LANES);
      }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
      store(target + v * LANES, sums[v]);
    }
  }
}

INLINE void lists_rows(const sfit_lists *lists, size_t width, const double *from, double *to,
                       bool add) {
  for (size_t j = 0; j < width;) {
    const size_t vectors = next_run((width - j) / LANES, RUN);
    UNROLL for (size_t v = 1; v <= RUN; v++) {
      if (v == vectors && lists->values == NULL) {
        lists_run(*lists, width, from + j, to + j, add, false, v);
      } else if (v == vectors) {
        lists_run(*lists, width, from + j, to + j, add, true, v);
      }
    }
    j += vectors * LANES;
  }
}

static void sum_lists(const sfit_lists *lists, size_t width, const double *from, double *to) {
  lists_rows(lists, width, from, to, false);
}

static void add_lists(const sfit_lists *lists, size_t width, const double *from, double *to) {
  lists_rows(lists, width, from, to, true);
}

#endif
