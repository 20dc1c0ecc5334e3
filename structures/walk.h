// SPDX-License-Identifier: GPL-3.0-or-later
// `log_count` and `outputs` for a structure in which every variable can take every value.
#ifndef SFIT_STRUCTURES_WALK_H
#define SFIT_STRUCTURES_WALK_H

#include <sfit/structure.h>

double sfit_walk_log_count(const void *self, const sfit_example *example);
sfit_status sfit_walk_outputs(const void *self, sfit_context *context, const sfit_example *example,
                              sfit_visitor *visitor);

#endif
