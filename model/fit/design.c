// SPDX-License-Identifier: GPL-3.0-or-later
// From training examples to a model with zero weights.
#include "core/base/memory.h"
#include "model/fit/adapt.h"
#include "model/fit/fit.h"
#include "model/weights.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// The most items of a training example, on the whole team.
static sfit_status find_max_items(const sfit_dataset *data, const sfit_team *team,
                                  size_t *max_items, sfit_error *error) {
  for (size_t i = 0; i < data->count; i++) {
    *max_items = sfit_max(*max_items, data->records[i].weight != 0 ? data->records[i].items : 0);
  }
  sfit_buffer all = {0};
  sfit_buffer_add_u64(&all, *max_items);
  const sfit_status status = sfit_team_join(team, &all, error);
  for (sfit_cursor cursor = {all.bytes, all.length, false}; status == SFIT_OK && cursor.left > 0;) {
    *max_items = sfit_max(*max_items, sfit_cursor_u64(&cursor));
  }
  sfit_buffer_free(&all);
  const sfit_task_type *task = data->vocabulary->task;
  if (status == SFIT_OK && *max_items == 0 && task->trivial_reason != NULL) {
    return SFIT_REFUSE(error, ((sfit_place){data->path, 0, 0}),
                       "nothing is left to train on, since a %s %s or of weight 0 adds nothing; "
                       "check data.group, data.weight and the split",
                       task->example_noun, task->trivial_reason);
  }
  if (status == SFIT_OK && *max_items == 0) {
    return SFIT_REFUSE(error, ((sfit_place){data->path, 0, 0}),
                       "no example with a weight above 0 is left to train on; check data.weight "
                       "and the split");
  }
  return status;
}

// An example's output as it travels in a team: its index, weight and length, then its values.
typedef struct shared_output {
  size_t index;
  double weight;
  size_t length;
  sfit_cursor values;
} shared_output;

static int by_index(const void *a, const void *b) {
  const size_t first = ((const shared_output *)a)->index;
  const size_t second = ((const shared_output *)b)->index;
  return (first > second) - (first < second);
}

// Unpacks the team's outputs into the file's order, so that learning does not depend on the team.
static bool unpack_outputs(const sfit_buffer *all, size_t count, sfit_arena *arena,
                           sfit_outputs *outputs) {
  shared_output *shared = sfit_arena_take(arena, count, sizeof *shared);
  size_t *starts = sfit_arena_take(arena, count + 1, sizeof *starts);
  double *weights = sfit_arena_take(arena, count, sizeof *weights);
  int32_t *values = sfit_arena_take(arena, all->length, 1);
  if (shared == NULL || starts == NULL || weights == NULL || values == NULL) {
    return false;
  }
  sfit_cursor cursor = {all->bytes, all->length, false};
  for (size_t e = 0; e < count; e++) {
    shared[e].index = sfit_cursor_u64(&cursor);
    shared[e].weight = sfit_cursor_f64(&cursor);
    shared[e].length = sfit_cursor_u64(&cursor);
    shared[e].values = cursor;
    sfit_cursor_take(&cursor, shared[e].length, sizeof *values);
  }
  qsort(shared, count, sizeof *shared, by_index);
  starts[0] = 0;
  for (size_t e = 0; e < count; e++) {
    weights[e] = shared[e].weight;
    starts[e + 1] = starts[e] + shared[e].length;
    sfit_cursor_words(&shared[e].values, values + starts[e], shared[e].length, sizeof *values);
  }
  *outputs = (sfit_outputs){sizeof *outputs, count, starts, values, weights};
  return true;
}

static sfit_status learn(const sfit_blueprint *blueprint, const sfit_dataset *data,
                         const sfit_team *team, sfit_buffer *learnt, sfit_error *error) {
  sfit_buffer all = {0};
  double count = 0;
  for (size_t i = 0; i < data->count; i++) {
    if (data->records[i].weight != 0) {
      sfit_buffer_add_u64(&all, data->records[i].index);
      sfit_buffer_add_f64(&all, data->records[i].weight);
      sfit_buffer_add_u64(&all, sfit_dataset_variables(data, i));
      sfit_buffer_add_words(&all, sfit_dataset_gold(data, i), sfit_dataset_variables(data, i),
                            sizeof(int32_t));
      count++;
    }
  }
  sfit_team_sum(team, &count, 1);
  sfit_arena arena = {0};
  sfit_outputs outputs;
  sfit_status status = sfit_team_join(team, &all, error);
  if (status == SFIT_OK) {
    status = unpack_outputs(&all, (size_t)count, &arena, &outputs)
                 ? sfit_oracle_learn(blueprint, &outputs, learnt, error)
                 : SFIT_OUT_OF_MEMORY(error);
  }
  sfit_arena_free(&arena);
  sfit_buffer_free(&all);
  return sfit_team_agree(team, status, error);
}

// A structure's refusal is about its section of the config, unless it has named a place itself.
static sfit_status at_structure(const sfit_model *model, sfit_status status, sfit_error *error) {
  const sfit_place place = sfit_value_place(model->structure, "type");
  if (status == SFIT_INVALID && error != NULL && place.file != NULL &&
      strncmp(error->message, place.file, strlen(place.file)) != 0) {
    sfit_error_write(error, place, "%s", error->message);
  }
  return status;
}

static sfit_status create_oracle(const sfit_design *design, const sfit_dataset *data,
                                 sfit_model *model, sfit_error *error) {
  const sfit_team *team = design->team;
  sfit_blueprint blueprint;
  SFIT_TRY(find_max_items(data, team, &model->max_items, error));
  SFIT_TRY(sfit_team_agree(team, sfit_model_blueprint(model, design->catalog, &blueprint, error),
                           error));
  blueprint.seen_only = design->pairs.seen_transitions;
  if (sfit_oracle_learns(&blueprint)) {
    SFIT_TRY(at_structure(model, learn(&blueprint, data, team, &model->learnt, error), error));
    blueprint.learnt = model->learnt.bytes;
    blueprint.learnt_bytes = model->learnt.length;
  }
  return sfit_team_agree(
      team, at_structure(model, sfit_oracle_create(&blueprint, &model->oracle, error), error),
      error);
}

static sfit_status adjust_outputs(sfit_model *model, sfit_dataset *data, sfit_error *error) {
  sfit_workspace work;
  sfit_workspace_init(&work);
  sfit_status status = SFIT_OK;
  for (size_t e = 0; status == SFIT_OK && e < data->count; e++) {
    const sfit_example example = sfit_oracle_example(model->oracle, data->records[e].items);
    size_t changed = 0;
    status = sfit_oracle_adjust(model->oracle, &work, &example,
                                data->gold + data->records[e].first_gold, &changed);
    model->adjusted += (double)changed;
    if (status != SFIT_OK) {
      sfit_error_write(error, sfit_dataset_place(data, e), "%s", work.error.message);
    }
  }
  sfit_workspace_free(&work);
  return status == SFIT_IMPOSSIBLE ? SFIT_INVALID : status;
}

static sfit_status allocate_weights(sfit_model *model, const sfit_dataset *data,
                                    sfit_error *error) {
  const size_t count = model->layout.weight_count;
  if (count == 0) {
    return SFIT_REFUSE(error, ((sfit_place){data->path, 0, 0}),
                       "the model has no weight to fit; add features, set features.bias, or lower "
                       "features.min_count");
  }
  char what[64];
  snprintf(what, sizeof what, "%.3g weights", (double)count);
  SFIT_TRY(sfit_memory_check(sfit_fit_memory(model, data), what,
                             "set features.combinations to seen, or raise features.min_count",
                             error));
  model->weights = sfit_allocate(count, sizeof *model->weights);
  return model->weights != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status copy_settings(const sfit_design *design, sfit_model *model, sfit_error *error) {
  if (model == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  model->structure = sfit_value_copy(design->structure);
  if (model->structure == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return design->schema == NULL ? SFIT_OK
                                : sfit_schema_restore_with(sfit_schema_settings(design->schema),
                                                           sfit_schema_resources(design->schema),
                                                           &model->schema, error);
}

static sfit_status fill_in(const sfit_design *design, sfit_subset training, sfit_model *model,
                           sfit_dataset *data, sfit_error *error) {
  const sfit_team *team = design->team;
  SFIT_TRY(sfit_team_agree(team, copy_settings(design, model, error), error));
  SFIT_TRY(sfit_vocabulary_learn(training, sfit_schema_lists_labels(design->schema),
                                 design->min_count, design->standardize, design->threads, team,
                                 &model->vocabulary, error));
  const sfit_model *old = design->adapts ? design->init : NULL;
  if (old != NULL) {
    SFIT_TRY(sfit_team_agree(
        team, sfit_adapt_vocabulary(design, model->schema, &model->vocabulary, error), error));
  }
  SFIT_TRY(sfit_team_agree(
      team, sfit_dataset_translate(training, &model->vocabulary, design->threads, data, error),
      error));
  SFIT_TRY(create_oracle(design, data, model, error));
  SFIT_TRY(sfit_team_agree(team, adjust_outputs(model, data, error), error));
  sfit_team_sum(team, &model->adjusted, 1);
  const sfit_status laid_out = sfit_layout_choose(model->oracle, data, design->pairs,
                                                  design->threads, team, &model->layout, error);
  SFIT_TRY(sfit_team_agree(team, laid_out, error));
  SFIT_TRY(old != NULL ? sfit_team_agree(team, sfit_weights_make_room(model, old, error), error)
                       : SFIT_OK);
  return sfit_team_agree(team, allocate_weights(model, data, error), error);
}

sfit_status sfit_model_design(const sfit_design *design, sfit_subset training, sfit_model **model,
                              sfit_dataset *data, sfit_error *error) {
  *model = sfit_allocate(1, sizeof **model);
  const sfit_status status = fill_in(design, training, *model, data, error);
  if (status != SFIT_OK) {
    sfit_dataset_free(data);
    sfit_model_free(*model);
    *model = NULL;
  }
  return status;
}

double sfit_fit_memory(const sfit_model *model, const sfit_dataset *data) {
  // Eight vectors of doubles and six pairs of L-BFGS, or up to 32 MB of pairs for a smaller model.
  const double weights = (double)model->layout.weight_count;
  double bytes = 8 * 8 * weights + fmax(48 * weights, fmin(320 * weights, 32e6));
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    const sfit_rows *rows = &data->rows[s];
    // The rows, and their compiled form in both directions.
    bytes += (double)rows->entries * (rows->values != NULL ? 36 : 14) + (double)rows->count * 24;
    bytes += (double)model->vocabulary.attributes[s].names.text.length +
             (double)model->vocabulary.attributes[s].names.count * 48;
  }
  return bytes + (double)data->count * (double)sizeof(sfit_record);
}
