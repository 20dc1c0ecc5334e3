// SPDX-License-Identifier: GPL-3.0-or-later
// From an example's tables to the lattice.
#ifndef SFIT_STRUCTURES_SEMI_MARKOV_LOAD_H
#define SFIT_STRUCTURES_SEMI_MARKOV_LOAD_H

#include "structures/semi_markov/lattice.h"
#include "structures/semi_markov/model.h"

// Room for sequences of up to that many items, in the context's memory. All that are then loaded
// must have the same constant tables.
sfit_status sfit_lattice_reserve(const sfit_segment_model *model, sfit_context *context,
                                 size_t items, sfit_lattice *lattice);

// Sets the lattice's sizes and scores. `counts_tags` says that its counts will be read as those of
// tags. Returns whether the example rules anything out, other than in its table of items.
bool sfit_lattice_load(const sfit_segment_model *model, const sfit_example *example,
                       bool counts_tags, sfit_lattice *lattice);

// Whether it is a step that tells the tag of item i in that role.
static inline bool sfit_step_tells_tag(const sfit_spelling *spelling, const sfit_lattice *lattice,
                                       size_t i, sfit_tag_role role) {
  return lattice->tags_in_steps && sfit_spelling_marks(spelling, role) &&
         (spelling->marks_starts ? i > 0 : i + 1 < lattice->items);
}

// The tag that the step from type s to type t tells: of the item after it if starts are marked, and
// else of the one before.
static inline int32_t sfit_step_tag(const sfit_spelling *spelling, size_t s, size_t t) {
  const sfit_segment_type *type = &spelling->types[spelling->marks_starts ? t : s];
  return (s == t ? type->touching : type->tags)[SFIT_TAG_SINGLE];
}

#endif
