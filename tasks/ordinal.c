// SPDX-License-Identifier: GPL-3.0-or-later
// A level for each item: a label from an ordered scale, such as low, medium and high.
#include "core/data/scoring.h"
#include "tasks/sequence.h"

#include <math.h>

// A label that is not on the scale has no distance, so the metric then has no value.
static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  const int32_t *gold = sfit_output_gold(found);
  for (size_t i = 0; i < sfit_output_record(found)->items; i++) {
    if (gold[i] != SFIT_UNKNOWN) {
      const bool on_scale = (size_t)gold[i] < counter->data->vocabulary->labels.count;
      tallies[0] += on_scale ? fabs((double)gold[i] - found.values[i]) : NAN;
    }
  }
}

static const sfit_metric metrics[] = {{"mae", "levels_off", {"variables"}, .if_empty = NAN}, {0}};

static const sfit_scoring scoring = {.tallies = {"levels_off"}, .metrics = metrics, .count = count};

const sfit_task_type sfit_task_ordinal = {
    .id = SFIT_TASK_ORDINAL,
    .name = "ordinal",
    .example_noun = "example",
    .item_noun = "item",
    .source = SFIT_SOURCE_ITEM,
    .labels = SFIT_LABELS_IN_VALUES,
    .has_levels = true,
    .shape = sfit_sequence_shape,
    .structure = "ordinal",
    .structure_help = "the adjacent-category logit, with standard errors",
    .estimation = true,
    .roles = SFIT_GOLD_LABEL,
    .output_json = sfit_sequence_output_json,
    .marginals_json = sfit_sequence_marginals_json,
    .mistake_json = sfit_sequence_mistake_json,
    .headline = "mae",
    .scoring = &scoring,
};
