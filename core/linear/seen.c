// SPDX-License-Identifier: GPL-3.0-or-later
// The layout of `combinations: seen`. It takes time and memory by the size of the data, never by
// attributes times columns.
#include "core/base/memory.h"
#include "core/base/sort.h"
#include "core/linear/arrays.h"
#include "core/linear/layout.h"

#include <string.h>

typedef struct collector {
  sfit_parts parts;
  const sfit_oracle *oracle;
  const sfit_record *record;
  sfit_buffer *keys; // per table: (column, row of the data set)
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

static void collect(sfit_parts *parts, size_t table, size_t row, size_t column) {
  collector *c = (collector *)parts;
  add_key(&c->keys[table],
          sfit_key(column, c->record->first_row[c->oracle->tables[table].source] + row));
}

// A partly known output switches on the parts that every output which agrees with it has.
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
      if (example->marginals[t][cell] > 1 - 1e-9) {
        collect(&c->parts, t, cell / stride, cell % stride);
      }
    }
  }
  return SFIT_OK;
}

static sfit_status collect_gold(collector *c, const sfit_dataset *data, sfit_error *error) {
  sfit_workspace work;
  sfit_workspace_init(&work);
  sfit_status status = SFIT_OK;
  for (size_t i = 0; status == SFIT_OK && i < data->count; i++) {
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

// Turns (column, row) keys into distinct (column, attribute) keys.
static void cross(const sfit_block *block, const sfit_rows *rows, sfit_buffer *keys) {
  sfit_buffer pairs = {0};
  uint32_t *last = sfit_allocate(block->attributes, sizeof *last); // its latest column, plus 1
  pairs.failed = last == NULL || !sort_keys(keys);
  const bool constant = block->source == SFIT_SOURCE_CONSTANT;
  for (size_t k = 0; last != NULL && !pairs.failed && k < key_count(keys); k++) {
    const uint32_t column = sfit_key_high(key_array(keys)[k]);
    const uint32_t row = sfit_key_low(key_array(keys)[k]);
    const size_t end = constant ? 1 : rows->starts[(size_t)row + 1];
    for (size_t e = constant ? 0 : rows->starts[row]; e < end; e++) {
      const uint32_t a = constant ? 0 : rows->ids[e];
      if (last[a] != column + 1) {
        last[a] = column + 1;
        add_key(&pairs, sfit_key(column, a));
      }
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

static sfit_status start(collector *c, const sfit_dataset *data, sfit_layout *layout,
                         sfit_error *error) {
  if (c->keys == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (data->rows[s].count >= UINT32_MAX) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the data has over 4 billion rows, the limit for one process; use mpiexec");
    }
  }
  SFIT_TRY(sfit_layout_all(c->oracle, data->vocabulary, layout, error));
  return collect_gold(c, data, error);
}

static sfit_status build(collector *c, const sfit_dataset *data, const sfit_team *team,
                         sfit_layout *layout, sfit_error *error) {
  SFIT_TRY(sfit_team_agree(team, start(c, data, layout, error), error));
  layout->weight_count = 0;
  for (size_t t = 0; t < layout->block_count; t++) {
    sfit_block *block = &layout->blocks[t];
    cross(block, &data->rows[block->source], &c->keys[t]);
    SFIT_TRY(sfit_team_join(team, &c->keys[t], error));
    const bool filled = fill_block(block, &c->keys[t]);
    SFIT_TRY(sfit_team_allocated(team, filled, error));
    block->first = layout->weight_count;
    layout->weight_count += block->count;
  }
  return SFIT_OK;
}

sfit_status sfit_layout_seen(const sfit_oracle *oracle, const sfit_dataset *data,
                             const sfit_team *team, sfit_layout *layout, sfit_error *error) {
  collector c = {.parts = {sizeof(sfit_parts), collect},
                 .oracle = oracle,
                 .keys = sfit_allocate(oracle->table_count, sizeof *c.keys)};
  const sfit_status status = build(&c, data, team, layout, error);
  for (size_t t = 0; c.keys != NULL && t < oracle->table_count; t++) {
    sfit_buffer_free(&c.keys[t]);
  }
  free(c.keys);
  return status;
}
