// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/pass.h"

#include "core/base/memory.h"
#include "core/base/threads.h"
#include "core/base/turns.h"
#include "core/linear/arrays.h"
#include "core/linear/map.h"

#include <stdalign.h>
#include <string.h>

// The gradient is summed over the shards in stretches of about this many weights.
enum { STRETCH = 1 << 13 };

// A thread, and the shard that it starts with.
typedef struct worker {
  alignas(64) sfit_workspace work;
  sfit_buffer batch_bytes;
  // Other threads that help with the shard read these, and write the rest in their turns.
  alignas(64) sfit_shard *shard;
  sfit_shard_vector weights;
  sfit_shard_vector direction;
  sfit_shard_vector result;
  alignas(64) sfit_turns turns; // of its batches
  double sums[SFIT_PASS_SUMS];
  sfit_buffer bytes;
  sfit_status status;
  sfit_error error;
} worker;

struct sfit_pass {
  const sfit_loss_setup *setup;
  size_t table_count;
  sfit_plan plan;
  worker *workers; // per shard
  sfit_workspace constants;
  // During a run:
  const sfit_pass_job *job;
  double **constant_scores;
  double **constant_directions;
};

static sfit_status first_failure(const sfit_pass *pass, sfit_error *error) {
  for (const worker *w = pass->workers; w < pass->workers + pass->plan.shard_count; w++) {
    if (w->status != SFIT_OK) {
      return SFIT_FAIL(error, w->status, "%s", w->error.message);
    }
  }
  return SFIT_OK;
}

static void compile_shard(void *context, size_t s) {
  const sfit_pass *pass = context;
  const sfit_loss_setup *setup = pass->setup;
  worker *self = &pass->workers[s];
  self->shard = &pass->plan.shards[s];
  sfit_workspace_init(&self->work);
  self->status = sfit_shard_compile(setup->oracle, setup->layout, setup->data, setup->renaming,
                                    self->shard, &self->error);
}

static sfit_status set_up_pass(const sfit_loss_setup *setup, sfit_pass **made, sfit_error *error) {
  sfit_pass *pass = *made = sfit_allocate(1, sizeof *pass);
  if (pass == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  pass->setup = setup;
  pass->table_count = setup->oracle->table_count;
  sfit_workspace_init(&pass->constants);
  const size_t threads = setup->threads > 1 ? (size_t)setup->threads : 1;
  if (sfit_plan_create(setup->oracle, setup->data, threads, &pass->plan)) {
    pass->workers = sfit_allocate_aligned(pass->plan.shard_count, sizeof *pass->workers);
  }
  if (pass->workers == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_threads_run(pass->plan.shard_count, compile_shard, pass);
  return first_failure(pass, error);
}

sfit_status sfit_pass_create(const sfit_loss_setup *setup, sfit_pass **made, sfit_error *error) {
  const sfit_status status = set_up_pass(setup, made, error);
  if (status != SFIT_OK) {
    sfit_pass_free(*made);
    *made = NULL;
  }
  return status;
}

void sfit_pass_free(sfit_pass *pass) {
  if (pass == NULL) {
    return;
  }
  for (size_t s = 0; pass->workers != NULL && s < pass->plan.shard_count; s++) {
    sfit_workspace_free(&pass->workers[s].work);
  }
  sfit_workspace_free(&pass->constants);
  sfit_plan_free(&pass->plan);
  free(pass->workers);
  free(pass);
}

static bool is_constant(const sfit_pass *pass, size_t table) {
  return pass->setup->oracle->tables[table].source == SFIT_SOURCE_CONSTANT;
}

static double **constant_tables(sfit_pass *pass, const double *vector) {
  double **tables = sfit_example_arrays(pass->setup->oracle, &pass->constants, 1, NULL);
  for (size_t t = 0; tables != NULL && t < pass->table_count; t++) {
    if (is_constant(pass, t)) {
      sfit_block_add(&pass->setup->layout->blocks[t], vector, 0, 1, tables[t]);
    } else {
      tables[t] = NULL;
    }
  }
  return tables;
}

static const sfit_used_columns **used_columns(sfit_pass *pass) {
  sfit_workspace *work = &pass->constants;
  const sfit_used_columns **used =
      sfit_workspace_take(work, pass->table_count, sizeof(sfit_used_columns *));
  sfit_used_columns *lists = sfit_workspace_take(work, pass->table_count, sizeof *lists);
  for (size_t t = 0; used != NULL && lists != NULL && t < pass->table_count; t++) {
    const sfit_block *block = &pass->setup->layout->blocks[t];
    lists[t] = (sfit_used_columns){block->count, block->kept};
    used[t] = is_constant(pass, t) && block->kept != NULL ? &lists[t] : NULL;
  }
  return lists != NULL ? used : NULL;
}

static sfit_status begin(sfit_pass *pass, const sfit_pass_job *job, sfit_error *error) {
  pass->job = job;
  sfit_arena_rewind(&pass->constants.scratch, (sfit_arena_mark){0});
  pass->constant_scores = constant_tables(pass, job->weights);
  pass->constants.context.used = used_columns(pass);
  bool whole = pass->constant_scores != NULL && pass->constants.context.used != NULL;
  if (job->direction != NULL) {
    pass->constant_directions = constant_tables(pass, job->direction);
    whole = whole && pass->constant_directions != NULL;
  }
  if (!whole) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const sfit_status status = sfit_oracle_prepare(pass->setup->oracle, &pass->constants,
                                                 (const double *const *)pass->constant_scores);
  return status == SFIT_OK ? status : SFIT_FAIL(error, status, "%s", pass->constants.error.message);
}

// From one matrix per table, in tables[0..table_count), to [example][table] pointers.
static void point_into(const sfit_pass *pass, const sfit_batch *batch, double **tables) {
  const sfit_oracle *oracle = pass->setup->oracle;
  const size_t table_count = oracle->table_count;
  for (size_t i = 0; i + 1 < batch->count; i++) {
    const size_t items = pass->setup->data->records[batch->examples[i]].items;
    for (size_t t = 0; t < table_count; t++) {
      const size_t rows =
          is_constant(pass, t) ? 0 : sfit_source_rows(oracle->tables[t].source, items);
      tables[(i + 1) * table_count + t] = tables[i * table_count + t] + rows * oracle->strides[t];
    }
  }
}

// [example][table] pointers into a new matrix for each table, or into `constants` if that is given.
static double **take_matrices(const sfit_pass *pass, const sfit_batch *batch,
                              double *const *constants, sfit_context *context) {
  double **tables = context->take(context, batch->count, pass->table_count * sizeof *tables);
  for (size_t t = 0; tables != NULL && t < pass->table_count; t++) {
    const size_t row_bytes = pass->setup->oracle->strides[t] * sizeof(double);
    tables[t] = constants != NULL && is_constant(pass, t)
                    ? constants[t]
                    : context->take(context, batch->tables[t].rows, row_bytes);
    if (tables[t] == NULL) {
      return NULL;
    }
  }
  if (tables != NULL) {
    point_into(pass, batch, tables);
  }
  return tables;
}

static double **forward(const sfit_pass *pass, const sfit_shard *shard, const sfit_batch *batch,
                        const sfit_shard_vector *from, double *const *constants,
                        sfit_context *context) {
  double **tables = take_matrices(pass, batch, constants, context);
  for (size_t t = 0; tables != NULL && t < pass->table_count; t++) {
    if (!is_constant(pass, t)) {
      sfit_shard_forward(shard, batch, t, from, tables[t]);
    }
  }
  return tables;
}

static double **zeroed_marginals(const sfit_pass *pass, const sfit_batch *batch,
                                 sfit_context *context) {
  double **tables = take_matrices(pass, batch, NULL, context);
  for (size_t t = 0; tables != NULL && t < pass->table_count; t++) {
    memset(tables[t], 0, batch->tables[t].rows * pass->setup->oracle->strides[t] * sizeof(double));
  }
  return tables;
}

static void add_sums(const double *terms, double *sums) {
  for (size_t i = 0; i < SFIT_PASS_SUMS; i++) {
    sums[i] += terms[i];
  }
}

// What the job's work leaves of a batch, in the scratch memory of the thread that ran it.
typedef struct outcome {
  double sums[SFIT_PASS_SUMS];
  double **marginals;
} outcome;

static sfit_status run_batch(const sfit_pass *pass, worker *self, const worker *owner,
                             const sfit_batch *batch, outcome *out) {
  if (pass->setup->interrupted != NULL && pass->setup->interrupted(pass->setup->context)) {
    return SFIT_FAIL(&self->work.error, SFIT_INTERRUPTED, "the fit was interrupted");
  }
  const sfit_pass_job *job = pass->job;
  const sfit_dataset *data = pass->setup->data;
  const size_t table_count = pass->table_count;
  sfit_workspace *work = &self->work;
  sfit_context *context = &work->context;
  sfit_arena_rewind(&work->scratch, (sfit_arena_mark){0});
  sfit_buffer_clear(&self->batch_bytes);
  context->prepared = pass->constants.context.prepared;
  work->random = sfit_random_start(0, batch->examples[0]);

  sfit_example *examples = context->take(context, batch->count, sizeof *examples);
  sfit_example **pointers = context->take(context, batch->count, sizeof(sfit_example *));
  const int32_t **gold = context->take(context, batch->count, sizeof *gold);
  double **scores =
      forward(pass, owner->shard, batch, &owner->weights, pass->constant_scores, context);
  double **directions = job->direction == NULL
                            ? scores
                            : forward(pass, owner->shard, batch, &owner->direction,
                                      pass->constant_directions, context);
  double **marginals = job->result == NULL ? scores : zeroed_marginals(pass, batch, context);
  if (examples == NULL || pointers == NULL || gold == NULL || scores == NULL ||
      directions == NULL || marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < batch->count; i++) {
    const sfit_record *record = &data->records[batch->examples[i]];
    sfit_example *example = pointers[i] = &examples[i];
    *example = sfit_oracle_record(pass->setup->oracle, record);
    example->coefficient = record->weight;
    example->scores = (const double *const *)scores + i * table_count;
    example->directions =
        job->direction != NULL ? (const double *const *)directions + i * table_count : NULL;
    example->marginals = job->result != NULL ? marginals + i * table_count : NULL;
    gold[i] = sfit_dataset_gold(data, batch->examples[i]);
  }
  const sfit_pass_batch view = {job->loss,
                                {pass->setup->oracle, work, pointers, gold, batch->count, NULL},
                                batch->examples,
                                &self->batch_bytes,
                                batch->tables};
  out->marginals = marginals;
  return job->work(&view, out->sums);
}

// Adds a batch's outcome to its shard's.
static sfit_status add_batch(const sfit_pass *pass, worker *self, worker *owner,
                             const sfit_batch *batch, const outcome *out) {
  const sfit_pass_job *job = pass->job;
  const sfit_shard *shard = owner->shard;
  add_sums(out->sums, owner->sums);
  if (job->bytes != NULL) {
    sfit_buffer_add(&owner->bytes, self->batch_bytes.bytes, self->batch_bytes.length);
    SFIT_TRY(sfit_buffer_status(&owner->bytes, &self->work.error));
  }
  sfit_arena *squares = job->squares ? &self->work.scratch : NULL;
  for (size_t t = 0; job->result != NULL && t < pass->table_count; t++) {
    if (!sfit_shard_transpose(shard, batch, t, out->marginals[t], squares, &owner->result)) {
      return SFIT_OUT_OF_MEMORY(&self->work.error);
    }
    if (batch == &shard->batches[shard->count - 1]) {
      sfit_embedding_project(&shard->embeddings[t], job->squares, owner->result.tables[t]);
    }
  }
  return SFIT_OK;
}

static void work_on_shard(const sfit_pass *pass, worker *self, worker *owner) {
  for (size_t b = 0; sfit_turns_take(&owner->turns, &b); sfit_turns_end(&owner->turns)) {
    const sfit_batch *batch = &owner->shard->batches[b];
    outcome out = {0};
    const sfit_status status = run_batch(pass, self, owner, batch, &out);
    sfit_turns_await(&owner->turns, b);
    if (owner->status != SFIT_OK) {
      continue;
    }
    owner->status = status == SFIT_OK ? add_batch(pass, self, owner, batch, &out) : status;
    if (owner->status != SFIT_OK) {
      owner->error = self->work.error;
      sfit_turns_offer(&owner->turns, 0);
    }
  }
}

// The one with the most batches left, or null if none has any.
static worker *furthest_behind(const sfit_pass *pass) {
  worker *found = NULL;
  size_t most = 0;
  for (worker *w = pass->workers; w < pass->workers + pass->plan.shard_count; w++) {
    const size_t left = sfit_turns_left(&w->turns);
    found = left > most ? w : found;
    most = sfit_max(left, most);
  }
  return found;
}

// Cores differ in speed, so a thread that has finished its shard helps with the others.
static void run_worker(void *context, size_t s) {
  const sfit_pass *pass = context;
  const sfit_pass_job *job = pass->job;
  worker *self = &pass->workers[s];
  sfit_shard *shard = self->shard;
  const size_t tables = pass->table_count;
  const bool ready = sfit_shard_fill(shard, tables, job->weights, &self->weights) &&
                     (job->direction == NULL ||
                      sfit_shard_fill(shard, tables, job->direction, &self->direction)) &&
                     (job->result == NULL || sfit_shard_clear(shard, tables, &self->result));
  memset(self->sums, 0, sizeof self->sums);
  self->status = ready ? SFIT_OK : SFIT_OUT_OF_MEMORY(&self->error);
  sfit_turns_offer(&self->turns, ready ? shard->count : 0);
  for (worker *owner = self; owner != NULL; owner = furthest_behind(pass)) {
    work_on_shard(pass, self, owner);
  }
}

typedef struct table_sum {
  const sfit_pass *pass;
  size_t table;
  size_t stretches;
} table_sum;

// Each weight's terms are added in the order of the shards, whichever thread does it.
static void sum_stretches(void *context, size_t first_stretch, size_t end_stretch) {
  const table_sum *sum = context;
  const sfit_pass *pass = sum->pass;
  const size_t table = sum->table;
  const size_t stretches = sum->stretches;
  const sfit_block *block = &pass->setup->layout->blocks[table];
  for (size_t i = first_stretch; i < end_stretch; i++) {
    const size_t first = block->attributes * i / stretches;
    const size_t end = block->attributes * (i + 1) / stretches;
    const size_t start = sfit_block_start(block, first);
    double *result = pass->job->result;
    memset(result + block->first + start, 0,
           (sfit_block_start(block, end) - start) * sizeof *result);
    for (const worker *w = pass->workers; w < pass->workers + pass->plan.shard_count; w++) {
      sfit_local_add(&w->shard->locals[table], first, end,
                     sfit_shard_local(w->shard, table, &w->result), result);
    }
  }
}

static void collect_bytes(const sfit_pass *pass, sfit_buffer *bytes) {
  for (worker *w = pass->workers; bytes != NULL && w < pass->workers + pass->plan.shard_count;
       w++) {
    if (bytes->bytes == NULL && !bytes->failed) {
      *bytes = w->bytes;
      w->bytes = (sfit_buffer){0};
    } else {
      sfit_buffer_add(bytes, w->bytes.bytes, w->bytes.length);
    }
    sfit_buffer_free(&w->bytes);
    sfit_buffer_free(&w->batch_bytes);
  }
}

static sfit_status run_here(sfit_pass *pass, const sfit_pass_job *job, sfit_error *error) {
  SFIT_TRY(begin(pass, job, error));
  for (size_t s = 0; s < pass->plan.shard_count; s++) {
    sfit_turns_reset(&pass->workers[s].turns);
  }
  sfit_threads_run(pass->plan.shard_count, run_worker, pass);
  collect_bytes(pass, job->bytes);
  SFIT_TRY(first_failure(pass, error));
  SFIT_TRY(job->bytes != NULL ? sfit_buffer_status(job->bytes, error) : SFIT_OK);
  for (size_t t = 0; job->result != NULL && t < pass->table_count; t++) {
    table_sum sum = {pass, t, pass->setup->layout->blocks[t].count / STRETCH + 1};
    const int threads = sum.stretches > 2 ? (int)pass->plan.shard_count : 1;
    sfit_threads_deal(sum.stretches, threads, sum_stretches, &sum);
    for (const worker *w = pass->workers; w < pass->workers + pass->plan.shard_count; w++) {
      sfit_embedding_add(&w->shard->embeddings[t], w->result.tables[t], job->result);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_pass_run(sfit_pass *pass, const sfit_pass_job *job, double sums[SFIT_PASS_SUMS],
                          sfit_error *error) {
  const sfit_team *team = pass->setup->team;
  SFIT_TRY(sfit_team_agree(team, run_here(pass, job, error), error));
  memset(sums, 0, SFIT_PASS_SUMS * sizeof *sums);
  for (size_t s = 0; s < pass->plan.shard_count; s++) {
    add_sums(pass->workers[s].sums, sums);
  }
  sfit_team_sum(team, sums, SFIT_PASS_SUMS);
  if (job->result != NULL) {
    sfit_team_sum(team, job->result, pass->setup->layout->weight_count);
  }
  return SFIT_OK;
}
