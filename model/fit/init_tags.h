// SPDX-License-Identifier: GPL-3.0-or-later
// Starting weights are matched by name, but a tag's name does not show its scheme: B-PER starts
// every name in IOB2, only a long one in IOBES, and only one that follows another in IOB1.
#ifndef SFIT_MODEL_FIT_INIT_TAGS_H
#define SFIT_MODEL_FIT_INIT_TAGS_H

#include "model/fit/fit.h"

// Refuses the design's `init` if its weights are for other tags than those of the new model, whose
// training examples are `data`. On the whole team. `path` is that of `init`, or null.
sfit_status sfit_init_tags_check(const sfit_design *design, const char *path,
                                 const sfit_model *model, const sfit_dataset *data,
                                 sfit_error *error);

#endif
