// SPDX-License-Identifier: GPL-3.0-or-later
// Sends each call to enumeration, to the structure's own operation or to a derived one, and takes
// its scratch memory back.
#include "core/oracle/oracle.h"

#include "core/oracle/derived.h"
#include "core/oracle/enumerate/enumerate.h"

#include <string.h>

static void *take(sfit_context *context, size_t count, size_t item_bytes) {
  void *memory = sfit_arena_take(&((sfit_workspace *)context)->scratch, count, item_bytes);
  if (memory == NULL) {
    (void)SFIT_OUT_OF_MEMORY(context->error);
  }
  return memory;
}

static double uniform(sfit_context *context) {
  return sfit_random_uniform(&((sfit_workspace *)context)->random);
}

void sfit_workspace_init(sfit_workspace *work) {
  *work = (sfit_workspace){
      .context = {.size = sizeof(sfit_context),
                  .error = &work->error,
                  .take = take,
                  .uniform = uniform},
  };
}

void sfit_workspace_free(sfit_workspace *work) {
  sfit_arena_free(&work->scratch);
}

static sfit_example make_example(const sfit_oracle *oracle, size_t items, size_t chosen) {
  const sfit_shape shape = oracle->task->shape(oracle->label_count, items);
  return (sfit_example){
      .size = sizeof(sfit_example),
      .items = items,
      .variables = shape.variables,
      .values = shape.values,
      .chosen = chosen,
      .strides = oracle->strides,
      .coefficient = 1,
  };
}

sfit_example sfit_oracle_example(const sfit_oracle *oracle, size_t items) {
  return make_example(oracle, items, oracle->task->count_chosen != NULL ? (items + 1) / 2 : 0);
}

sfit_example sfit_oracle_record(const sfit_oracle *oracle, const sfit_record *record) {
  return make_example(oracle, record->items, record->chosen);
}

double **sfit_oracle_tables(const sfit_oracle *oracle, sfit_workspace *work, size_t items) {
  double **tables = sfit_workspace_take(work, oracle->table_count, sizeof(double *));
  for (size_t t = 0; tables != NULL && t < oracle->table_count; t++) {
    const size_t cells = sfit_oracle_cells(oracle, t, items);
    tables[t] = sfit_workspace_take(work, cells, sizeof(double));
    if (tables[t] == NULL) {
      return NULL;
    }
    memset(tables[t], 0, cells * sizeof(double));
  }
  return tables;
}

sfit_status sfit_oracle_prepare(const sfit_oracle *oracle, sfit_workspace *work,
                                const double *const *scores) {
  work->context.prepared = NULL;
  const bool unused = oracle->enumerated && (oracle->absent & SFIT_OP_PSEUDOLIKELIHOOD);
  if (oracle->structure.prepare == NULL || unused) {
    return SFIT_OK;
  }
  const double **constants = sfit_workspace_take(work, oracle->table_count, sizeof(double *));
  if (constants == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t t = 0; t < oracle->table_count; t++) {
    constants[t] = oracle->tables[t].source == SFIT_SOURCE_CONSTANT ? scores[t] : NULL;
  }
  const void *prepared = NULL;
  SFIT_TRY(oracle->structure.prepare(oracle->self, &work->context, constants, &prepared));
  work->context.prepared = prepared;
  return SFIT_OK;
}

static sfit_status leave(sfit_workspace *work, sfit_arena_mark mark, sfit_status status) {
  sfit_arena_rewind(&work->scratch, mark);
  return status;
}

// The same for calls that need an output to exist, so that structures need not word its lack.
static sfit_status leave_decoding(sfit_workspace *work, sfit_arena_mark mark, sfit_status status) {
  if (status == SFIT_IMPOSSIBLE) {
    sfit_error_write(&work->error, (sfit_place){0},
                     "no output is allowed; the known labels contradict each other or the "
                     "structure's constraints");
  }
  return leave(work, mark, status);
}

static sfit_status require(const sfit_oracle *oracle, sfit_workspace *work, unsigned operation,
                           const char *what) {
  if (oracle->absent & operation) {
    return SFIT_FAIL(&work->error, SFIT_INVALID,
                     "structure '%s' cannot compute %s with these options; change them, or choose "
                     "another structure",
                     oracle->structure.name, what);
  }
  return SFIT_OK;
}

static sfit_status check_values(sfit_workspace *work, const sfit_example *example,
                                const int32_t *output) {
  for (size_t v = 0; v < example->variables; v++) {
    if (output[v] < 0 || (size_t)output[v] >= example->values) {
      return SFIT_FAIL(&work->error, SFIT_IMPOSSIBLE,
                       "position %zu has a value that the model does not know", v + 1);
    }
  }
  return SFIT_OK;
}

// Keeps a part outside the tables, which only a faulty structure names, from reaching the host.
typedef struct guard {
  sfit_parts parts;
  sfit_parts *receiver;
  const sfit_oracle *oracle;
  size_t items;
  bool strayed;
} guard;

static void pass_on(sfit_parts *parts, size_t table, size_t row, size_t column) {
  guard *self = (guard *)parts;
  const sfit_table *tables = self->oracle->tables;
  if (table < self->oracle->table_count && column < tables[table].columns &&
      row < sfit_source_rows(tables[table].source, self->items)) {
    self->receiver->add(self->receiver, table, row, column);
  } else {
    self->strayed = true;
  }
}

sfit_status sfit_oracle_parts(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, const int32_t *output,
                              sfit_parts *parts) {
  SFIT_TRY(check_values(work, example, output));
  guard checked = {{sizeof(sfit_parts), pass_on}, parts, oracle, example->items, false};
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  SFIT_TRY(leave(
      work, mark,
      oracle->structure.parts(oracle->self, &work->context, example, output, &checked.parts)));
  if (checked.strayed) {
    return SFIT_FAIL(&work->error, SFIT_FAILED,
                     "structure '%s' names a part outside its tables; mend its `parts`",
                     oracle->structure.name);
  }
  return SFIT_OK;
}

static sfit_status sum(const sfit_oracle *oracle, sfit_workspace *work, bool expected,
                       sfit_example *const *batch, size_t count) {
  SFIT_TRY(require(oracle, work, SFIT_OP_LOG_PARTITION, "log Z"));
  const sfit_structure *own = &oracle->structure;
  bool unread_cost = false;
  for (size_t e = 0; own->costs != SFIT_COSTS_OWN && e < count; e++) {
    unread_cost |= batch[e]->cost != 0;
  }
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  sfit_status status = SFIT_OK;
  if (oracle->enumerated) {
    status = sfit_enumerate_sum(oracle, work, expected ? SFIT_SUM_EXPECTED : SFIT_SUM_LOG_Z, batch,
                                count);
  } else if (unread_cost) {
    status = sfit_derived_cost_sum(oracle, work, expected, batch, count);
  } else {
    status =
        (expected ? own->expected : own->log_partition)(oracle->self, &work->context, batch, count);
  }
  return leave(work, mark, status);
}

sfit_status sfit_oracle_log_partition(const sfit_oracle *oracle, sfit_workspace *work,
                                      sfit_example *const *batch, size_t count) {
  return sum(oracle, work, false, batch, count);
}

sfit_status sfit_oracle_expected(const sfit_oracle *oracle, sfit_workspace *work,
                                 sfit_example *const *batch, size_t count) {
  return sum(oracle, work, true, batch, count);
}

sfit_status sfit_oracle_covariance_product(const sfit_oracle *oracle, sfit_workspace *work,
                                           sfit_example *const *batch, size_t count) {
  SFIT_TRY(require(oracle, work, SFIT_OP_COVARIANCE, "a covariance"));
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  return leave(
      work, mark,
      oracle->enumerated
          ? sfit_enumerate_sum(oracle, work, SFIT_SUM_COVARIANCE, batch, count)
          : oracle->structure.covariance_product(oracle->self, &work->context, batch, count));
}

sfit_status sfit_oracle_argmax(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, int32_t *output) {
  SFIT_TRY(require(oracle, work, SFIT_OP_ARGMAX, "the best output"));
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  size_t found = 0;
  return leave_decoding(
      work, mark,
      oracle->enumerated ? sfit_enumerate_top_k(oracle, work, example, 1, output, &found)
                         : oracle->structure.argmax(oracle->self, &work->context, example, output));
}

sfit_status sfit_oracle_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, double *probabilities) {
  SFIT_TRY(require(oracle, work, SFIT_OP_MARGINALS, "marginals"));
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  sfit_status status = SFIT_OK;
  if (oracle->enumerated) {
    status = sfit_enumerate_marginals(oracle, work, example, probabilities);
  } else if (oracle->structure.marginals != NULL) {
    status = oracle->structure.marginals(oracle->self, &work->context, example, probabilities);
  } else {
    status = sfit_derived_marginals(oracle, work, example, probabilities);
  }
  return leave_decoding(work, mark, status);
}

sfit_status sfit_oracle_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, size_t k, int32_t *outputs,
                              size_t *found) {
  *found = 0;
  SFIT_TRY(require(oracle, work, SFIT_OP_TOP_K, "the best outputs"));
  if (k == 0) {
    return SFIT_OK;
  }
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  sfit_status status = SFIT_OK;
  if (oracle->enumerated) {
    status = sfit_enumerate_top_k(oracle, work, example, k, outputs, found);
  } else if (oracle->structure.top_k != NULL) {
    status = oracle->structure.top_k(oracle->self, &work->context, example, k, outputs, found);
  } else {
    status = sfit_derived_top_k(oracle, work, example, k, outputs, found);
  }
  return leave_decoding(work, mark, status);
}

sfit_status sfit_oracle_sample(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, size_t count, int32_t *outputs) {
  SFIT_TRY(require(oracle, work, SFIT_OP_SAMPLE, "samples"));
  if (count == 0) {
    return SFIT_OK;
  }
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  sfit_status status = SFIT_OK;
  if (oracle->enumerated) {
    status = sfit_enumerate_sample(oracle, work, example, count, outputs);
  } else if (oracle->structure.sample != NULL) {
    status = oracle->structure.sample(oracle->self, &work->context, example, count, outputs);
  } else {
    status = sfit_derived_sample(oracle, work, example, count, outputs);
  }
  return leave_decoding(work, mark, status);
}

sfit_status sfit_oracle_entropy(const sfit_oracle *oracle, sfit_workspace *work,
                                const sfit_example *example, double *entropy) {
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  return leave_decoding(
      work, mark,
      oracle->structure.entropy != NULL
          ? oracle->structure.entropy(oracle->self, &work->context, example, entropy)
          : sfit_derived_entropy(oracle, work, example, entropy));
}

sfit_status sfit_oracle_pseudolikelihood(const sfit_oracle *oracle, sfit_workspace *work,
                                         const sfit_example *example, const int32_t *output,
                                         double *loss) {
  SFIT_TRY(require(oracle, work, SFIT_OP_PSEUDOLIKELIHOOD, "a pseudolikelihood"));
  SFIT_TRY(check_values(work, example, output));
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  return leave(
      work, mark,
      oracle->structure.pseudolikelihood(oracle->self, &work->context, example, output, loss));
}

typedef struct adder {
  sfit_parts parts;
  const sfit_example *example;
  double sum;
} adder;

static void add_score(sfit_parts *parts, size_t table, size_t row, size_t column) {
  adder *self = (adder *)parts;
  self->sum += self->example->scores[table][row * self->example->strides[table] + column];
}

sfit_status sfit_oracle_score(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, const int32_t *output, double *score) {
  if (!sfit_oracle_sums_parts(oracle)) {
    SFIT_TRY(check_values(work, example, output));
    const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
    return leave(
        work, mark,
        oracle->structure.log_probability(oracle->self, &work->context, example, output, score));
  }
  adder total = {{sizeof(sfit_parts), add_score}, example, 0};
  SFIT_TRY(sfit_oracle_parts(oracle, work, example, output, &total.parts));
  *score = total.sum;
  return SFIT_OK;
}

uint8_t *sfit_oracle_clamp(sfit_workspace *work, const sfit_example *example,
                           const int32_t *output) {
  uint8_t *allowed = sfit_workspace_take(work, example->variables, example->values);
  if (allowed == NULL) {
    return NULL;
  }
  for (size_t v = 0; v < example->variables; v++) {
    sfit_allowed_set(allowed, example, v, output != NULL ? output[v] : SFIT_UNKNOWN);
  }
  return allowed;
}

sfit_status sfit_oracle_adjust(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, int32_t *output, size_t *changed) {
  *changed = 0;
  if (oracle->structure.adjust == NULL) {
    return SFIT_OK;
  }
  const sfit_arena_mark mark = sfit_arena_here(&work->scratch);
  int32_t *given = sfit_workspace_take(work, example->variables, sizeof *given);
  if (given == NULL) {
    return SFIT_NO_MEMORY;
  }
  memcpy(given, output, example->variables * sizeof *given);
  const sfit_status status =
      oracle->structure.adjust(oracle->self, &work->context, example, output);
  for (size_t v = 0; v < example->variables; v++) {
    *changed += output[v] != given[v];
  }
  return leave(work, mark, status);
}
