// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/embedding.h"

#include "core/base/memory.h"
#include "core/linear/wide.h"

#include <string.h>

// Vectors are widened to doubles in panels of this size, which stay in the first-level cache.
enum { PANEL_WORDS = 16, PANEL_DIMENSIONS = 128 };

// Lists the distinct words of one use. `places` is zeroed, with an entry for every word.
static void list_words(sfit_embedding *self, size_t u, uint32_t *cells, size_t rows,
                       uint32_t *places) {
  const size_t end = rows * self->use_count;
  for (size_t c = u; c < end; c += self->use_count) {
    if (cells[c] != SFIT_NO_ID) {
      places[cells[c]] = 1;
    }
  }
  size_t next = self->starts[u];
  for (uint32_t word = 0; word < self->uses[u].vectors->count; word++) {
    if (places[word] != 0) {
      places[word] = (uint32_t)next;
      self->words[next++] = word;
    }
  }
  self->starts[u + 1] = next;
  for (size_t c = u; c < end; c += self->use_count) {
    cells[c] = cells[c] != SFIT_NO_ID ? places[cells[c]] : SFIT_NO_ID;
  }
}

bool sfit_embedding_create(sfit_embedding *embedding, uint32_t *cells, size_t rows,
                           sfit_arena *store) {
  const size_t count = embedding->use_count;
  size_t most = 0;
  for (size_t u = 0; u < count; u++) {
    embedding->dimensions += embedding->uses[u].vectors->dimensions;
    most += sfit_min(embedding->uses[u].vectors->count, rows);
  }
  embedding->width = sfit_kernels_width(embedding->stride);
  embedding->starts = sfit_arena_take(store, count + 1, sizeof *embedding->starts);
  embedding->words = sfit_arena_take(store, most, sizeof *embedding->words);
  if (embedding->starts == NULL || embedding->words == NULL || most >= SFIT_NO_ID) {
    return false;
  }
  embedding->starts[0] = 0;
  for (size_t u = 0; u < count; u++) {
    uint32_t *places = sfit_allocate(embedding->uses[u].vectors->count, sizeof *places);
    if (places == NULL) {
      return false;
    }
    list_words(embedding, u, cells, rows, places);
    free(places);
  }
  const size_t words = embedding->starts[count];
  for (size_t c = 0; c < rows * count; c++) {
    cells[c] = cells[c] != SFIT_NO_ID ? cells[c] : (uint32_t)words;
  }
  embedding->size = (embedding->dimensions + words + 1) * embedding->width;
  return true;
}

// ---- Products ----

// The matrix X: the vectors of some words, and zeros for SFIT_NO_ID.
typedef struct word_matrix {
  const sfit_vectors *vectors;
  const uint32_t *words; // word i is words[i * step]
  size_t step;
  size_t count;
  bool squared;
} word_matrix;

typedef struct panel {
  size_t first_word;
  size_t words;
  size_t first_dimension;
  size_t dimensions;
} panel;

// Asks for a word's share of the next panel.
static void fetch(const word_matrix *x, size_t index, panel at) {
  enum { LINE = 64 / sizeof(float) };
  const uint32_t word = index < x->count ? x->words[index * x->step] : SFIT_NO_ID;
  for (size_t d = 0; word != SFIT_NO_ID && d < at.dimensions; d += LINE) {
    __builtin_prefetch(x->vectors->values + word * x->vectors->dimensions + at.first_dimension + d);
  }
}

static void widen(const word_matrix *x, panel at, double *to) {
  for (size_t i = 0; i < at.words; i++, to += at.dimensions) {
    const uint32_t word = x->words[(at.first_word + i) * x->step];
    if (word == SFIT_NO_ID) {
      memset(to, 0, at.dimensions * sizeof *to);
      continue;
    }
    const float *from = x->vectors->values + word * x->vectors->dimensions + at.first_dimension;
    fetch(x, at.first_word + i + PANEL_WORDS, at);
    memset(to, 0, at.dimensions * sizeof *to);
    sfit_kernels_active()->add_scaled(to, from, 1, at.dimensions);
    for (size_t d = 0; x->squared && d < at.dimensions; d++) {
      to[d] *= to[d];
    }
  }
}

// to = X from or, if transposed, to += X' from.
static void multiply(const word_matrix *x, bool transposed, size_t width, const double *from,
                     double *to) {
  const sfit_kernels *kernels = sfit_kernels_active();
  const size_t dimensions = x->vectors->dimensions;
  double values[PANEL_WORDS * PANEL_DIMENSIONS];
  for (size_t w = 0; w < x->count; w += PANEL_WORDS) {
    for (size_t d = 0; d < dimensions; d += PANEL_DIMENSIONS) {
      const panel at = {w, sfit_min(PANEL_WORDS, x->count - w), d,
                        sfit_min(PANEL_DIMENSIONS, dimensions - d)};
      widen(x, at, values);
      kernels->product(&(sfit_product){.rows = transposed ? at.dimensions : at.words,
                                       .inner = transposed ? at.words : at.dimensions,
                                       .width = width,
                                       .a = values,
                                       .a_row_step = transposed ? 1 : at.dimensions,
                                       .a_inner_step = transposed ? at.dimensions : 1,
                                       .b = from + (transposed ? w : d) * width,
                                       .b_stride = width,
                                       .c = to + (transposed ? d : w) * width,
                                       .c_stride = width,
                                       .add = transposed || d > 0});
    }
  }
}

static uint32_t attribute_of(const sfit_embedding *self, size_t u, size_t dimension) {
  const uint32_t id = self->uses[u].ids[dimension];
  return id != SFIT_NO_ID && self->rename != NULL ? self->rename[id] : id;
}

// Copies the weights of one use to padded rows.
static void pack(const sfit_embedding *self, size_t u, const double *weights, double *rows) {
  const size_t dimensions = self->uses[u].vectors->dimensions;
  memset(rows, 0, dimensions * self->width * sizeof *rows);
  for (size_t d = 0; d < dimensions; d++) {
    const uint32_t a = attribute_of(self, u, d);
    if (a != SFIT_NO_ID) {
      sfit_block_add(self->block, weights, a, 1, rows + d * self->width);
    }
  }
}

static word_matrix words_of(const sfit_embedding *self, size_t u, bool squared) {
  return (word_matrix){self->uses[u].vectors, self->words + self->starts[u], 1,
                       self->starts[u + 1] - self->starts[u], squared};
}

static void add_row(const double *from, size_t count, double *to) {
#pragma omp simd
  for (size_t c = 0; c < count; c++) {
    to[c] += from[c];
  }
}

// ---- Training ----

// Rows and cells go to the kernels in runs of this many, whose lists lie on the stack.
enum { RUN = 256 };

void sfit_embedding_fill(const sfit_embedding *embedding, const double *weights, double *own) {
  const size_t width = embedding->width;
  double *words = own + embedding->dimensions * width;
  for (size_t u = 0; u < embedding->use_count; u++) {
    const word_matrix x = words_of(embedding, u, false);
    pack(embedding, u, weights, own);
    multiply(&x, false, width, own, words + embedding->starts[u] * width);
    own += x.vectors->dimensions * width;
  }
}

void sfit_embedding_forward(const sfit_embedding *embedding, const uint32_t *cells, size_t rows,
                            const double *own, double *scores) {
  if (embedding->use_count == 0) {
    return;
  }
  const size_t uses = embedding->use_count;
  size_t starts[RUN + 1];
  for (size_t r = 0; r <= sfit_min(rows, RUN); r++) {
    starts[r] = r * uses;
  }
  for (size_t first = 0; first < rows; first += RUN) {
    const sfit_row_sums sums = {.columns = embedding->stride,
                                .to = scores + first * embedding->stride,
                                .to_stride = embedding->stride,
                                .from = own + embedding->dimensions * embedding->width,
                                .from_stride = embedding->width};
    sfit_kernels_active()->gather(&sums, sfit_min(RUN, rows - first), starts, cells + first * uses,
                                  NULL);
  }
}

void sfit_embedding_gather(const sfit_embedding *embedding, const uint32_t *cells, size_t rows,
                           const double *marginals, double *own) {
  if (embedding->use_count == 0) {
    return;
  }
  double *words = own + embedding->dimensions * embedding->width;
  const size_t uses = embedding->use_count;
  if (embedding->stride != embedding->width) { // a single column is not padded
    for (size_t c = 0; c < rows * uses; c++) {
      words[cells[c] * embedding->width] += marginals[c / uses];
    }
    return;
  }
  uint32_t pairs[2 * RUN + SFIT_LISTS_SLACK] = {0};
  for (size_t u = 0; u < uses; u++) {
    for (size_t first = 0; first < rows; first += RUN) {
      const sfit_lists lists = {(uint32_t)sfit_min(RUN, rows - first), 1, pairs, NULL};
      for (size_t r = 0; r < lists.count; r++) {
        pairs[2 * r] = cells[(first + r) * uses + u];
        pairs[2 * r + 1] = (uint32_t)r;
      }
      sfit_kernels_active()->add_lists(&lists, embedding->width,
                                       marginals + first * embedding->stride, words);
    }
  }
}

void sfit_embedding_project(const sfit_embedding *embedding, bool squares, double *own) {
  const size_t width = embedding->width;
  const double *words = own + embedding->dimensions * width;
  for (size_t u = 0; u < embedding->use_count; u++) {
    const word_matrix x = words_of(embedding, u, squares);
    multiply(&x, true, width, words + embedding->starts[u] * width, own);
    own += x.vectors->dimensions * width;
  }
}

void sfit_embedding_add(const sfit_embedding *embedding, const double *own, double *gradient) {
  const sfit_block *block = embedding->block;
  for (size_t u = 0; u < embedding->use_count; u++) {
    for (size_t d = 0; d < embedding->uses[u].vectors->dimensions; d++, own += embedding->width) {
      const uint32_t a = attribute_of(embedding, u, d);
      if (a == SFIT_NO_ID) {
        continue;
      }
      const size_t end = sfit_block_start(block, (size_t)a + 1);
      for (size_t w = sfit_block_start(block, a); w < end; w++) {
        gradient[block->first + w] += own[sfit_block_column(block, w)];
      }
    }
  }
}

// ---- Prediction ----

bool sfit_embedding_score(const sfit_block *block, const double *weights, const sfit_rows *rows,
                          size_t stride, sfit_arena *scratch, double *scores) {
  const size_t width = sfit_kernels_width(stride);
  const sfit_embedding self = {.block = block, .uses = rows->uses, .width = width};
  for (size_t u = 0; u < rows->use_count; u++) {
    const word_matrix x = {rows->uses[u].vectors, rows->words + u, rows->use_count, rows->count,
                           false};
    const sfit_arena_mark mark = sfit_arena_here(scratch);
    double *packed = sfit_arena_take(scratch, x.vectors->dimensions, width * sizeof *packed);
    double *products = sfit_arena_take(scratch, rows->count, width * sizeof *products);
    if (packed == NULL || products == NULL) {
      return false;
    }
    pack(&self, u, weights, packed);
    multiply(&x, false, width, packed, products);
    for (size_t r = 0; r < rows->count; r++) {
      add_row(products + r * width, stride, scores + r * stride);
    }
    sfit_arena_rewind(scratch, mark);
  }
  return true;
}
