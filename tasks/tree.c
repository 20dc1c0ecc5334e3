// SPDX-License-Identifier: GPL-3.0-or-later
// A head for each word: another word's number from 1, or 0 for the root.
#include "tasks/tree.h"

#include <string.h>

static sfit_shape shape(size_t labels, size_t items) {
  (void)labels;
  return (sfit_shape){.variables = items, .values = items + 1};
}

sfit_status sfit_tree_read_gold(const sfit_gold_cells *gold, size_t per_word, int32_t *output,
                                sfit_error *error) {
  memcpy(output, gold->cells, gold->items * per_word * sizeof *output);
  for (size_t i = 0; i < gold->items; i++) {
    if (output[i * per_word] > (int32_t)gold->items) {
      return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[0], 0}),
                         "word %zu of this sentence has the head %d, but there are only %zu words; "
                         "correct it",
                         i + 1, output[i * per_word], gold->items);
    }
  }
  return SFIT_OK;
}

static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  return sfit_tree_read_gold(gold, 1, output, error);
}

static json_t *head_json(sfit_output output, size_t head) {
  (void)output;
  return json_integer((json_int_t)head);
}

static json_t *output_json(sfit_output output) {
  return sfit_values_json(output, head_json);
}

json_t *sfit_heads_json(sfit_output output, const double *probabilities) {
  json_t *list = json_array();
  for (size_t head = 0; head <= sfit_output_record(output)->items; head++) {
    sfit_json_append(&list, sfit_json_number(probabilities[head]));
  }
  return list;
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  const size_t items = sfit_output_record(output)->items;
  json_t *list = json_array();
  for (size_t i = 0; i < items; i++) {
    sfit_json_append(&list, sfit_heads_json(output, marginals + i * (items + 1)));
  }
  return list;
}

json_t *sfit_head_title(sfit_output found, int32_t head, const sfit_words *words) {
  if (head == 0) {
    return json_string("the root");
  }
  sfit_buffer text = {0};
  sfit_buffer_print(&text, "%d ", head);
  words->append(words->context, found.example, (size_t)head - 1, &text);
  return sfit_buffer_json(&text);
}

static json_t *mistake_json(sfit_output found, size_t item, const sfit_words *words) {
  return sfit_item_mistake_json(sfit_head_title(found, sfit_output_gold(found)[item], words),
                                sfit_head_title(found, found.values[item], words), found, item,
                                words);
}

static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  (void)counter;
  for (size_t i = 0; i < sfit_output_record(found)->items; i++) {
    const int32_t gold = sfit_output_gold(found)[i];
    tallies[0] += gold != SFIT_UNKNOWN;
    tallies[1] += gold != SFIT_UNKNOWN && gold == found.values[i];
  }
}

static const sfit_metric metrics[] = {SFIT_UAS, {0}};

static const sfit_scoring scoring = {
    .tallies = {"heads", "attached"}, .metrics = metrics, .count = count};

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
