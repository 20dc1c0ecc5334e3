// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/linear/layout.h"

#include "core/base/memory.h"

#include <string.h>

sfit_status sfit_layout_all(const sfit_oracle *oracle, const sfit_vocabulary *vocabulary,
                            sfit_layout *layout, sfit_error *error) {
  *layout = (sfit_layout){.blocks = sfit_allocate(oracle->table_count, sizeof *layout->blocks)};
  if (layout->blocks == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_table *table = &oracle->tables[t];
    const bool constant = table->source == SFIT_SOURCE_CONSTANT;
    const size_t attributes = constant ? 1 : vocabulary->attributes[table->source].names.count;
    if (table->columns >= UINT32_MAX) {
      return SFIT_FAIL(
          error, SFIT_INVALID,
          "the table '%s' has %zu columns, and the limit is 4 billion; use fewer labels",
          table->name, table->columns);
    }
    layout->blocks[layout->block_count++] = (sfit_block){.source = table->source,
                                                         .attributes = attributes,
                                                         .columns = table->columns,
                                                         .first = layout->weight_count,
                                                         .count = attributes * table->columns};
    layout->weight_count += attributes * table->columns;
  }
  return SFIT_OK;
}

static bool copy_block_without(const sfit_block *whole, const bool *left_out, sfit_block *block) {
  if (whole->starts == NULL && memchr(left_out, true, whole->count) == NULL) {
    return true;
  }
  block->starts = sfit_allocate(whole->attributes + 1, sizeof *block->starts);
  block->kept = sfit_allocate(whole->count, sizeof *block->kept);
  if (block->starts == NULL || block->kept == NULL) {
    return false;
  }
  block->count = 0;
  for (size_t a = 0; a < whole->attributes; a++) {
    for (size_t w = sfit_block_start(whole, a); w < sfit_block_start(whole, a + 1); w++) {
      if (!left_out[w]) {
        block->kept[block->count++] = (uint32_t)sfit_block_column(whole, w);
      }
    }
    block->starts[a + 1] = block->count;
  }
  return true;
}

sfit_status sfit_layout_without(const sfit_layout *whole, const bool *left_out, sfit_layout *layout,
                                sfit_error *error) {
  *layout = (sfit_layout){.blocks = sfit_allocate(whole->block_count, sizeof *layout->blocks)};
  bool copied = layout->blocks != NULL;
  for (size_t t = 0; copied && t < whole->block_count; t++) {
    sfit_block *block = &layout->blocks[layout->block_count++];
    *block = whole->blocks[t];
    block->first = layout->weight_count;
    copied = copy_block_without(&whole->blocks[t], left_out + whole->blocks[t].first, block);
    layout->weight_count += block->count;
  }
  if (!copied) {
    sfit_layout_free(layout);
    return SFIT_OUT_OF_MEMORY(error);
  }
  return SFIT_OK;
}

static int in_layout_order(const void *left, const void *right) {
  const sfit_pair *a = left;
  const sfit_pair *b = right;
  if (a->table != b->table) {
    return a->table < b->table ? -1 : 1;
  }
  if (a->attribute != b->attribute) {
    return a->attribute < b->attribute ? -1 : 1;
  }
  return (a->column > b->column) - (a->column < b->column);
}

// Merges sorted pairs into a sparse block.
static bool add_to_block(sfit_block *block, const sfit_pair *pairs, size_t count) {
  uint32_t *kept = sfit_allocate(block->count + count, sizeof *kept);
  if (kept == NULL) {
    return false;
  }
  size_t w = 0;
  size_t p = 0;
  for (size_t a = 0; a < block->attributes; a++) {
    for (const size_t end = block->starts[a + 1];
         w < end || (p < count && pairs[p].attribute == a);) {
      const bool own =
          w < end && (p == count || pairs[p].attribute > a || block->kept[w] < pairs[p].column);
      kept[w + p] = own ? block->kept[w] : (uint32_t)pairs[p].column;
      w += own;
      p += !own;
    }
    block->starts[a + 1] = w + p;
  }
  free(block->kept);
  block->kept = kept;
  block->count += count;
  return true;
}

bool sfit_layout_add(sfit_layout *layout, sfit_pair *pairs, size_t count) {
  if (count == 0) {
    return true;
  }
  qsort(pairs, count, sizeof *pairs, in_layout_order);
  layout->weight_count = 0;
  for (size_t t = 0, first = 0, end = 0; t < layout->block_count; t++, first = end) {
    sfit_block *block = &layout->blocks[t];
    while (end < count && pairs[end].table == t) {
      end++;
    }
    if (end > first && !add_to_block(block, pairs + first, end - first)) {
      return false;
    }
    block->first = layout->weight_count;
    layout->weight_count += block->count;
  }
  return true;
}

void sfit_layout_free(sfit_layout *layout) {
  for (size_t t = 0; layout->blocks != NULL && t < layout->block_count; t++) {
    free(layout->blocks[t].starts);
    free(layout->blocks[t].kept);
  }
  free(layout->blocks);
  *layout = (sfit_layout){0};
}

size_t sfit_layout_find(const sfit_layout *layout, sfit_pair pair) {
  const sfit_block *block = &layout->blocks[pair.table];
  size_t low = sfit_block_start(block, pair.attribute);
  if (block->starts == NULL) {
    return block->first + low + pair.column;
  }
  for (size_t high = block->starts[pair.attribute + 1]; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (block->kept[middle] == pair.column) {
      return block->first + middle;
    }
    if (block->kept[middle] < pair.column) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return SIZE_MAX;
}

sfit_pair sfit_layout_pair(const sfit_layout *layout, size_t weight) {
  const sfit_block *block = layout->blocks;
  while (weight >= block->first + block->count) {
    block++;
  }
  const size_t w = weight - block->first;
  size_t low = 0; // the last attribute that starts at or before w
  for (size_t high = block->attributes; high - low > 1;) {
    const size_t middle = low + (high - low) / 2;
    if (sfit_block_start(block, middle) <= w) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return (sfit_pair){(size_t)(block - layout->blocks), low, sfit_block_column(block, w)};
}
