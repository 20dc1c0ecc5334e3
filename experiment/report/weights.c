// SPDX-License-Identifier: GPL-3.0-or-later
// The weights worth showing. A weight's strength is its size times its attribute's standard
// deviation, or 1 for an indicator, so that units do not decide.
#include "experiment/report/gather.h"

#include "analysis/tables.h"
#include "core/base/memory.h"
#include "experiment/report/ranking.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

enum {
  PLACES = 8,          // for, and against, each label
  MOST_LABELS = 1000,  // that get their strongest features
  SAMPLED_ROWS = 2000, // on each member, for a deviation
};

// spreads is [2 attributes + 1]: sums of values, of squares and of rows; then deviations.
static void measure_spreads(const sfit_dataset *data, sfit_source source, const sfit_team *team,
                            double *spreads) {
  const sfit_attributes *attributes = &data->vocabulary->attributes[source];
  const size_t count = attributes->names.count;
  const sfit_rows *rows = &data->rows[source];
  // An odd step, and seldom a multiple of a choice's few candidates.
  const size_t step = rows->count / SAMPLED_ROWS / 6 * 6 + 1;
  for (size_t r = 0; r < rows->count; r += step) {
    spreads[2 * count]++;
    for (sfit_row_entry e = sfit_row_entries(rows, r, r + 1); sfit_row_entry_next(&e);) {
      spreads[e.id] += e.value;
      spreads[count + e.id] += e.value * e.value;
    }
  }
  sfit_team_sum(team, spreads, 2 * count + 1);
  for (size_t a = 0; a < count; a++) {
    const double mean = spreads[a] / spreads[2 * count];
    spreads[a] = sqrt(fmax(spreads[count + a] / spreads[2 * count] - mean * mean, 0));
  }
}

typedef struct survey {
  const sfit_model *model;
  const sfit_block *block;
  const double *weights; // the block's
  const uint8_t *kinds;  // null for a constant table
  double *spreads;       // null if no attribute is a number
  sfit_ranked *columns;  // [listed][2][PLACES]: positive, then negative
  size_t listed;
  sfit_ranked attribute; // the one with the most strength in all
} survey;

static void rank_attribute(survey *self, size_t a, sfit_ranked *overall) {
  const sfit_block *block = self->block;
  const uint8_t kind = self->kinds != NULL ? self->kinds[a] : SFIT_ATTRIBUTE_INDICATOR;
  const bool measured = kind == SFIT_ATTRIBUTE_NUMBER || kind == SFIT_ATTRIBUTE_DIMENSION;
  const double spread = measured ? self->spreads[a] : 1;
  const size_t start = sfit_block_start(block, a);
  const size_t end = sfit_block_start(block, a + 1);
  sfit_ranked best = {0};
  double total = 0;
  for (size_t w = start; w < end; w++) {
    if (sfit_weight_is_unidentified(self->model, block->first + w)) {
      total += fabs(self->weights[w]) * spread; // a table's picture still shows its differences
      continue;
    }
    const sfit_ranked offer = {fabs(self->weights[w]) * spread, block->first + w, a};
    const size_t column = block->kept != NULL ? block->kept[w] : w - start;
    total += offer.strength;
    sfit_ranking_offer(&best, 1, offer);
    if (column < self->listed && kind != SFIT_ATTRIBUTE_BIAS) {
      sfit_ranking_offer(self->columns + (2 * column + (self->weights[w] < 0)) * PLACES, PLACES,
                         offer);
    }
  }
  // A bias is shown only for want of anything else, and never where scaling has shifted it.
  if (kind == SFIT_ATTRIBUTE_BIAS) {
    best.strength *= self->spreads == NULL ? 1e-6 : 0;
  }
  sfit_ranking_offer(overall, SFIT_MAIN_WEIGHTS, best);
  sfit_ranking_offer(&self->attribute, 1, (sfit_ranked){total, a, 0});
}

// Each feature is [name, weight, signed strength].
static void gather_column(sfit_gathering *self, const survey *seen, size_t table, size_t column,
                          json_t *columns) {
  const sfit_model *model = self->outcome->model;
  const sfit_ranked *places = seen->columns + 2 * column * PLACES;
  if (places[0].strength == 0 && places[PLACES].strength == 0) {
    return;
  }
  sfit_buffer name = {0};
  sfit_table_column_name(&model->oracle->tables[table], column, &name);
  json_t *entry = sfit_gather_append(self, columns, json_object());
  sfit_gather_put(self, entry, "name", sfit_gather_buffer(&name));
  json_t *features = sfit_gather_put(self, entry, "features", json_array());
  const sfit_names *names = &model->vocabulary.attributes[seen->block->source].names;
  for (size_t i = 0; i < (size_t)2 * PLACES; i++) {
    if (places[i].strength > 0) {
      const size_t a = places[i].detail;
      const double weight =
          model->weights[places[i].id] / sfit_gather_scale(model, (sfit_pair){table, a, column});
      sfit_gather_append(self, features,
                         json_pack("[o, o, o]", sfit_gather_text(sfit_names_text(names, a)),
                                   sfit_gather_number(weight),
                                   sfit_gather_number(copysign(places[i].strength, weight))));
    }
  }
}

static void gather_survey(sfit_gathering *self, const survey *seen, size_t t) {
  const sfit_table *table = &self->outcome->model->oracle->tables[t];
  if (seen->attribute.strength == 0) {
    return;
  }
  if (seen->listed == 0) {
    sfit_gather_matrix(self, json_object_get(self->page, "matrices"), t, seen->attribute.id);
    return;
  }
  json_t *entry = sfit_gather_append(
      self, json_object_get(self->page, "strongest"),
      json_pack("{s:o, s:I, s:[]}", "table", sfit_gather_text(table->name), "left_out",
                (json_int_t)(table->columns - seen->listed), "columns"));
  for (size_t column = 0; column < seen->listed; column++) {
    gather_column(self, seen, t, column, json_object_get(entry, "columns"));
  }
}

static sfit_status gather_table(sfit_gathering *self, size_t t, sfit_ranked *overall,
                                sfit_error *error) {
  const sfit_model *model = self->outcome->model;
  const sfit_team *team = self->outcome->fitting->team;
  const sfit_block *block = &model->layout.blocks[t];
  survey seen = {.model = model, .block = block, .weights = model->weights + block->first};
  bool numbers = false;
  if (block->source != SFIT_SOURCE_CONSTANT) {
    seen.kinds = model->vocabulary.attributes[block->source].kinds;
    numbers = memchr(seen.kinds, SFIT_ATTRIBUTE_NUMBER, block->attributes) != NULL ||
              memchr(seen.kinds, SFIT_ATTRIBUTE_DIMENSION, block->attributes) != NULL;
    // Steps that read the input are drawn like plain transitions, for their strongest attribute.
    if (block->source != SFIT_SOURCE_STEP || model->oracle->tables[t].second_names == NULL) {
      seen.listed = sfit_min(block->columns, MOST_LABELS);
    }
  }
  seen.columns = sfit_allocate(seen.listed * 2 * PLACES, sizeof *seen.columns);
  seen.spreads = numbers ? sfit_allocate(2 * block->attributes + 1, sizeof *seen.spreads) : NULL;
  const bool whole = seen.columns != NULL && (!numbers || seen.spreads != NULL);
  const sfit_status status = sfit_team_allocated(team, whole, error);
  if (status == SFIT_OK) {
    if (numbers) {
      measure_spreads(self->outcome->train, block->source, team, seen.spreads);
    }
    for (size_t a = 0; a < block->attributes; a++) {
      rank_attribute(&seen, a, overall);
    }
    gather_survey(self, &seen, t);
  }
  free(seen.columns);
  free(seen.spreads);
  return status;
}

static void gather_coefficients(sfit_gathering *self) {
  const sfit_model *model = self->outcome->model;
  const sfit_estimates *estimates = self->outcome->estimates;
  json_t *coefficients =
      sfit_gather_put(self, self->page, "coefficients",
                      json_pack("{s:s, s:[], s:[]}", "statistic",
                                estimates->clusters > 0 ? "t" : "z", "rows", "notes"));
  json_t *rows = json_object_get(coefficients, "rows");
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    const sfit_estimate estimate = estimates->weights[w];
    json_t *row = sfit_gather_append(self, rows, sfit_gather_weight(model, w, estimate.value));
    sfit_gather_put(self, row, "estimate", sfit_estimate_json(estimate));
  }
  for (size_t e = 0; estimates->derived != NULL && e < estimates->expressions->count; e++) {
    json_t *row = sfit_gather_append(self, rows, json_object());
    sfit_gather_put(self, row, "expression",
                    sfit_gather_text(estimates->expressions->items[e]->key));
    sfit_gather_put(self, row, "estimate", sfit_estimate_json(estimates->derived[e]));
  }
  sfit_buffer notes = {0};
  sfit_estimates_print_notes(model, estimates, &notes);
  if (estimates->has_criteria) {
    sfit_criteria_describe(&estimates->criteria, &notes);
  }
  self->failed |= notes.failed;
  for (char *rest = notes.bytes; rest != NULL && *rest != '\0';) {
    sfit_gather_append(self, json_object_get(coefficients, "notes"),
                       sfit_gather_text(strsep(&rest, "\n")));
  }
  sfit_buffer_free(&notes);
}

sfit_status sfit_gather_weights(sfit_gathering *self, sfit_main_weights *chosen,
                                sfit_error *error) {
  const sfit_outcome *outcome = self->outcome;
  const sfit_layout *layout = &outcome->model->layout;
  sfit_ranked overall[SFIT_MAIN_WEIGHTS] = {0};
  sfit_gather_put(self, self->page, "matrices", json_array());
  sfit_gather_put(self, self->page, "strongest", json_array());
  for (size_t t = 0; t < layout->block_count; t++) {
    if (layout->blocks[t].count > 0) {
      SFIT_TRY(gather_table(self, t, overall, error));
    }
  }
  for (size_t i = 0; i < SFIT_MAIN_WEIGHTS && overall[i].strength > 0; i++) {
    chosen->weights[chosen->count++] = overall[i].id;
  }
  const sfit_estimates *estimates = outcome->estimates;
  if (estimates != NULL && estimates->weights != NULL) {
    gather_coefficients(self);
  }
  json_int_t collinear = 0;
  for (size_t w = 0; outcome->model->unidentified != NULL && w < layout->weight_count; w++) {
    collinear += outcome->model->unidentified[w];
  }
  sfit_gather_put(self, self->page, "collinear", json_integer(collinear));
  return SFIT_OK;
}
