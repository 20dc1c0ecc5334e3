// SPDX-License-Identifier: GPL-3.0-or-later
// The kinds of error in spans. A gold span that was not predicted is one of
//
//   type       a predicted span has its start and its end
//   boundary   else, a predicted span overlaps it
//   missed     none does
//
// and a predicted span that overlaps no gold one is spurious.
#ifndef SFIT_TASKS_SPAN_ERRORS_H
#define SFIT_TASKS_SPAN_ERRORS_H

#include "core/data/scoring.h"

// A scoring's `add_details`. It puts "span_errors": a row for each of the counter's classes, and
// one for all.
void sfit_span_errors_add(const sfit_counter *counter, const int32_t *outputs,
                          struct json_t **details);

#endif
