// SPDX-License-Identifier: GPL-3.0-or-later
// report.html: one file that opens offline.
#ifndef SFIT_EXPERIMENT_REPORT_REPORT_H
#define SFIT_EXPERIMENT_REPORT_REPORT_H

#include "experiment/run/outcome.h"

// Appends the page. On a team every member calls it, since it evaluates the objective.
sfit_status sfit_report_print(const sfit_outcome *outcome, sfit_buffer *html, sfit_error *error);

#endif
