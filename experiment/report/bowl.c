// SPDX-License-Identifier: GPL-3.0-or-later
// The objective along one weight, from 0 to twice its fitted value.
//
// Only the examples that hold the weight's attribute change, and only in one column of their part
// scores. They are taken in random order until the report's share of the fit's time is spent. If
// that leaves some out, the objective's slope at the fit is taken to be 0, and the sample gives
// only the rise above the tangent, which is convex whatever the sample:
//
//   f(w + t) - f(w)  =  (holders / taken) sum_taken [loss(w + t) - loss(w) - t loss'(w)]
//                       + penalty(w + t) - penalty(w) - t penalty'(w)
#include "experiment/report/gather.h"

#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/linear/scorer.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { POINTS = 9, CENTRE = POINTS / 2, ALWAYS_TAKEN = 8 /* examples, unless they are long */ };
enum { MOST_PREPARED_BYTES = 64 << 20 };
static const double TIME_SHARE = 0.005;
static const double LEAST_SECONDS = 0.02;

typedef struct sums {
  double rises[POINTS];
  double slope;
  double taken;
  double holders;
} sums;

typedef struct slice {
  const sfit_outcome *outcome;
  const sfit_scorer *scorer;
  sfit_workspace work;
  size_t weight;
  sfit_pair pair;
  sfit_source source;
  size_t *holders;              // room for every example
  const void *prepared[POINTS]; // for a weight of a constant table
  double seconds;               // that it may take
  sums sums;
  sfit_status status;
} slice;

static double offset_at(const slice *self, size_t point) {
  return fabs(self->outcome->model->weights[self->weight]) * ((double)point - CENTRE) / CENTRE;
}

static double value_in_row(const slice *self, const sfit_rows *rows, size_t row) {
  double value = 0;
  for (sfit_row_entry e = sfit_row_entries(rows, row, row + 1); sfit_row_entry_next(&e);) {
    value += e.id == self->pair.attribute ? e.value : 0;
  }
  return value;
}

// Most examples lack the attribute, which the first loop finds out in vectors.
static bool holds(const slice *self, const sfit_rows *rows) {
  const uint32_t attribute = (uint32_t)self->pair.attribute;
  const uint8_t *kinds = self->outcome->model->vocabulary.attributes[self->source].kinds;
  unsigned named = rows->use_count > 0 && kinds[attribute] == SFIT_ATTRIBUTE_DIMENSION;
#pragma omp simd reduction(| : named)
  for (size_t i = rows->starts[0]; i < rows->starts[rows->count]; i++) {
    named |= rows->ids[i] == attribute;
  }
  for (size_t r = 0; named && r < rows->count; r++) {
    if (value_in_row(self, rows, r) != 0) {
      return true;
    }
  }
  return false;
}

static size_t find_holders(slice *self) {
  const sfit_dataset *data = self->outcome->train;
  size_t count = 0;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_rows rows = sfit_dataset_rows(data, e, self->source);
    self->holders[count] = e;
    count += holds(self, &rows) && data->records[e].weight > 0;
  }
  return count;
}

static void *copy_to_scratch(sfit_workspace *work, const void *items, size_t count, size_t bytes) {
  void *copy = work->context.take(&work->context, count, bytes);
  return copy != NULL ? memcpy(copy, items, count * bytes) : NULL;
}

// Gives the example scores of its own for the weight's table, which are returned.
static double *detach_scores(slice *self, sfit_example *example, size_t rows) {
  const size_t table = self->pair.table;
  const double **tables = copy_to_scratch(
      &self->work, example->scores, self->outcome->model->oracle->table_count, sizeof *tables);
  double *scores = copy_to_scratch(&self->work, example->scores[table],
                                   rows * example->strides[table], sizeof *scores);
  if (tables == NULL || scores == NULL) {
    return NULL;
  }
  tables[table] = scores;
  example->scores = tables;
  return scores;
}

// Gives up, with `fits` false, if the points' prepared tables would take too much memory together.
static sfit_status prepare_points(slice *self, size_t index, bool *fits) {
  sfit_example example;
  SFIT_TRY(
      sfit_scorer_example(self->scorer, self->outcome->train, index, false, &self->work, &example));
  const size_t before = sfit_arena_bytes(&self->work.scratch);
  for (size_t point = 0; *fits && point < POINTS; point++) {
    sfit_example moved = example;
    double *scores = detach_scores(self, &moved, 1);
    if (scores == NULL) {
      return SFIT_NO_MEMORY;
    }
    scores[self->pair.column] += offset_at(self, point);
    SFIT_TRY(sfit_oracle_prepare(self->outcome->model->oracle, &self->work, moved.scores));
    self->prepared[point] = self->work.context.prepared;
    *fits = sfit_arena_bytes(&self->work.scratch) - before <= MOST_PREPARED_BYTES;
  }
  return SFIT_OK;
}

static sfit_status loss_of(slice *self, size_t index, const sfit_example *example, double *loss) {
  const int32_t *gold = sfit_dataset_gold(self->outcome->train, index);
  return sfit_loss_of_example(self->outcome->fitting->loss, self->outcome->model->oracle,
                              &self->work, example, gold, loss);
}

static sfit_status add_example(slice *self, size_t index) {
  const sfit_dataset *data = self->outcome->train;
  const double copies = data->records[index].weight;
  const size_t table = self->pair.table;
  const sfit_rows rows = sfit_dataset_rows(data, index, self->source);
  sfit_example example;
  double fitted = 0;
  SFIT_TRY(sfit_scorer_example(self->scorer, data, index, true, &self->work, &example));
  SFIT_TRY(loss_of(self, index, &example, &fitted));

  const double *original = example.scores[table];
  double *scores = detach_scores(self, &example, rows.count);
  double *values = self->work.context.take(&self->work.context, rows.count, sizeof *values);
  if (scores == NULL || values == NULL) {
    return SFIT_NO_MEMORY;
  }
  const size_t stride = example.strides[table];
  for (size_t r = 0; r < rows.count; r++) {
    values[r] = value_in_row(self, &rows, r);
    self->sums.slope +=
        copies * values[r] * example.marginals[table][r * stride + self->pair.column];
  }
  example.marginals = NULL;
  for (size_t point = 0; point < POINTS; point++) {
    for (size_t r = 0; r < rows.count; r++) {
      const size_t at = r * stride + self->pair.column;
      scores[at] = original[at] + offset_at(self, point) * values[r];
    }
    if (self->source == SFIT_SOURCE_CONSTANT) {
      self->work.context.prepared = self->prepared[point];
    }
    double loss = fitted;
    if (point != CENTRE) {
      SFIT_TRY(loss_of(self, index, &example, &loss));
    }
    self->sums.rises[point] += copies * (loss - fitted);
  }
  return SFIT_OK;
}

// This thread's own time, so that a busy machine does not shrink the sample.
static double seconds_worked(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static sfit_status sum_examples(slice *self) {
  const double seconds = self->seconds;
  const size_t count = find_holders(self);
  self->sums.holders = (double)count;
  sfit_arena_rewind(&self->work.scratch, (sfit_arena_mark){0});
  bool fits = true;
  if (count > 0 && self->source == SFIT_SOURCE_CONSTANT) {
    SFIT_TRY(prepare_points(self, self->holders[0], &fits));
  }
  if (!fits) {
    self->sums.rises[0] = NAN; // the page leaves out a curve with a gap
    return SFIT_OK;
  }
  const sfit_arena_mark mark = sfit_arena_here(&self->work.scratch);
  sfit_random random = sfit_random_start(0, self->weight);
  const double start = seconds_worked();
  for (size_t i = 0; i < count; i++) {
    if (i > 0 && seconds_worked() - start > (i < ALWAYS_TAKEN ? 20 * seconds : seconds)) {
      break;
    }
    const size_t drawn = i + sfit_random_below(&random, count - i);
    SFIT_TRY(add_example(self, self->holders[drawn]));
    self->holders[drawn] = self->holders[i];
    self->sums.taken++;
    sfit_arena_rewind(&self->work.scratch, mark);
  }
  // Each member's sample stands for its own share.
  const double factor = count > 0 ? self->sums.holders / self->sums.taken : 0;
  self->sums.slope *= factor;
  for (size_t point = 0; point < POINTS; point++) {
    self->sums.rises[point] *= factor;
  }
  return SFIT_OK;
}

static void gather_slice(sfit_gathering *gathering, const slice *self, json_t *bowl) {
  const sfit_model *model = self->outcome->model;
  const double weight = model->weights[self->weight];
  const double scale = sfit_gather_scale(model, self->pair);
  sfit_penalty penalty = self->outcome->fitting->penalty;
  if (!sfit_model_penalizes(model, penalty, self->weight)) {
    penalty = (sfit_penalty){0};
  }
  const bool pulled = model->toward != NULL && (penalty.l1 > 0 || penalty.l2 > 0);
  const double distance = pulled ? weight - model->toward[self->weight] : weight;
  const double l1_slope = copysign(penalty.l1, distance);
  const double penalty_slope = l1_slope + 2 * penalty.l2 * distance;
  const double slope = self->sums.taken < self->sums.holders ? -self->sums.slope : penalty_slope;

  json_t *entry =
      sfit_gather_append(gathering, bowl, sfit_gather_weight(model, self->weight, weight / scale));
  sfit_gather_put(gathering, entry, "taken", json_integer((json_int_t)self->sums.taken));
  sfit_gather_put(gathering, entry, "holders", json_integer((json_int_t)self->sums.holders));
  json_t *points = sfit_gather_put(gathering, entry, "points", json_array());
  for (size_t point = 0; point < POINTS; point++) {
    const double t = offset_at(self, point);
    const double rise = self->sums.rises[point] + t * slope + penalty.l2 * t * t +
                        penalty.l1 * (fabs(distance + t) - fabs(distance)) - t * l1_slope;
    sfit_gather_append(
        gathering, points,
        json_pack("[o, o]", sfit_gather_number((weight + t) / scale), sfit_gather_number(rise)));
  }
}

static void sum_slices(void *context, size_t first, size_t end) {
  for (slice *self = (slice *)context + first; self < (slice *)context + end; self++) {
    sfit_workspace_init(&self->work);
    self->holders = sfit_allocate(self->outcome->train->count, sizeof *self->holders);
    self->status =
        self->holders != NULL ? sum_examples(self) : SFIT_OUT_OF_MEMORY(&self->work.error);
    free(self->holders);
    sfit_workspace_free(&self->work);
  }
}

static sfit_status gather_slices(sfit_gathering *gathering, const sfit_scorer *scorer,
                                 const sfit_main_weights *chosen, sfit_error *error) {
  const sfit_outcome *outcome = gathering->outcome;
  const sfit_layout *layout = &outcome->model->layout;
  const sfit_team *team = outcome->fitting->team;
  const double seconds = fmax(TIME_SHARE * outcome->fit->last.seconds, LEAST_SECONDS);
  slice slices[SFIT_MAIN_WEIGHTS];
  for (size_t i = 0; i < chosen->count; i++) {
    const sfit_pair pair = sfit_layout_pair(layout, chosen->weights[i]);
    slices[i] = (slice){.outcome = outcome,
                        .scorer = scorer,
                        .weight = chosen->weights[i],
                        .pair = pair,
                        .source = layout->blocks[pair.table].source,
                        .seconds = seconds / (double)chosen->count};
  }
  sfit_threads_split(chosen->count, outcome->fitting->threads, sum_slices, slices);
  json_t *bowl = sfit_gather_put(gathering, gathering->page, "bowl", json_array());
  for (slice *self = slices; self < slices + chosen->count; self++) {
    if (self->status != SFIT_OK) {
      sfit_error_write(error, (sfit_place){0}, "%s", self->work.error.message);
    }
    SFIT_TRY(sfit_team_agree(team, self->status, error));
    sfit_team_sum(team, self->sums.rises, POINTS);
    sfit_team_sum(team, &self->sums.slope, 1);
    sfit_team_sum(team, &self->sums.taken, 1);
    sfit_team_sum(team, &self->sums.holders, 1);
    gather_slice(gathering, self, bowl);
  }
  return SFIT_OK;
}

sfit_status sfit_gather_bowl(sfit_gathering *self, const sfit_main_weights *chosen,
                             sfit_error *error) {
  const sfit_model *model = self->outcome->model;
  sfit_scorer *own = NULL; // for a model that has none
  sfit_status status = model->scorer == NULL ? sfit_scorer_create(model->oracle, &model->layout,
                                                                  model->weights, &own, error)
                                             : SFIT_OK;
  status = sfit_team_agree(self->outcome->fitting->team, status, error);
  if (status == SFIT_OK) {
    status = gather_slices(self, own != NULL ? own : model->scorer, chosen, error);
  }
  sfit_scorer_free(own);
  return status;
}
