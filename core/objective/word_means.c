// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/word_means.h"

#include "core/base/memory.h"

#include <math.h>

static void add_vectors(const sfit_rows *rows, double weight, double *sums) {
  for (size_t u = 0; u < rows->use_count; u++) {
    const sfit_vectors *vectors = rows->uses[u].vectors;
    for (size_t r = 0; r < rows->count; r++) {
      const uint32_t word = rows->words[r * rows->use_count + u];
      if (word == SFIT_NO_ID) {
        continue;
      }
      const float *values = vectors->values + word * vectors->dimensions;
#pragma omp simd
      for (size_t d = 0; d < vectors->dimensions; d++) {
        sums[d] += weight * values[d];
      }
    }
    sums += vectors->dimensions;
  }
}

static void list_attributes(const sfit_loss_setup *setup, sfit_word_means *self) {
  const sfit_source source = self->block->source;
  const sfit_rows *all = &setup->data->rows[source];
  for (size_t u = 0, next = 0; u < all->use_count; u++) {
    for (size_t d = 0; d < all->uses[u].vectors->dimensions; d++) {
      self->attributes[next++] = sfit_layout_attribute(setup, source, all->uses[u].ids[d]);
    }
  }
}

// An attribute that is 1 in every row, by the block's numbers; or SFIT_NO_ID.
static uint32_t find_constant(const sfit_loss_setup *setup, sfit_source source,
                              const sfit_magnitudes *magnitudes) {
  const sfit_attributes *attributes = &setup->data->vocabulary->attributes[source];
  for (uint32_t id = 0; id < attributes->names.count; id++) {
    const uint32_t a = sfit_layout_attribute(setup, source, id);
    const uint8_t kind = attributes->kinds[id];
    if (a != SFIT_NO_ID && (kind == SFIT_ATTRIBUTE_INDICATOR || kind == SFIT_ATTRIBUTE_BIAS) &&
        fabs(magnitudes->attributes[a].count / magnitudes->rows - 1) < 1e-9) {
      return a;
    }
  }
  return SFIT_NO_ID;
}

static sfit_status measure_means(const sfit_loss_setup *setup, const sfit_block *block,
                                 const sfit_magnitudes *magnitudes, sfit_word_means *self,
                                 sfit_error *error) {
  const sfit_dataset *data = setup->data;
  const sfit_rows *all = &data->rows[block->source];
  size_t count = 0;
  for (size_t u = 0; magnitudes->attributes != NULL && u < all->use_count; u++) {
    count += all->uses[u].vectors->dimensions;
  }
  const uint32_t constant =
      count > 0 ? find_constant(setup, block->source, magnitudes) : SFIT_NO_ID;
  if (constant == SFIT_NO_ID) {
    return SFIT_OK;
  }
  *self = (sfit_word_means){.block = block,
                            .count = count,
                            .attributes = sfit_allocate(count, sizeof *self->attributes),
                            .means = sfit_allocate(count, sizeof *self->means),
                            .constants = sfit_allocate(block->columns, sizeof *self->constants)};
  const bool ready = self->attributes != NULL && self->means != NULL && self->constants != NULL;
  SFIT_TRY(sfit_team_allocated(setup->team, ready, error));
  list_attributes(setup, self);
  for (size_t i = 0; i < data->count; i++) {
    const sfit_rows rows = sfit_dataset_rows(data, i, block->source);
    add_vectors(&rows, data->records[i].weight / magnitudes->rows, self->means);
  }
  sfit_team_sum(setup->team, self->means, count);
  for (size_t w = sfit_block_start(block, constant); w < sfit_block_start(block, constant + 1);
       w++) {
    self->constants[sfit_block_column(block, w)] = w + 1;
  }
  return SFIT_OK;
}

sfit_status sfit_word_means_create(const sfit_loss_setup *setup, const sfit_block *block,
                                   const sfit_magnitudes *magnitudes, sfit_word_means *self,
                                   sfit_error *error) {
  const sfit_status status = measure_means(setup, block, magnitudes, self, error);
  if (status != SFIT_OK) {
    sfit_word_means_free(self);
    *self = (sfit_word_means){0};
  }
  return status;
}

void sfit_word_means_free(sfit_word_means *self) {
  free(self->attributes);
  free(self->means);
  free(self->constants);
}

void sfit_word_means_mix(const sfit_word_means *self, const double *scales, double *vector,
                         bool transposed) {
  const sfit_block *block = self->block;
  for (size_t d = 0; d < self->count; d++) {
    const size_t a = self->attributes[d];
    if (a == SFIT_NO_ID) {
      continue;
    }
    for (size_t w = sfit_block_start(block, a); w < sfit_block_start(block, a + 1); w++) {
      const size_t place = self->constants[sfit_block_column(block, w)];
      if (place == 0) {
        continue;
      }
      const size_t own = block->first + w;
      const size_t constant = block->first + place - 1;
      const double share = self->means[d] * scales[own] / scales[constant];
      vector[transposed ? own : constant] -= share * vector[transposed ? constant : own];
    }
  }
}
