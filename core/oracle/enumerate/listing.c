// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/oracle/enumerate/listing.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>
#include <string.h>

enum { MAX_KEPT = 1 << 16 }; // outputs

typedef struct sfit_listing {
  sfit_output_block all; // of any length
  size_t output_capacity;
  size_t start_capacities[SFIT_PART_KINDS];
  size_t cell_capacities[SFIT_PART_KINDS];
} listing;

typedef struct walker {
  sfit_visitor visitor; // first, so that a callback finds the rest
  const sfit_oracle *oracle;
  sfit_workspace *work;
  sfit_example example;
  size_t *firsts; // [table_count]: each table's first cell
  listing *list;
  sfit_block_reader *read; // null keeps all outputs in the list
  void *reader;
} walker;

typedef struct collector {
  sfit_parts parts;
  walker *walk;
  size_t ends[SFIT_PART_KINDS];
  bool failed;
} collector;

static void collect(sfit_parts *parts, size_t table, size_t row, size_t column) {
  collector *self = (collector *)parts;
  const sfit_oracle *oracle = self->walk->oracle;
  listing *list = self->walk->list;
  const sfit_part_kind kind = sfit_part_kind_of(&oracle->tables[table]);
  if (!SFIT_RESERVE(list->all.parts[kind].cells, list->cell_capacities[kind],
                    self->ends[kind] + 1)) {
    self->failed = true;
    return;
  }
  list->all.parts[kind].cells[self->ends[kind]++] =
      (uint32_t)(self->walk->firsts[table] + row * oracle->strides[table] + column);
}

static void flush(walker *self) {
  if (self->read != NULL && self->list->all.count > 0) {
    self->read(self->reader, &self->list->all);
    self->list->all.count = 0;
  }
}

static sfit_status visit(sfit_visitor *visitor, const int32_t *output) {
  walker *self = (walker *)visitor;
  listing *list = self->list;
  const size_t i = list->all.count;
  const size_t variables = self->example.variables;
  collector found = {.parts = {sizeof(sfit_parts), collect}, .walk = self};
  for (size_t kind = 0; kind < SFIT_PART_KINDS; kind++) {
    if (!SFIT_RESERVE(list->all.parts[kind].starts, list->start_capacities[kind], i + 2)) {
      return SFIT_OUT_OF_MEMORY(&self->work->error);
    }
    list->all.parts[kind].starts[0] = 0;
    found.ends[kind] = list->all.parts[kind].starts[i];
  }
  const sfit_status status =
      sfit_oracle_parts(self->oracle, self->work, &self->example, output, &found.parts);
  if (status != SFIT_OK) {
    return status == SFIT_IMPOSSIBLE ? SFIT_OK : status; // `parts` has the last word on outputs
  }
  if (found.failed ||
      !SFIT_RESERVE(list->all.outputs, list->output_capacity, (i + 1) * variables + 1)) {
    return SFIT_OUT_OF_MEMORY(&self->work->error);
  }
  memcpy(list->all.outputs + i * variables, output, variables * sizeof(int32_t));
  for (size_t kind = 0; kind < SFIT_PART_KINDS; kind++) {
    list->all.parts[kind].starts[i + 1] = found.ends[kind];
  }
  if (++list->all.count == SFIT_BLOCK_OUTPUTS) {
    flush(self);
  }
  return SFIT_OK;
}

static sfit_status walk(walker *self) {
  const sfit_oracle *oracle = self->oracle;
  self->visitor = (sfit_visitor){sizeof(sfit_visitor), visit};
  self->firsts = sfit_workspace_take(self->work, oracle->table_count, sizeof(size_t));
  if (self->firsts == NULL) {
    return SFIT_NO_MEMORY;
  }
  size_t cells[SFIT_PART_KINDS] = {0};
  for (size_t t = 0; t < oracle->table_count; t++) {
    size_t *used = &cells[sfit_part_kind_of(&oracle->tables[t])];
    self->firsts[t] = *used;
    *used += sfit_oracle_cells(oracle, t, self->example.items);
    if (*used > UINT32_MAX) {
      return SFIT_FAIL(&self->work->error, SFIT_INVALID,
                       "an example has over 2^32 parts, too many to enumerate; split it");
    }
  }
  SFIT_TRY(oracle->structure.outputs(oracle->self, &self->work->context, &self->example,
                                     &self->visitor));
  flush(self);
  return SFIT_OK;
}

static void describe(const sfit_oracle *oracle, size_t items, char *text, size_t room) {
  const sfit_task_type *task = oracle->task;
  if (task->labels == SFIT_LABELS_IN_VALUES) {
    sfit_format(text, room, "%zu labels on %zu %ss", oracle->label_count, items, task->item_noun);
  } else if (task->labels == SFIT_LABELS_VARIABLES) {
    sfit_format(text, room, "a set of %zu labels", oracle->label_count);
  } else {
    sfit_format(text, room, "%zu %ss", items, task->item_noun);
  }
}

static sfit_status check_size(const sfit_oracle *oracle, const sfit_example *example,
                              sfit_error *error) {
  const double log_count = oracle->structure.log_count(oracle->self, example);
  if (log_count <= log(SFIT_MAX_ENUMERATED + 0.5)) {
    return SFIT_OK;
  }
  // The count may be beyond a double. The small term makes 9.96e7 read 1.0e8.
  const double exponent = floor((log_count - log(0.995)) / M_LN10);
  char space[96];
  describe(oracle, example->items, space, sizeof space);
  const bool faster = oracle->structure.log_partition != NULL;
  return SFIT_FAIL(error, SFIT_INVALID,
                   "%s: %.1fe%.0f outputs, and at most %d can be enumerated; %s '%s'%s", space,
                   exp(log_count - exponent * M_LN10), exponent, SFIT_MAX_ENUMERATED,
                   faster ? "use structure" : "use smaller examples, or give",
                   oracle->structure.name, faster ? " instead" : " an oracle of its own");
}

static void free_arrays(listing *list) {
  free(list->all.outputs);
  for (size_t kind = 0; kind < SFIT_PART_KINDS; kind++) {
    free(list->all.parts[kind].starts);
    free(list->all.parts[kind].cells);
  }
}

static void replay(const listing *list, size_t variables, sfit_block_reader *read, void *reader) {
  for (size_t first = 0; first < list->all.count; first += SFIT_BLOCK_OUTPUTS) {
    sfit_output_block block = list->all;
    block.count = sfit_min(SFIT_BLOCK_OUTPUTS, list->all.count - first);
    block.outputs += first * variables;
    for (size_t kind = 0; kind < SFIT_PART_KINDS; kind++) {
      block.parts[kind].starts += first;
    }
    read(reader, &block);
  }
}

sfit_status sfit_listing_walk(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *sizes, sfit_block_reader *read, void *reader) {
  sfit_example example = sfit_oracle_example(oracle, sizes->items);
  const bool usual = example.chosen == sizes->chosen;
  example.chosen = sizes->chosen;
  if (example.items == 1 && usual && oracle->listing != NULL) {
    replay(oracle->listing, example.variables, read, reader);
    return SFIT_OK;
  }
  SFIT_TRY(check_size(oracle, &example, &work->error));
  listing list = {0};
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  const sfit_status status = walk(&(walker){.oracle = oracle,
                                            .work = work,
                                            .example = example,
                                            .list = &list,
                                            .read = read,
                                            .reader = reader});
  sfit_arena_rewind(&work->scratch, mark);
  free_arrays(&list);
  return status;
}

sfit_status sfit_listing_start(sfit_oracle *oracle, size_t max_items, sfit_error *error) {
  const bool single = sfit_min(max_items, sfit_task_max_items(oracle->task)) <= 1;
  sfit_example largest = sfit_oracle_example(oracle, single ? 1 : max_items);
  largest.chosen = sfit_min(largest.chosen, 1); // larger numbers are checked as they come
  SFIT_TRY(check_size(oracle, &largest, error));
  if (!single || oracle->structure.log_count(oracle->self, &largest) > log(MAX_KEPT + 0.5)) {
    return SFIT_OK;
  }
  oracle->listing = sfit_allocate(1, sizeof(listing));
  if (oracle->listing == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_workspace work;
  sfit_workspace_init(&work);
  const sfit_status status =
      walk(&(walker){.oracle = oracle, .work = &work, .example = largest, .list = oracle->listing});
  if (status != SFIT_OK) {
    *error = work.error;
  }
  sfit_workspace_free(&work);
  return status;
}

void sfit_listing_free(listing *list) {
  if (list != NULL) {
    free_arrays(list);
    free(list);
  }
}
