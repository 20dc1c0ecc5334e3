// SPDX-License-Identifier: GPL-3.0-or-later
// The lattice in probability space. The recurrence is in core/kernels/segments.h.
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"
#include "structures/semi_markov/lattice.h"

#include <math.h>
#include <string.h>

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

static bool exponentiate_once(sfit_term_state *state, double *factors, const double *scores,
                              size_t count) {
  state->exponentiated = state->exponentiated || exponentiate(factors, scores, count);
  return state->exponentiated;
}

static bool find_step_factors(sfit_lattice *lattice) {
  const size_t cells = sfit_lattice_step_cells(lattice);
  const size_t types = lattice->types;
  const size_t width = lattice->width;
  if (lattice->steps_state.exponentiated) {
    return true;
  }
  if (!exponentiate(lattice->factors.steps, lattice->scores.steps, cells)) {
    return false;
  }
  memset(lattice->steps_back, 0, cells * sizeof *lattice->steps_back);
  for (size_t first = 0; first < cells; first += types * width) {
    for (size_t s = 0; s < types; s++) {
      for (size_t t = 0; t < types; t++) {
        lattice->steps_back[first + t * width + s] = lattice->factors.steps[first + s * width + t];
      }
    }
  }
  lattice->steps_state.exponentiated = true;
  return true;
}

static sfit_segment_sums sums_of(const sfit_lattice *lattice, bool constrained) {
  return (sfit_segment_sums){.items = lattice->items,
                             .types = lattice->types,
                             .span_types = lattice->span_types,
                             .width = lattice->width,
                             .longest = lattice->longest,
                             .reach = lattice->reach,
                             .step_stride = lattice->step_stride,
                             .tag_stride = lattice->tag_stride,
                             .constrained = constrained,
                             .table = lattice->table,
                             .table_stride = lattice->table_stride,
                             .tag_scores = lattice->tag_scores,
                             .tag_factors = lattice->tag_factors,
                             .factors = lattice->factors,
                             .steps_back = lattice->steps_back,
                             .counts = lattice->counts,
                             .packed = lattice->packed,
                             .enter = lattice->enter,
                             .enter_back = lattice->enter_back,
                             .leave = lattice->leave,
                             .open = lattice->open,
                             .live = lattice->live};
}

bool sfit_lattice_sum_scaled(sfit_lattice *lattice, bool constrained) {
  const sfit_segment_terms *scores = &lattice->scores;
  const sfit_segment_terms *factors = &lattice->factors;
  const size_t tag_cells = (lattice->items - 1) * lattice->tag_stride + SFIT_ROLES * lattice->width;
  const sfit_segment_sums sums = sums_of(lattice, constrained);
  return exponentiate_once(&lattice->tags_state, lattice->tag_factors, lattice->tag_scores,
                           tag_cells) &&
         exponentiate_once(&lattice->lengths_state, factors->lengths, scores->lengths,
                           lattice->length_rows * lattice->width) &&
         exponentiate(factors->wholes, scores->wholes,
                      sfit_lattice_whole(lattice, lattice->items, 0)) &&
         find_step_factors(lattice) && sfit_kernels_active()->sum_segments(&sums, &lattice->log_z);
}

void sfit_lattice_count_roles(const sfit_lattice *lattice, double coefficient, double *marginals) {
  const sfit_segment_sums sums = sums_of(lattice, false);
  sfit_kernels_active()->count_roles(&sums, coefficient, marginals);
}

// ---- Samples, and the shares of segments ----
// An output is drawn from its end. Each forward value is a sum, and a draw takes its terms from a
// uniform share of it until nothing is left. Rounding never makes it end on a term of 0.

// The type of the segment before one of `type` that starts at item i. O is likeliest, and last.
static size_t draw_type_before(const sfit_lattice *lattice, size_t i, size_t type, double uniform) {
  const size_t width = lattice->width;
  const double *steps = lattice->factors.steps + (i - 1) * lattice->step_stride + type;
  double left = uniform * lattice->enter[i * width + type];
  size_t drawn = 0;
  for (size_t s = lattice->types; left >= 0 && s-- > 0;) {
    const double term = lattice->leave[(i - 1) * width + s] * steps[s * width];
    drawn = term > 0 ? s : drawn;
    left -= term;
  }
  return drawn;
}

static double role_factor(const sfit_lattice *lattice, size_t i, sfit_tag_role role, size_t type) {
  return lattice->factors.roles[sfit_lattice_role(lattice, i, role) + type];
}

// The term of leave[j][type] for the segment of l + 1 items. `later` is the factor of its items
// after the first, and moves on to that of the next longer segment.
static double leave_term(const sfit_lattice *lattice, size_t j, size_t type, size_t l,
                         double *later) {
  const size_t i = j - l;
  double term = lattice->enter[i * lattice->width + type] *
                role_factor(lattice, i, sfit_role_at(true, l == 0), type) * *later *
                lattice->factors.lengths[l * lattice->width + type];
  if (l < lattice->reach) {
    term *= lattice->factors.wholes[sfit_lattice_whole(lattice, i, l) + type];
  }
  *later *= role_factor(lattice, i, sfit_role_at(false, l == 0), type);
  return term;
}

// The length of a span of `type` that ends at item j.
static size_t draw_length(const sfit_lattice *lattice, size_t j, size_t type, double uniform) {
  double left = uniform * lattice->leave[j * lattice->width + type];
  double later = 1;
  size_t drawn = 0;
  for (size_t l = 0; left >= 0 && l < sfit_min(lattice->longest, j + 1); l++) {
    const double term = leave_term(lattice, j, type, l, &later);
    drawn = term > 0 ? l : drawn;
    left -= term;
  }
  return drawn + 1;
}

double sfit_lattice_share_scaled(const sfit_lattice *lattice, sfit_segment segment) {
  const size_t j = segment.start + segment.length - 1;
  const double all = lattice->leave[j * lattice->width + segment.type];
  double later = 1;
  double term = 0;
  for (size_t l = 0; segment.length <= lattice->longest && l < segment.length; l++) {
    term = leave_term(lattice, j, segment.type, l, &later);
  }
  return all > 0 ? fmin(term / all, 1) : 0;
}

void sfit_lattice_sample_scaled(const sfit_lattice *lattice, const sfit_spelling *spelling,
                                sfit_context *context, int32_t *output) {
  const double *last = lattice->leave + (lattice->items - 1) * lattice->width;
  double total = 0;
  for (size_t t = 0; t < lattice->types; t++) {
    total += last[t];
  }
  size_t type = sfit_draw(last, lattice->types, context->uniform(context) * total);
  for (size_t end = lattice->items; end > 0;) {
    if (type < lattice->span_types) {
      const size_t length = draw_length(lattice, end - 1, type, context->uniform(context));
      end -= length;
      sfit_spelling_write(spelling, (sfit_segment){end, length, type}, output);
    } else {
      output[--end] = spelling->types[type].tags[SFIT_TAG_SINGLE];
    }
    type = end > 0 ? draw_type_before(lattice, end, type, context->uniform(context)) : type;
  }
  if (spelling->reads_neighbour) {
    sfit_spelling_respell(spelling, output, lattice->items);
  }
}
