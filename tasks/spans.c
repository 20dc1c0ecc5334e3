// SPDX-License-Identifier: GPL-3.0-or-later
// The metrics of a sequence whose labels are chunk tags.
#include "core/base/memory.h"
#include "core/data/scoring.h"
#include "core/data/tags.h"

#include <math.h>

enum { GOLD, FOUND, RIGHT };

typedef struct span_tag {
  bool inside;    // of a span
  bool may_go_on; // B or I
  bool may_join;  // I or E
  uint32_t type;
} span_tag;

typedef struct spans {
  double left_out; // sequences with an unknown tag
  span_tag tags[]; // per label, new ones included
} spans;

// A label that the model lacks has no say: it counts as an error and stops nothing.
static bool has_chunk_tags(const sfit_names *labels) {
  bool has_spans = false;
  for (size_t label = 0; label < labels->count; label++) {
    const sfit_tag tag = sfit_tag_parse(sfit_names_text(labels, label));
    if (tag.prefix == 0) {
      return false;
    }
    has_spans |= tag.prefix == 'B' || tag.prefix == 'I' || tag.type[0] != '\0';
  }
  return has_spans;
}

static bool start(sfit_counter *counter) {
  const sfit_dataset *data = counter->data;
  counter->inapplicable = counter->ungrouped || !has_chunk_tags(&data->vocabulary->labels);
  if (counter->inapplicable) {
    return true;
  }
  const size_t labels = data->vocabulary->labels.count + data->new_labels.count;
  spans *self = counter->state = sfit_allocate(1, sizeof *self + labels * sizeof(span_tag));
  for (size_t label = 0; self != NULL && label < labels; label++) {
    const sfit_tag tag = sfit_tag_parse(sfit_dataset_label(data, label));
    if (tag.prefix == 0 || tag.prefix == 'O') {
      continue;
    }
    self->tags[label] =
        (span_tag){.inside = true,
                   .may_go_on = tag.prefix == 'B' || tag.prefix == 'I',
                   .may_join = tag.prefix == 'I' || tag.prefix == 'E',
                   .type = sfit_names_add(&counter->class_names, tag.type, strlen(tag.type))};
    if (self->tags[label].type == SFIT_NO_ID) {
      return false;
    }
  }
  return self != NULL;
}

static bool joins(span_tag before, span_tag tag) {
  return before.may_go_on && tag.may_join && before.type == tag.type;
}

// A span is right if both sides open it at one item, with one type, and leave it at one item.
static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  spans *self = counter->state;
  // With a tag missing, where the gold spans start and end is not known.
  if (sfit_dataset_unknowns(found.data, found.example) > 0) {
    self->left_out++;
    return;
  }
  const sfit_record *record = sfit_output_record(found);
  const int32_t *gold = sfit_output_gold(found);
  span_tag gold_before = {0};
  span_tag found_before = {0};
  bool agreeing = false;
  for (size_t i = 0; i <= record->items; i++) {
    const span_tag gold_tag = i < record->items ? self->tags[gold[i]] : (span_tag){0};
    const span_tag found_tag = i < record->items ? self->tags[found.values[i]] : (span_tag){0};
    const bool gold_joins = joins(gold_before, gold_tag);
    const bool found_joins = joins(found_before, found_tag);
    if (agreeing && !gold_joins && !found_joins) {
      tallies[RIGHT]++;
      counter->matches[gold_before.type].right += record->weight;
    }
    const bool gold_opens = gold_tag.inside && !gold_joins;
    const bool found_opens = found_tag.inside && !found_joins;
    if (gold_opens) {
      tallies[GOLD]++;
      counter->matches[gold_tag.type].gold += record->weight;
    }
    if (found_opens) {
      tallies[FOUND]++;
      counter->matches[found_tag.type].found += record->weight;
    }
    agreeing = (agreeing && gold_joins && found_joins) ||
               (gold_opens && found_opens && gold_tag.type == found_tag.type);
    gold_before = gold_tag;
    found_before = found_tag;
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
    .start = start,
    .count = count,
    .finish = finish,
};
