// SPDX-License-Identifier: GPL-3.0-or-later
// The sparse linear map in prediction: sums of chosen rows. Part of vector.c.
//
// Rows are done in runs of vectors. Where the columns do not fill the last vector, it steps back to
// overlap the one before, so that no cell outside the row is touched.
#ifndef SFIT_CORE_KERNELS_GATHER_H
#define SFIT_CORE_KERNELS_GATHER_H

#include "core/kernels/kernels.h"
#include "core/kernels/lanes.h"

enum { AHEAD = 12 }; // entries between asking for a row and using it
enum {
  PARTS_AHEAD = 24,
  SCALED_AHEAD = 64
}; // the same for scaled rows: their cells, and themselves

typedef struct run {
  size_t first;
  size_t last; // where its last vector starts, from `first`
} run;

INLINE run run_at(size_t first, size_t vectors, size_t columns) {
  const size_t end = first + vectors * LANES;
  return (run){first, (end < columns ? end : columns) - LANES - first};
}

INLINE size_t run_offset(run at, size_t v, size_t vectors) {
  return v + 1 < vectors ? v * LANES : at.last;
}

INLINE void prefetch_run(const double *from, size_t vectors) {
  UNROLL for (size_t j = 0; j < vectors * LANES; j += 64 / sizeof(double)) {
    __builtin_prefetch(from + j);
  }
}

INLINE void gather_run(sfit_row_sums s, size_t rows, const size_t *starts, const uint32_t *ids,
                       const double *values, run at, size_t vectors) {
  const double *from = s.from + at.first;
  const size_t last_entry = starts[rows] - 1;
  for (size_t r = 0; r < rows; r++) {
    double *to = s.to + r * s.to_stride + at.first;
    vector sums[RUN];
    UNROLL for (size_t v = 0; v < vectors; v++) {
      sums[v] = load(to + run_offset(at, v, vectors));
    }
    for (size_t e = starts[r], end = starts[r + 1]; e < end; e++) {
      const double *row = from + ids[e] * s.from_stride;
      prefetch_run(from + ids[e + AHEAD < last_entry ? e + AHEAD : last_entry] * s.from_stride,
                   vectors);
      UNROLL for (size_t v = 0; v < vectors; v++) {
        const vector term = load(row + run_offset(at, v, vectors));
        sums[v] += values != NULL ? values[e] * term : term;
      }
    }
    UNROLL for (size_t v = 0; v < vectors; v++) {
      store(to + run_offset(at, v, vectors), sums[v]);
    }
  }
}

static void gather_narrow(sfit_row_sums s, size_t rows, const size_t *starts, const uint32_t *ids,
                          const double *values) {
  for (size_t j = 0; j < s.columns; j++) {
    for (size_t r = 0; r < rows; r++) {
      double sum = s.to[r * s.to_stride + j];
      for (size_t e = starts[r]; e < starts[r + 1]; e++) {
        sum += (values != NULL ? values[e] : 1) * s.from[ids[e] * s.from_stride + j];
      }
      s.to[r * s.to_stride + j] = sum;
    }
  }
}

static void gather(const sfit_row_sums *sums, size_t rows, const size_t *starts,
                   const uint32_t *ids, const double *values) {
  const size_t columns = sums->columns;
  if (columns < LANES) {
    gather_narrow(*sums, rows, starts, ids, values);
    return;
  }
  for (size_t first = 0; first < columns;) {
    const size_t vectors = next_run((columns - first + LANES - 1) / LANES, RUN);
    const run at = run_at(first, vectors, columns);
    UNROLL for (size_t v = 1; v <= RUN; v++) {
      if (v == vectors && values == NULL) {
        gather_run(*sums, rows, starts, ids, NULL, at, v);
      } else if (v == vectors) {
        gather_run(*sums, rows, starts, ids, values, at, v);
      }
    }
    first += vectors * LANES;
  }
}

// A row's place is known only once its sfit_scaled_row has come, so that is asked for earlier.
INLINE void scaled_row(sfit_scaled_sums s, size_t r, bool valued, bool prefetches, size_t width) {
  const size_t vectors = width / LANES;
  const size_t in_head = SFIT_HEAD_CELLS / LANES;
  vector sums[SFIT_MOST_SCALED_CELLS / LANES] = {{0}};
  for (size_t e = s.starts[r], end = s.starts[r + 1]; e < end; e++) {
    if (prefetches) {
      const sfit_scaled_row *later = &s.scaled[s.ids[e + PARTS_AHEAD]];
      __builtin_prefetch(&s.scaled[s.ids[e + SCALED_AHEAD]]);
      __builtin_prefetch(s.cells + later->head);
      prefetch_run(s.cells + later->tail, vectors > in_head ? vectors - in_head : 0);
    }
    const sfit_scaled_row *own = &s.scaled[s.ids[e]];
    const double *head = s.cells + own->head;
    const double *tail = s.cells + own->tail;
    const double scale = valued ? own->scale * s.values[e] : own->scale;
    UNROLL for (size_t v = 0; v < vectors; v++) {
      sums[v] += scale * load(v < in_head ? head + v * LANES : tail + (v - in_head) * LANES);
    }
  }
  UNROLL for (size_t v = 0; v < vectors; v++) {
    store(s.to + r * width + v * LANES, sums[v]);
  }
}

INLINE void scaled_rows(sfit_scaled_sums s, size_t width) {
  for (size_t r = 0; r < s.rows; r++) {
    const bool prefetches = s.starts[r + 1] + SCALED_AHEAD <= s.readable;
    if (prefetches && s.values == NULL) {
      scaled_row(s, r, false, true, width);
    } else {
      scaled_row(s, r, s.values != NULL, prefetches, width);
    }
  }
}

static void gather_scaled(const sfit_scaled_sums *sums) {
  UNROLL for (size_t width = LANES; width <= SFIT_MOST_SCALED_CELLS; width += LANES) {
    if (width == sums->width) {
      scaled_rows(*sums, width);
    }
  }
}

#endif
