// SPDX-License-Identifier: GPL-3.0-or-later
// A label for each item. A sequence of one item is plain classification.
#include "tasks/writing.h"

extern const struct sfit_scoring sfit_span_scoring;

static sfit_shape shape(size_t labels, size_t items) {
  return (sfit_shape){.variables = items, .values = labels, .label_period = 1};
}

static json_t *output_json(sfit_output output) {
  return sfit_values_json(output, sfit_label_json);
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  const size_t labels = output.data->vocabulary->labels.count;
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++) {
    sfit_json_append(&list, sfit_by_label_json(output, marginals + i * labels, 1));
  }
  return list;
}

static json_t *mistake_json(sfit_output found, size_t item, const sfit_words *words) {
  return sfit_item_mistake_json(sfit_label_json(found, (size_t)sfit_output_gold(found)[item]),
                                sfit_label_json(found, (size_t)found.values[item]), found, item,
                                words);
}

const sfit_task_type sfit_task_sequence = {
    .id = SFIT_TASK_SEQUENCE,
    .name = "sequence",
    .example_noun = "sequence",
    .item_noun = "item",
    .source = SFIT_SOURCE_ITEM,
    .labels = SFIT_LABELS_IN_VALUES,
    .shape = shape,
    .structure = "chain",
    .structure_help = "a linear-chain CRF; compare with independent",
    .roles = SFIT_GOLD_LABEL,
    .output_json = output_json,
    .marginals_json = marginals_json,
    .mistake_json = mistake_json,
    .headline = "accuracy",
    .scoring = &sfit_span_scoring,
};
