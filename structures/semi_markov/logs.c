// SPDX-License-Identifier: GPL-3.0-or-later
// The lattice in log space: the sum for extreme scores, the best segmentations, and samples.
#include "core/base/logspace.h"
#include "core/base/memory.h"
#include "structures/semi_markov/lattice.h"

#include <string.h>

static void score_roles(sfit_lattice *lattice) {
  const size_t width = lattice->width;
  for (size_t i = 0; i < lattice->items; i++) {
    for (size_t t = 0; t < lattice->types; t++) {
      const double *in = lattice->table + i * lattice->table_stride + t;
      const double first = t < lattice->span_types ? in[lattice->types] : 0;
      const double last = t < lattice->span_types ? in[lattice->types + lattice->span_types] : 0;
      const double *tags = lattice->tag_scores + i * lattice->tag_stride + t;
      double *scores = lattice->scores.roles + sfit_lattice_role(lattice, i, SFIT_TAG_SINGLE) + t;
      scores[0] = *in + first + last + tags[0];
      scores[SFIT_TAG_FIRST * width] = *in + first + tags[SFIT_TAG_FIRST * width];
      scores[SFIT_TAG_LAST * width] = *in + last + tags[SFIT_TAG_LAST * width];
      scores[SFIT_TAG_MIDDLE * width] = *in + tags[SFIT_TAG_MIDDLE * width];
    }
  }
}

static double role_score(const sfit_lattice *lattice, size_t item, sfit_tag_role role,
                         size_t type) {
  return lattice->scores.roles[sfit_lattice_role(lattice, item, role) + type];
}

// terms[l] = the score of the segment of l + 1 items that ends at `item`, or with `forwards` of the
// one that starts there. Returns how many there are.
static size_t score_segments(const sfit_lattice *lattice, size_t item, size_t type, bool forwards,
                             double *terms) {
  const size_t count = sfit_min(lattice->longest, forwards ? lattice->items - item : item + 1);
  const double *lengths = lattice->scores.lengths + type;
  const sfit_tag_role far_end = forwards ? SFIT_TAG_LAST : SFIT_TAG_FIRST;
  terms[0] = role_score(lattice, item, SFIT_TAG_SINGLE, type) + lengths[0];
  double so_far = role_score(lattice, item, forwards ? SFIT_TAG_FIRST : SFIT_TAG_LAST, type);
  size_t l = 1;
  for (; l < count && so_far > -INFINITY; l++) {
    const size_t far = forwards ? item + l : item - l;
    terms[l] = so_far + role_score(lattice, far, far_end, type) + lengths[l * lattice->width];
    so_far += role_score(lattice, far, SFIT_TAG_MIDDLE, type);
  }
  for (size_t k = 0; k < sfit_min(l, lattice->reach); k++) {
    terms[k] +=
        lattice->scores.wholes[sfit_lattice_whole(lattice, forwards ? item : item - k, k) + type];
  }
  return l;
}

// The terms of leave[item][type], by length.
static size_t leave_terms(const sfit_lattice *lattice, size_t item, size_t type, double *terms) {
  const size_t count = score_segments(lattice, item, type, false, terms);
  for (size_t l = 0; l < count; l++) {
    terms[l] += lattice->enter[(item - l) * lattice->width + type];
  }
  return count;
}

// The terms of enter[item][type], by the type before.
static size_t enter_terms(const sfit_lattice *lattice, size_t item, size_t type, double *terms) {
  const size_t types = lattice->types;
  const double *steps = lattice->scores.steps + (item - 1) * lattice->step_stride;
  for (size_t s = 0; s < types; s++) {
    terms[s] = lattice->leave[(item - 1) * lattice->width + s] + steps[s * lattice->width + type];
  }
  return types;
}

static size_t largest(const double *terms, size_t count) {
  size_t best = 0;
  for (size_t i = 1; i < count; i++) {
    best = terms[i] > terms[best] ? i : best;
  }
  return best;
}

static double combine(const double *terms, size_t count, bool maximize) {
  return maximize ? terms[largest(terms, count)] : sfit_log_sum(terms, count);
}

static void forward(sfit_lattice *lattice, bool maximize) {
  const size_t types = lattice->types;
  double *terms = lattice->open;
  score_roles(lattice);
  for (size_t i = 0; i < lattice->items; i++) {
    for (size_t t = 0; t < types; t++) {
      lattice->enter[i * lattice->width + t] =
          i > 0 ? combine(terms, enter_terms(lattice, i, t, terms), maximize) : 0;
      lattice->leave[i * lattice->width + t] =
          combine(terms, leave_terms(lattice, i, t, terms), maximize);
    }
  }
  lattice->log_z = combine(lattice->leave + (lattice->items - 1) * lattice->width, types, maximize);
}

// Counts the segments that start at item i. From i on, `leave` holds the backward values, and
// enter[i] is replaced by its own.
static void count_segments(sfit_lattice *lattice, size_t i, size_t t) {
  double *terms = lattice->open;
  double *roles = lattice->counts.roles + t;
  const size_t count = score_segments(lattice, i, t, true, terms);
  for (size_t l = 0; l < count; l++) {
    terms[l] += lattice->leave[(i + l) * lattice->width + t];
    const double p = exp(lattice->enter[i * lattice->width + t] + terms[l] - lattice->log_z);
    lattice->counts.lengths[l * lattice->width + t] += p;
    if (l < lattice->reach) {
      lattice->counts.wholes[sfit_lattice_whole(lattice, i, l) + t] = p;
    }
    roles[sfit_lattice_role(lattice, i, l > 0 ? SFIT_TAG_FIRST : SFIT_TAG_SINGLE)] += p;
    roles[sfit_lattice_role(lattice, i + l, SFIT_TAG_LAST)] += l > 0 ? p : 0;
  }
  lattice->enter[i * lattice->width + t] = sfit_log_sum(terms, count);
}

// Counts the steps out of item i, and replaces leave[i] by its backward value.
static void count_steps(sfit_lattice *lattice, size_t i, size_t s) {
  const size_t types = lattice->types;
  const size_t row = i * lattice->step_stride + s * lattice->width;
  double *terms = lattice->open;
  for (size_t t = 0; t < types; t++) {
    terms[t] = lattice->scores.steps[row + t] + lattice->enter[(i + 1) * lattice->width + t];
    lattice->counts.steps[row + t] +=
        exp(lattice->leave[i * lattice->width + s] + terms[t] - lattice->log_z);
  }
  lattice->leave[i * lattice->width + s] = sfit_log_sum(terms, types);
}

void sfit_lattice_sum_logs(sfit_lattice *lattice, bool with_counts) {
  forward(lattice, false);
  if (!with_counts || lattice->log_z == -INFINITY) {
    return;
  }
  memset(lattice->counts.roles, 0,
         lattice->items * SFIT_TAG_ROLES * lattice->width * sizeof(double));
  for (size_t i = lattice->items; i-- > 0;) {
    for (size_t s = 0; s < lattice->types; s++) {
      if (i + 1 < lattice->items) {
        count_steps(lattice, i, s);
      } else {
        lattice->leave[i * lattice->width + s] = 0;
      }
    }
    for (size_t t = 0; t < lattice->types; t++) {
      count_segments(lattice, i, t);
    }
  }
}

double sfit_lattice_share(const sfit_lattice *lattice, sfit_segment segment) {
  const size_t last = segment.start + segment.length - 1;
  double *terms = lattice->open;
  const bool possible = segment.length <= leave_terms(lattice, last, segment.type, terms) &&
                        terms[segment.length - 1] > -INFINITY;
  return possible
             ? exp(terms[segment.length - 1] - lattice->leave[last * lattice->width + segment.type])
             : 0;
}

void sfit_lattice_maximize(sfit_lattice *lattice) {
  forward(lattice, true);
}

static size_t score_options(sfit_decisions *decisions, size_t step, const int32_t *output,
                            double *scores) {
  (void)output;
  sfit_segment_decisions *self = (sfit_segment_decisions *)decisions;
  const sfit_lattice *lattice = self->lattice;
  if (step == 0) {
    self->end = lattice->items;
    memcpy(scores, lattice->leave + (self->end - 1) * lattice->width,
           lattice->types * sizeof *scores);
    return lattice->types;
  }
  if (step % 2 == 1) {
    return leave_terms(lattice, self->end - 1, self->type, scores);
  }
  return self->end > 0 ? enter_terms(lattice, self->end, self->type, scores) : 0;
}

static void take_option(sfit_decisions *decisions, size_t step, size_t option, int32_t *output) {
  sfit_segment_decisions *self = (sfit_segment_decisions *)decisions;
  if (step % 2 == 0) {
    self->type = option;
    return;
  }
  self->end -= option + 1;
  sfit_spelling_write(self->spelling, (sfit_segment){self->end, option + 1, self->type}, output);
  if (self->end == 0 && self->spelling->reads_neighbour) {
    sfit_spelling_respell(self->spelling, output, self->lattice->items);
  }
}

sfit_segment_decisions sfit_lattice_decisions(const sfit_lattice *lattice,
                                              const sfit_spelling *spelling) {
  return (sfit_segment_decisions){.decisions = {lattice->items, 2 * lattice->items,
                                                sfit_max(lattice->types, lattice->longest),
                                                score_options, take_option},
                                  .lattice = lattice,
                                  .spelling = spelling};
}
