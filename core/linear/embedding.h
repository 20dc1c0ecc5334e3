// SPDX-License-Identifier: GPL-3.0-or-later
// The part of the linear map that comes from word vectors.
//
// With X the vectors of the distinct words in a shard, and W the weights of their dimensions, a row
// of X W is what one word adds to a row of scores. So the product is taken once per word, however
// often that occurs. Likewise the marginals are summed by word into G, and the gradient is X' G.
#ifndef SFIT_CORE_LINEAR_EMBEDDING_H
#define SFIT_CORE_LINEAR_EMBEDDING_H

#include "core/base/arena.h"
#include "core/linear/layout.h"

// One table of one shard. It works in `size` doubles of the caller's: a row for each dimension of
// each use, then one for each word of each use, and a last one that stands for no word.
typedef struct sfit_embedding {
  const sfit_block *block;
  const uint32_t *rename; // null, or the block's number for each attribute
  const sfit_vector_use *uses;
  size_t use_count; // if it is 0, so is `size`
  size_t stride;    // of the table's scores
  size_t width;     // of its own rows
  size_t dimensions;
  size_t *starts;  // [use_count + 1], into `words`
  uint32_t *words; // rising, for each use
  size_t size;
} sfit_embedding;

// Set the first five fields. `cells` is [rows][use_count]: it comes in with words, as in
// sfit_rows, and goes out with their rows.
bool sfit_embedding_create(sfit_embedding *embedding, uint32_t *cells, size_t rows,
                           sfit_arena *store);

// Scores every word, from the whole weight vector. `own` must have been zeroed once.
void sfit_embedding_fill(const sfit_embedding *embedding, const double *weights, double *own);
// Adds to `rows` rows of scores.
void sfit_embedding_forward(const sfit_embedding *embedding, const uint32_t *cells, size_t rows,
                            const double *own, double *scores);

// The transpose, in three steps: sums marginals by word; turns those sums into the dimensions'
// gradient, with each value squared if asked; and adds that to the whole vector.
void sfit_embedding_gather(const sfit_embedding *embedding, const uint32_t *cells, size_t rows,
                           const double *marginals, double *own);
void sfit_embedding_project(const sfit_embedding *embedding, bool squares, double *own);
void sfit_embedding_add(const sfit_embedding *embedding, const double *own, double *gradient);

// For prediction: adds what the vectors of some rows give to their scores. False if no memory is
// left.
bool sfit_embedding_score(const sfit_block *block, const double *weights, const sfit_rows *rows,
                          size_t stride, sfit_arena *scratch, double *scores);

#endif
