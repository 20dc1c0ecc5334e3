// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/differences.h"

#include "core/loss/parts.h"
#include "core/loss/word_columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Stretches far apart are nearly uncorrelated, so a pair can give several rows, which long examples
// need. A wrong cut would make a flat direction look steep. So a row ends only where its length
// times the number of agreeing parts after it reaches this.
enum { CUT = 128 };

typedef struct drawer {
  const sfit_loss_setup *setup;
  sfit_workspace *work;
  size_t index;
  const sfit_example *example;
  double share; // of the rows that are kept
  double scale; // of their values
  sfit_buffer *entries;
  size_t row_start; // in `entries`
  bool keeping;     // the open row
  // [table][cell]: how many more times the first output has the part than the second, among those
  // not yet in a row. Null for constants.
  int32_t **surplus;
} drawer;

static void add_entry(const drawer *self, uint32_t column, double value) {
  sfit_buffer_add(self->entries, &(sfit_entry32){column, (float)value}, sizeof(sfit_entry32));
}

static void add_part(const drawer *self, sfit_part part, double sign) {
  const sfit_loss_setup *setup = self->setup;
  const sfit_source source = setup->oracle->tables[part.table].source;
  const sfit_rows rows = sfit_dataset_rows(setup->data, self->index, source);
  const size_t row = part.cell / setup->oracle->strides[part.table];
  const size_t column = part.cell % setup->oracle->strides[part.table];
  for (size_t e = rows.starts[row]; self->keeping && e < rows.starts[row + 1]; e++) {
    const size_t weight = sfit_weight_of(setup, part.table, rows.ids[e], column);
    if (weight != SIZE_MAX) {
      add_entry(self, (uint32_t)weight, sign * self->scale * sfit_rows_value(&rows, e));
    }
  }
  for (size_t u = 0; self->keeping && u < rows.use_count; u++) {
    const uint32_t word = rows.words[row * rows.use_count + u];
    if (word != SFIT_NO_ID) {
      add_entry(self, (uint32_t)sfit_word_column(setup, part.table, column, u, word),
                sign * self->scale);
    }
  }
}

static void open_row(drawer *self) {
  self->row_start = self->entries->length;
  self->keeping = self->share == 1 || sfit_random_uniform(&self->work->random) < self->share;
}

static void close_row(const drawer *self) {
  if (self->entries->length > self->row_start) {
    add_entry(self, SFIT_END_OF_ROW, 0);
  }
}

// Here and below, `sign` is 1 for a part of the first output, and -1 for one of the second.
static void count_part(const drawer *self, sfit_part part, int sign) {
  if (self->surplus[part.table] != NULL) {
    self->surplus[part.table][part.cell] += sign;
  }
}

// A part of a constant table has no place, so it cannot show where the outputs agree.
static bool is_shared(const drawer *self, sfit_part part, int sign) {
  return self->surplus[part.table] != NULL && sign * self->surplus[part.table][part.cell] <= 0;
}

// Walks both lists in step, and takes parts that are listed close together to belong together.
static void add_rows(drawer *self, const sfit_part_list lists[2]) {
  const sfit_part *one = lists[0].parts;
  const sfit_part *other = lists[1].parts;
  const sfit_part *one_end = one + lists[0].count;
  const sfit_part *other_end = other + lists[1].count;
  size_t agreeing = 0;
  size_t differing = 0;
  open_row(self);
  while (one < one_end || other < other_end) {
    const bool both = one < one_end && other < other_end;
    const bool shared = both && is_shared(self, *one, 1) && is_shared(self, *other, -1);
    if (shared || (both && one->table == other->table && one->cell == other->cell)) {
      agreeing += shared;
      one++;
      other++;
      continue;
    }
    if (agreeing * differing >= CUT) {
      differing = 0;
      close_row(self);
      open_row(self);
    }
    agreeing = 0;
    differing++;
    if (other == other_end || (one < one_end && !is_shared(self, *one, 1))) {
      count_part(self, *one, -1);
      add_part(self, *one++, 1);
    } else {
      count_part(self, *other, 1);
      add_part(self, *other++, -1);
    }
  }
  close_row(self);
}

static bool take_surplus(drawer *self) {
  const sfit_oracle *oracle = self->setup->oracle;
  self->surplus = sfit_workspace_take(self->work, oracle->table_count, sizeof *self->surplus);
  for (size_t t = 0; self->surplus != NULL && t < oracle->table_count; t++) {
    const size_t cells = sfit_oracle_cells(oracle, t, self->example->items);
    self->surplus[t] = NULL;
    if (oracle->tables[t].source != SFIT_SOURCE_CONSTANT) {
      self->surplus[t] = sfit_workspace_take(self->work, cells, sizeof(int32_t));
      if (self->surplus[t] == NULL) {
        return false;
      }
      memset(self->surplus[t], 0, cells * sizeof(int32_t));
    }
  }
  return self->surplus != NULL;
}

static sfit_status add_pair(drawer *self, const int32_t *outputs, sfit_part_list lists[2]) {
  const size_t variables = self->example->variables;
  if (memcmp(outputs, outputs + variables, variables * sizeof *outputs) == 0) {
    return SFIT_OK;
  }
  for (size_t s = 0; s < 2; s++) {
    lists[s].count = 0;
    SFIT_TRY(sfit_part_list_add(&lists[s], self->setup->oracle, self->work, self->example,
                                outputs + s * variables));
    for (size_t i = 0; i < lists[s].count; i++) {
      count_part(self, lists[s].parts[i], s == 0 ? 1 : -1);
    }
  }
  add_rows(self, lists); // which leaves no surplus
  return sfit_buffer_status(self->entries, &self->work->error);
}

sfit_status sfit_differences_draw(const sfit_loss_setup *setup, sfit_workspace *work, size_t index,
                                  const sfit_example *example, double pairs, sfit_buffer *entries) {
  drawer self = {.setup = setup,
                 .work = work,
                 .index = index,
                 .example = example,
                 .share = fmin(pairs, 1),
                 .scale = sqrt(example->coefficient / (2 * pairs)),
                 .entries = entries};
  const size_t count = (size_t)ceil(pairs);
  int32_t *outputs = sfit_workspace_take(work, 2 * count, example->variables * sizeof *outputs);
  if (outputs == NULL || !take_surplus(&self)) {
    return SFIT_NO_MEMORY;
  }
  work->random = sfit_random_start(0, setup->data->records[index].index);
  sfit_status status = sfit_oracle_sample(setup->oracle, work, example, 2 * count, outputs);
  sfit_part_list lists[2] = {{0}};
  for (size_t p = 0; status == SFIT_OK && p < count; p++) {
    status = add_pair(&self, outputs + 2 * p * example->variables, lists);
  }
  free(lists[0].parts);
  free(lists[1].parts);
  return status == SFIT_IMPOSSIBLE ? SFIT_OK : status; // scores overflow, which the fit reports
}
