// SPDX-License-Identifier: GPL-3.0-or-later
// One of an example's candidates, each of which has its own attributes.
#include "tasks/writing.h"

static sfit_shape shape(size_t labels, size_t items) {
  (void)labels;
  return (sfit_shape){.variables = 1, .values = items};
}

static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  bool any_known = false;
  *output = SFIT_UNKNOWN;
  for (size_t i = 0; i < gold->items; i++) {
    if (gold->cells[i] == 1 && *output != SFIT_UNKNOWN) {
      return SFIT_REFUSE(
          error, ((sfit_place){gold->file, gold->lines[i], 0}),
          "group '%.80s' has its chosen candidate on line %zu already; check that "
          "data.group tells the choices apart, or for several chosen use structure: subset",
          gold->group, gold->lines[*output]);
    }
    *output = gold->cells[i] == 1 ? (int32_t)i : *output;
    any_known |= gold->cells[i] != SFIT_UNKNOWN;
  }
  if (*output == SFIT_UNKNOWN && any_known && !gold->optional) {
    return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[0], 0}),
                       "group '%.80s' has no chosen candidate; mark one with 1, remove its rows, "
                       "or for matched sets use structure: subset",
                       gold->group);
  }
  return SFIT_OK;
}

static void write_cells(sfit_output output, size_t item, int32_t *cells) {
  cells[0] = output.values[0] == (int32_t)item;
}

static double item_probability(const double *marginals, size_t item) {
  return marginals[item];
}

static json_t *output_json(sfit_output output) {
  const int32_t chosen = output.values[0];
  return chosen != SFIT_UNKNOWN ? sfit_candidate_json(output, (size_t)chosen) : json_null();
}

static json_t *mistake_json(sfit_output found, size_t variable, const sfit_words *words) {
  (void)words;
  return sfit_mistake_json(sfit_candidate_title(found, (size_t)sfit_output_gold(found)[variable]),
                           sfit_candidate_title(found, (size_t)found.values[variable]), NULL);
}

const sfit_task_type sfit_task_choice = {
    .id = SFIT_TASK_CHOICE,
    .name = "choice",
    .example_noun = "choice",
    .item_noun = "candidate",
    .source = SFIT_SOURCE_CANDIDATE,
    .labels = SFIT_LABELS_CANDIDATES,
    .values_are_items = true,
    .shape = shape,
    .structure = "enumerate",
    .structure_help = "a conditional logit, with standard errors",
    .estimation = true,
    .roles = SFIT_GOLD_CHOSEN,
    .read_gold = read_gold,
    .write_cells = write_cells,
    .item_probability = item_probability,
    .output_json = output_json,
    .marginals_json = sfit_by_candidate_json,
    .mistake_json = mistake_json,
    .headline = "accuracy",
};
