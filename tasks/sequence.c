// SPDX-License-Identifier: GPL-3.0-or-later
// A label for each item. A sequence of one item is plain classification.
#include "tasks/sequence.h"

extern const struct sfit_scoring sfit_span_scoring;

sfit_shape sfit_sequence_shape(size_t labels, size_t items) {
  return (sfit_shape){.variables = items, .values = labels, .label_period = 1};
}

json_t *sfit_sequence_output_json(sfit_output output) {
  return sfit_values_json(output, sfit_label_json);
}

json_t *sfit_sequence_marginals_json(sfit_output output, const double *marginals) {
  const size_t labels = output.data->vocabulary->labels.count;
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++) {
    sfit_json_append(&list, sfit_by_label_json(output, marginals + i * labels, 1));
  }
  return list;
}

json_t *sfit_sequence_mistake_json(sfit_output found, size_t item, const sfit_words *words) {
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
    .shape = sfit_sequence_shape,
    .structure = "chain",
    .structure_help = "a linear-chain CRF; compare with independent",
    .roles = SFIT_GOLD_LABEL,
    .output_json = sfit_sequence_output_json,
    .marginals_json = sfit_sequence_marginals_json,
    .mistake_json = sfit_sequence_mistake_json,
    .headline = "accuracy",
    .scoring = &sfit_span_scoring,
    .may_mark_spans = true,
};
