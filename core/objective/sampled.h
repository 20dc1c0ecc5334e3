// SPDX-License-Identifier: GPL-3.0-or-later
// The preconditioner for text, from the sampled Hessian G'G of core/loss/differences.h.
//
// Common attributes overlap: a pair of tags implies both tags, and a word nearly implies its tag.
// Their differences are thousands of times flatter than the diagonal says. So the thousand or so
// weights with the most curvature, the frequent ones, get their whole block of the Hessian,
//
//   U'U = Gf' Gf + the penalty's curvature        with G = [Gf Gr]
//
// The rare weights keep a scale each, S. When they move, the frequent ones make up for as much of
// it as they can. The map from an optimizer's coordinates z to the weights is
//
//   rare = S z_r        frequent = inverse(U) (b z_f - inverse(U') Gf' Gr rare)
//
// where b is the scale of every frequent weight.
#ifndef SFIT_CORE_OBJECTIVE_SAMPLED_H
#define SFIT_CORE_OBJECTIVE_SAMPLED_H

#include "core/base/buffer.h"
#include "core/base/compressed.h"
#include "core/loss/loss.h"
#include "core/objective/cholesky.h"
#include "core/objective/function.h"

// Some of G's columns.
typedef struct sfit_sampled_part {
  size_t count;
  const uint32_t *weights; // [count]
  sfit_compressed by_row;
  sfit_compressed by_weight;
  double *vector; // [count]
} sfit_sampled_part;

// Zeroed, it is not in use.
typedef struct sfit_sampled {
  const sfit_function *function;
  const sfit_loss_setup *setup;
  sfit_sampled_part frequent;
  sfit_sampled_part rare;
  size_t word_count; // the last of the rare ones are no weights, but columns of word_columns.h
  sfit_cholesky factor;
  uint32_t *weights; // those in G, by falling curvature
  double *per_row;   // [G's rows]; it owns the parts' vectors too
} sfit_sampled;

// `g` is as sfit_differences_draw writes it, and is freed as soon as it is read. It stays out of
// use if G is empty, or has values too large to square. False if no memory is left.
bool sfit_sampled_create(const sfit_function *function, const sfit_loss_setup *setup,
                         sfit_buffer *g, sfit_sampled *self);
// Frees all that sfit_sampled_store does not need.
void sfit_sampled_retire(sfit_sampled *self);
void sfit_sampled_free(sfit_sampled *self);

static inline bool sfit_sampled_in_use(const sfit_sampled *self) {
  return self->frequent.count > 0;
}

// Sets the function's scales of the frequent weights.
void sfit_sampled_scale(const sfit_sampled *self);
// The function's `mix`.
void sfit_sampled_mix(const sfit_sampled *self, double *vector, bool transposed);

// For a checkpoint. Loading fails the cursor on bad bytes, and is false if no memory is left.
void sfit_sampled_store(const sfit_sampled *self, sfit_buffer *bytes);
bool sfit_sampled_load(const sfit_function *function, const sfit_loss_setup *setup,
                       sfit_cursor *bytes, sfit_sampled *self);

#endif
