// SPDX-License-Identifier: GPL-3.0-or-later
// The lattice in probability space. The recurrence is in core/kernels/segments.h.
#include "core/kernels/kernels.h"
#include "structures/semi_markov/lattice.h"

#include <math.h>

_Static_assert((int)SFIT_ROLE_SINGLE == SFIT_TAG_SINGLE && (int)SFIT_ROLE_FIRST == SFIT_TAG_FIRST &&
                   (int)SFIT_ROLE_LAST == SFIT_TAG_LAST && (int)SFIT_ROLES == SFIT_TAG_ROLES,
               "the kernel and the tags number the roles alike");

// Within this range no product of an item's factors underflows.
#define CONSTANT_RANGE 50.0

static bool exponentiate(double *factors, const double *scores, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (fabs(scores[i]) > CONSTANT_RANGE && scores[i] > -INFINITY) {
      return false;
    }
  }
  sfit_kernels_active()->exp(factors, scores, count);
  return true;
}

bool sfit_lattice_sum_scaled(sfit_lattice *lattice, bool constrained) {
  const sfit_segment_terms *scores = &lattice->scores;
  const sfit_segment_terms *factors = &lattice->factors;
  const sfit_segment_sums sums = {.items = lattice->items,
                                  .types = lattice->types,
                                  .width = lattice->width,
                                  .longest = lattice->longest,
                                  .reach = lattice->reach,
                                  .step_stride = lattice->step_stride,
                                  .constrained = constrained,
                                  .role_scores = scores->roles,
                                  .factors = *factors,
                                  .counts = lattice->counts,
                                  .enter = lattice->enter,
                                  .leave = lattice->leave,
                                  .open = lattice->open,
                                  .live = lattice->live};
  return exponentiate(factors->lengths, scores->lengths, lattice->longest * lattice->width) &&
         exponentiate(factors->wholes, scores->wholes,
                      sfit_lattice_whole(lattice, lattice->items, 0)) &&
         exponentiate(factors->steps, scores->steps, sfit_lattice_step_cells(lattice)) &&
         sfit_kernels_active()->sum_segments(&sums, &lattice->log_z);
}
