// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/loss/pass.h"

#include "core/base/memory.h"
#include "core/base/pieces.h"
#include "core/linear/arrays.h"

#include <omp.h>
#include <string.h>

// Batches run in waves, whose matrices wait in shared memory until they are delivered. A longer
// wave has fewer barriers, and a shorter one stays in the last-level cache.
enum { WAVE_BATCHES_PER_THREAD = 8, WAVE_CELLS_PER_THREAD = 1 << 18, SHARES_PER_THREAD = 2 };

typedef struct worker {
  sfit_workspace work;
  sfit_status status;
} worker;

struct sfit_pass {
  const sfit_loss_setup *setup;
  sfit_plan plan;
  int threads;
  worker *workers; // [threads]
  sfit_workspace constants;
  sfit_packed weights;
  sfit_packed direction; // made when first needed
  sfit_packed result;
  size_t *places; // per batch, where its matrices start in `wave`; 0 starts a wave
  double *wave;
  double *values; // per batch
  // During a run:
  const sfit_pass_job *job;
  double **constant_scores;
  double **constant_directions;
};

static size_t place_batches(sfit_pass *pass) {
  const size_t threads = (size_t)pass->threads;
  size_t largest = 0;
  size_t cells = 0;
  size_t count = 0;
  for (size_t b = 0; b < pass->plan.batch_count; b++, count++) {
    const bool full =
        count >= threads * WAVE_BATCHES_PER_THREAD || cells >= threads * WAVE_CELLS_PER_THREAD;
    if (threads == 1 || (full && count % threads == 0)) {
      cells = count = 0;
    }
    pass->places[b] = cells;
    cells += sfit_max(pass->plan.batches[b].cells, 8);
    largest = sfit_max(largest, cells);
  }
  return largest;
}

sfit_status sfit_pass_create(const sfit_loss_setup *setup, sfit_pass **made, sfit_error *error) {
  sfit_pass *pass = *made = sfit_allocate(1, sizeof *pass);
  if (pass == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  pass->setup = setup;
  sfit_workspace_init(&pass->constants);
  const int threads = setup->threads > 1 ? setup->threads : 1;
  SFIT_TRY(sfit_plan_create(setup->oracle, setup->layout, setup->data, setup->renaming, threads,
                            &pass->plan, error));
  const size_t workers = sfit_max(sfit_min((size_t)threads, pass->plan.batch_count), 1);
  pass->workers = sfit_allocate(workers, sizeof *pass->workers);
  pass->places = sfit_allocate(pass->plan.batch_count, sizeof *pass->places);
  pass->values = sfit_allocate(pass->plan.batch_count, sizeof *pass->values);
  if (pass->workers == NULL || pass->places == NULL || pass->values == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (; (size_t)pass->threads < workers; pass->threads++) {
    sfit_workspace_init(&pass->workers[pass->threads].work);
  }
  pass->wave = sfit_allocate_aligned(place_batches(pass), sizeof *pass->wave);
  const bool whole = pass->wave != NULL && sfit_packed_create(&pass->plan, &pass->weights) &&
                     sfit_packed_create(&pass->plan, &pass->result);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

void sfit_pass_free(sfit_pass *pass) {
  if (pass == NULL) {
    return;
  }
  for (int i = 0; i < pass->threads; i++) {
    sfit_workspace_free(&pass->workers[i].work);
  }
  sfit_workspace_free(&pass->constants);
  sfit_packed_free(&pass->plan, &pass->weights);
  sfit_packed_free(&pass->plan, &pass->direction);
  sfit_packed_free(&pass->plan, &pass->result);
  sfit_plan_free(&pass->plan);
  free(pass->workers);
  free(pass->places);
  free(pass->wave);
  free(pass->values);
  free(pass);
}

static bool is_constant(const sfit_pass *pass, size_t table) {
  return pass->setup->oracle->tables[table].source == SFIT_SOURCE_CONSTANT;
}

static double **constant_tables(sfit_pass *pass, const double *vector) {
  double **tables = sfit_example_arrays(pass->setup->oracle, &pass->constants, 1, NULL);
  for (size_t t = 0; tables != NULL && t < pass->plan.table_count; t++) {
    if (is_constant(pass, t)) {
      sfit_block_add(&pass->setup->layout->blocks[t], vector, 0, 1, tables[t]);
    } else {
      tables[t] = NULL;
    }
  }
  return tables;
}

static sfit_status begin(sfit_pass *pass, const sfit_pass_job *job, sfit_error *error) {
  pass->job = job;
  pass->weights.vector = (double *)job->weights; // these two are only read
  pass->direction.vector = (double *)job->direction;
  pass->result.vector = job->result;
  sfit_arena_rewind(&pass->constants.scratch, (sfit_arena_mark){0});
  pass->constant_scores = constant_tables(pass, job->weights);
  bool whole = pass->constant_scores != NULL;
  if (job->direction != NULL) {
    pass->constant_directions = constant_tables(pass, job->direction);
    whole = whole && pass->constant_directions != NULL &&
            (pass->direction.rows != NULL || sfit_packed_create(&pass->plan, &pass->direction));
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

static double **forward(const sfit_pass *pass, const sfit_batch *batch, const sfit_packed *vector,
                        double *const *constants, sfit_context *context) {
  const sfit_plan *plan = &pass->plan;
  double **tables = context->take(context, batch->count, plan->table_count * sizeof *tables);
  for (size_t t = 0; tables != NULL && t < plan->table_count; t++) {
    const sfit_tile *tile = &batch->tiles[t];
    if (is_constant(pass, t)) {
      tables[t] = constants[t];
      continue;
    }
    tables[t] = context->take(context, tile->rows, plan->wide[t].stride * sizeof(double));
    if (tables[t] == NULL) {
      return NULL;
    }
    sfit_tile_forward(tile, &plan->wide[t], sfit_packed_table(plan, vector, t), tables[t]);
  }
  if (tables != NULL) {
    point_into(pass, batch, tables);
  }
  return tables;
}

static double *matrix_of(const sfit_pass *pass, size_t b, size_t table) {
  return pass->wave + pass->places[b] + pass->plan.batches[b].offsets[table];
}

static double **zeroed_marginals(const sfit_pass *pass, size_t b, sfit_context *context) {
  const sfit_batch *batch = &pass->plan.batches[b];
  double **tables = context->take(context, batch->count, pass->plan.table_count * sizeof *tables);
  for (size_t t = 0; tables != NULL && t < pass->plan.table_count; t++) {
    tables[t] = matrix_of(pass, b, t);
    memset(tables[t], 0, batch->tiles[t].rows * pass->plan.wide[t].stride * sizeof(double));
  }
  if (tables != NULL) {
    point_into(pass, batch, tables);
  }
  return tables;
}

static sfit_status run_batch(sfit_pass *pass, size_t b, sfit_workspace *work) {
  const sfit_pass_job *job = pass->job;
  const sfit_dataset *data = pass->setup->data;
  const sfit_batch *batch = &pass->plan.batches[b];
  const size_t table_count = pass->plan.table_count;
  sfit_context *context = &work->context;
  sfit_arena_rewind(&work->scratch, (sfit_arena_mark){0});
  context->prepared = pass->constants.context.prepared;

  sfit_example *examples = context->take(context, batch->count, sizeof *examples);
  sfit_example **pointers = context->take(context, batch->count, sizeof(sfit_example *));
  const int32_t **gold = context->take(context, batch->count, sizeof *gold);
  double **scores = forward(pass, batch, &pass->weights, pass->constant_scores, context);
  double **directions = job->direction == NULL ? scores
                                               : forward(pass, batch, &pass->direction,
                                                         pass->constant_directions, context);
  double **marginals = job->result == NULL ? scores : zeroed_marginals(pass, b, context);
  if (examples == NULL || pointers == NULL || gold == NULL || scores == NULL ||
      directions == NULL || marginals == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < batch->count; i++) {
    const sfit_record *record = &data->records[batch->examples[i]];
    sfit_example *example = pointers[i] = &examples[i];
    *example = sfit_oracle_example(pass->setup->oracle, record->items);
    example->coefficient = record->weight;
    example->scores = (const double *const *)scores + i * table_count;
    example->directions =
        job->direction != NULL ? (const double *const *)directions + i * table_count : NULL;
    example->marginals = job->result != NULL ? marginals + i * table_count : NULL;
    gold[i] = sfit_dataset_gold(data, batch->examples[i]);
  }
  const sfit_pass_batch view = {pass->setup, work, pointers, gold, batch->count, batch->tiles};
  SFIT_TRY(job->work(&view, &pass->values[b]));
  for (size_t t = 0; job->result != NULL && t < table_count; t++) {
    if (!sfit_tile_fold(&batch->tiles[t], &pass->plan.wide[t], job->squares ? &work->scratch : NULL,
                        marginals[t])) {
      return SFIT_OUT_OF_MEMORY(&work->error);
    }
  }
  return SFIT_OK;
}

static void deliver(const sfit_pass *pass, size_t first, size_t end, size_t share, size_t shares) {
  const sfit_plan *plan = &pass->plan;
  for (size_t t = 0; t < plan->table_count; t++) {
    const sfit_tile_range range =
        sfit_tile_share(&plan->batches[(first + end) / 2].tiles[t], share, shares);
    for (size_t b = first; b < end; b++) {
      sfit_tile_deliver(&plan->batches[b].tiles[t], &plan->wide[t], range, pass->job->squares,
                        matrix_of(pass, b, t), sfit_packed_table(plan, &pass->result, t));
    }
  }
}

static void load_vectors(const sfit_pass *pass) {
  const size_t count = pass->job->result != NULL ? pass->setup->layout->weight_count : 0;
  sfit_packed_fill(&pass->plan, &pass->weights);
  if (pass->job->direction != NULL) {
    sfit_packed_fill(&pass->plan, &pass->direction);
  }
#pragma omp for schedule(static)
  for (size_t first = 0; first < count; first += SFIT_PIECE) {
    memset(pass->job->result + first, 0, sfit_min(SFIT_PIECE, count - first) * sizeof(double));
  }
}

// Every thread of the region runs this.
static void run_waves(sfit_pass *pass, worker *self) {
  const size_t shares = pass->threads > 1 ? (size_t)pass->threads * SHARES_PER_THREAD : 1;
  load_vectors(pass);
  for (size_t first = 0, end = 1; first < pass->plan.batch_count; first = end++) {
    while (end < pass->plan.batch_count && pass->places[end] != 0) {
      end++;
    }
#pragma omp for schedule(dynamic)
    for (size_t b = first; b < end; b++) {
      if (self->status == SFIT_OK) {
        self->status = run_batch(pass, b, &self->work);
      }
    }
    if (pass->job->result != NULL) {
#pragma omp for schedule(dynamic)
      for (size_t share = 0; share < shares; share++) {
        deliver(pass, first, end, share, shares);
      }
    }
  }
  if (pass->job->result != NULL) {
    sfit_packed_drain(&pass->plan, &pass->result);
  }
}

static sfit_status run_here(sfit_pass *pass, const sfit_pass_job *job, sfit_error *error) {
  SFIT_TRY(begin(pass, job, error));
  for (int i = 0; i < pass->threads; i++) {
    pass->workers[i].status = SFIT_OK;
  }
#pragma omp parallel num_threads(pass->threads)
  run_waves(pass, &pass->workers[omp_get_thread_num()]);
  for (const worker *w = pass->workers; w < pass->workers + pass->threads; w++) {
    if (w->status != SFIT_OK) {
      return SFIT_FAIL(error, w->status, "%s", w->work.error.message);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_pass_run(sfit_pass *pass, const sfit_pass_job *job, double *value,
                          sfit_error *error) {
  const sfit_team *team = pass->setup->team;
  SFIT_TRY(sfit_team_agree(team, run_here(pass, job, error), error));
  *value = 0;
  for (size_t b = 0; b < pass->plan.batch_count; b++) {
    *value += pass->values[b];
  }
  sfit_team_sum(team, value, 1);
  if (job->result != NULL) {
    sfit_team_sum(team, job->result, pass->setup->layout->weight_count);
  }
  return SFIT_OK;
}
