// SPDX-License-Identifier: GPL-3.0-or-later
// A head for each word: another word's number from 1, or 0 for the root.
#include "core/data/scoring.h"
#include "tasks/writing.h"

#include <math.h>

static sfit_shape shape(size_t labels, size_t items) {
  (void)labels;
  return (sfit_shape){.variables = items, .values = items + 1};
}

static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  for (size_t i = 0; i < gold->items; i++) {
    output[i] = gold->cells[i];
    if (output[i] > (int32_t)gold->items) {
      return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[0], 0}),
                         "word %zu of this sentence has the head %d, but there are only %zu words; "
                         "correct it",
                         i + 1, output[i], gold->items);
    }
  }
  return SFIT_OK;
}

static json_t *head_json(sfit_output output, size_t head) {
  (void)output;
  return json_integer((json_int_t)head);
}

static json_t *output_json(sfit_output output) {
  return sfit_values_json(output, head_json);
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  const size_t items = sfit_output_record(output)->items;
  json_t *list = json_array();
  for (size_t i = 0; i < items; i++) {
    json_t *heads = json_array();
    for (size_t head = 0; head <= items; head++) {
      sfit_json_append(&heads, sfit_json_number(*marginals++));
    }
    sfit_json_append(&list, heads);
  }
  return list;
}

static json_t *head_title(sfit_output found, int32_t head, const sfit_words *words) {
  if (head == 0) {
    return json_string("the root");
  }
  sfit_buffer text = {0};
  sfit_buffer_print(&text, "%d ", head);
  words->append(words->context, found.example, (size_t)head - 1, &text);
  return sfit_buffer_json(&text);
}

static json_t *mistake_json(sfit_output found, size_t item, const sfit_words *words) {
  return sfit_item_mistake_json(head_title(found, sfit_output_gold(found)[item], words),
                                head_title(found, found.values[item], words), found, item, words);
}

static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  (void)counter;
  for (size_t i = 0; i < sfit_output_record(found)->items; i++) {
    tallies[0] += sfit_output_gold(found)[i] == found.values[i];
  }
}

static const sfit_metric metrics[] = {
    {"uas", "attached", {"variables"}, .if_empty = NAN, .higher_is_better = true},
    {0},
};

static const sfit_scoring scoring = {.tallies = {"attached"}, .metrics = metrics, .count = count};

const sfit_task_type sfit_task_tree = {
    .id = SFIT_TASK_TREE,
    .name = "tree",
    .example_noun = "sentence",
    .item_noun = "word",
    .source = SFIT_SOURCE_ARC,
    .shape = shape,
    .structure = "spanning_tree",
    .structure_help = "non-projective dependency trees",
    .roles = SFIT_GOLD_HEAD,
    .read_gold = read_gold,
    .output_json = output_json,
    .marginals_json = marginals_json,
    .mistake_json = mistake_json,
    .headline = "accuracy",
    .scoring = &scoring,
};
