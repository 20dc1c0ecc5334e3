// SPDX-License-Identifier: GPL-3.0-or-later
// The comparison of a sweep's settings: "sweep" of results.json, and its table for people.
#ifndef SFIT_EXPERIMENT_RUN_RANKING_H
#define SFIT_EXPERIMENT_RUN_RANKING_H

#include "core/base/grid.h"
#include "core/data/task.h"

#include <jansson.h>

// One setting's entry, from a record {"parameters", "fit", "metrics"} per fold. Takes both over.
// Null stands for a failed allocation.
json_t *sfit_ranking_entry(json_t *settings, json_t *records);

// Marks a fold's record as one with no finite optimum, and makes its scores null. Its setting's
// entry is then "separated" too.
void sfit_ranking_withhold(json_t **record);
bool sfit_ranking_is_separated(const json_t *entry);

// The metric to rank these entries by: `wanted`, unless that is a log_loss which they do not share.
const char *sfit_ranking_metric(const json_t *entries, const char *wanted,
                                const sfit_task_type *task, const sfit_warnings *warnings);

// Puts the best first, keeping the order of ties, and adds "rank". `order` receives where each
// entry stood before. False if no memory is left.
bool sfit_ranking_sort(json_t **entries, const char *metric, size_t *order);

// Appends the first `rows` entries of results that have a sweep.
void sfit_ranking_print(const json_t *results, sfit_grid_form form, size_t rows, sfit_buffer *text);

#endif
