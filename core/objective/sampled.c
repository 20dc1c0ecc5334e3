// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/sampled.h"

#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/base/threads.h"
#include "core/loss/differences.h"
#include "core/loss/word_columns.h"

#include <math.h>
#include <string.h>

enum { ROWS_PER_WEIGHT = 3, PRODUCTS_PER_ENTRY = 256 };

// b^2. Rare weights overlap too, so that their scaled curvatures reach far above 1. This puts the
// frequent ones' in the midst of them.
static const double FREQUENT_CURVATURE = 5;

static size_t column_count(const sfit_loss_setup *setup) {
  return sfit_word_columns_start(setup, setup->layout->block_count);
}

typedef struct source {
  sfit_entry32 *entries; // whose columns become places in `weights`
  size_t count;
  size_t rows;
  int threads;
} source;

// 64 weights: which of them are in G, and how many earlier ones are.
typedef struct presence {
  uint64_t bits;
  size_t before;
} presence;

typedef struct renumbering {
  sfit_entry32 *entries;
  const presence *words;  // to number the weights in their order,
  const uint32_t *places; // or else to give those numbers new ones
} renumbering;

static void renumber_entries(void *context, size_t first, size_t end) {
  const renumbering r = *(const renumbering *)context;
  for (sfit_entry32 *e = r.entries + first; e < r.entries + end; e++) {
    if (e->column != SFIT_END_OF_ROW && r.words != NULL) {
      const presence word = r.words[e->column / 64];
      const uint64_t earlier = word.bits & ((UINT64_C(1) << e->column % 64) - 1);
      e->column = (uint32_t)(word.before + (size_t)__builtin_popcountll(earlier));
    } else if (e->column != SFIT_END_OF_ROW) {
      e->column = r.places[e->column];
    }
  }
}

static void renumber(const source *from, const presence *words, const uint32_t *places) {
  sfit_threads_split(from->count, from->threads, renumber_entries,
                     &(renumbering){from->entries, words, places});
}

// Numbers the weights in G in their order, in the entries too. Returns them, or null.
static uint32_t *number_weights(source *from, size_t size, size_t *count) {
  presence *words = sfit_allocate(size / 64 + 1, sizeof *words);
  sfit_entry32 *end = from->entries + from->count;
  for (const sfit_entry32 *e = from->entries; words != NULL && e < end; e++) {
    if (e->column == SFIT_END_OF_ROW) {
      from->rows++;
    } else {
      words[e->column / 64].bits |= UINT64_C(1) << e->column % 64;
    }
  }
  for (size_t i = 0; words != NULL && i <= size / 64; i++) {
    words[i].before = *count;
    *count += (size_t)__builtin_popcountll(words[i].bits);
  }
  uint32_t *weights = words != NULL ? sfit_allocate(*count, sizeof *weights) : NULL;
  for (size_t i = 0, next = 0; weights != NULL && i <= size / 64; i++) {
    for (uint64_t bits = words[i].bits; bits != 0; bits &= bits - 1) {
      weights[next++] = (uint32_t)(64 * i + (size_t)__builtin_ctzll(bits));
    }
  }
  if (weights != NULL) {
    renumber(from, words, NULL);
  }
  free(words);
  return weights;
}

// Lists the weights in G by falling curvature, and then the words' columns in their order.
// Returns their number, or 0 if no memory is left.
static size_t rank_weights(source *from, sfit_sampled *self) {
  size_t count = 0;
  uint32_t *numbered = number_weights(from, column_count(self->setup), &count);
  float *squares = sfit_allocate(count, sizeof *squares);
  uint64_t *keys = sfit_allocate(count, 2 * sizeof *keys);
  self->weights = sfit_allocate(count, sizeof *self->weights);
  const bool ready = numbered != NULL && squares != NULL && keys != NULL && self->weights != NULL;
  sfit_entry32 *end = from->entries + from->count;
  for (const sfit_entry32 *e = from->entries; ready && e < end; e++) {
    if (e->column != SFIT_END_OF_ROW) {
      squares[e->column] += e->value * e->value;
    }
  }
  count = ready ? count : 0;
  for (size_t n = 0; n < count; n++) {
    uint32_t bits = 0; // those of positive numbers sort as the numbers do
    if (numbered[n] < self->function->size) {
      memcpy(&bits, &squares[n], sizeof bits);
    } else {
      self->word_count++;
    }
    keys[n] = sfit_key(~bits >> 16, n);
  }
  if (ready) {
    sfit_sort_by_high(keys, keys + count, count);
  }
  for (uint32_t place = 0; place < count; place++) {
    self->weights[place] = numbered[sfit_key_low(keys[place])];
    numbered[sfit_key_low(keys[place])] = place;
  }
  if (ready) {
    renumber(from, NULL, numbered);
  }
  free(numbered);
  free(squares);
  free(keys);
  return count;
}

// The block's factor takes the cube of its size, and its sum the squares of the rows' lengths. Both
// are kept in proportion to G, and so to an evaluation. With too few rows for its size it would be
// mostly noise. Sets how many entries are frequent.
static size_t count_frequent(const source *from, size_t weights, size_t *entries) {
  size_t count =
      sfit_min(sfit_min(weights, SFIT_CHOLESKY_MOST), (size_t)(12 * cbrt((double)from->count)));
  count = sfit_min(count, from->rows / ROWS_PER_WEIGHT + 1);
  for (;; count /= 2) {
    size_t length = 0;
    size_t products = 0;
    *entries = 0;
    for (const sfit_entry32 *e = from->entries; e < from->entries + from->count; e++) {
      if (e->column == SFIT_END_OF_ROW) {
        *entries += length;
        products += length * length;
        length = 0;
      } else {
        length += e->column < count;
      }
    }
    if (count == 1 || products <= PRODUCTS_PER_ENTRY * from->count) {
      return count;
    }
  }
}

typedef struct splitting {
  const source *from;
  sfit_sampled_part *parts[2];
  size_t entries[2];
  bool done[2];
} splitting;

static bool fill_part(const source *from, size_t first, size_t entries, sfit_sampled_part *part) {
  sfit_compressed *by_row = &part->by_row;
  if (!sfit_compressed_create(from->rows, entries + 1, by_row)) {
    return false;
  }
  uint32_t *start = by_row->starts;
  uint32_t next = 0;
  for (const sfit_entry32 *e = from->entries; e < from->entries + from->count; e++) {
    if (e->column == SFIT_END_OF_ROW) {
      *++start = next;
    } else {
      const size_t column = e->column - first;
      by_row->entries[next] = (sfit_entry32){(uint32_t)column, e->value};
      next += column < part->count;
    }
  }
  return sfit_compressed_transpose(by_row, part->count, &part->by_weight);
}

static void fill_parts(void *context, size_t first, size_t end) {
  splitting *s = context;
  for (size_t p = first; p < end; p++) {
    s->done[p] = fill_part(s->from, p * s->parts[0]->count, s->entries[p], s->parts[p]);
  }
}

static bool split(source *from, sfit_sampled *self) {
  const size_t weights = rank_weights(from, self);
  if (weights == 0) {
    return false;
  }
  self->per_row = sfit_allocate(from->rows + weights, sizeof *self->per_row);
  if (self->per_row == NULL) {
    return false;
  }
  size_t entries = 0;
  const size_t count = count_frequent(from, weights - self->word_count, &entries);
  double *vectors = self->per_row + from->rows;
  self->frequent = (sfit_sampled_part){.count = count, .weights = self->weights, .vector = vectors};
  self->rare = (sfit_sampled_part){
      .count = weights - count, .weights = self->weights + count, .vector = vectors + count};
  splitting s = {.from = from,
                 .parts = {&self->frequent, &self->rare},
                 .entries = {entries, from->count - from->rows - entries}};
  sfit_threads_split(2, self->function->threads, fill_parts, &s);
  return s.done[0] && s.done[1];
}

// A direction that no sample took may still curve by about one entry's square, so that is added.
static void sum_block_row(const void *context, size_t i, double *row) {
  const sfit_sampled *self = context;
  const sfit_sampled_part *part = &self->frequent;
  const sfit_compressed g = part->by_row;
  const sfit_entry32 *column = part->by_weight.entries + part->by_weight.starts[i];
  const size_t length = part->by_weight.starts[i + 1] - part->by_weight.starts[i];
  double squares = 0;
  for (const sfit_entry32 *own = column; own < column + length; own++) {
    const double value = own->value;
    squares += value * value;
    for (size_t e = g.starts[own->column], end = g.starts[own->column + 1]; e < end; e++) {
      row[g.entries[e].column] += value * g.entries[e].value;
    }
  }
  row[i] += sfit_function_merged_ridge(self->function, part->weights[i]) +
            squares / (double)length + 1e-8 * row[i] + 1e-30;
}

bool sfit_sampled_create(const sfit_function *function, const sfit_loss_setup *setup,
                         sfit_buffer *g, sfit_sampled *self) {
  *self = (sfit_sampled){.function = function, .setup = setup};
  source from = {(sfit_entry32 *)g->bytes, g->length / sizeof(sfit_entry32), 0, function->threads};
  bool has_weights = false;
  bool in_range = from.count < UINT32_MAX;
  for (size_t e = 0; e < from.count; e++) {
    has_weights |= from.entries[e].column < function->size;
    in_range &= fabsf(from.entries[e].value) < 1e12F;
  }
  const bool usable = has_weights && in_range;
  bool done = !usable || split(&from, self);
  sfit_buffer_free(g);
  done = done && (!usable || sfit_cholesky_create(self->frequent.count, sum_block_row, self,
                                                  function->threads, &self->factor));
  if (!done) {
    sfit_sampled_free(self);
  }
  return done;
}

void sfit_sampled_retire(sfit_sampled *self) {
  sfit_compressed_free(&self->frequent.by_weight);
  sfit_compressed_free(&self->rare.by_weight);
  free(self->factor.rows);
  self->factor.rows = NULL;
}

void sfit_sampled_free(sfit_sampled *self) {
  sfit_sampled_retire(self);
  sfit_compressed_free(&self->frequent.by_row);
  sfit_compressed_free(&self->rare.by_row);
  free(self->weights);
  free(self->per_row);
  *self = (sfit_sampled){0};
}

// ---- The map ----

void sfit_sampled_scale(const sfit_sampled *self) {
  for (size_t i = 0; i < self->frequent.count; i++) {
    self->function->scales[self->frequent.weights[i]] = sqrt(FREQUENT_CURVATURE);
  }
}

// to->vector = Gto' Gfrom from->vector
static void couple(const sfit_sampled *self, const sfit_sampled_part *from,
                   const sfit_sampled_part *to) {
  sfit_compressed_multiply(&from->by_row, from->vector, self->per_row, self->function->threads);
  sfit_compressed_multiply(&to->by_weight, self->per_row, to->vector, self->function->threads);
}

typedef struct transfer {
  const sfit_sampled *self;
  double *vector;
  double factor;
  bool transposed;
} transfer;

static void transfer_weights(void *context, size_t first, size_t end) {
  const transfer t = *(const transfer *)context;
  const sfit_sampled_part rare = t.self->rare;
  const double *scales = t.self->function->scales;
  for (size_t i = first; i < end; i++) {
    const size_t w = rare.weights[i];
    if (t.transposed) {
      t.vector[w] += t.factor * scales[w] * rare.vector[i];
    } else {
      rare.vector[i] = t.factor * scales[w] * t.vector[w];
    }
  }
}

// Reads -S z_r / b from the whole vector, or adds the transpose of that.
static void transfer_rare(const sfit_sampled *self, double *vector, bool transposed) {
  const double factor = -1 / sqrt(FREQUENT_CURVATURE);
  const size_t count = self->rare.count - self->word_count;
  sfit_threads_deal(count, sfit_threads_for(8 * count, self->function->threads), transfer_weights,
                    &(transfer){self, vector, factor, transposed});
  sfit_word_values_map(self->setup, &(sfit_word_values){.count = self->word_count,
                                                        .columns = self->rare.weights + count,
                                                        .values = self->rare.vector + count,
                                                        .factor = factor,
                                                        .scales = self->function->scales,
                                                        .vector = vector,
                                                        .transposed = transposed});
}

void sfit_sampled_mix(const sfit_sampled *self, double *vector, bool transposed) {
  const sfit_sampled_part *frequent = &self->frequent;
  double *own = frequent->vector;
  if (!transposed) {
    transfer_rare(self, vector, false);
    couple(self, &self->rare, frequent);
    sfit_cholesky_solve(&self->factor, self->function->threads, own, true);
  }
  for (size_t i = 0; i < frequent->count; i++) {
    own[i] = vector[frequent->weights[i]] + (transposed ? 0 : own[i]);
  }
  sfit_cholesky_solve(&self->factor, self->function->threads, own, transposed);
  for (size_t i = 0; i < frequent->count; i++) {
    vector[frequent->weights[i]] = own[i];
  }
  if (transposed) {
    sfit_cholesky_solve(&self->factor, self->function->threads, own, false);
    couple(self, frequent, &self->rare);
    transfer_rare(self, vector, true);
  }
}

// ---- Checkpoints ----

static void store_row(const sfit_sampled_part *part, size_t row, sfit_buffer *bytes) {
  for (size_t e = part->by_row.starts[row]; e < part->by_row.starts[row + 1]; e++) {
    const sfit_entry32 entry = part->by_row.entries[e];
    sfit_buffer_add_words(bytes, &(sfit_entry32){part->weights[entry.column], entry.value}, 2, 4);
  }
}

// G again, but with each row's frequent entries first. That changes no sum's order.
void sfit_sampled_store(const sfit_sampled *self, sfit_buffer *bytes) {
  if (!sfit_sampled_in_use(self)) {
    return;
  }
  const size_t rows = self->frequent.by_row.rows;
  sfit_buffer_add_u64(bytes,
                      rows + self->frequent.by_row.starts[rows] + self->rare.by_row.starts[rows]);
  for (size_t row = 0; row < rows; row++) {
    store_row(&self->frequent, row, bytes);
    store_row(&self->rare, row, bytes);
    sfit_buffer_add_words(bytes, &(sfit_entry32){SFIT_END_OF_ROW, 0}, 2, 4);
  }
}

bool sfit_sampled_load(const sfit_function *function, const sfit_loss_setup *setup,
                       sfit_cursor *bytes, sfit_sampled *self) {
  *self = (sfit_sampled){0};
  const size_t count = sfit_cursor_count(bytes, sizeof(sfit_entry32));
  sfit_buffer g = {0};
  sfit_entry32 *entries = (sfit_entry32 *)sfit_buffer_extend(&g, count * sizeof *entries);
  if (entries == NULL) {
    return false;
  }
  sfit_cursor_words(bytes, entries, 2 * count, 4);
  const size_t columns = column_count(setup);
  for (size_t e = 0; e < count; e++) {
    bytes->failed |=
        entries[e].column != SFIT_END_OF_ROW && (entries[e].column >= columns || e + 1 == count);
  }
  const bool done = bytes->failed || sfit_sampled_create(function, setup, &g, self);
  sfit_buffer_free(&g);
  return done;
}
