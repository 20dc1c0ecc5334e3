// SPDX-License-Identifier: GPL-3.0-or-later
// Takes a batch group by group: copy in, run the operation, copy out.
#include "model/space/batch.h"

#include "core/linear/arrays.h"

// A group ends when either is reached, but at a multiple of 4, which oracles advance together.
enum { GROUP_EXAMPLES = 64, GROUP_CELLS = 1 << 12, GROUP_STEP = 4 };

typedef enum table_kind { SCORES, DIRECTIONS } table_kind;

typedef struct runner {
  const sfit_batch_job *job;
  sfit_workspace work;
  // The constant tables, which all examples share. The last two are null unless the job has them.
  double **scores;
  double **directions;
  double **derivatives;
  sfit_batch_group group;
} runner;

static bool is_constant(const runner *r, size_t table) {
  return r->job->oracle->tables[table].source == SFIT_SOURCE_CONSTANT;
}

// Reads an example's tables or, without `constants`, the constant tables alone.
static sfit_status read_tables(runner *r, table_kind kind, size_t example, double *const *constants,
                               double ***tables) {
  const sfit_batch_job *job = r->job;
  const void *const *padded = kind == SCORES ? job->batch->scores : job->directions;
  const size_t items = constants != NULL ? sfit_padded_length(job->batch, example) : 1;
  double **read = *tables = sfit_workspace_take(&r->work, job->oracle->table_count, sizeof *read);
  for (size_t t = 0; read != NULL && t < job->oracle->table_count; t++) {
    if (is_constant(r, t) == (constants != NULL)) {
      read[t] = constants != NULL ? constants[t] : NULL;
      continue;
    }
    read[t] =
        sfit_workspace_take(&r->work, sfit_oracle_cells(job->oracle, t, items), sizeof **read);
    if (read[t] == NULL) {
      return SFIT_NO_MEMORY;
    }
    SFIT_TRY(sfit_padded_read((sfit_padded_table){job->oracle, job->batch, t, example}, padded[t],
                              kind == SCORES, read[t], &r->work.error));
  }
  return read != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

static void write_tables(const runner *r, size_t example, bool constant, double *const *tables) {
  const sfit_batch_job *job = r->job;
  for (size_t t = 0; job->derivatives != NULL && t < job->oracle->table_count; t++) {
    if (is_constant(r, t) == constant && job->derivatives[t] != NULL) {
      sfit_padded_write((sfit_padded_table){job->oracle, job->batch, t, example}, tables[t],
                        job->derivatives[t]);
    }
  }
}

static sfit_status read_allowed(runner *r, size_t index, sfit_example *example) {
  const sfit_example padded = sfit_oracle_example(r->job->oracle, r->job->batch->items);
  const uint8_t *from = r->job->batch->allowed + index * padded.variables * padded.values;
  uint8_t *allowed = sfit_workspace_take(&r->work, example->variables, example->values);
  for (size_t v = 0; allowed != NULL && v < example->variables; v++) {
    for (size_t value = 0; value < example->values; value++) {
      allowed[v * example->values + value] = from[v * padded.values + value] != 0;
    }
  }
  example->allowed = allowed;
  return allowed != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

static sfit_status read_example(runner *r, size_t index, sfit_example *example) {
  const sfit_batch_job *job = r->job;
  const sfit_score_batch *batch = job->batch;
  *example = sfit_oracle_example(job->oracle, sfit_padded_length(batch, index));
  example->chosen = batch->chosen != NULL ? (size_t)batch->chosen[index] : 0;
  if (batch->coefficients != NULL) {
    example->coefficient = sfit_real_get(batch->coefficients, batch->precision, index);
  }
  double **tables = NULL;
  SFIT_TRY(read_tables(r, SCORES, index, r->scores, &tables));
  example->scores = (const double *const *)tables;
  if (job->directions != NULL) {
    SFIT_TRY(read_tables(r, DIRECTIONS, index, r->directions, &tables));
    example->directions = (const double *const *)tables;
  }
  if (job->derivatives != NULL) {
    example->marginals = sfit_example_arrays(job->oracle, &r->work, example->items, r->derivatives);
    SFIT_TRY(example->marginals != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  return batch->allowed != NULL ? read_allowed(r, index, example) : SFIT_OK;
}

// Does the examples from group.first on, and sets group.count to how many it took.
static sfit_status run_group(runner *r, sfit_example *examples, sfit_example **pointers) {
  const sfit_batch_job *job = r->job;
  sfit_batch_group *group = &r->group;
  size_t cells = 0;
  for (group->count = 0; group->first + group->count < job->batch->count &&
                         group->count < GROUP_EXAMPLES &&
                         (cells < GROUP_CELLS || group->count % GROUP_STEP != 0);) {
    group->at = group->count++;
    sfit_example *example = pointers[group->at] = &examples[group->at];
    SFIT_TRY(read_example(r, group->first + group->at, example));
    for (size_t t = 0; t < job->oracle->table_count; t++) {
      cells += is_constant(r, t) ? 0 : sfit_oracle_cells(job->oracle, t, example->items);
    }
  }
  group->at = SIZE_MAX;
  const sfit_status status = job->operation->run(group);
  for (size_t i = 0; i < group->count; i++) {
    write_tables(r, group->first + i, false, examples[i].marginals);
  }
  return status;
}

static sfit_status read_constants(runner *r) {
  const sfit_batch_job *job = r->job;
  if (((job->oracle->absent | job->oracle->approximate) & job->operation->exact) != 0) {
    return SFIT_FAIL(&r->work.error, SFIT_INVALID,
                     "with these options '%s' cannot do this exactly; choose exact inference",
                     job->oracle->structure.name);
  }
  SFIT_TRY(read_tables(r, SCORES, 0, NULL, &r->scores));
  if (job->directions != NULL) {
    SFIT_TRY(read_tables(r, DIRECTIONS, 0, NULL, &r->directions));
  }
  if (job->derivatives != NULL) {
    r->derivatives = sfit_example_arrays(job->oracle, &r->work, 1, NULL);
    SFIT_TRY(r->derivatives != NULL ? SFIT_OK : SFIT_NO_MEMORY);
  }
  return sfit_oracle_prepare(job->oracle, &r->work, (const double *const *)r->scores);
}

static sfit_status report(const runner *r, sfit_status status, sfit_error *error) {
  if (r->group.at == SIZE_MAX || r->job->batch->count == 1) {
    return SFIT_FAIL(error, status, "%s", r->work.error.message);
  }
  return SFIT_FAIL(error, status, "examples[%zu]: %s", r->group.first + r->group.at,
                   r->work.error.message);
}

static sfit_status run_groups(runner *r, sfit_error *error) {
  sfit_example examples[GROUP_EXAMPLES];
  sfit_example *pointers[GROUP_EXAMPLES];
  sfit_batch_group *group = &r->group;
  *group = (sfit_batch_group){r->job, &r->work, pointers, .at = SIZE_MAX};
  sfit_status result = read_constants(r);
  if (result != SFIT_OK) {
    return report(r, result, error);
  }
  const sfit_arena_mark mark = sfit_arena_here(&r->work.scratch);
  for (; group->first < r->job->batch->count; group->first += group->count) {
    const sfit_status status = run_group(r, examples, pointers);
    if (status != SFIT_OK && status != SFIT_IMPOSSIBLE) {
      return report(r, status, error);
    }
    if (status == SFIT_IMPOSSIBLE && result == SFIT_OK) {
      result = report(r, status, error);
    }
    sfit_arena_rewind(&r->work.scratch, mark);
  }
  write_tables(r, 0, true, r->derivatives);
  return result;
}

sfit_status sfit_batch_run(const sfit_batch_job *job, sfit_error *error) {
  runner r = {.job = job};
  sfit_workspace_init(&r.work);
  const sfit_status status = run_groups(&r, error);
  sfit_workspace_free(&r.work);
  return status;
}
