// SPDX-License-Identifier: GPL-3.0-or-later
// The files of a run's folder.
#include "experiment/run/stages/session.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"
#include "experiment/run/ranking.h"
#include "model/model_file.h"
#include "model/predict/json.h"
#include "model/weights.h"

enum { MAX_LISTED_WEIGHTS = 100000, STREAMED_ITEMS = 1 << 14 };

typedef struct writer {
  sfit_session *session;
  const sfit_candidate *candidate;
  const sfit_outcome *outcome;
  const sfit_data_file *test;
  const char *inner;
  sfit_buffer text;
} writer;

// Stages the text, if `printed` says that it is whole.
static sfit_status stage(writer *self, const char *name, sfit_status printed, sfit_error *error) {
  SFIT_TRY(sfit_session_agree(self->session, printed, error));
  return sfit_folder_stage_text(&self->session->folder, self->inner, name, &self->text, error);
}

sfit_status sfit_experiment_print(sfit_session *session, const sfit_value *config,
                                  const char *inner, sfit_buffer *text, sfit_error *error) {
  sfit_value *copy = sfit_value_copy(config);
  if (copy == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_value_remove(copy, "output");
  sfit_status status =
      sfit_paths_rebase("", copy, sfit_folder_file(&session->folder, inner), error);
  if (status == SFIT_OK) {
    status = sfit_yaml_print(copy, text, error);
  }
  sfit_value_free(copy);
  return status;
}

// It holds nothing that differs between two runs of one experiment, so neither do their models.
static sfit_status write_history(const sfit_candidate *candidate, sfit_error *error) {
  static const char *const keys[] = {"seed",
                                     "decode",
                                     "objective",
                                     "optimizer.type",
                                     "optimizer.tolerance",
                                     "features.combinations",
                                     "features.min_count",
                                     "features.standardize"};
  sfit_model *model = candidate->model;
  sfit_value_free(model->history);
  model->history = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  if (model->history == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_value_put_text(model->history, "version", SFIT_VERSION, error));
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const sfit_value *setting = sfit_config_get(candidate->trial->config, keys[k]);
    SFIT_TRY(setting != NULL ? sfit_config_put(model->history, keys[k], setting, error) : SFIT_OK);
  }
  const sfit_progress *last = &candidate->fit.last;
  const sfit_number_text objective = sfit_number_format(last->objective);
  const sfit_number_text iterations = sfit_number_format((double)last->iteration);
  const char *const facts[][2] = {{"fit.objective", objective.text},
                                  {"fit.iterations", iterations.text},
                                  {"fit.stop", last->stop_words}};
  for (size_t f = 0; f < SFIT_COUNT_OF(facts); f++) {
    const sfit_value fact = {.text = (char *)facts[f][1]};
    SFIT_TRY(sfit_config_put(model->history, facts[f][0], &fact, error));
  }
  return SFIT_OK;
}

static sfit_status fill_model(void *content, sfit_file *file, sfit_error *error) {
  const writer *self = content;
  SFIT_TRY(write_history(self->candidate, error));
  return sfit_model_write(self->candidate->model, file, error);
}

static sfit_status print_trace(const sfit_trace *trace, sfit_buffer *text, sfit_error *error) {
  sfit_buffer_add_text(text, "iteration\tevaluations\tobjective\tgradient_norm\tseconds\n");
  for (size_t r = 0; r < trace->count; r++) {
    const sfit_progress *row = &trace->rows[r];
    sfit_buffer_print(text, "%zu\t%zu\t%s\t%s\t%.6f\n", row->iteration, row->evaluations,
                      sfit_number_format(row->objective).text,
                      sfit_number_format(row->gradient_norm).text, row->seconds);
  }
  return sfit_buffer_status(text, error);
}

// What every fit leaves, an interrupted one too.
static sfit_status stage_fit(writer *self, sfit_error *error) {
  sfit_session *session = self->session;
  const sfit_model *model = self->candidate->model;
  const sfit_estimates *estimates = self->outcome->estimates;
  const double *std_errors = estimates != NULL ? estimates->std_errors : NULL;
  sfit_buffer *text = &self->text;
  SFIT_TRY(sfit_folder_stage(&session->folder, self->inner, "model.sfit", fill_model, self, error));
  const sfit_value *config =
      self->inner[0] == '\0' ? session->sweep.config : self->candidate->trial->config;
  SFIT_TRY(stage(self, SFIT_EXPERIMENT_NAME,
                 sfit_experiment_print(session, config, self->inner, text, error), error));
  SFIT_TRY(stage(self, "trace.tsv", print_trace(&self->candidate->fit.trace, text, error), error));
  if (model->layout.weight_count <= MAX_LISTED_WEIGHTS) {
    SFIT_TRY(stage(self, "weights.tsv", sfit_weights_print(model, std_errors, text, error), error));
  }
  if (std_errors == NULL) {
    return SFIT_OK;
  }
  return stage(self, "covariance.tsv",
               sfit_estimates_print_covariance(model, estimates, text, error), error);
}

// ---- Predictions ----

// Where a test set is spread over a team or is a part of a file, the member that writes gathers the
// outputs, and reads the file again piece by piece.
typedef struct restreaming {
  const writer *owner;
  sfit_buffer gathered; // for each example: its index, its number of variables, its output
  const char **outputs; // [total]: into `gathered`, or null for an example that is not tested
  sfit_data_file piece;
  bool *member;
  size_t member_capacity;
  sfit_buffer text;
} restreaming;

static sfit_status find_outputs(restreaming *self, size_t total, sfit_error *error) {
  self->outputs = sfit_allocate(total, sizeof *self->outputs);
  if (self->outputs == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_cursor cursor = {.bytes = self->gathered.bytes, .left = self->gathered.length};
  while (cursor.left > 0) {
    const size_t index = (size_t)sfit_cursor_u64(&cursor);
    self->outputs[index] = cursor.bytes;
    sfit_cursor_take(&cursor, sfit_cursor_count(&cursor, sizeof(int32_t)), sizeof(int32_t));
  }
  return SFIT_OK;
}

static sfit_status write_piece(restreaming *self, sfit_file *file, sfit_error *error) {
  const sfit_dataset *tested = &self->owner->test->data;
  const sfit_dataset *data = &self->piece.data;
  int32_t *outputs = sfit_allocate(data->gold_count, sizeof *outputs);
  if (outputs == NULL || !SFIT_RESERVE(self->member, self->member_capacity, data->count)) {
    free(outputs);
    return SFIT_OUT_OF_MEMORY(error);
  }
  bool unchanged = data->total <= tested->total;
  for (size_t e = 0; unchanged && e < data->count; e++) {
    sfit_cursor cursor = {.bytes = self->outputs[data->records[e].index], .left = SIZE_MAX};
    const size_t variables = sfit_dataset_variables(data, e);
    self->member[e] = cursor.bytes != NULL;
    unchanged = !self->member[e] || sfit_cursor_u64(&cursor) == variables;
    if (self->member[e] && unchanged) {
      sfit_cursor_words(&cursor, outputs + data->records[e].first_gold, variables, sizeof *outputs);
    }
  }
  if (unchanged) {
    sfit_buffer_clear(&self->text);
    sfit_reader_write(self->piece.reader, data, self->member, outputs, NULL, &self->text);
    sfit_file_write(file, self->text.bytes, self->text.length);
  }
  free(outputs);
  return unchanged ? sfit_buffer_status(&self->text, error)
                   : SFIT_REFUSE(error, (sfit_place){.file = tested->path},
                                 "has changed during the run; put it back, and use --resume");
}

static bool is_tested(const void *context, size_t index) {
  const restreaming *self = context;
  return index < self->owner->test->data.total && self->outputs[index] != NULL;
}

static sfit_status fill_restreamed(void *content, sfit_file *file, sfit_error *error) {
  restreaming *self = content;
  const sfit_model *model = self->owner->candidate->model;
  const sfit_dataset *tested = &self->owner->test->data;
  const sfit_value *data = sfit_value_get(self->owner->candidate->trial->config, "data");
  const sfit_reading reading = {
      .schema = model->schema,
      .path = sfit_value_text(data, "test", sfit_value_text(data, "train", NULL)),
      .keep_text = true,
      .needs = is_tested,
      .context = self};
  SFIT_TRY(find_outputs(self, tested->total, error));
  SFIT_TRY(sfit_reader_open(&reading, &self->piece.reader, error));
  self->piece.data.vocabulary = &model->vocabulary;
  for (;;) {
    SFIT_TRY(sfit_reader_read(self->piece.reader, STREAMED_ITEMS, &self->piece.data, error));
    if (self->piece.data.count == 0) {
      return SFIT_OK;
    }
    SFIT_TRY(write_piece(self, file, error));
  }
}

static sfit_status stage_predictions(writer *self, sfit_error *error) {
  const sfit_dataset *data = &self->test->data;
  const int32_t *outputs = self->outcome->evaluation->outputs;
  char name[64];
  sfit_format(name, sizeof name, "predictions.%s",
              sfit_schema_extension(self->candidate->model->schema));
  if (self->test->reader != NULL) {
    sfit_reader_write(self->test->reader, data, NULL, outputs, NULL, &self->text);
    return stage(self, name, SFIT_OK, error);
  }
  restreaming stream = {.owner = self};
  for (size_t e = 0; e < data->count; e++) {
    const size_t variables = sfit_dataset_variables(data, e);
    sfit_buffer_add_u64(&stream.gathered, data->records[e].index);
    sfit_buffer_add_u64(&stream.gathered, variables);
    sfit_buffer_add_words(&stream.gathered, outputs + data->records[e].first_gold, variables,
                          sizeof *outputs);
  }
  sfit_status status = sfit_team_join(self->session->running.team, &stream.gathered, error);
  if (status == SFIT_OK) {
    status = sfit_folder_stage(&self->session->folder, self->inner, name, fill_restreamed, &stream,
                               error);
  }
  sfit_data_file_free(&stream.piece);
  sfit_buffer_free(&stream.gathered);
  sfit_buffer_free(&stream.text);
  free(stream.outputs);
  free(stream.member);
  return status;
}

// ---- The whole set ----

static sfit_status stage_findings(writer *self, sfit_error *error) {
  static const struct {
    const char *name;
    sfit_grid_form form;
  } tables[] = {{"sweep.tsv", SFIT_GRID_TSV},
                {"sweep.md", SFIT_GRID_MARKDOWN},
                {"sweep.tex", SFIT_GRID_LATEX}};
  const sfit_running *running = &self->session->running;
  const sfit_outcome *outcome = self->outcome;
  if (self->test != NULL) {
    SFIT_TRY(stage_predictions(self, error));
    SFIT_TRY(stage(self, "scores.tsv",
                   sfit_evaluation_print_scores(outcome->evaluation, outcome->shown, running->team,
                                                &self->text, error),
                   error));
  }
  const bool ranked = json_object_get(outcome->results, "sweep") != NULL;
  for (size_t t = 0; ranked && t < SFIT_COUNT_OF(tables); t++) {
    sfit_ranking_print(outcome->results, tables[t].form, SIZE_MAX, &self->text);
    SFIT_TRY(stage(self, tables[t].name, SFIT_OK, error));
  }
  if (running->report == NULL) {
    return SFIT_OK;
  }
  return stage(self, "report.html", running->report(outcome, &self->text, error), error);
}

static sfit_status stage_results(writer *self, json_t *results, sfit_error *error) {
  const sfit_session *session = self->session;
  const sfit_team *team = session->running.team;
  json_t *whole = json_incref(results);
  json_t *files = sfit_folder_list(&session->folder, self->inner);
  sfit_json_append(&files, json_string(SFIT_RESULTS_NAME));
  sfit_json_put(&whole, "seconds", sfit_json_number(sfit_session_clock() - session->began));
  if (session->running.communication_seconds != NULL) {
    double seconds = *session->running.communication_seconds;
    sfit_team_sum(team, &seconds, 1);
    sfit_json_put(&whole, "communication_seconds",
                  sfit_json_number(seconds / (double)sfit_team_size(team)));
  }
  sfit_json_put(&whole, "files", files);
  sfit_json_print(whole, JSON_INDENT(2), &self->text);
  json_decref(whole);
  return stage(self, SFIT_RESULTS_NAME, SFIT_OK, error);
}

sfit_status sfit_session_stage(sfit_session *session, const sfit_candidate *candidate,
                               const sfit_outcome *outcome, const sfit_data_file *test,
                               const char *inner, json_t *results, sfit_error *error) {
  writer self = {session, candidate, outcome, test, inner, {0}};
  sfit_status status = stage_fit(&self, error);
  if (status == SFIT_OK && outcome->evaluation != NULL) {
    status = stage_findings(&self, error);
  }
  if (status == SFIT_OK) {
    status = stage_results(&self, results, error);
  }
  sfit_buffer_free(&self.text);
  return status;
}
