// SPDX-License-Identifier: GPL-3.0-or-later
// The metrics of a sequence whose labels are span tags.
#include "core/base/memory.h"
#include "core/data/scoring.h"
#include "core/data/tags.h"
#include "tasks/span_errors.h"

#include <math.h>

enum { GOLD, FOUND, RIGHT };
enum { MOST_STRAYS_NAMED = 5 };

typedef struct spans {
  double left_out;   // sequences with an unknown tag
  uint32_t *classes; // per label, new ones included: its type among the counter's class names
  sfit_tag tags[];   // likewise
} spans;

// 0 or o, which among span tags can only mean O.
static bool is_misprinted_o(const char *label) {
  return strcmp(label, "0") == 0 || strcmp(label, "o") == 0;
}

// Such a label may stand for a span, a part of one or none, so no score of the spans can be known.
static bool is_stray(const char *label) {
  return sfit_tag_parse(label).role == SFIT_TAG_NONE && !is_misprinted_o(label);
}

// `outputs` is laid out like the data's gold values.
static double count_strays(const sfit_dataset *data, const int32_t *outputs) {
  bool any = false;
  for (size_t label = 0; label < data->vocabulary->labels.count + data->new_labels.count; label++) {
    any |= is_stray(sfit_dataset_label(data, label));
  }
  double count = 0;
  for (const sfit_record *record = data->records; any && record < data->records + data->count;
       record++) {
    for (size_t v = record->first_gold; v < record->first_gold + record->variables; v++) {
      count += outputs[v] != SFIT_UNKNOWN && is_stray(sfit_dataset_label(data, (size_t)outputs[v]));
    }
  }
  return count;
}

// A stray in the gold labels was named with its line when the file was read.
static bool meets_strays(const sfit_counter *counter) {
  const sfit_dataset *data = counter->data;
  double strays[] = {count_strays(data, data->gold), count_strays(data, counter->outputs)};
  sfit_team_sum(counter->team, strays, SFIT_COUNT_OF(strays));
  if (strays[GOLD] == 0 && strays[FOUND] > 0) {
    sfit_warn(counter->warnings, (sfit_place){.file = data->path},
              "there are no span scores, since a predicted label is no span tag; correct it in "
              "the training data");
  }
  return strays[GOLD] + strays[FOUND] > 0;
}

// A tag that the model lacks has no say: it counts as an error and stops nothing.
static bool start(sfit_counter *counter) {
  const sfit_dataset *data = counter->data;
  counter->inapplicable = counter->ungrouped || !sfit_labels_are_tags(&data->vocabulary->labels) ||
                          meets_strays(counter);
  if (counter->inapplicable) {
    return true;
  }
  const size_t labels = data->vocabulary->labels.count + data->new_labels.count;
  spans *self = counter->state =
      sfit_allocate(1, sizeof *self + labels * (sizeof(sfit_tag) + sizeof(uint32_t)));
  if (self == NULL) {
    return false;
  }
  self->classes = (uint32_t *)(self->tags + labels);
  for (size_t label = 0; label < labels; label++) {
    const sfit_tag tag = self->tags[label] = sfit_tag_parse(sfit_dataset_label(data, label));
    if (sfit_tag_is_in_span(tag)) {
      self->classes[label] = sfit_names_add(&counter->class_names, tag.type, strlen(tag.type));
    }
    if (self->classes[label] == SFIT_NO_ID) {
      return false;
    }
  }
  return true;
}

// A span is right if a gold one has its start, its end and its type.
static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  spans *self = counter->state;
  // With a tag missing, where the gold spans start and end is not known.
  if (sfit_dataset_unknowns(found.data, found.example) > 0) {
    self->left_out++;
    return;
  }
  const sfit_record *record = sfit_output_record(found);
  const int32_t *gold = sfit_output_gold(found);
  sfit_item_range span = {0};
  while (sfit_tags_next_span(self->tags, gold, record->items, &span)) {
    tallies[GOLD]++;
    counter->matches[self->classes[gold[span.start]]].gold += record->weight;
  }
  sfit_item_range gold_span = {0};
  span = gold_span;
  while (sfit_tags_next_span(self->tags, found.values, record->items, &span)) {
    const uint32_t type = self->classes[found.values[span.start]];
    tallies[FOUND]++;
    counter->matches[type].found += record->weight;
    while (gold_span.end < span.end) {
      sfit_tags_next_span(self->tags, gold, record->items, &gold_span);
    }
    if (gold_span.start == span.start && gold_span.end == span.end &&
        self->classes[gold[span.start]] == type) {
      tallies[RIGHT]++;
      counter->matches[type].right += record->weight;
    }
  }
}

// A file that is read without a model has only new labels.
static void check_labels(const sfit_dataset *data, const sfit_place *places, size_t labels,
                         const sfit_warnings *warnings) {
  const sfit_names *known = &data->vocabulary->labels;
  if (!sfit_labels_are_tags(known->count > 0 ? known : &data->new_labels)) {
    return;
  }
  for (size_t label = 0, named = 0; label < labels && named < MOST_STRAYS_NAMED; label++) {
    const char *name = sfit_dataset_label(data, label);
    if (places[label].line > 0 && sfit_tag_parse(name).role == SFIT_TAG_NONE) {
      sfit_warn(warnings, places[label], "the label '%.80s' is no span tag, so %s", name,
                is_misprinted_o(name)
                    ? "the span scores read it as O; correct it to the capital letter"
                    : "this file gets no span scores; correct it to O or to a tag such as B-PER, "
                      "or set data.unknown to it if it marks a tag that is not known");
      named++;
    }
  }
}

static void finish(sfit_counter *counter, double *sums) {
  spans *self = counter->state;
  sfit_team_sum(counter->team, &self->left_out, 1);
  if (self->left_out == 0) {
    return;
  }
  sfit_warn(counter->warnings, (sfit_place){.file = counter->data->path},
            "the span scores leave out the sequences with an unknown tag, %.0f of them; judge by "
            "log_loss or accuracy, or on data that is wholly labelled",
            self->left_out);
  // If what is left has no span, a score of 0 would say nothing of the model.
  if (sums[GOLD] == 0) {
    sums[GOLD] = sums[FOUND] = NAN;
  }
}

static const sfit_metric metrics[] = {
    {"span_precision", "right_spans", {"found_spans"}, .higher_is_better = true},
    {"span_recall", "right_spans", {"gold_spans"}, .higher_is_better = true},
    {"span_f1", "right_spans", {"gold_spans", "found_spans"}, .higher_is_better = true},
    {0},
};

const sfit_scoring sfit_span_scoring = {
    .tallies = {[GOLD] = "gold_spans", [FOUND] = "found_spans", [RIGHT] = "right_spans"},
    .metrics = metrics,
    .check_labels = check_labels,
    .start = start,
    .count = count,
    .finish = finish,
    .add_details = sfit_span_errors_add,
};
