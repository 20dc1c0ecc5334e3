// SPDX-License-Identifier: GPL-3.0-or-later
// Tag schemes, and the sequences of labels that they leave.
#include "core/base/memory.h"
#include "core/data/tags.h"
#include "structures/chain/chain.h"
#include "structures/walk.h"

#include <math.h>

// A sequence's edge counts as O.
static bool may_follow(sfit_tag before, sfit_tag after, bool iobes) {
  if (sfit_tag_may_join(after)) {
    return sfit_tags_join(before, after);
  }
  return !(iobes && sfit_tag_may_go_on(before));
}

sfit_status sfit_chain_read_scheme(sfit_problem *problem, sfit_chain *chain) {
  const char *name = problem->setting(problem, "scheme")->text;
  if (strcmp(name, "none") == 0) {
    return SFIT_OK;
  }
  const bool iobes = strcmp(name, "iobes") == 0;
  const size_t side = chain->labels + 1;
  chain->scheme = iobes ? "iobes" : "iob2";
  chain->forbidden = problem->allocate(problem, side, side * sizeof *chain->forbidden);
  if (chain->forbidden == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < side; i++) {
    const sfit_tag before = sfit_tag_parse(i < chain->labels ? chain->names[i] : "O");
    if (before.role == SFIT_TAG_NONE ||
        (!iobes && (before.role == SFIT_TAG_SINGLE || before.role == SFIT_TAG_LAST))) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "the label '%s' is no %s tag, which is O or starts with %s; remove "
                       "structure.scheme, or choose the data's own",
                       chain->names[i], name, iobes ? "B-, I-, E- or S-" : "B- or I-");
    }
    for (size_t j = 0; j < side; j++) {
      const sfit_tag after = sfit_tag_parse(j < chain->labels ? chain->names[j] : "O");
      chain->forbidden[i * side + j] = !may_follow(before, after, iobes);
    }
  }
  return SFIT_OK;
}

size_t sfit_chain_scheme_fault(const sfit_chain *chain, const int32_t *output, size_t items) {
  size_t before = chain->labels;
  for (size_t t = 0; chain->forbidden != NULL && t <= items; t++) {
    const size_t after = t < items ? (size_t)output[t] : chain->labels;
    if (chain->forbidden[before * (chain->labels + 1) + after]) {
      return t;
    }
    before = after;
  }
  return SIZE_MAX;
}

// Counts paths from edge to edge, a step at a time, keeping the counts' sum at 1.
double sfit_chain_log_count(const void *self, const sfit_example *example) {
  const sfit_chain *chain = self;
  const size_t side = chain->labels + 1;
  double *counts = chain->forbidden != NULL ? sfit_allocate(2 * side, sizeof *counts) : NULL;
  if (counts == NULL) { // without memory, too, the bound is all that a caller needs
    return sfit_walk_log_count(self, example);
  }
  double log_count = 0;
  counts[chain->labels] = 1;
  for (size_t t = 0; t <= example->items && log_count > -INFINITY; t++) {
    double *next = counts + side;
    double sum = 0;
    for (size_t j = 0; j < side; j++) {
      next[j] = 0;
      for (size_t i = 0; (j == chain->labels) == (t == example->items) && i < side; i++) {
        next[j] += chain->forbidden[i * side + j] ? 0 : counts[i];
      }
      sum += next[j];
    }
    for (size_t j = 0; j < side; j++) {
      counts[j] = next[j] / sum;
    }
    log_count += log(sum);
  }
  free(counts);
  return log_count;
}

typedef struct sieve {
  sfit_visitor visitor;
  const sfit_chain *chain;
  size_t items;
  sfit_visitor *next;
} sieve;

static sfit_status pass_well_formed(sfit_visitor *visitor, const int32_t *output) {
  const sieve *s = (const sieve *)visitor;
  const bool well_formed = sfit_chain_scheme_fault(s->chain, output, s->items) == SIZE_MAX;
  return well_formed ? s->next->visit(s->next, output) : SFIT_OK;
}

sfit_status sfit_chain_outputs(const void *self, sfit_context *context, const sfit_example *example,
                               sfit_visitor *visitor) {
  sieve s = {{sizeof(sfit_visitor), pass_well_formed}, self, example->items, visitor};
  return sfit_walk_outputs(self, context, example, &s.visitor);
}
