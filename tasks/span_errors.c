// SPDX-License-Identifier: GPL-3.0-or-later
#include "tasks/span_errors.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/data/tags.h"

enum { BOUNDARY, TYPE, MISSED, SPURIOUS, KINDS, NO_ERROR = KINDS };

typedef struct tagged {
  const sfit_tag *tags;
  const int32_t *output;
  size_t items;
  sfit_item_range span; // the present one
  bool ended;
} tagged;

static bool advance(tagged *side) {
  side->ended =
      side->ended || !sfit_tags_next_span(side->tags, side->output, side->items, &side->span);
  return !side->ended;
}

static const char *type_of(const tagged *side) {
  return side->tags[side->output[side->span.start]].type;
}

// Holds a span against the other side's, which it moves to the first that does not end before it.
static size_t compare(const tagged *side, tagged *other) {
  while (other->span.end <= side->span.start && advance(other)) {
  }
  if (other->ended || other->span.start >= side->span.end) {
    return MISSED;
  }
  if (other->span.start != side->span.start || other->span.end != side->span.end) {
    return BOUNDARY;
  }
  return strcmp(type_of(side), type_of(other)) == 0 ? NO_ERROR : TYPE;
}

// `counts` is [types + 1][KINDS], with the totals last.
static void add(const sfit_names *types, const char *type, size_t kind, double weight,
                double *counts) {
  if (kind != NO_ERROR) {
    counts[(size_t)sfit_names_find(types, type, strlen(type)) * KINDS + kind] += weight;
    counts[types->count * KINDS + kind] += weight;
  }
}

static void count_example(const sfit_names *types, tagged gold, tagged found, double weight,
                          double *counts) {
  for (tagged side = gold, other = found; advance(&side);) {
    add(types, type_of(&side), compare(&side, &other), weight, counts);
  }
  for (tagged side = found, other = gold; advance(&side);) {
    add(types, type_of(&side), compare(&side, &other) == MISSED ? SPURIOUS : NO_ERROR, weight,
        counts);
  }
}

static json_t *rows_json(const sfit_names *types, const double *counts) {
  static const char *const keys[KINDS] = {"boundary", "type", "missed", "spurious"};
  json_t *rows = json_array();
  for (size_t t = 0; t <= types->count; t++) {
    json_t *row = json_object();
    sfit_json_put(&row, "spans",
                  sfit_json_text(t < types->count ? sfit_names_text(types, t) : "(all)"));
    for (size_t kind = 0; kind < KINDS; kind++) {
      sfit_json_put(&row, keys[kind], sfit_json_count(counts[t * KINDS + kind]));
    }
    sfit_json_append(&rows, row);
  }
  return rows;
}

void sfit_span_errors_add(const sfit_counter *counter, const int32_t *outputs, json_t **details) {
  const sfit_dataset *data = counter->data;
  const sfit_names *types = &counter->class_names;
  sfit_tag *tags = sfit_dataset_tags(data);
  double *counts = sfit_allocate(types->count + 1, KINDS * sizeof *counts);
  json_t *rows = NULL;
  if (sfit_team_allocated(counter->team, tags != NULL && counts != NULL, NULL) == SFIT_OK) {
    for (size_t e = 0; e < data->count; e++) {
      const sfit_record *record = &data->records[e];
      const tagged gold = {tags, sfit_dataset_gold(data, e), .items = record->items};
      const tagged found = {tags, outputs + record->first_gold, .items = record->items};
      if (sfit_dataset_unknowns(data, e) == 0) {
        count_example(types, gold, found, record->weight, counts);
      }
    }
    sfit_team_sum(counter->team, counts, (types->count + 1) * KINDS);
    rows = rows_json(types, counts);
  }
  sfit_json_put(details, "span_errors", rows);
  free(tags);
  free(counts);
}
