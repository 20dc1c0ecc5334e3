// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/preconditioner.h"

#include "core/base/memory.h"
#include "core/base/pieces.h"
#include "core/base/threads.h"

#include <math.h>

static sfit_status set_up(sfit_preconditioner *self, sfit_error *error) {
  const sfit_loss_setup *setup = &self->setup;
  SFIT_TRY(sfit_team_allocated(setup->team, self->whitenings != NULL && self->word_means != NULL,
                               error));
  for (size_t t = 0; t < setup->layout->block_count; t++) {
    const sfit_block *block = &setup->layout->blocks[t];
    const bool renamed = setup->renaming != NULL && setup->renaming->ids[block->source] != NULL;
    // Mixing would move weights that l1 holds at 0.
    if (self->function->l1 == 0 && !renamed && sfit_whitening_suits(block)) {
      SFIT_TRY(sfit_whitening_create(setup, block, &self->whitenings[t], error));
      self->mixes = true;
    } else if (block->source != SFIT_SOURCE_CONSTANT && block->count > 0) {
      self->all_whitened = false;
    }
  }
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    SFIT_TRY(sfit_magnitudes_measure(setup, s, &self->magnitudes[s], error));
  }
  for (size_t t = 0; self->function->l1 == 0 && t < setup->layout->block_count; t++) {
    const sfit_block *block = &setup->layout->blocks[t];
    if (self->whitenings[t].block == NULL) {
      SFIT_TRY(sfit_word_means_create(setup, block, &self->magnitudes[block->source],
                                      &self->word_means[t], error));
      self->mixes |= self->word_means[t].count > 0;
    }
  }
  return SFIT_OK;
}

sfit_status sfit_preconditioner_create(const sfit_loss_setup *setup, const sfit_function *function,
                                       sfit_preconditioner *self, sfit_error *error) {
  *self = (sfit_preconditioner){
      .setup = *setup,
      .function = function,
      .whitenings = sfit_allocate(setup->layout->block_count, sizeof *self->whitenings),
      .word_means = sfit_allocate(setup->layout->block_count, sizeof *self->word_means),
      .all_whitened = true};
  const sfit_status status = set_up(self, error);
  if (status != SFIT_OK) {
    sfit_preconditioner_free(self);
  }
  return status;
}

void sfit_preconditioner_free(sfit_preconditioner *self) {
  for (size_t t = 0; self->whitenings != NULL && t < self->setup.layout->block_count; t++) {
    sfit_whitening_free(&self->whitenings[t]);
    if (self->word_means != NULL) {
      sfit_word_means_free(&self->word_means[t]);
    }
    if (self->factors != NULL) {
      sfit_factors_free(&self->factors[t]);
    }
  }
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    free(self->magnitudes[s].attributes);
  }
  sfit_sampled_free(&self->sampled);
  free(self->whitenings);
  free(self->word_means);
  free(self->factors);
  free(self->shift_free);
  *self = (sfit_preconditioner){0};
}

// ---- Scales ----

typedef struct table_job {
  const sfit_preconditioner *self;
  size_t table;
  double *diagonal;
} table_job;

static void set_scale(const sfit_function *function, size_t w, double h) {
  const double scale = sqrt(sfit_function_copies(function, w) / h);
  function->scales[w] = isnormal(scale) ? scale : 1;
}

// The square of one of the attribute's values. Outliers count only while the curvature shows them.
static double value_square(const sfit_magnitude *magnitude, double curvature) {
  return magnitude == NULL
             ? 1
             : fmin(magnitude->mean_square, fmax(sfit_magnitude_ordinary(magnitude), curvature));
}

// ratio^p. p is 3/8, or 3/4 where a sampled Hessian takes over the common attributes. Without one
// it is 1/2 for the dimensions of word vectors, which overlap far less than common words do.
static double softened(const sfit_preconditioner *self, size_t w, double ratio) {
  const bool *of_vectors = self->function->of_vectors;
  const double root = sqrt(ratio);
  const double fourth_root = sqrt(root);
  return self->sampling                        ? root * fourth_root
         : of_vectors != NULL && of_vectors[w] ? root
                                               : fourth_root * sqrt(fourth_root);
}

// With h the diagonal of the Hessian, scale^2 = 1 / h suits attributes that are not correlated, as
// after whitening. Every column is mixed alike, so there an attribute's weights share their mean h.
//
// Common words and tags overlap heavily: their differences are far flatter than h says, and
// dividing by it does more harm than good. So where some table is not whitened,
//
//   scale^2 = 1 / (h^p u^(1 - p))
//
// with u the curvature of an attribute that occurs once, which keeps the units right.
static void scale_attributes(void *context, size_t first_attribute, size_t end_attribute) {
  const table_job job = *(const table_job *)context;
  const sfit_function *function = job.self->function;
  const sfit_block *block = &job.self->setup.layout->blocks[job.table];
  const sfit_magnitude *magnitudes = job.self->magnitudes[block->source].attributes;
  const bool shared = job.self->all_whitened && job.self->whitenings[job.table].block != NULL;
  for (size_t a = first_attribute; a < end_attribute; a++) {
    const size_t first = block->first + sfit_block_start(block, a);
    const size_t end = block->first + sfit_block_start(block, a + 1);
    double sum = 0;
    for (size_t w = first; w < end; w++) {
      const double unit = value_square(magnitudes != NULL ? &magnitudes[a] : NULL, job.diagonal[w]);
      const double ridge = sfit_function_ridge(function, w);
      const double h = fmax(job.diagonal[w] + ridge, 1e-6 * unit);
      const double u = ridge + (job.self->sampling ? 0.2 : 0.05) * unit;
      set_scale(function, w, job.self->all_whitened ? h : u * softened(job.self, w, h / u));
      job.diagonal[w] =
          fmax(job.diagonal[w] + sfit_function_merged_ridge(function, w), 1e-6 * unit);
      sum += h;
    }
    for (size_t w = first; shared && w < end; w++) {
      set_scale(function, w, sum / (double)(end - first));
    }
  }
}

// Sets the function's scales from the loss's curvature in `diagonal`, and adds the penalty's to it.
static void set_scales(const sfit_preconditioner *self, double *diagonal) {
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    const sfit_block *block = &self->setup.layout->blocks[t];
    const int threads = block->count > SFIT_WORTH_THREADS ? self->function->threads : 1;
    sfit_threads_deal(block->attributes, threads, scale_attributes,
                      &(table_job){self, t, diagonal});
  }
}

// ---- Whitening ----

// Fits the whitenings to the scales.
static void update_whitenings(const sfit_preconditioner *self) {
  double curvatures[SFIT_WHITENING_ATTRIBUTES];
  double shares[SFIT_WHITENING_ATTRIBUTES];
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    sfit_whitening *whitening = &self->whitenings[t];
    if (whitening->block == NULL) {
      continue;
    }
    for (size_t a = 0, w = whitening->block->first; a < whitening->attributes; a++) {
      double squares = 0;
      double sum = 0;
      for (size_t c = 0; c < whitening->columns; c++, w++) {
        const double square = self->function->scales[w] * self->function->scales[w];
        squares += square;
        sum += sfit_function_ridge(self->function, w) * square;
      }
      curvatures[a] = (double)whitening->columns / squares;
      shares[a] = fmin(sum / (double)whitening->columns, 1);
    }
    sfit_whitening_update(whitening, curvatures, shares);
  }
}

// ---- All of it ----

static bool all_zero(const double *numbers, size_t count) {
  size_t i = 0;
  while (i < count && numbers[i] == 0) {
    i++;
  }
  return i == count;
}

// Overlaps matter only where some curvature is far above the penalty's, and a sample undoes them
// only if it is as far above its noise. Otherwise the scales alone do better.
static bool sampling_pays(const sfit_function *function, double noise, const double *diagonal) {
  const double least = 60 * 2 * function->l2 + 600 * noise;
  size_t w = 0;
  while (w < function->size && !(diagonal[w] > least)) {
    w++;
  }
  return w < function->size;
}

static sfit_status renew_sampled(sfit_preconditioner *self, sfit_loss *loss, const double *weights,
                                 sfit_error *error) {
  sfit_sampled_retire(&self->sampled);
  sfit_buffer entries = {0};
  sfit_status status = sfit_loss_sample_hessian(loss, weights, &entries, error);
  if (status == SFIT_OK) {
    sfit_sampled_free(&self->sampled);
    const bool done = sfit_sampled_create(self->function, &self->setup, &entries, &self->sampled);
    status = sfit_team_allocated(self->setup.team, done, error);
  }
  sfit_buffer_free(&entries);
  return status;
}

sfit_status sfit_preconditioner_renew(sfit_preconditioner *self, sfit_loss *loss,
                                      const double *weights, double *diagonal, sfit_error *error) {
  SFIT_TRY(sfit_loss_curvature(loss, weights, diagonal, error));
  // At 0 two outputs agree nowhere, so the first sample has to wait.
  const bool waits = all_zero(weights, self->function->size);
  self->sampling =
      self->function->sampled &&
      sampling_pays(self->function, waits ? 0 : sfit_loss_sample_noise(loss), diagonal);
  if (self->sampling && !waits) {
    SFIT_TRY(renew_sampled(self, loss, weights, error));
  } else {
    sfit_sampled_free(&self->sampled);
  }
  set_scales(self, diagonal);
  sfit_sampled_scale(&self->sampled);
  update_whitenings(self);
  return SFIT_OK;
}

sfit_status sfit_preconditioner_restore(sfit_preconditioner *self, sfit_cursor *bytes,
                                        sfit_error *error) {
  update_whitenings(self);
  const bool done =
      bytes->left == 0 || sfit_sampled_load(self->function, &self->setup, bytes, &self->sampled);
  bytes->failed |= sfit_sampled_in_use(&self->sampled) && !self->function->sampled;
  return sfit_team_allocated(self->setup.team, done, error);
}

void sfit_preconditioner_mix(const sfit_preconditioner *self, double *vector, bool transposed) {
  if (sfit_sampled_in_use(&self->sampled)) {
    sfit_sampled_mix(&self->sampled, vector, transposed);
    return;
  }
  for (size_t t = 0; t < self->setup.layout->block_count; t++) {
    if (self->whitenings[t].block != NULL) {
      sfit_whitening_mix(&self->whitenings[t], vector, transposed);
    }
    sfit_word_means_mix(&self->word_means[t], self->function->scales, vector, transposed);
  }
}
