// SPDX-License-Identifier: GPL-3.0-or-later
// Several of an example's candidates, as in a matched set: each is a variable, 1 if it is chosen.
// How many are chosen is given, and not predicted.
#include "tasks/writing.h"

static sfit_shape shape(size_t labels, size_t items) {
  (void)labels;
  return (sfit_shape){.variables = items, .values = 2};
}

// Where nothing says how many, it is one.
static size_t count_chosen(const int32_t *output, size_t items) {
  size_t chosen = 0;
  bool unknown = false;
  for (size_t i = 0; i < items; i++) {
    chosen += output[i] == 1;
    unknown |= output[i] == SFIT_UNKNOWN;
  }
  return chosen == 0 && unknown ? 1 : chosen;
}

static bool is_trivial(size_t items, size_t chosen) {
  return chosen == 0 || chosen == items;
}

static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  const bool unknown = gold->cells[0] == SFIT_UNKNOWN;
  for (size_t i = 0; i < gold->items; i++) {
    output[i] = gold->cells[i];
    if ((output[i] == SFIT_UNKNOWN) != unknown) {
      return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[unknown ? 0 : i], 0}),
                         "group '%.80s' does not say whether this candidate is chosen, so its "
                         "number chosen is not known; write 0 or 1, or remove the row",
                         gold->group);
    }
  }
  if (unknown && gold->optional && !*gold->warned) {
    sfit_warn(gold->warnings, (sfit_place){gold->file, gold->lines[0], 0},
              "group '%.80s' does not say how many are chosen, so it and all such are predicted "
              "with one; for more, mark any that many with 1 in the column of data.chosen",
              gold->group);
    *gold->warned = true;
  }
  return SFIT_OK;
}

static double item_probability(const double *marginals, size_t item) {
  return marginals[2 * item + 1];
}

static json_t *output_json(sfit_output output) {
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++) {
    if (output.values[i] == 1) {
      sfit_json_append(&list, sfit_candidate_json(output, i));
    }
  }
  return list;
}

static json_t *mistake_json(sfit_output found, size_t item, const sfit_words *words) {
  (void)words;
  const bool chosen = found.values[item] == 1;
  json_t *mistake = sfit_mistake_json(json_string(chosen ? "not chosen" : "chosen"),
                                      json_string(chosen ? "chosen" : "not chosen"), NULL);
  sfit_json_put(&mistake, "label", sfit_candidate_title(found, item));
  return mistake;
}

const sfit_task_type sfit_task_subset = {
    .id = SFIT_TASK_SUBSET,
    .name = "subset",
    .example_noun = "set",
    .item_noun = "candidate",
    .source = SFIT_SOURCE_CANDIDATE,
    .labels = SFIT_LABELS_CANDIDATES,
    .shape = shape,
    .count_chosen = count_chosen,
    .is_trivial = is_trivial,
    .trivial_reason = "with none or all chosen",
    .structure = "subset",
    .structure_help = "the exact conditional logit for matched sets",
    .estimation = true,
    .roles = SFIT_GOLD_CHOSEN,
    .read_gold = read_gold,
    .item_probability = item_probability,
    .output_json = output_json,
    .marginals_json = sfit_by_candidate_json,
    .mistake_json = mistake_json,
    .headline = "accuracy",
};
