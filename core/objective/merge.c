// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/merge.h"

#include "core/base/memory.h"
#include "core/base/threads.h"

#include <string.h>

// Two attributes are taken as the same when 128 bits agree: sums, over their entries, of random
// numbers drawn from the entry's place and value. Sums can be taken a share of the data at a time.
typedef struct fingerprint {
  uint64_t halves[2];
} fingerprint;

static fingerprint draw(sfit_random random) {
  const uint64_t first = sfit_random_next(&random);
  return (fingerprint){{first, sfit_random_next(&random)}};
}

static void add_term(fingerprint *sum, fingerprint term) {
  sum->halves[0] += term.halves[0];
  sum->halves[1] += term.halves[1];
}

static void add_example(sfit_rows rows, size_t index, fingerprint *prints) {
  for (size_t r = 0; r < rows.count; r++) {
    const fingerprint of_row = draw(sfit_random_start(index, r));
    for (size_t e = rows.starts[r], end = rows.starts[r + 1]; e < end; e++) {
      fingerprint term = of_row;
      if (sfit_rows_value(&rows, e) != 1) {
        uint64_t bits = 0;
        memcpy(&bits, &rows.values[e], sizeof bits);
        term = draw(sfit_random_start(of_row.halves[0], bits));
      }
      add_term(&prints[rows.ids[e]], term);
    }
  }
}

// A team sums doubles, which hold sums of 32-bit parts exactly.
static void sum_on_team(const sfit_team *team, fingerprint *prints, size_t count) {
  enum { AT_ONCE = 1024 };
  double parts[AT_ONCE][2][2];
  for (size_t first = 0; sfit_team_size(team) > 1 && first < count; first += AT_ONCE) {
    const size_t some = sfit_min(AT_ONCE, count - first);
    for (size_t i = 0; i < 2 * some; i++) {
      const uint64_t half = prints[first + i / 2].halves[i % 2];
      parts[i / 2][i % 2][0] = (double)(half >> 32);
      parts[i / 2][i % 2][1] = (double)(uint32_t)half;
    }
    sfit_team_sum(team, (double *)parts, 4 * some);
    for (size_t i = 0; i < 2 * some; i++) {
      prints[first + i / 2].halves[i % 2] =
          ((uint64_t)parts[i / 2][i % 2][0] << 32) + (uint64_t)parts[i / 2][i % 2][1];
    }
  }
}

// Each share of the examples is summed into fingerprints of its own.
enum { MOST_SHARES = 4 };

typedef struct summing {
  const sfit_loss_setup *setup;
  sfit_source source;
  size_t shares;
  fingerprint *prints[MOST_SHARES]; // each [attributes]
} summing;

static void sum_share(void *context, size_t share) {
  summing *self = context;
  const sfit_dataset *data = self->setup->data;
  fingerprint *prints = self->prints[share] =
      sfit_allocate_aligned(data->vocabulary->attributes[self->source].names.count, sizeof *prints);
  const size_t end = data->count * (share + 1) / self->shares;
  for (size_t i = data->count * share / self->shares; prints != NULL && i < end; i++) {
    add_example(sfit_dataset_rows(data, i, self->source), data->records[i].index, prints);
  }
}

// Into the first share's.
static void join_shares(void *context, size_t first, size_t end) {
  const summing *self = context;
  for (size_t share = 1; share < self->shares; share++) {
    for (size_t a = first; a < end; a++) {
      add_term(&self->prints[0][a], self->prints[share][a]);
    }
  }
}

// Attributes that share their rows have seen the same columns, but one may have more from an older
// model.
static void add_columns(void *context, size_t first, size_t end) {
  const summing *self = context;
  const sfit_layout *layout = self->setup->layout;
  for (size_t t = 0; t < layout->block_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    for (size_t a = first; block->source == self->source && block->starts != NULL && a < end; a++) {
      for (size_t w = block->starts[a]; w < block->starts[a + 1]; w++) {
        add_term(&self->prints[0][a], draw(sfit_random_start(UINT64_MAX - t, block->kept[w])));
      }
    }
  }
}

// Where the search for a fingerprint starts among up to 2^32 slots.
static size_t home(fingerprint print, size_t slot_count) {
  return (size_t)((print.halves[0] >> 32) * slot_count >> 32);
}

// Numbers the groups in the order of their first attributes.
static bool find_groups(const fingerprint *prints, const sfit_attributes *attributes,
                        uint32_t *renamed, uint32_t *groups) {
  const size_t count = attributes->names.count;
  const size_t slot_count = 2 * count + 1;
  uint32_t *slots = sfit_allocate(slot_count, sizeof *slots); // a first attribute, plus 1
  if (slots == NULL) {
    return false;
  }
  uint32_t group_count = 0;
  for (uint32_t a = 0; a < count; a++) {
    __builtin_prefetch(&slots[home(prints[sfit_min((size_t)a + 16, count - 1)], slot_count)]);
    size_t i = home(prints[a], slot_count);
    while (slots[i] != 0 && memcmp(&prints[slots[i] - 1], &prints[a], sizeof *prints) != 0) {
      i = i + 1 < slot_count ? i + 1 : 0;
    }
    // A bias may have another penalty, and word vectors are left out of the fingerprints.
    const bool alone = attributes->kinds[a] == SFIT_ATTRIBUTE_BIAS ||
                       attributes->kinds[a] == SFIT_ATTRIBUTE_DIMENSION;
    if (slots[i] != 0 && !alone) {
      renamed[a] = SFIT_NO_ID;
      groups[a] = groups[slots[i] - 1];
    } else {
      renamed[a] = groups[a] = group_count++;
      slots[i] = alone ? slots[i] : a + 1;
    }
  }
  free(slots);
  return true;
}

static sfit_status group_source(const sfit_loss_setup *setup, sfit_source source, sfit_merge *merge,
                                sfit_error *error) {
  const sfit_dataset *data = setup->data;
  const sfit_attributes *attributes = &data->vocabulary->attributes[source];
  const size_t count = attributes->names.count;
  const int threads = sfit_threads_for(data->rows[source].entries, setup->threads);
  summing sums = {setup, source, sfit_min((size_t)threads, MOST_SHARES), {0}};
  sfit_threads_run(sums.shares, sum_share, &sums);
  uint32_t *renamed = merge->renaming.ids[source] = sfit_allocate(count, sizeof *renamed);
  uint32_t *groups = merge->groups.ids[source] = sfit_allocate(count, sizeof *groups);
  bool whole = renamed != NULL && groups != NULL;
  for (size_t share = 0; share < sums.shares; share++) {
    whole &= sums.prints[share] != NULL;
  }
  sfit_status status = sfit_team_allocated(setup->team, whole, error);
  if (status == SFIT_OK) {
    sfit_threads_split(count, threads, join_shares, &sums);
    sum_on_team(setup->team, sums.prints[0], count);
    sfit_threads_split(count, threads, add_columns, &sums);
    status = sfit_team_allocated(setup->team,
                                 find_groups(sums.prints[0], attributes, renamed, groups), error);
  }
  for (size_t share = 0; share < sums.shares; share++) {
    free(sums.prints[share]);
  }
  return status;
}

// The attributes of a group have the same columns, so the first stands for its group.
static bool merge_block(const sfit_block *block, const uint32_t *renamed, sfit_block *merged) {
  if (block->starts != NULL) {
    merged->starts = sfit_allocate(block->attributes + 1, sizeof *merged->starts);
    merged->kept = sfit_allocate(block->count, sizeof *merged->kept);
    if (merged->starts == NULL || merged->kept == NULL) {
      return false;
    }
  }
  for (size_t a = 0; a < block->attributes; a++) {
    if (renamed != NULL && renamed[a] == SFIT_NO_ID) {
      continue;
    }
    const size_t start = sfit_block_start(block, a);
    const size_t length = sfit_block_start(block, a + 1) - start;
    if (block->starts != NULL) {
      memcpy(merged->kept + merged->count, block->kept + start, length * sizeof *block->kept);
      merged->starts[merged->attributes + 1] = merged->count + length;
    }
    merged->attributes++;
    merged->count += length;
  }
  return true;
}

typedef enum transfer { COUNT, SUM, SHARE } transfer;

typedef struct walking {
  const sfit_merge *merge;
  const sfit_block *block;
  const sfit_block *merged;
  transfer what;
  const double *from;
  double *to;
} walking;

// A thread takes the attributes of some groups, in their order, so sums are the same for any
// number.
static void walk_groups(void *context, size_t first_group, size_t end_group) {
  const walking self = *(const walking *)context;
  const sfit_block *block = self.block;
  const uint32_t *groups = self.merge->groups.ids[block->source];
  float *copies = self.merge->copies;
  if (self.what == SUM) {
    const size_t first = sfit_block_start(self.merged, first_group);
    memset(self.to + self.merged->first + first, 0,
           (sfit_block_start(self.merged, end_group) - first) * sizeof *self.to);
  }
  for (size_t a = first_group; a < block->attributes; a++) { // no attribute is before its group
    const size_t group = groups != NULL ? groups[a] : a;
    if (group < first_group || group >= end_group) {
      continue;
    }
    size_t m = self.merged->first + sfit_block_start(self.merged, group);
    const size_t end = block->first + sfit_block_start(block, a + 1);
    for (size_t w = block->first + sfit_block_start(block, a); w < end; w++, m++) {
      if (self.what == COUNT) {
        copies[m] += 1;
      } else if (self.what == SUM) {
        self.to[m] += self.from[w];
      } else {
        self.to[w] = self.from[m] / copies[m];
      }
    }
  }
}

// Walks each weight with its merged one.
static void walk(const sfit_merge *merge, const sfit_layout *layout, transfer what,
                 const double *from, double *to) {
  for (size_t t = 0; t < layout->block_count; t++) {
    walking self = {merge, &layout->blocks[t], &merge->layout.blocks[t], what, from, to};
    sfit_threads_split(self.merged->attributes, sfit_threads_for(self.block->count, merge->threads),
                       walk_groups, &self);
  }
}

static bool merge_layout(const sfit_layout *layout, sfit_merge *merge) {
  sfit_layout *merged = &merge->layout;
  merged->blocks = sfit_allocate(layout->block_count, sizeof *merged->blocks);
  for (size_t t = 0; merged->blocks != NULL && t < layout->block_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    sfit_block *own = &merged->blocks[merged->block_count++];
    *own = (sfit_block){
        .source = block->source, .columns = block->columns, .first = merged->weight_count};
    if (!merge_block(block, merge->renaming.ids[block->source], own)) {
      return false;
    }
    merged->weight_count += own->count;
  }
  merge->copies = sfit_allocate_aligned(merged->weight_count, sizeof *merge->copies);
  if (merged->blocks == NULL || merge->copies == NULL) {
    return false;
  }
  walk(merge, layout, COUNT, NULL, NULL);
  return true;
}

static sfit_status find_merge(const sfit_loss_setup *setup, unsigned sources, sfit_merge *merge,
                              sfit_error *error) {
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    if ((sources >> s & 1U) != 0) {
      SFIT_TRY(group_source(setup, s, merge, error));
    }
  }
  return sfit_team_allocated(setup->team, merge_layout(setup->layout, merge), error);
}

sfit_status sfit_merge_create(const sfit_loss_setup *setup, unsigned sources, sfit_merge *merge,
                              sfit_error *error) {
  merge->threads = setup->threads;
  const sfit_status status = find_merge(setup, sources, merge, error);
  if (status != SFIT_OK) {
    sfit_merge_free(merge);
    *merge = (sfit_merge){0};
  }
  return status;
}

void sfit_merge_free(sfit_merge *merge) {
  sfit_layout_free(&merge->layout);
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    free(merge->renaming.ids[s]);
    free(merge->groups.ids[s]);
  }
  free(merge->copies);
}

void sfit_merge_weights(const sfit_merge *merge, const sfit_layout *layout, const double *weights,
                        double *merged) {
  walk(merge, layout, SUM, weights, merged);
}

void sfit_merge_expand(const sfit_merge *merge, const sfit_layout *layout, const double *merged,
                       double *weights) {
  walk(merge, layout, SHARE, merged, weights);
}
