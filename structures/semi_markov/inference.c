// SPDX-License-Identifier: GPL-3.0-or-later
// The operations that run on the lattice, and the way from its counts back to an example's tables.
#include "core/base/memory.h"
#include "structures/semi_markov/load.h"

#include <math.h>
#include <string.h>

#define NONE_ALLOWED(error)                                                                        \
  SFIT_FAIL(error, SFIT_IMPOSSIBLE, "no segmentation meets the constraints")

static void clear_counts(sfit_lattice *lattice) {
  memset(lattice->counts.wholes, 0,
         sfit_lattice_whole(lattice, lattice->items, 0) * sizeof(double));
  memset(lattice->counts.lengths, 0, lattice->longest * lattice->width * sizeof(double));
  memset(lattice->counts.steps, 0, sfit_lattice_step_cells(lattice) * sizeof(double));
}

// Sums over a lattice that is loaded. Returns whether that was done in probability space.
static bool solve(sfit_lattice *lattice, bool constrained, bool with_counts) {
  clear_counts(lattice);
  if (sfit_lattice_sum_scaled(lattice, constrained)) {
    return true;
  }
  clear_counts(lattice);
  sfit_lattice_sum_logs(lattice, with_counts);
  return false;
}

static void add_scaled(double *to, const double *from, size_t count, double coefficient) {
  for (size_t i = 0; i < count; i++) {
    to[i] += coefficient * from[i];
  }
}

static void add_counts(const sfit_segment_model *model, const sfit_lattice *lattice,
                       const sfit_example *example) {
  const size_t types = lattice->types;
  const size_t width = lattice->width;
  sfit_lattice_count_roles(lattice, example->coefficient, example->marginals[SFIT_SEGMENTS_ITEM]);
  for (size_t t = 0; t < model->spelling.span_types; t++) {
    for (size_t l = 0; l < lattice->longest; l++) {
      example->marginals[SFIT_SEGMENTS_LENGTH][t * model->max_length + l] +=
          example->coefficient * lattice->counts.lengths[l * width + t];
    }
  }
  for (size_t i = 0; i < lattice->items; i++) {
    for (size_t l = 0; l < lattice->reach; l++) {
      add_scaled(example->marginals[model->whole_table] +
                     (i * SFIT_SEGMENT_REACH + l) * example->strides[model->whole_table],
                 lattice->counts.wholes + sfit_lattice_whole(lattice, i, l),
                 model->spelling.span_types, example->coefficient);
    }
  }
  const size_t step_cells = model->has_transitions ? sfit_lattice_step_cells(lattice) : 0;
  for (size_t i = 0; i * types * width < step_cells; i++) {
    for (size_t s = 0; s < types; s++) {
      const double *counts = lattice->counts.steps + (i * types + s) * width;
      add_scaled(example->marginals[SFIT_SEGMENTS_TRANSITION] + s * types, counts, types,
                 example->coefficient);
      if (model->has_steps) {
        add_scaled(example->marginals[SFIT_SEGMENTS_STEP] +
                       i * example->strides[SFIT_SEGMENTS_STEP] + s * types,
                   counts, types, example->coefficient);
      }
    }
  }
}

static sfit_status sum(const sfit_segment_model *model, sfit_context *context,
                       sfit_example *const *batch, size_t count, bool with_counts) {
  size_t most = 1;
  for (size_t e = 0; e < count; e++) {
    most = sfit_max(most, batch[e]->items);
  }
  sfit_lattice lattice;
  SFIT_TRY(sfit_lattice_reserve(model, context, most, &lattice));
  for (size_t e = 0; e < count; e++) {
    solve(&lattice, sfit_lattice_load(model, batch[e], false, &lattice), with_counts);
    batch[e]->log_z = lattice.log_z;
    if (with_counts && lattice.log_z > -INFINITY) {
      add_counts(model, &lattice, batch[e]);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_segments_log_partition(const void *self, sfit_context *context,
                                        sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, false);
}

sfit_status sfit_segments_expected(const void *self, sfit_context *context,
                                   sfit_example *const *batch, size_t count) {
  return sum(self, context, batch, count, true);
}

sfit_status sfit_segments_marginals(const void *self, sfit_context *context,
                                    const sfit_example *example, double *probabilities) {
  const sfit_segment_model *model = self;
  sfit_lattice lattice;
  SFIT_TRY(sfit_lattice_reserve(model, context, example->items, &lattice));
  solve(&lattice, sfit_lattice_load(model, example, true, &lattice), true);
  if (lattice.log_z == -INFINITY) {
    return NONE_ALLOWED(context->error);
  }
  sfit_lattice_count_roles(&lattice, 0, NULL);
  memset(probabilities, 0, example->items * example->values * sizeof *probabilities);
  for (size_t i = 0; i < lattice.items; i++) {
    for (size_t t = 0; t < lattice.types; t++) {
      for (sfit_tag_role role = 0; role < SFIT_TAG_ROLES; role++) {
        const int32_t tag = model->spelling.types[t].tags[role];
        if (tag != SFIT_NO_TAG && !sfit_step_tells_tag(&model->spelling, &lattice, i, role)) {
          probabilities[i * example->values + (size_t)tag] +=
              lattice.counts.roles[sfit_lattice_role(&lattice, i, role) + t];
        }
      }
    }
  }
  const size_t types = lattice.types;
  for (size_t i = 0; lattice.tags_in_steps && i + 1 < lattice.items; i++) {
    double *row = probabilities + (i + model->spelling.marks_starts) * example->values;
    const double *counts = lattice.counts.steps + i * lattice.step_stride;
    for (size_t s = 0; s < types; s++) {
      for (size_t t = 0; t < types; t++) {
        const int32_t tag = sfit_step_tag(&model->spelling, s, t);
        if (tag != SFIT_NO_TAG) {
          row[tag] += counts[s * lattice.width + t];
        }
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_segments_span_probabilities(const void *self, sfit_context *context,
                                             const sfit_example *example, sfit_tagged_span *spans,
                                             size_t count) {
  const sfit_segment_model *model = self;
  sfit_lattice lattice;
  SFIT_TRY(sfit_lattice_reserve(model, context, example->items, &lattice));
  const bool scaled = solve(&lattice, sfit_lattice_load(model, example, false, &lattice), true);
  if (lattice.log_z == -INFINITY) {
    return NONE_ALLOWED(context->error);
  }
  if (!scaled) {
    sfit_lattice_sum_logs(&lattice, false);
  }
  for (size_t s = 0; s < count; s++) {
    const size_t last = spans[s].end - 1;
    spans[s].probability = 0;
    for (size_t t = 0; t < model->spelling.span_types; t++) {
      if (strcmp(model->spelling.types[t].name, spans[s].type) == 0) {
        const double *roles = lattice.counts.roles + t;
        const double ends = roles[sfit_lattice_role(&lattice, last, SFIT_TAG_SINGLE)] +
                            roles[sfit_lattice_role(&lattice, last, SFIT_TAG_LAST)];
        const sfit_segment segment = {spans[s].start, spans[s].end - spans[s].start, t};
        spans[s].probability =
            ends * (scaled ? sfit_lattice_share_scaled : sfit_lattice_share)(&lattice, segment);
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_segments_top_k(const void *self, sfit_context *context,
                                const sfit_example *example, size_t k, int32_t *outputs,
                                size_t *found) {
  const sfit_segment_model *model = self;
  sfit_lattice lattice;
  SFIT_TRY(sfit_lattice_reserve(model, context, example->items, &lattice));
  sfit_lattice_load(model, example, false, &lattice);
  sfit_lattice_maximize(&lattice);
  sfit_segment_decisions back = sfit_lattice_decisions(&lattice, &model->spelling);
  return lattice.log_z > -INFINITY
             ? sfit_decisions_top_k(&back.decisions, context, k, outputs, found)
             : NONE_ALLOWED(context->error);
}

sfit_status sfit_segments_argmax(const void *self, sfit_context *context,
                                 const sfit_example *example, int32_t *output) {
  return sfit_segments_top_k(self, context, example, 1, output, &(size_t){0});
}

sfit_status sfit_segments_sample(const void *self, sfit_context *context,
                                 const sfit_example *example, size_t count, int32_t *outputs) {
  const sfit_segment_model *model = self;
  sfit_lattice lattice;
  SFIT_TRY(sfit_lattice_reserve(model, context, example->items, &lattice));
  if (solve(&lattice, sfit_lattice_load(model, example, false, &lattice), false)) {
    for (size_t i = 0; i < count; i++) {
      sfit_lattice_sample_scaled(&lattice, &model->spelling, context, outputs + i * example->items);
    }
    return SFIT_OK;
  }
  sfit_segment_decisions back = sfit_lattice_decisions(&lattice, &model->spelling);
  return lattice.log_z > -INFINITY ? sfit_decisions_sample(&back.decisions, context, count, outputs)
                                   : NONE_ALLOWED(context->error);
}
