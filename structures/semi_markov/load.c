// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/semi_markov/load.h"

#include "core/base/memory.h"
#include "core/kernels/kernels.h"

#include <math.h>
#include <string.h>

// In IOB1 and IOE1, the tag at one end of a segment depends on the type beside it. So it is the
// steps that allow those tags, cost them and count them, and each step then needs its own matrix.
static bool tags_are_in_steps(const sfit_segment_model *model, const sfit_example *example,
                              bool counts_tags) {
  return model->spelling.reads_neighbour &&
         (counts_tags || example->allowed != NULL || example->cost != 0);
}

static void resize(const sfit_segment_model *model, size_t items, bool tags_in_steps,
                   sfit_lattice *lattice) {
  lattice->items = items;
  lattice->types = model->spelling.type_count;
  lattice->span_types = model->spelling.span_types;
  lattice->width = sfit_kernels_width(lattice->types);
  lattice->longest = sfit_min(model->max_length, items);
  lattice->reach = model->whole_table != 0 ? sfit_min(SFIT_SEGMENT_REACH, lattice->longest) : 0;
  lattice->tags_in_steps = tags_in_steps;
  lattice->step_stride = model->has_steps || tags_in_steps ? lattice->types * lattice->width : 0;
}

sfit_status sfit_lattice_reserve(const sfit_segment_model *model, sfit_context *context,
                                 size_t items, sfit_lattice *lattice) {
  *lattice = (sfit_lattice){.length_rows = sfit_min(model->max_length, items)};
  resize(model, items + 1, model->spelling.reads_neighbour, lattice);
  const size_t width = lattice->width;
  const size_t roles = items * SFIT_TAG_ROLES * width;
  const size_t lengths = width * lattice->longest;
  const size_t wholes = sfit_lattice_whole(lattice, items, 0);
  const size_t steps = sfit_lattice_step_cells(lattice);
  const size_t each = roles + lengths + steps + wholes;
  const size_t rows = items * width;
  double *next = context->take(
      context, 3 * each + 2 * roles + steps + lengths + 6 * rows + 3 * width, sizeof *next);
  lattice->live = context->take(context, lattice->types, sizeof *lattice->live);
  lattice->gold = context->take(context, items, sizeof *lattice->gold);
  if (next == NULL || lattice->live == NULL || lattice->gold == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_segment_terms *const terms[] = {&lattice->scores, &lattice->counts, &lattice->factors};
  for (size_t i = 0; i < SFIT_COUNT_OF(terms); i++, next += each) {
    *terms[i] =
        (sfit_segment_terms){next, next + roles, next + roles + lengths, next + each - wholes};
  }
  lattice->tag_scores = next;
  lattice->tag_factors = lattice->tag_scores + roles;
  lattice->steps_back = lattice->tag_factors + roles;
  lattice->open = lattice->steps_back + steps;
  lattice->enter = lattice->open + lengths;
  lattice->enter_back = lattice->enter + rows;
  lattice->leave = lattice->enter_back + rows;
  lattice->packed = lattice->leave + rows;
  // Loading leaves the padding of these rows alone.
  memset(lattice->scores.lengths, 0, (each - roles) * sizeof(double));
  return SFIT_OK;
}

// The roles that have no tag are ruled out, and so is the padding. The others get the example's
// costs and constraints.
static void load_tags(const sfit_spelling *spelling, const sfit_example *example,
                      sfit_lattice *lattice) {
  for (size_t i = 0; i < (lattice->tag_stride == 0 ? 1 : lattice->items); i++) {
    for (sfit_tag_role role = 0; role < SFIT_TAG_ROLES; role++) {
      double *scores = lattice->tag_scores + sfit_lattice_role(lattice, i, role);
      const bool in_step = sfit_step_tells_tag(spelling, lattice, i, role);
      for (size_t t = 0; t < lattice->width; t++) {
        const int32_t tag = t < lattice->types ? spelling->types[t].tags[role] : SFIT_NO_TAG;
        scores[t] =
            in_step && tag != SFIT_NO_TAG ? 0 : sfit_tag_score(example, lattice->gold, i, tag);
      }
    }
  }
}

static bool load_lengths(const sfit_segment_model *model, const sfit_example *example,
                         sfit_lattice *lattice) {
  bool constrained = false;
  for (size_t t = 0; t < lattice->types; t++) {
    for (size_t l = 0; l < lattice->length_rows; l++) {
      const double score = t < model->spelling.span_types
                               ? example->scores[SFIT_SEGMENTS_LENGTH][t * model->max_length + l]
                               : 0;
      lattice->scores.lengths[l * lattice->width + t] = score;
      constrained |= score == -INFINITY;
    }
  }
  return constrained;
}

static bool load_wholes(const sfit_segment_model *model, const sfit_example *example,
                        sfit_lattice *lattice) {
  bool constrained = false;
  for (size_t i = 0; i < lattice->items; i++) {
    for (size_t l = 0; l < lattice->reach; l++) {
      const double *row = example->scores[model->whole_table] +
                          (i * SFIT_SEGMENT_REACH + l) * example->strides[model->whole_table];
      double *wholes = lattice->scores.wholes + sfit_lattice_whole(lattice, i, l);
      for (size_t t = 0; t < lattice->types; t++) {
        wholes[t] = t < model->spelling.span_types ? row[t] : 0;
        constrained |= wholes[t] == -INFINITY;
      }
    }
  }
  return constrained;
}

static bool load_steps(const sfit_segment_model *model, const sfit_example *example,
                       sfit_lattice *lattice) {
  const size_t types = lattice->types;
  bool constrained = false;
  const size_t cells = types * lattice->width;
  for (size_t i = 0; i * cells < sfit_lattice_step_cells(lattice); i++) {
    for (size_t s = 0; s < types; s++) {
      double *steps = lattice->scores.steps + i * cells + s * lattice->width;
      for (size_t t = 0; t < types; t++) {
        const size_t c = s * types + t;
        steps[t] = model->has_transitions ? example->scores[SFIT_SEGMENTS_TRANSITION][c] : 0;
        if (model->has_steps) {
          steps[t] +=
              example->scores[SFIT_SEGMENTS_STEP][i * example->strides[SFIT_SEGMENTS_STEP] + c];
        }
        constrained |= steps[t] == -INFINITY;
        if (lattice->tags_in_steps) {
          steps[t] += sfit_tag_score(example, lattice->gold, i + model->spelling.marks_starts,
                                     sfit_step_tag(&model->spelling, s, t));
        }
      }
      if (!sfit_spelling_may_follow(&model->spelling, s, s)) {
        steps[s] = -INFINITY;
      }
    }
  }
  return constrained;
}

bool sfit_lattice_load(const sfit_segment_model *model, const sfit_example *example,
                       bool counts_tags, sfit_lattice *lattice) {
  resize(model, example->items, tags_are_in_steps(model, example, counts_tags), lattice);
  if (example->cost != 0) {
    sfit_spelling_gold(&model->spelling, example, lattice->gold);
  }
  const bool plain = example->allowed == NULL && example->cost == 0;
  lattice->table = example->scores[SFIT_SEGMENTS_ITEM];
  lattice->table_stride = example->strides[SFIT_SEGMENTS_ITEM];
  lattice->tag_stride = plain ? 0 : SFIT_TAG_ROLES * lattice->width;
  if (!lattice->tags_state.shared || !plain) {
    load_tags(&model->spelling, example, lattice);
    lattice->tags_state = (sfit_term_state){.shared = plain, .rules_out = example->allowed != NULL};
  }
  if (!lattice->lengths_state.shared) {
    lattice->lengths_state =
        (sfit_term_state){.shared = true, .rules_out = load_lengths(model, example, lattice)};
  }
  if (!lattice->steps_state.shared || lattice->step_stride != 0) {
    lattice->steps_state = (sfit_term_state){.shared = lattice->step_stride == 0,
                                             .rules_out = load_steps(model, example, lattice)};
  }
  return load_wholes(model, example, lattice) || lattice->tags_state.rules_out ||
         lattice->lengths_state.rules_out || lattice->steps_state.rules_out;
}
