// SPDX-License-Identifier: GPL-3.0-or-later
// The conformance suite: holds any structure against brute force over its `outputs`.
#ifndef SFIT_CORE_ORACLE_CONFORMANCE_H
#define SFIT_CORE_ORACLE_CONFORMANCE_H

#include "core/oracle/oracle.h"

// Tries seeded random scores, huge ones and clamps included, on examples of 1 to `max_items` items,
// as far as they can be enumerated. SFIT_FAILED names the first check that fails, with both values
// and the seed. `checks`, if not null, receives the number of comparisons made: 0 if the structure
// has no `outputs`, or over 65,536 of them at every size.
sfit_status sfit_conformance_check(const sfit_oracle *oracle, size_t max_items, uint64_t seed,
                                   size_t *checks, sfit_error *error);

#endif
