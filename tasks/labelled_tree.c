// SPDX-License-Identifier: GPL-3.0-or-later
// Two variables for each word: its head, as in a tree, and the label of its relation to that head.
// Either can be unknown without the other.
#include "core/base/memory.h"
#include "tasks/tree.h"

#include <string.h>

enum { HEAD, RELATION, PER_WORD };

static sfit_shape shape(size_t labels, size_t items) {
  return (sfit_shape){.variables = PER_WORD * items,
                      .values = sfit_max(items + 1, labels),
                      .label_period = PER_WORD};
}

static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  return sfit_tree_read_gold(gold, PER_WORD, output, error);
}

static void append_word(json_t **list, json_t *head, json_t *relation) {
  json_t *word = json_object();
  sfit_json_put(&word, "head", head);
  sfit_json_put(&word, "relation", relation);
  sfit_json_append(list, word);
}

static json_t *output_json(sfit_output output) {
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++) {
    const int32_t *word = output.values + PER_WORD * i;
    append_word(&list, word[HEAD] != SFIT_UNKNOWN ? json_integer(word[HEAD]) : json_null(),
                word[RELATION] != SFIT_UNKNOWN ? sfit_label_json(output, (size_t)word[RELATION])
                                               : json_null());
  }
  return list;
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  const size_t values = sfit_dataset_shape(output.data, output.example).values;
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_output_record(output)->items; i++, marginals += PER_WORD * values) {
    append_word(&list, sfit_heads_json(output, marginals),
                sfit_by_label_json(output, marginals + values, 1));
  }
  return list;
}

static json_t *title(sfit_output found, size_t variable, int32_t value, const sfit_words *words) {
  return variable % PER_WORD == HEAD ? sfit_head_title(found, value, words)
                                     : sfit_label_json(found, (size_t)value);
}

static json_t *mistake_json(sfit_output found, size_t variable, const sfit_words *words) {
  return sfit_item_mistake_json(title(found, variable, sfit_output_gold(found)[variable], words),
                                title(found, variable, found.values[variable], words), found,
                                variable / PER_WORD, words);
}

// As in the scorer of Universal Dependencies, a subtype does not count: nmod:poss equals nmod.
static bool same_relation(const sfit_dataset *data, int32_t first, int32_t second) {
  const char *a = sfit_dataset_label(data, (size_t)first);
  const char *b = sfit_dataset_label(data, (size_t)second);
  const size_t length = strcspn(a, ":");
  return length == strcspn(b, ":") && memcmp(a, b, length) == 0;
}

enum { HEADS, ATTACHED, ARCS, LABELLED };

static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  for (size_t i = 0; i < sfit_output_record(found)->items; i++) {
    const int32_t *gold = sfit_output_gold(found) + PER_WORD * i;
    const int32_t *word = found.values + PER_WORD * i;
    const bool known = gold[HEAD] != SFIT_UNKNOWN && gold[RELATION] != SFIT_UNKNOWN;
    tallies[HEADS] += gold[HEAD] != SFIT_UNKNOWN;
    tallies[ATTACHED] += gold[HEAD] != SFIT_UNKNOWN && gold[HEAD] == word[HEAD];
    tallies[ARCS] += known;
    tallies[LABELLED] += known && gold[HEAD] == word[HEAD] && word[RELATION] != SFIT_UNKNOWN &&
                         same_relation(counter->data, gold[RELATION], word[RELATION]);
  }
}

static const sfit_metric metrics[] = {
    SFIT_UAS,
    {"las", "labelled", {"arcs"}, .if_empty = NAN, .higher_is_better = true},
    {0},
};

static const sfit_scoring scoring = {
    .tallies = {"heads", "attached", "arcs", "labelled"}, .metrics = metrics, .count = count};

const sfit_task_type sfit_task_labelled_tree = {
    .id = SFIT_TASK_LABELLED_TREE,
    .name = "labelled tree",
    .example_noun = "sentence",
    .item_noun = "word",
    .source = SFIT_SOURCE_ARC,
    .more_sources = 1U << SFIT_SOURCE_ITEM,
    .labels = SFIT_LABELS_IN_VALUES,
    .shape = shape,
    .structure = "spanning_tree",
    .structure_help = "non-projective dependency trees; compare with projective_tree",
    .roles = SFIT_GOLD_HEAD | SFIT_GOLD_LABEL,
    .read_gold = read_gold,
    .output_json = output_json,
    .marginals_json = marginals_json,
    .mistake_json = mistake_json,
    .headline = "las",
    .scoring = &scoring,
};
