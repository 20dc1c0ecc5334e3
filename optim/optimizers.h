// SPDX-License-Identifier: GPL-3.0-or-later
// The list of optimizers.
#ifndef SFIT_OPTIM_OPTIMIZERS_H
#define SFIT_OPTIM_OPTIMIZERS_H

#include "core/base/value.h"

#include <sfit/structure.h>

typedef struct sfit_optimizer_info {
  const char *name;
  const char *help;
  const sfit_option *options; // its own, beside sfit_optimizer_options; may be null
  bool takes_l1;
} sfit_optimizer_info;

// What every optimizer takes: type, tolerance, max_iterations, checkpoint_seconds.
extern const sfit_option sfit_optimizer_options[];

// By index; then null.
const sfit_optimizer_info *sfit_optimizer_at(size_t index);

// Checks an `optimizer` section, a map, and fills in its defaults.
sfit_status sfit_optimizer_check(sfit_value *section, double l1, sfit_error *error);

#endif
