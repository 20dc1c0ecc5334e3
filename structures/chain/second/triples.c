// SPDX-License-Identifier: GPL-3.0-or-later
// Which triples of labels have a column, and their table.
//
// The learnt state is empty if all have one. Else it is the number of triples seen and then the key
// (j * labels + k) * labels + i of each, rising, all in 8 bytes with the lowest first.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "structures/chain/second/second.h"

#include <math.h>
#include <string.h>

enum {
  KEY_BYTES = 8,
  MAX_LABELS = 1 << 13,
  // A sparse product takes about this many times as long for a triple as a dense one.
  SPARSE_COST = 16,
  DENSE_LABELS = 128,
};

// The sparse products add exp(score) - 1 to 1, which loses digits if the score is far below 0.
// Dense ones then stand in for up to DENSE_LABELS labels, and log space for more.
#define LOWEST_SPARSE_SCORE (-8.0)

static const char arrow[] = " -> ";

static bool is_second_order(const sfit_problem *problem) {
  const sfit_setting *order = problem->setting(problem, "order");
  return order != NULL && order->number == 2;
}

static sfit_status check_labels(const sfit_problem *problem) {
  return problem->label_count <= MAX_LABELS
             ? SFIT_OK
             : SFIT_FAIL(problem->error, SFIT_INVALID,
                         "a chain of order 2 may have %d labels, and this one has %zu; use order 1",
                         MAX_LABELS, problem->label_count);
}

// ---- Learning ----

static int rising(const void *a, const void *b) {
  const uint64_t first = *(const uint64_t *)a;
  const uint64_t second = *(const uint64_t *)b;
  return (first > second) - (first < second);
}

static void write_word(uint8_t *bytes, uint64_t word) {
  for (size_t b = 0; b < KEY_BYTES; b++) {
    bytes[b] = (uint8_t)(word >> (8 * b));
  }
}

sfit_status sfit_triples_learn(sfit_problem *problem, const sfit_outputs *outputs,
                               const void **learnt, size_t *learnt_bytes) {
  *learnt_bytes = 0;
  if (!is_second_order(problem) || !problem->seen_only) {
    return SFIT_OK;
  }
  SFIT_TRY(check_labels(problem));
  const uint64_t labels = problem->label_count;
  uint64_t *keys = problem->allocate(problem, outputs->starts[outputs->count] + 1, KEY_BYTES);
  uint8_t *bytes = problem->allocate(problem, outputs->starts[outputs->count] + 1, KEY_BYTES);
  if (keys == NULL || bytes == NULL) {
    return SFIT_NO_MEMORY;
  }
  size_t count = 0;
  for (size_t e = 0; e < outputs->count; e++) {
    for (size_t t = outputs->starts[e] + 2; t < outputs->starts[e + 1]; t++) {
      const int32_t *y = outputs->values + t - 2;
      if (y[0] >= 0 && y[1] >= 0 && y[2] >= 0) {
        keys[count++] = ((uint64_t)y[1] * labels + (uint64_t)y[2]) * labels + (uint64_t)y[0];
      }
    }
  }
  qsort(keys, count, sizeof *keys, rising);
  size_t distinct = 0;
  for (size_t n = 0; n < count; n++) {
    if (n == 0 || keys[n] != keys[n - 1]) {
      write_word(bytes + ++distinct * KEY_BYTES, keys[n]);
    }
  }
  write_word(bytes, distinct);
  *learnt = bytes;
  *learnt_bytes = (distinct + 1) * KEY_BYTES;
  return SFIT_OK;
}

// ---- The table ----

// "a -> b", or null if no memory is left.
static char *join_labels(sfit_problem *problem, const size_t *labels, size_t count) {
  size_t room = 0;
  for (size_t n = 0; n < count; n++) {
    room += strlen(problem->labels[labels[n]]) + sizeof arrow;
  }
  char *name = problem->allocate(problem, room, 1);
  char *end = name;
  for (size_t n = 0; name != NULL && n < count; n++) {
    end = stpcpy(stpcpy(end, n > 0 ? arrow : ""), problem->labels[labels[n]]);
  }
  return name;
}

static sfit_status name_all(sfit_problem *problem, sfit_table *table) {
  const size_t labels = problem->label_count;
  table->columns = labels * labels * labels;
  if (table->columns >= UINT32_MAX) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "%zu labels have over 4 billion triples; set features.transitions to seen",
                     labels);
  }
  const char **names = problem->allocate(problem, labels * labels, sizeof *names);
  for (size_t pair = 0; names != NULL && pair < labels * labels; pair++) {
    names[pair] = join_labels(problem, (size_t[]){pair / labels, pair % labels}, 2);
    names = names[pair] != NULL ? names : NULL;
  }
  table->names = names;
  table->second_names = problem->labels;
  table->second_count = labels;
  return names != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

static sfit_status damaged(const sfit_problem *problem) {
  return SFIT_FAIL(problem->error, SFIT_INVALID,
                   "the triples of labels that 'chain' learnt are damaged; fit the model again");
}

static sfit_status read_seen(sfit_problem *problem, sfit_triples *triples, sfit_table *table) {
  const size_t labels = problem->label_count;
  sfit_cursor cursor = {problem->learnt, problem->learnt_bytes, false};
  const uint64_t count = sfit_cursor_u64(&cursor);
  if (count >= UINT32_MAX || problem->learnt_bytes != (count + 1) * KEY_BYTES) {
    return damaged(problem);
  }
  const char **names = problem->allocate(problem, count, sizeof *names);
  triples->firsts = problem->allocate(problem, count, sizeof *triples->firsts);
  triples->starts = problem->allocate(problem, labels * labels + 1, sizeof *triples->starts);
  if (names == NULL || triples->firsts == NULL || triples->starts == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t c = 0, least = 0; c < count; c++) {
    const uint64_t key = sfit_cursor_u64(&cursor);
    if (key < least || key >= labels * labels * labels) {
      return damaged(problem);
    }
    least = key + 1;
    const size_t pair = key / labels;
    triples->firsts[c] = (uint32_t)(key % labels);
    triples->starts[pair + 1]++;
    names[c] = join_labels(problem, (size_t[]){key % labels, pair / labels, pair % labels}, 3);
    if (names[c] == NULL) {
      return SFIT_NO_MEMORY;
    }
  }
  for (size_t pair = 0; pair < labels * labels; pair++) {
    triples->starts[pair + 1] += triples->starts[pair];
  }
  table->columns = count;
  table->names = names;
  return SFIT_OK;
}

sfit_status sfit_triples_create(sfit_problem *problem, sfit_chain *chain) {
  if (!is_second_order(problem) || problem->max_items < 3) {
    return SFIT_OK;
  }
  SFIT_TRY(check_labels(problem));
  sfit_triples *triples = problem->allocate(problem, 1, sizeof *triples);
  if (triples == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_table table = {
      .size = sizeof table, .name = "triple", .source = SFIT_SOURCE_CONSTANT, .separator = arrow};
  SFIT_TRY(problem->learnt_bytes > 0 ? read_seen(problem, triples, &table)
                                     : name_all(problem, &table));
  if (table.columns == 0) {
    return SFIT_OK;
  }
  triples->table = (size_t)STEPS + chain->steps;
  triples->count = table.columns;
  chain->triples = triples;
  return problem->add_table(problem, &table);
}

void sfit_triple_part(const sfit_chain *chain, const int32_t *labels, sfit_parts *parts) {
  const size_t i = (size_t)labels[0];
  const size_t j = (size_t)labels[1];
  const size_t k = (size_t)labels[2];
  const size_t count = sfit_triples_into(chain, j, k);
  size_t n = chain->triples->starts == NULL ? i : 0;
  while (n < count && sfit_triple_into(chain, j, k, n).first != i) {
    n++;
  }
  if (n < count) {
    parts->add(parts, chain->triples->table, 0, sfit_triple_into(chain, j, k, n).column);
  }
}

// ---- Preparing ----

static bool fill_sparse(const sfit_chain *chain, sfit_context *context, const double *scores,
                        sfit_triples_prepared *p) {
  const size_t labels = chain->labels;
  p->sparse = context->take(context, chain->triples->count, sizeof *p->sparse);
  for (size_t pair = 0; p->sparse != NULL && pair < labels * labels; pair++) {
    const size_t j = pair / labels;
    const size_t k = pair % labels;
    for (size_t n = 0; n < sfit_triples_into(chain, j, k); n++) {
      const sfit_triple triple = sfit_triple_into(chain, j, k, n);
      p->sparse[triple.column] =
          (sfit_sparse_triple){(uint32_t)(triple.first * chain->width + j),
                               (uint32_t)(j * chain->width + k), expm1(scores[triple.column])};
    }
  }
  return p->sparse != NULL;
}

// Numbers the pairs that are part of a triple, and turns the triples' cells into those numbers.
static bool list_pairs(const sfit_chain *chain, sfit_context *context, const double *steps,
                       sfit_triples_prepared *p) {
  const size_t cells = chain->labels * chain->width;
  const size_t count = chain->triples->count;
  uint32_t *numbers = context->take(context, cells, sizeof *numbers);
  p->pairs = context->take(context, 2 * count, sizeof *p->pairs);
  if (numbers == NULL || p->pairs == NULL) {
    return false;
  }
  memset(numbers, 0, cells * sizeof *numbers);
  for (size_t c = 0; c < count; c++) {
    numbers[p->sparse[c].before] = numbers[p->sparse[c].after] = 1;
  }
  for (size_t cell = 0; cell < cells; cell++) {
    if (numbers[cell] != 0) {
      numbers[cell] = (uint32_t)p->pair_count;
      p->pairs[p->pair_count++] = (sfit_listed_pair){(uint32_t)(cell / chain->width),
                                                     (uint32_t)(cell % chain->width), steps[cell]};
    }
  }
  for (size_t c = 0; c < count; c++) {
    p->sparse[c].before = numbers[p->sparse[c].before];
    p->sparse[c].after = numbers[p->sparse[c].after];
  }
  return true;
}

static bool fill_dense(const sfit_chain *chain, sfit_context *context, const double *scores,
                       sfit_triples_prepared *p) {
  const size_t labels = chain->labels;
  const size_t width = chain->width;
  const size_t cells = labels * labels * width;
  p->scores = context->take(context, 3 * cells, sizeof(double));
  if (p->scores == NULL) {
    return false;
  }
  memset(p->scores, 0, 3 * cells * sizeof(double));
  p->exp_forward = p->scores + cells;
  p->exp_backward = p->scores + 2 * cells;
  for (size_t j = 0; j < labels; j++) {
    for (size_t k = 0; k < labels; k++) {
      for (size_t n = 0; n < sfit_triples_into(chain, j, k); n++) {
        const sfit_triple triple = sfit_triple_into(chain, j, k, n);
        p->scores[(j * labels + triple.first) * width + k] = scores[triple.column];
        p->exp_backward[(j * labels + k) * width + triple.first] = scores[triple.column];
      }
    }
  }
  if (!p->needs_logs) {
    sfit_kernels_active()->exp(p->exp_forward, p->scores, cells);
    sfit_kernels_active()->exp(p->exp_backward, p->exp_backward, cells);
  }
  return true;
}

sfit_status sfit_triples_prepare(const sfit_chain *chain, sfit_context *context,
                                 const double *scores, sfit_chain_prepared *prepared) {
  sfit_triples_prepared *p = context->take(context, 1, sizeof *p);
  if (p == NULL) {
    return SFIT_NO_MEMORY;
  }
  prepared->triples = p;
  *p = (sfit_triples_prepared){.gaps = prepared->gaps,
                               .needs_logs = prepared->wild || chain->labels == 1};
  for (size_t cell = 0; cell < chain->labels * chain->width; cell++) {
    const double step = prepared->from[cell];
    p->needs_logs |= step > -INFINITY && prepared->shift - step > SFIT_SECOND_SAFE_SPREAD;
  }
  const size_t count = chain->triples->count;
  bool cancels = false;
  for (size_t c = 0; c < count; c++) {
    cancels |= scores[c] < LOWEST_SPARSE_SCORE;
    p->gaps |= scores[c] == -INFINITY;
    p->needs_logs |= scores[c] != -INFINITY && !(fabs(scores[c]) <= SFIT_SECOND_SAFE_SPREAD / 2);
  }
  const bool few = count * SPARSE_COST < chain->labels * chain->labels * chain->labels;
  if (!few || (cancels && chain->labels <= DENSE_LABELS)) {
    return fill_dense(chain, context, scores, p) ? SFIT_OK : SFIT_NO_MEMORY;
  }
  p->needs_logs |= cancels;
  const bool filled = fill_sparse(chain, context, scores, p) &&
                      (chain->steps || list_pairs(chain, context, prepared->exp_from, p));
  return filled ? SFIT_OK : SFIT_NO_MEMORY;
}
