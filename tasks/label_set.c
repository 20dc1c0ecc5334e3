// SPDX-License-Identifier: GPL-3.0-or-later
// Any number of labels for one item: each label is a variable, off or on.
#include "core/data/scoring.h"
#include "tasks/writing.h"

#include <math.h>

static sfit_shape shape(size_t labels, size_t items) {
  (void)items;
  return (sfit_shape){.variables = labels, .values = 2};
}

static json_t *output_json(sfit_output output) {
  json_t *list = json_array();
  for (size_t label = 0; label < output.data->vocabulary->labels.count; label++) {
    if (output.values[label] == 1) {
      sfit_json_append(&list, sfit_label_json(output, label));
    }
  }
  return list;
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  return sfit_by_label_json(output, marginals + 1, 2);
}

static json_t *mistake_json(sfit_output found, size_t label, const sfit_words *words) {
  (void)words;
  const bool on = found.values[label] == 1;
  return sfit_mistake_json(json_string(on ? "off" : "on"), json_string(on ? "on" : "off"),
                           sfit_dataset_label(found.data, label));
}

enum { GOLD, FOUND, RIGHT, FLIPPED };

static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  const double weight = sfit_output_record(found)->weight;
  tallies[GOLD] = tallies[FLIPPED] = (double)sfit_output_record(found)->new_labels;
  for (size_t label = 0; label < found.data->vocabulary->labels.count; label++) {
    const int32_t gold = sfit_output_gold(found)[label];
    const int32_t on = found.values[label];
    if (gold != SFIT_UNKNOWN) {
      tallies[GOLD] += gold;
      tallies[FOUND] += on;
      tallies[RIGHT] += gold & on;
      tallies[FLIPPED] += gold ^ on;
      counter->matches[label].gold += weight * gold;
      counter->matches[label].found += weight * on;
      counter->matches[label].right += weight * (gold & on);
    }
  }
}

static const sfit_metric metrics[] = {
    {"hamming_loss", "flipped", {"variables"}, .if_empty = NAN},
    {"micro_f1", "right_labels", {"gold_labels", "found_labels"}, .higher_is_better = true},
    {"macro_f1", "right_labels", {"gold_labels"}, .higher_is_better = true, .per_label = true},
    {0},
};

static const sfit_scoring scoring = {
    .tallies = {"gold_labels", "found_labels", "right_labels", "flipped"},
    .metrics = metrics,
    .count = count,
};

const sfit_task_type sfit_task_label_set = {
    .id = SFIT_TASK_LABEL_SET,
    .name = "label set",
    .example_noun = "example",
    .item_noun = "item",
    .source = SFIT_SOURCE_EXAMPLE,
    .labels = SFIT_LABELS_VARIABLES,
    .shape = shape,
    .structure = "pairwise",
    .structure_help = "labels that interact; compare with independent",
    .roles = SFIT_GOLD_LABEL_SET,
    .output_json = output_json,
    .marginals_json = marginals_json,
    .mistake_json = mistake_json,
    .headline = "exact_match",
    .scoring = &scoring,
};
