// SPDX-License-Identifier: GPL-3.0-or-later
// What the tasks with a label for each item share.
#ifndef SFIT_TASKS_SEQUENCE_H
#define SFIT_TASKS_SEQUENCE_H

#include "tasks/writing.h"

sfit_shape sfit_sequence_shape(size_t labels, size_t items);
json_t *sfit_sequence_output_json(sfit_output output);
json_t *sfit_sequence_marginals_json(sfit_output output, const double *marginals);
json_t *sfit_sequence_mistake_json(sfit_output found, size_t item, const sfit_words *words);

#endif
