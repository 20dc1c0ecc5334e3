// SPDX-License-Identifier: GPL-3.0-or-later
// `chain` with a tag scheme. Its outputs are in the data's tags, while its weights are those of a
// plain chain over *states*, the tags of the scheme asked for. Each set of spans is one sequence of
// tags and one of states, so the two have the same probability.
//
// An item's tag follows from its state and, for some pairs of schemes, that of one neighbour: an I
// of IOB2 is the E of IOBES unless another I follows. A known tag, a tag's cost and its marginal
// then belong to the step between the two.
#ifndef SFIT_STRUCTURES_CHAIN_RECODED_H
#define SFIT_STRUCTURES_CHAIN_RECODED_H

#include "structures/chain/chain.h"
#include "structures/spelling.h"

typedef struct sfit_recoded {
  const sfit_chain *chain;
  const sfit_chain *stepped; // the same with a table of steps; null unless `reads_neighbour`
  size_t states;
  // Without training outputs, as in a space or a model of format 1, the tags are the states, and
  // there is no `spelling`.
  bool verbatim;
  sfit_spelling spelling;
  int32_t (*state_of)[SFIT_TAG_ROLES]; // [spelling.type_count]
  // [states][states + 1]: the tag of a state beside another, or beside the edge. That neighbour is
  // the one before if the spelling marks starts, and else the one after.
  int32_t *tags;
  bool reads_neighbour;
} sfit_recoded;

extern const sfit_structure sfit_chain_sequence;
extern const sfit_structure sfit_chain_recoded;

static inline int32_t sfit_recoded_tag(const sfit_recoded *r, size_t state, size_t neighbour) {
  return r->tags[state * (r->states + 1) + neighbour];
}

// SFIT_UNKNOWN where a tag, or one next to it, is not known.
void sfit_recoded_states(const sfit_recoded *r, const int32_t *output, size_t n, int32_t *states);

sfit_status sfit_recoded_learn(sfit_problem *problem, const sfit_outputs *outputs,
                               const void **learnt, size_t *learnt_bytes);
sfit_status sfit_recoded_create(sfit_problem *problem, const void **self);

#endif
