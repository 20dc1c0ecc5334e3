// SPDX-License-Identifier: GPL-3.0-or-later
// Long vectors, worked on in pieces by several threads. Pieces have a fixed size and their sums are
// added in order, so results have the same bits for any number of threads.
#ifndef SFIT_CORE_BASE_PIECES_H
#define SFIT_CORE_BASE_PIECES_H

#include <stdbool.h>
#include <stddef.h>

enum {
  SFIT_PIECE = 1024,            // elements: a few vectors' pieces fit in the first-level cache
  SFIT_WORTH_THREADS = 1 << 15, // below this many elements one thread is quicker
};

typedef struct sfit_pieces {
  size_t size;
  int threads;
  size_t most_sums;
  double *partial; // [piece][most_sums]
} sfit_pieces;

// Works on elements `first` up to `first + count`, and adds to `sums`, which start at 0.
typedef void sfit_piece_work(void *context, size_t first, size_t count, double *sums);

bool sfit_pieces_create(size_t size, int threads, size_t most_sums, sfit_pieces *pieces);
void sfit_pieces_free(sfit_pieces *pieces);

// `sums` is [sum_count], or null if that is 0.
void sfit_pieces_run(const sfit_pieces *pieces, sfit_piece_work *work, void *context, double *sums,
                     size_t sum_count);

double sfit_pieces_dot(const sfit_pieces *pieces, const double *a, const double *b);
// to = a + scale * b. `to` may be either of them, and a null `a` is 0.
void sfit_pieces_combine(const sfit_pieces *pieces, double *to, const double *a, double scale,
                         const double *b);

#endif
