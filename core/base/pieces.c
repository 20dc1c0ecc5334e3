// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/pieces.h"

#include "core/base/memory.h"
#include "core/base/threads.h"

#include <assert.h>
#include <string.h>

static size_t piece_count(const sfit_pieces *pieces) {
  return (pieces->size + SFIT_PIECE - 1) / SFIT_PIECE;
}

bool sfit_pieces_create(size_t size, int threads, size_t most_sums, sfit_pieces *pieces) {
  *pieces = (sfit_pieces){.size = size,
                          .threads = size > SFIT_WORTH_THREADS && threads > 1 ? threads : 1,
                          .most_sums = most_sums};
  pieces->partial = sfit_allocate(piece_count(pieces), most_sums * sizeof *pieces->partial);
  return pieces->partial != NULL;
}

void sfit_pieces_free(sfit_pieces *pieces) {
  free(pieces->partial);
  pieces->partial = NULL;
}

typedef struct job {
  const sfit_pieces *pieces;
  sfit_piece_work *work;
  void *context;
  size_t sum_count;
} job;

static void run_pieces(void *context, size_t first_piece, size_t end_piece) {
  const job j = *(const job *)context;
  for (size_t piece = first_piece; piece < end_piece; piece++) {
    double *own = memset(j.pieces->partial + piece * j.sum_count, 0, j.sum_count * sizeof *own);
    const size_t first = piece * SFIT_PIECE;
    j.work(j.context, first, sfit_min(SFIT_PIECE, j.pieces->size - first), own);
  }
}

void sfit_pieces_run(const sfit_pieces *pieces, sfit_piece_work *work, void *context, double *sums,
                     size_t sum_count) {
  assert(sum_count <= pieces->most_sums);
  const size_t count = piece_count(pieces);
  sfit_threads_deal(count, pieces->threads, run_pieces, &(job){pieces, work, context, sum_count});
  for (size_t s = 0; s < sum_count; s++) {
    sums[s] = 0;
  }
  for (size_t piece = 0; piece < count; piece++) {
    for (size_t s = 0; s < sum_count; s++) {
      sums[s] += pieces->partial[piece * sum_count + s];
    }
  }
}

typedef struct operands {
  double *to;
  const double *a;
  double scale;
  const double *b;
} operands;

static void dot_piece(void *context, size_t first, size_t count, double *sums) {
  const operands o = *(const operands *)context;
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = first; i < first + count; i++) {
    sum += o.a[i] * o.b[i];
  }
  sums[0] = sum;
}

double sfit_pieces_dot(const sfit_pieces *pieces, const double *a, const double *b) {
  double sum = 0;
  sfit_pieces_run(pieces, dot_piece, &(operands){.a = a, .b = b}, &sum, 1);
  return sum;
}

static void combine_piece(void *context, size_t first, size_t count, double *sums) {
  const operands o = *(const operands *)context;
  for (size_t i = first; i < first + count; i++) {
    o.to[i] = (o.a != NULL ? o.a[i] : 0) + o.scale * o.b[i];
  }
  (void)sums;
}

void sfit_pieces_combine(const sfit_pieces *pieces, double *to, const double *a, double scale,
                         const double *b) {
  sfit_pieces_run(pieces, combine_piece, &(operands){to, a, scale, b}, NULL, 0);
}
