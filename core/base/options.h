// SPDX-License-Identifier: GPL-3.0-or-later
// Checks settings against option tables.
#ifndef SFIT_CORE_BASE_OPTIONS_H
#define SFIT_CORE_BASE_OPTIONS_H

#include "core/base/value.h"

#include <sfit/structure.h>

// Checks a map against the rows of `tables`, a list that ends with null, and adds the defaults that
// are missing. An unknown key is refused with the nearest name. `section` ("data", or "" at the
// top) prefixes keys in messages.
sfit_status sfit_options_apply(const sfit_option *const *tables, const char *section,
                               sfit_value *map, sfit_error *error);

// Finds the likeliest name behind a misspelling: offer each known name in turn.
typedef struct sfit_nearest {
  const char *typed;
  char name[128]; // empty while nothing offered is close
  size_t distance;
} sfit_nearest;

void sfit_nearest_offer(sfit_nearest *nearest, const char *name, size_t length);

#endif
