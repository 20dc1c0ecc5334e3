// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/oracle/cost.h"

#include "core/base/memory.h"
#include "core/oracle/derived.h"

#include <assert.h>
#include <math.h>
#include <string.h>

// An expected count at zero scores below this is taken for 0. That only guides the search: whatever
// it finds is then proved.
#define NEGLIGIBLE 1e-11

// Parts of one table of which every output has exactly one if a variable has a certain value, and
// else none; or the other way round.
typedef struct sfit_indicator {
  double sign; // of the cost on those parts: -1 if they mean "right", 1 if "wrong", 0 if none exist
  size_t table;
  size_t first; // in the cost's `cells`
  size_t count;
} indicator;

typedef struct question {
  size_t items;
  size_t chosen;
  size_t variables;
  size_t values;
  size_t variable;
  size_t value;
} question;

static question question_of(const sfit_example *example, size_t variable, int32_t value) {
  return (question){example->items,  example->chosen, example->variables,
                    example->values, variable,        (size_t)value};
}

// ---- Way 1 ----

// The first value that has a part in table 0, which is 0 or 1; or SIZE_MAX if the sizes do not fit.
static size_t first_with_part(const sfit_oracle *oracle, const sfit_example *example) {
  const size_t stride = oracle->table_count > 0 ? oracle->strides[0] : 0;
  if (stride == 0 || oracle->tables[0].source == SFIT_SOURCE_CONSTANT) {
    return SIZE_MAX;
  }
  const size_t parts =
      sfit_oracle_cells(oracle, 0, example->items) / stride * oracle->tables[0].columns;
  if (parts == example->variables * example->values) {
    return 0;
  }
  return parts == example->variables * (example->values - 1) ? 1 : SIZE_MAX;
}

static void move_in_table(const sfit_cost *cost, const sfit_example *example, const int32_t *gold,
                          double *scores) {
  const size_t first = first_with_part(cost->oracle, example);
  const size_t each = example->values - first;
  const size_t columns = cost->oracle->tables[0].columns;
  for (size_t v = 0; v < example->variables; v++) {
    if (gold[v] == SFIT_UNKNOWN) {
      continue;
    }
    // The right value's part falls. If it has none, those of the wrong values rise.
    const bool has_part = (size_t)gold[v] >= first;
    const size_t start = v * each + (has_part ? (size_t)gold[v] - first : 0);
    for (size_t part = start; part < start + (has_part ? 1 : each); part++) {
      scores[part / columns * example->strides[0] + part % columns] +=
          has_part ? -cost->amount : cost->amount;
    }
  }
}

// ---- Way 3 ----

enum { RIGHT, WRONG, SIDES };

// The outputs in which the variable is right, and those in which it is wrong.
typedef struct search {
  sfit_cost *cost;
  sfit_workspace *work;
  sfit_example sides[SIDES]; // with their expected counts at zero scores
  double **scores;           // of both
  int32_t *output;
} search;

static sfit_status start_search(search *self, const sfit_example *sizes, question asked) {
  const sfit_oracle *oracle = self->cost->oracle;
  self->scores = sfit_oracle_tables(oracle, self->work, sizes->items);
  self->output = sfit_workspace_take(self->work, sizes->variables, sizeof(int32_t));
  if (self->scores == NULL || self->output == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_oracle_prepare(oracle, self->work, (const double *const *)self->scores));
  for (size_t s = 0; s < SIDES; s++) {
    sfit_example *side = &self->sides[s];
    *side = *sizes;
    side->scores = (const double *const *)self->scores;
    side->coefficient = 1;
    side->allowed = NULL;
    side->marginals = sfit_oracle_tables(oracle, self->work, sizes->items);
    uint8_t *allowed = sfit_oracle_clamp(self->work, side, NULL);
    if (side->marginals == NULL || allowed == NULL) {
      return SFIT_NO_MEMORY;
    }
    for (size_t value = 0; value < sizes->values; value++) {
      allowed[asked.variable * sizes->values + value] = (value == asked.value) == (s == RIGHT);
    }
    side->allowed = allowed;
    SFIT_TRY(sfit_oracle_expected(oracle, self->work, &side, 1));
  }
  return SFIT_OK;
}

// Whether the best output of a side scores `wanted` when each of the parts scores `score`, and all
// others 0. A side without outputs passes.
static sfit_status best_is(search *self, const indicator *parts, size_t side, double score,
                           double wanted, bool *holds) {
  const sfit_oracle *oracle = self->cost->oracle;
  const size_t *cells = self->cost->cells + parts->first;
  for (size_t c = 0; c < parts->count; c++) {
    self->scores[parts->table][cells[c]] = score;
  }
  double best = wanted;
  sfit_status status = sfit_oracle_argmax(oracle, self->work, &self->sides[side], self->output);
  if (status == SFIT_OK) {
    status = sfit_oracle_score(oracle, self->work, &self->sides[side], self->output, &best);
  }
  for (size_t c = 0; c < parts->count; c++) {
    self->scores[parts->table][cells[c]] = 0;
  }
  *holds = *holds && best == wanted;
  return status == SFIT_IMPOSSIBLE ? SFIT_OK : status;
}

// Tries the parts among these cells of a table that occur on one side alone. They are an indicator
// if that side's outputs have at most one of them and at least one, and the other side's none.
static sfit_status try_cells(search *self, size_t side, size_t table, size_t first, size_t end,
                             indicator *found) {
  sfit_cost *cost = self->cost;
  const double *here = self->sides[side].marginals[table];
  const double *there = self->sides[1 - side].marginals[table];
  indicator parts = {side == RIGHT ? -1 : 1, table, cost->cell_count, 0};
  double total = 0;
  for (size_t cell = first; cell < end; cell++) {
    if (here[cell] > 0 && there[cell] < NEGLIGIBLE) {
      if (!SFIT_RESERVE(cost->cells, cost->cell_capacity, parts.first + parts.count + 1)) {
        return SFIT_OUT_OF_MEMORY(&self->work->error);
      }
      cost->cells[parts.first + parts.count++] = cell;
      total += here[cell];
    }
  }
  bool holds = fabs(total - 1) < 1e-6;
  if (holds) {
    SFIT_TRY(best_is(self, &parts, side, 1, 1, &holds));
    SFIT_TRY(best_is(self, &parts, side, -1, -1, &holds));
    SFIT_TRY(best_is(self, &parts, 1 - side, 1, 0, &holds));
  }
  if (holds) {
    *found = parts;
    cost->cell_count += parts.count;
  }
  return SFIT_OK;
}

// Tries each table whole and then row by row, first for the side with fewer outputs, which tends to
// have fewer parts. All examples share a constant table, so none can move it.
static sfit_status find_indicator(search *self, indicator *found) {
  const sfit_oracle *oracle = self->cost->oracle;
  const size_t rarer = self->sides[RIGHT].log_z <= self->sides[WRONG].log_z ? RIGHT : WRONG;
  // A variable that can only be right needs no parts.
  *found = (indicator){.sign = self->sides[WRONG].log_z == -INFINITY};
  for (size_t t = 0; t < oracle->table_count; t++) {
    const size_t stride = oracle->strides[t];
    const size_t cells = oracle->tables[t].source != SFIT_SOURCE_CONSTANT
                             ? sfit_oracle_cells(oracle, t, self->sides[RIGHT].items)
                             : 0;
    for (size_t s = 0; s < SIDES && found->sign == 0; s++) {
      const size_t side = (rarer + s) % SIDES;
      SFIT_TRY(try_cells(self, side, t, 0, cells, found));
      for (size_t row = 0; row < cells && found->sign == 0; row += stride) {
        SFIT_TRY(try_cells(self, side, t, row, row + stride, found));
      }
    }
  }
  return SFIT_OK;
}

// Null unless one was looked for and found.
static const indicator *indicator_of(const sfit_cost *cost, question asked) {
  const uint32_t id = sfit_names_find(&cost->questions, (const char *)&asked, sizeof asked);
  return id != SFIT_NO_ID && cost->indicators[id].sign != 0 ? &cost->indicators[id] : NULL;
}

static sfit_status ask(sfit_cost *cost, sfit_workspace *work, const sfit_example *sizes,
                       question asked) {
  const size_t count = cost->questions.count;
  if (!SFIT_RESERVE(cost->indicators, cost->indicator_capacity, count + 1) ||
      sfit_names_add(&cost->questions, (const char *)&asked, sizeof asked) == SFIT_NO_ID) {
    return SFIT_OUT_OF_MEMORY(&work->error);
  }
  if (cost->questions.count == count) {
    return SFIT_OK;
  }
  search self = {.cost = cost, .work = work};
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  const void *prepared = work->context.prepared;
  sfit_status status = start_search(&self, sizes, asked);
  if (status == SFIT_OK) {
    status = find_indicator(&self, &cost->indicators[count]);
  }
  work->context.prepared = prepared;
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}

static bool has_indicators(const sfit_cost *cost, const sfit_example *example,
                           const int32_t *gold) {
  for (size_t v = 0; v < example->variables; v++) {
    if (gold[v] != SFIT_UNKNOWN && indicator_of(cost, question_of(example, v, gold[v])) == NULL) {
      return false;
    }
  }
  return true;
}

static void move_indicators(const sfit_cost *cost, const sfit_example *example, const int32_t *gold,
                            double *const *scores) {
  for (size_t v = 0; v < example->variables; v++) {
    if (gold[v] != SFIT_UNKNOWN) {
      const indicator *parts = indicator_of(cost, question_of(example, v, gold[v]));
      assert(parts != NULL);
      for (size_t c = parts->first; c < parts->first + parts->count; c++) {
        scores[parts->table][cost->cells[c]] += parts->sign * cost->amount;
      }
    }
  }
}

// ---- Choosing the way ----

static bool is_read(const sfit_cost *cost) {
  return !cost->moves_scores_only &&
         (cost->oracle->enumerated || cost->oracle->structure.costs == SFIT_COSTS_OWN);
}

sfit_status sfit_cost_add(sfit_cost *cost, sfit_workspace *work, const sfit_example *sizes,
                          const int32_t *gold) {
  const sfit_oracle *oracle = cost->oracle;
  if (!sfit_oracle_sums_parts(oracle) && oracle->structure.costs != SFIT_COSTS_OWN) {
    return SFIT_FAIL(&work->error, SFIT_INVALID,
                     "'%s' is not one softmax, and adds no cost of its own; remove objective.cost",
                     oracle->structure.name);
  }
  if (oracle->structure.costs == SFIT_COSTS_IN_TABLE) {
    return first_with_part(oracle, sizes) != SIZE_MAX
               ? SFIT_OK
               : SFIT_FAIL(&work->error, SFIT_FAILED,
                           "structure '%s' declares SFIT_COSTS_IN_TABLE, but its first table does "
                           "not have a part for each variable and value; mend its `costs`",
                           oracle->structure.name);
  }
  if (is_read(cost)) {
    return SFIT_OK;
  }
  bool found = ((oracle->absent | oracle->approximate) & SFIT_OP_ARGMAX) == 0 &&
               (oracle->absent & SFIT_OP_LOG_PARTITION) == 0;
  for (size_t v = 0; found && v < sizes->variables; v++) {
    if (gold[v] != SFIT_UNKNOWN) {
      SFIT_TRY(ask(cost, work, sizes, question_of(sizes, v, gold[v])));
      found = indicator_of(cost, question_of(sizes, v, gold[v])) != NULL;
    }
  }
  if (!found && (cost->moves_scores_only || !sfit_derived_cost_is_feasible(oracle, sizes, gold))) {
    return SFIT_FAIL(&work->error, SFIT_INVALID,
                     "objective.cost cannot be added exactly: no parts of '%s' were found to tell "
                     "a variable's value, and %s; remove the cost, or have the structure declare "
                     "`costs`",
                     oracle->structure.name,
                     cost->moves_scores_only ? "this loss needs them"
                                             : "this example is too large to sum another way");
  }
  cost->derived |= !found;
  return SFIT_OK;
}

// Points the example at copies of its first `count` tables, but for the constant ones.
static double **copy_scores(const sfit_oracle *oracle, sfit_workspace *work, sfit_example *example,
                            size_t count) {
  double **scores = sfit_workspace_take(work, oracle->table_count, sizeof *scores);
  if (scores == NULL) {
    return NULL;
  }
  memcpy(scores, example->scores, oracle->table_count * sizeof *scores);
  for (size_t t = 0; t < count; t++) {
    if (oracle->tables[t].source != SFIT_SOURCE_CONSTANT) {
      const size_t cells = sfit_oracle_cells(oracle, t, example->items);
      scores[t] = sfit_workspace_take(work, cells, sizeof(double));
      if (scores[t] == NULL) {
        return NULL;
      }
      memcpy(scores[t], example->scores[t], cells * sizeof(double));
    }
  }
  example->scores = (const double *const *)scores;
  return scores;
}

sfit_status sfit_cost_apply(const sfit_cost *cost, sfit_workspace *work, sfit_example *example,
                            const int32_t *gold) {
  const sfit_oracle *oracle = cost->oracle;
  const bool in_table = oracle->structure.costs == SFIT_COSTS_IN_TABLE;
  if (!in_table && (is_read(cost) || !has_indicators(cost, example, gold))) {
    example->cost = cost->amount;
    example->gold = gold;
    return SFIT_OK;
  }
  double **scores = copy_scores(oracle, work, example, in_table ? 1 : oracle->table_count);
  if (scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  if (in_table) {
    move_in_table(cost, example, gold, scores[0]);
  } else {
    move_indicators(cost, example, gold, scores);
  }
  return SFIT_OK;
}

void sfit_cost_free(sfit_cost *cost) {
  sfit_names_free(&cost->questions);
  free(cost->indicators);
  free(cost->cells);
  *cost = (sfit_cost){0};
}
