// SPDX-License-Identifier: GPL-3.0-or-later
// Layouts of the pairs that are seen in training. They take time and memory by the size of the
// data, never by attributes times columns: a table has a bit for each pair only where that is the
// smaller, and else a list of keys to sort.
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/base/threads.h"
#include "core/linear/arrays.h"
#include "core/linear/layout.h"

#include <math.h>
#include <string.h>

typedef struct found_pairs {
  bool wanted;
  uint64_t *bits;   // [attributes][columns], or null
  sfit_buffer keys; // in their place: (column, row of the data set)
} found_pairs;

typedef struct collector {
  sfit_parts parts;
  const sfit_oracle *oracle;
  const sfit_record *record;
  const sfit_dataset *data;
  sfit_layout *layout;
  found_pairs *tables;
  double *frequencies; // [the layout's weights]
  // Each thread has a collector, for some of the examples.
  size_t first;
  size_t end;
  sfit_status status;
  sfit_error error;
} collector;

static void add_key(sfit_buffer *keys, uint64_t key) {
  sfit_buffer_add(keys, &key, sizeof key);
}

static size_t key_count(const sfit_buffer *keys) {
  return keys->length / sizeof(uint64_t);
}

static uint64_t *key_array(const sfit_buffer *keys) {
  return (uint64_t *)(void *)keys->bytes;
}

static bool sort_keys(sfit_buffer *keys) {
  uint64_t *spare = sfit_allocate(key_count(keys), sizeof *spare);
  keys->failed |= spare == NULL;
  if (!keys->failed && keys->length > 0) {
    sfit_sort_by_high(key_array(keys), spare, key_count(keys));
  }
  free(spare);
  return !keys->failed;
}

static void set_bit(uint64_t *bits, size_t bit) {
  bits[bit / 64] |= (uint64_t)1 << bit % 64;
}

static void collect(sfit_parts *parts, size_t table, size_t row, size_t column) {
  const collector *c = (const collector *)parts;
  const sfit_block *block = &c->layout->blocks[table];
  const size_t columns = block->columns;
  found_pairs *found = &c->tables[table];
  row += c->record->first_row[block->source];
  if (found->bits == NULL && found->wanted) {
    add_key(&found->keys, sfit_key(column, row));
  } else if (found->bits != NULL && block->source == SFIT_SOURCE_CONSTANT) {
    set_bit(found->bits, column);
  } else if (found->bits != NULL) {
    for (sfit_row_entry e = sfit_row_entries(&c->data->rows[block->source], row, row + 1);
         sfit_row_entry_next(&e);) {
      set_bit(found->bits, e.id * columns + column);
    }
  }
}

static void add_frequencies(sfit_parts *parts, size_t table, size_t row, size_t column) {
  const collector *c = (const collector *)parts;
  const sfit_source source = c->oracle->tables[table].source;
  const bool constant = source == SFIT_SOURCE_CONSTANT;
  const sfit_rows *rows = &c->data->rows[source];
  const size_t *starts =
      constant ? (const size_t[]){0, 1} : rows->starts + c->record->first_row[source] + row;
  for (size_t e = starts[0]; e < starts[1]; e++) {
    const size_t w =
        sfit_layout_find(c->layout, (sfit_pair){table, constant ? 0 : rows->ids[e], column});
    const double size = constant || rows->values == NULL ? 1 : fabs(rows->values[e]);
    if (w != SIZE_MAX) {
      c->frequencies[w] += c->record->weight * size;
    }
  }
}

// A partly known output switches on the parts that every output which agrees with it has. Where
// scores are log-probabilities, those are the parts that move them.
static sfit_status collect_certain(collector *c, sfit_workspace *work, sfit_example *example,
                                   const int32_t *gold) {
  const sfit_oracle *oracle = c->oracle;
  example->scores = (const double *const *)sfit_example_arrays(oracle, work, example->items, NULL);
  example->marginals = sfit_example_arrays(oracle, work, example->items, NULL);
  example->allowed = sfit_oracle_clamp(work, example, gold);
  if (example->scores == NULL || example->marginals == NULL || example->allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_oracle_prepare(oracle, work, example->scores));
  SFIT_TRY(sfit_oracle_expected(oracle, work, &example, 1));
  for (size_t t = 0; t < oracle->table_count; t++) {
    const size_t stride = oracle->strides[t];
    const size_t cells = sfit_source_rows(oracle->tables[t].source, example->items) * stride;
    for (size_t cell = 0; cell < cells; cell++) {
      const double count = example->marginals[t][cell];
      if (sfit_oracle_sums_parts(oracle) ? count > 1 - 1e-9 : count != 0) {
        c->parts.add(&c->parts, t, cell / stride, cell % stride);
      }
    }
  }
  return SFIT_OK;
}

static sfit_status collect_gold(collector *c, sfit_error *error) {
  const sfit_dataset *data = c->data;
  sfit_workspace work;
  sfit_workspace_init(&work);
  sfit_status status = SFIT_OK;
  for (size_t i = c->first; status == SFIT_OK && i < c->end; i++) {
    c->record = &data->records[i];
    if (c->record->weight == 0) {
      continue;
    }
    sfit_example example = sfit_oracle_record(c->oracle, c->record);
    const int32_t *gold = sfit_dataset_gold(data, i);
    status = sfit_dataset_unknowns(data, i) > 0
                 ? collect_certain(c, &work, &example, gold)
                 : sfit_oracle_parts(c->oracle, &work, &example, gold, &c->parts);
    sfit_arena_rewind(&work.scratch, (sfit_arena_mark){0});
    if (status != SFIT_OK) {
      sfit_error_write(error, sfit_dataset_place(data, i), "%s", work.error.message);
    }
  }
  sfit_workspace_free(&work);
  return status == SFIT_IMPOSSIBLE ? SFIT_INVALID : status;
}

static void add_pair(uint32_t column, uint32_t attribute, uint32_t *last, sfit_buffer *pairs) {
  if (last[attribute] != column + 1) {
    last[attribute] = column + 1;
    add_key(pairs, sfit_key(column, attribute));
  }
}

// Turns (column, row) keys into distinct (column, attribute) keys.
static void cross(const sfit_block *block, const sfit_rows *rows, sfit_buffer *keys) {
  sfit_buffer pairs = {0};
  uint32_t *last = sfit_allocate(block->attributes, sizeof *last); // its latest column, plus 1
  pairs.failed = last == NULL || !sort_keys(keys);
  const bool constant = block->source == SFIT_SOURCE_CONSTANT;
  for (size_t k = 0; last != NULL && !pairs.failed && k < key_count(keys); k++) {
    const uint32_t column = sfit_key_high(key_array(keys)[k]);
    const uint32_t row = sfit_key_low(key_array(keys)[k]);
    if (constant) {
      add_pair(column, 0, last, &pairs);
      continue;
    }
    for (sfit_row_entry e = sfit_row_entries(rows, row, (size_t)row + 1);
         sfit_row_entry_next(&e);) {
      add_pair(column, e.id, last, &pairs);
    }
  }
  free(last);
  sfit_buffer_free(keys);
  *keys = pairs;
}

// From (column, attribute) keys in any order, with repeats.
static bool fill_block(sfit_block *block, sfit_buffer *pairs) {
  uint64_t *keys = key_array(pairs);
  const size_t count = key_count(pairs);
  if (!sort_keys(pairs)) {
    return false;
  }
  for (size_t k = 0; k < count; k++) {
    keys[k] = sfit_key(sfit_key_low(keys[k]), sfit_key_high(keys[k]));
  }
  block->starts = sfit_allocate(block->attributes + 1, sizeof *block->starts);
  block->kept = sfit_allocate(count, sizeof *block->kept);
  if (block->starts == NULL || block->kept == NULL || !sort_keys(pairs)) {
    return false;
  }
  block->count = 0;
  for (size_t k = 0; k < count; k++) {
    if (k == 0 || keys[k] != keys[k - 1]) {
      block->kept[block->count++] = sfit_key_low(keys[k]);
      block->starts[(size_t)sfit_key_high(keys[k]) + 1]++;
    }
  }
  for (size_t a = 0; a < block->attributes; a++) {
    block->starts[a + 1] += block->starts[a];
  }
  return true;
}

static size_t word_count(const sfit_block *block) {
  return (block->attributes * block->columns + 63) / 64;
}

static bool fill_from_bits(sfit_block *block, const uint64_t *bits) {
  const size_t words = word_count(block);
  size_t count = 0;
  for (size_t i = 0; i < words; i++) {
    count += (size_t)__builtin_popcountll(bits[i]);
  }
  block->starts = sfit_allocate(block->attributes + 1, sizeof *block->starts);
  block->kept = sfit_allocate(count, sizeof *block->kept);
  if (block->starts == NULL || block->kept == NULL) {
    return false;
  }
  block->count = 0;
  for (size_t i = 0; i < words; i++) {
    for (uint64_t word = bits[i]; word != 0; word &= word - 1) {
      const size_t bit = 64 * i + (size_t)__builtin_ctzll(word);
      block->kept[block->count++] = (uint32_t)(bit % block->columns);
      block->starts[bit / block->columns + 1] = block->count;
    }
  }
  for (size_t a = 0; a < block->attributes; a++) {
    block->starts[a + 1] = sfit_max(block->starts[a + 1], block->starts[a]);
  }
  return true;
}

// One of `shares` collectors. A team joins keys, so it has no bits.
static bool start_collector(collector *c, sfit_pair_choice choice, size_t shares, bool alone) {
  enum { FEW_WORDS = 1 << 12 };
  c->parts.add = collect;
  c->tables = sfit_allocate(c->layout->block_count, sizeof *c->tables);
  for (size_t t = 0; c->tables != NULL && t < c->layout->block_count; t++) {
    const sfit_block *block = &c->layout->blocks[t];
    found_pairs *found = &c->tables[t];
    found->wanted =
        block->source == SFIT_SOURCE_CONSTANT ? choice.seen_transitions : choice.seen_combinations;
    const size_t most_words =
        sfit_max(c->data->rows[block->source].entries / 2 / shares, FEW_WORDS);
    if (found->wanted && alone && word_count(block) <= most_words &&
        (found->bits = sfit_allocate(word_count(block), sizeof *found->bits)) == NULL) {
      return false;
    }
  }
  return c->tables != NULL;
}

static void collect_share(void *context, size_t share) {
  collector *c = (collector *)context + share;
  c->status = collect_gold(c, &c->error);
}

static void join_pairs(const sfit_layout *layout, const found_pairs *from, found_pairs *to) {
  for (size_t t = 0; t < layout->block_count; t++) {
    for (size_t i = 0; to[t].bits != NULL && i < word_count(&layout->blocks[t]); i++) {
      to[t].bits[i] |= from[t].bits[i];
    }
    sfit_buffer_add(&to[t].keys, from[t].keys.bytes, from[t].keys.length);
    to[t].keys.failed |= from[t].keys.failed;
  }
}

// Leaves the pairs of all the collectors in the first.
static sfit_status collect_pairs(collector *all, size_t shares, sfit_pair_choice choice, bool alone,
                                 sfit_error *error) {
  const sfit_dataset *data = all->data;
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (data->rows[s].count >= UINT32_MAX) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the data has over 4 billion rows, the limit for one process; use mpiexec");
    }
  }
  for (size_t s = 0; s < shares; s++) {
    all[s].first = data->count * s / shares;
    all[s].end = data->count * (s + 1) / shares;
    SFIT_TRY(start_collector(&all[s], choice, shares, alone) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error));
  }
  sfit_threads_run(shares, collect_share, all);
  for (size_t s = 0; s < shares; s++) {
    if (all[s].status != SFIT_OK) {
      return SFIT_FAIL(error, all[s].status, "%s", all[s].error.message);
    }
    if (s > 0) {
      join_pairs(all->layout, all[s].tables, all->tables);
    }
  }
  return SFIT_OK;
}

static sfit_status keep_seen(const collector *c, const sfit_team *team, sfit_error *error) {
  sfit_layout *layout = c->layout;
  layout->weight_count = 0;
  for (size_t t = 0; t < layout->block_count; t++) {
    sfit_block *block = &layout->blocks[t];
    found_pairs *found = &c->tables[t];
    if (found->bits != NULL) {
      SFIT_TRY(fill_from_bits(block, found->bits) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error));
    } else if (found->wanted) {
      cross(block, &c->data->rows[block->source], &found->keys);
      SFIT_TRY(sfit_team_join(team, &found->keys, error));
      const bool filled = fill_block(block, &found->keys);
      SFIT_TRY(sfit_team_allocated(team, filled, error));
    }
    block->first = layout->weight_count;
    layout->weight_count += block->count;
  }
  return SFIT_OK;
}

static sfit_status choose_seen(collector c, sfit_pair_choice choice, int threads,
                               const sfit_team *team, sfit_error *error) {
  enum { MOST_SHARES = 8 }; // since each has bits of its own
  const size_t shares =
      sfit_min((size_t)sfit_threads_for(c.data->item_count * 16, threads), MOST_SHARES);
  collector all[MOST_SHARES];
  for (size_t s = 0; s < MOST_SHARES; s++) {
    all[s] = c;
  }
  sfit_status status = sfit_team_agree(
      team, collect_pairs(all, shares, choice, sfit_team_size(team) == 1, error), error);
  if (status == SFIT_OK) {
    status = keep_seen(all, team, error);
  }
  for (size_t s = 0; s < shares; s++) {
    for (size_t t = 0; all[s].tables != NULL && t < c.layout->block_count; t++) {
      free(all[s].tables[t].bits);
      sfit_buffer_free(&all[s].tables[t].keys);
    }
    free(all[s].tables);
  }
  return status;
}

static sfit_status keep_frequent(collector *c, double least, const sfit_team *team,
                                 sfit_error *error) {
  const size_t count = c->layout->weight_count;
  c->frequencies = sfit_allocate(count, sizeof *c->frequencies);
  SFIT_TRY(sfit_team_allocated(team, c->frequencies != NULL, error));
  c->parts.add = add_frequencies;
  SFIT_TRY(sfit_team_agree(team, collect_gold(c, error), error));
  sfit_team_sum(team, c->frequencies, count);
  bool *rare = sfit_allocate(count, sizeof *rare);
  if (rare == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t w = 0; w < count; w++) {
    rare[w] = c->frequencies[w] < least;
  }
  sfit_layout whole = *c->layout;
  const sfit_status status = sfit_layout_without(&whole, rare, c->layout, error);
  sfit_layout_free(&whole);
  free(rare);
  return status;
}

sfit_status sfit_layout_choose(const sfit_oracle *oracle, const sfit_dataset *data,
                               sfit_pair_choice choice, int threads, const sfit_team *team,
                               sfit_layout *layout, sfit_error *error) {
  SFIT_TRY(sfit_team_agree(team, sfit_layout_all(oracle, data->vocabulary, layout, error), error));
  choice.seen_combinations |= choice.min_frequency > 0;
  if (!choice.seen_combinations && !choice.seen_transitions) {
    return SFIT_OK;
  }
  collector c = {.parts = {.size = sizeof(sfit_parts)},
                 .oracle = oracle,
                 .data = data,
                 .layout = layout,
                 .end = data->count};
  sfit_status status = choose_seen(c, choice, threads, team, error);
  if (status == SFIT_OK && choice.min_frequency > 0) {
    status = keep_frequent(&c, choice.min_frequency, team, error);
  }
  free(c.frequencies);
  return status;
}
