// SPDX-License-Identifier: GPL-3.0-or-later
// A structure instance as the rest of sfit uses it: the host's side of the contract. Every call
// here works for every structure, through the descriptor's own operation or else derived from the
// required ones.
#ifndef SFIT_CORE_ORACLE_ORACLE_H
#define SFIT_CORE_ORACLE_ORACLE_H

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/base/random.h"
#include "core/base/value.h"
#include "core/data/dataset.h"

// What an oracle is made from. It borrows all of it but `options`, which only the call reads.
typedef struct sfit_blueprint {
  const sfit_task_type *task;
  const sfit_structure *structure;
  const sfit_value *options; // a map that sfit_options_apply has checked, or null for the defaults
  bool enumerate;            // sum over `outputs` even if the structure has a faster way
  size_t label_count;
  const char *const *labels;
  unsigned sources;
  size_t max_items;
  bool seen_only; // for `learn`: see sfit_problem
  const void *learnt;
  size_t learnt_bytes;
} sfit_blueprint;

// Read-only once made, so many threads may share it.
typedef struct sfit_oracle {
  sfit_structure structure; // a copy, with null for fields that its author's header lacked
  const void *self;
  const sfit_task_type *task;
  size_t label_count;
  bool enumerated;
  unsigned approximate; // SFIT_OP_* bits of the calls below, derived ones included
  unsigned absent;
  size_t table_count;
  sfit_table *tables;
  size_t *strides;              // [table_count]: sfit_kernels_stride of the columns
  sfit_arena memory;            // of the instance
  struct sfit_listing *listing; // if enumerated: the outputs of one item, where they are few
} sfit_oracle;

// Refuses a descriptor that lacks a required field or operation.
sfit_status sfit_structure_check(const sfit_structure *structure, sfit_error *error);

// Whether the training outputs need to be gathered for sfit_oracle_learn.
bool sfit_oracle_learns(const sfit_blueprint *blueprint);
// Appends the structure's learnt state, if it has any, to `learnt`.
sfit_status sfit_oracle_learn(const sfit_blueprint *blueprint, const sfit_outputs *outputs,
                              sfit_buffer *learnt, sfit_error *error);
// A space too large to enumerate at `max_items` is refused here, with its size.
sfit_status sfit_oracle_create(const sfit_blueprint *blueprint, sfit_oracle **oracle,
                               sfit_error *error);
void sfit_oracle_free(sfit_oracle *oracle);

// Whether an output's score is the sum of its parts' scores. If not, it is its log-probability.
static inline bool sfit_oracle_sums_parts(const sfit_oracle *oracle) {
  return oracle->structure.log_probability == NULL;
}

// Appends the column's printable name.
void sfit_table_column_name(const sfit_table *table, size_t column, sfit_buffer *name);

// An example of that many items with its sizes and strides set, coefficient 1 and no arrays.
// Where the task has a number chosen, it is half of the items.
sfit_example sfit_oracle_example(const sfit_oracle *oracle, size_t items);
// The same for one of a data set's examples.
sfit_example sfit_oracle_record(const sfit_oracle *oracle, const sfit_record *record);

// Whether the example's `allowed` admits an output whose values are all in range.
static inline bool sfit_example_allows(const sfit_example *example, const int32_t *output) {
  for (size_t v = 0; example->allowed != NULL && v < example->variables; v++) {
    if (!example->allowed[v * example->values + (size_t)output[v]]) {
      return false;
    }
  }
  return true;
}

// One thread's side of a call. Each call below rewinds `scratch` to where it found it, so its
// caller may keep arrays there too. Failures are described in `error`.
typedef struct sfit_workspace {
  sfit_context context; // first, so that a callback finds the rest
  sfit_arena scratch;
  sfit_random random;
  sfit_error error;
} sfit_workspace;

// A workspace must not move once it is set up.
void sfit_workspace_init(sfit_workspace *work);
void sfit_workspace_free(sfit_workspace *work);

// Memory from `scratch`, not zeroed. Null, with the error set, if none is left.
static inline void *sfit_workspace_take(sfit_workspace *work, size_t count, size_t item_bytes) {
  return work->context.take(&work->context, count, item_bytes);
}

// The length of table t's arrays, padding included, for an example of that many items.
static inline size_t sfit_oracle_cells(const sfit_oracle *oracle, size_t t, size_t items) {
  return sfit_source_rows(oracle->tables[t].source, items) * oracle->strides[t];
}

// Such an array for every table, zeroed, in work->scratch. Null, with the error set, if no memory
// is left.
double **sfit_oracle_tables(const sfit_oracle *oracle, sfit_workspace *work, size_t items);

// Runs `prepare` on the constant tables among `scores`, which is [table_count], and sets
// work->context.prepared; copy that pointer to other threads' workspaces. It lives in
// work->scratch, which this call alone does not rewind.
sfit_status sfit_oracle_prepare(const sfit_oracle *oracle, sfit_workspace *work,
                                const double *const *scores);

// The contract's operations. A value out of range, such as a new label, is SFIT_IMPOSSIBLE.
sfit_status sfit_oracle_parts(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, const int32_t *output,
                              sfit_parts *parts);
sfit_status sfit_oracle_log_partition(const sfit_oracle *oracle, sfit_workspace *work,
                                      sfit_example *const *batch, size_t count);
sfit_status sfit_oracle_expected(const sfit_oracle *oracle, sfit_workspace *work,
                                 sfit_example *const *batch, size_t count);
sfit_status sfit_oracle_argmax(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, int32_t *output);
sfit_status sfit_oracle_marginals(const sfit_oracle *oracle, sfit_workspace *work,
                                  const sfit_example *example, double *probabilities);
sfit_status sfit_oracle_top_k(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, size_t k, int32_t *outputs,
                              size_t *found);
sfit_status sfit_oracle_sample(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, size_t count, int32_t *outputs);
// These two are never derived: without them their bit is set in `absent`. The loss then takes a
// central difference of gradients for the first.
sfit_status sfit_oracle_covariance_product(const sfit_oracle *oracle, sfit_workspace *work,
                                           sfit_example *const *batch, size_t count);
sfit_status sfit_oracle_pseudolikelihood(const sfit_oracle *oracle, sfit_workspace *work,
                                         const sfit_example *example, const int32_t *output,
                                         double *loss);

// The structure's `adjust`, if it has one. `changed` counts the variables that it changed.
sfit_status sfit_oracle_adjust(const sfit_oracle *oracle, sfit_workspace *work,
                               const sfit_example *example, int32_t *output, size_t *changed);

// S(x, y), the sum of the output's part scores, or the structure's `log_probability`.
sfit_status sfit_oracle_score(const sfit_oracle *oracle, sfit_workspace *work,
                              const sfit_example *example, const int32_t *output, double *score);
// log Z - marginals . scores, in nats. It leaves the example's own `marginals` alone.
sfit_status sfit_oracle_entropy(const sfit_oracle *oracle, sfit_workspace *work,
                                const sfit_example *example, double *entropy);

// The table of allowed values that holds each known variable of `output` fixed, in work->scratch.
// It allows no more than the example does, and a value out of range allows nothing. A null `output`
// fixes no variable. Null, with work->error set, if no memory is left.
uint8_t *sfit_oracle_clamp(sfit_workspace *work, const sfit_example *example,
                           const int32_t *output);

#endif
