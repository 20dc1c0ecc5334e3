// SPDX-License-Identifier: GPL-3.0-or-later
// The best output, the k best and samples, for any structure that has a dynamic program.
//
// After its forward pass, such a program builds an output by a series of decisions: the last label,
// then the one before it, and so on. The pass has given each option of a decision a score. If it
// took maxima, that is the score of the best output that takes the option; if it took log-sums, the
// log of the option's probability. Either may be off by a constant that all options share.
#ifndef SFIT_STRUCTURES_DECISIONS_H
#define SFIT_STRUCTURES_DECISIONS_H

#include <sfit/structure.h>

// A structure puts this first in a struct of its own, where the callbacks find its tables. Each
// output is built from step 0 upward, by `options` and then `take`. Distinct series of options must
// give distinct outputs, and some output must be possible.
typedef struct sfit_decisions sfit_decisions;
struct sfit_decisions {
  size_t variables;
  size_t most_steps;   // of one output
  size_t most_options; // of one step
  // Writes the options' scores, given the output so far, and returns their number: 0 once the
  // output is whole. -INFINITY rules an option out.
  size_t (*options)(sfit_decisions *self, size_t step, const int32_t *output, double *scores);
  void (*take)(sfit_decisions *self, size_t step, size_t option, int32_t *output);
};

// After a pass of maxima: the contract's `top_k`, in k times the time of one series of decisions.
sfit_status sfit_decisions_top_k(sfit_decisions *decisions, sfit_context *context, size_t k,
                                 int32_t *outputs, size_t *found);
// After a pass of log-sums: the contract's `sample`.
sfit_status sfit_decisions_sample(sfit_decisions *decisions, sfit_context *context, size_t count,
                                  int32_t *outputs);

#endif
