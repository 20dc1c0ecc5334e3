// SPDX-License-Identifier: GPL-3.0-or-later
// The files of a run's folder. One table says what is checked before the work and written after it.
#include "experiment/run/stages/stages.h"

#include "analysis/tables.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/paths.h"
#include "experiment/config/yaml.h"
#include "model/model_file.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LISTED_WEIGHTS = 100000 };

sfit_status sfit_run_print_config(const sfit_run_state *run, const sfit_value *config,
                                  const char *subfolder, sfit_buffer *text, sfit_error *error) {
  sfit_value *copy = sfit_value_copy(config);
  if (copy == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_value_remove(copy, "output");
  sfit_status status =
      sfit_paths_rebase("", copy, sfit_folder_file(&run->folder, subfolder).text, error);
  if (status == SFIT_OK) {
    status = sfit_yaml_print(copy, text, error);
  }
  sfit_value_free(copy);
  return status;
}

// Every member of a team calls a file's function, which appends to `text` or writes to `file`.
typedef struct writer {
  sfit_run_state *run;
  sfit_final *final;
  const char *subfolder;
  size_t first;    // of the staged files that results.json lists
  sfit_file *file; // null on the members that do not write
  sfit_buffer text;
} writer;

static sfit_status write_model(writer *self, sfit_error *error) {
  const sfit_training *training = &self->final->training;
  SFIT_TRY(sfit_training_record_history(training, self->final->standing->trial->config, error));
  return self->file != NULL ? sfit_model_write(training->model, self->file, error) : SFIT_OK;
}

static sfit_status write_config(writer *self, sfit_error *error) {
  const sfit_value *config =
      self->subfolder[0] == '\0' ? self->run->sweep.config : self->final->standing->trial->config;
  return sfit_run_print_config(self->run, config, self->subfolder, &self->text, error);
}

static sfit_status write_trace(writer *self, sfit_error *error) {
  const sfit_trace *trace = &self->final->training.fit.trace;
  sfit_buffer *text = &self->text;
  sfit_buffer_add_text(text, "iteration\tevaluations\tobjective\tgradient_norm\tseconds\n");
  for (size_t r = 0; r < trace->count; r++) {
    const sfit_progress *row = &trace->rows[r];
    sfit_buffer_print(text, "%zu\t%zu\t%s\t%s\t%.6f\n", row->iteration, row->evaluations,
                      sfit_number_format(row->objective).text,
                      sfit_number_format(row->gradient_norm).text, row->seconds);
  }
  return sfit_buffer_status(text, error);
}

static sfit_status write_weights(writer *self, sfit_error *error) {
  const sfit_final *final = self->final;
  return sfit_estimates_print_weights(final->training.model, &final->estimates, &self->text, error);
}

static sfit_status write_covariance(writer *self, sfit_error *error) {
  const sfit_final *final = self->final;
  return sfit_estimates_print_covariance(final->training.model, &final->estimates, &self->text,
                                         error);
}

static sfit_status write_markdown(writer *self, sfit_error *error) {
  return sfit_estimates_print_table(self->final->training.model, &self->final->estimates,
                                    SFIT_GRID_MARKDOWN, &self->text, error);
}

static sfit_status write_latex(writer *self, sfit_error *error) {
  return sfit_estimates_print_table(self->final->training.model, &self->final->estimates,
                                    SFIT_GRID_LATEX, &self->text, error);
}

static sfit_status write_predictions(writer *self, sfit_error *error) {
  return sfit_run_write_predictions(self->run, self->final, self->file, &self->text, error);
}

static sfit_status write_scores(writer *self, sfit_error *error) {
  return sfit_evaluation_print_scores(&self->final->on_test, &self->final->test.data,
                                      self->run->team, &self->text, error);
}

static sfit_status write_report(writer *self, sfit_error *error) {
  const sfit_outcome outcome = sfit_final_outcome(self->final);
  return self->run->running.report(&outcome, &self->text, error);
}

static sfit_status write_results(writer *self, sfit_error *error) {
  const sfit_run_state *run = self->run;
  const size_t skipped = self->subfolder[0] != '\0' ? strlen(self->subfolder) + 1 : 0;
  json_t *names = json_array();
  for (size_t s = self->first; s < run->folder.count; s++) {
    sfit_json_append(&names, sfit_json_text(run->folder.staged[s].name + skipped));
  }
  json_t **results = &self->final->results;
  sfit_json_put(results, "seconds", sfit_json_number(sfit_clock() - run->began));
  if (run->running.communication_seconds != NULL) {
    double seconds = *run->running.communication_seconds;
    sfit_team_sum(run->team, &seconds, 1);
    sfit_json_put(results, "communication_seconds",
                  sfit_json_number(seconds / (double)sfit_team_size(run->team)));
  }
  sfit_json_put(results, "files", names);
  sfit_json_print(*results, JSON_INDENT(2), &self->text);
  return sfit_buffer_status(&self->text, error);
}

// What a fit must have for a file to be written.
enum { FEW_WEIGHTS = 1, ERRORS = 2, TEST = 4, RANKING = 8, REPORT = 16 };

typedef struct run_file {
  const char *name; // one that ends in a dot takes the data's extension
  sfit_status (*write)(writer *self, sfit_error *error); // null for the ranked table, in `form`
  unsigned needs;
  sfit_grid_form form;
} run_file;

// results.json lists the files before it, and so is last.
static const run_file files[] = {
    {"model.sfit", .write = write_model},
    {SFIT_EXPERIMENT_NAME, .write = write_config},
    {"trace.tsv", .write = write_trace},
    {"weights.tsv", write_weights, .needs = FEW_WEIGHTS},
    {"covariance.tsv", write_covariance, .needs = ERRORS},
    {"coefficients.md", write_markdown, .needs = ERRORS},
    {"coefficients.tex", write_latex, .needs = ERRORS},
    {"predictions.", write_predictions, .needs = TEST},
    {"scores.tsv", write_scores, .needs = TEST},
    {"sweep.tsv", .needs = RANKING, .form = SFIT_GRID_TSV},
    {"sweep.md", .needs = RANKING, .form = SFIT_GRID_MARKDOWN},
    {"sweep.tex", .needs = RANKING, .form = SFIT_GRID_LATEX},
    {"report.html", write_report, .needs = REPORT},
    {SFIT_RESULTS_NAME, .write = write_results},
};

// What a finished fit of the trial has, as far as its config tells.
static unsigned contents_of(const sfit_run_state *run, const sfit_trial *trial,
                            const char *subfolder) {
  const sfit_value *data = sfit_value_get(trial->config, "data");
  const bool tested =
      sfit_value_get(data, "test") != NULL || sfit_value_number(data, "test_fraction", 0) > 0;
  const bool errors = strcmp(sfit_value_text(trial->config, "standard_errors", ""), "none") != 0;
  return FEW_WEIGHTS | (errors ? ERRORS : 0U) | (tested ? TEST : 0U) |
         (run->validates && subfolder[0] == '\0' ? RANKING : 0U) |
         (run->running.report != NULL ? REPORT : 0U);
}

static sfit_path name_of(const sfit_run_state *run, const sfit_trial *trial, const char *subfolder,
                         const run_file *file) {
  const bool open_ended = file->name[strlen(file->name) - 1] == '.';
  sfit_path name;
  sfit_format(name.text, sizeof name.text, "%s%s%s%s", subfolder, subfolder[0] != '\0' ? "/" : "",
              file->name,
              open_ended ? sfit_schema_extension(run->sweep.schemas[trial->reading]) : "");
  return name;
}

// ---- Before the work ----

// Any text of a config that names a file counts as an input, so that no key can be forgotten.
// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_status add_inputs(sfit_folder *folder, const sfit_value *value, sfit_error *error) {
  for (size_t i = 0; i < value->count; i++) {
    SFIT_TRY(add_inputs(folder, value->items[i], error));
  }
  return value->text != NULL ? sfit_folder_add_input(folder, value->text, error) : SFIT_OK;
}

// Repeating a run from the experiment.yaml in its folder writes the same bytes there again.
static sfit_status add_config_file(sfit_run_state *run, const char *path, sfit_error *error) {
  sfit_buffer typed = {0};
  sfit_buffer printed = {0};
  struct stat facts;
  const bool repeated =
      stat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
      sfit_file_load(path, SFIT_YAML_MAX_BYTES, &typed, NULL) == SFIT_OK &&
      sfit_run_print_config(run, run->sweep.config, "", &printed, NULL) == SFIT_OK &&
      strcmp(sfit_buffer_text(&typed), sfit_buffer_text(&printed)) == 0;
  sfit_buffer_free(&typed);
  sfit_buffer_free(&printed);
  return repeated ? SFIT_OK : sfit_folder_add_input(&run->folder, path, error);
}

// Any trial may win, or be its structure's best.
static sfit_status check_names(const sfit_run_state *run, const char *subfolder,
                               sfit_error *error) {
  for (const run_file *file = files; file < files + SFIT_COUNT_OF(files); file++) {
    size_t reading = SIZE_MAX; // whose extension has been tried
    for (size_t t = 0; t < run->sweep.count; t++) {
      const sfit_trial *trial = &run->sweep.trials[t];
      if (trial->reading != reading && (file->needs & ~contents_of(run, trial, subfolder)) == 0) {
        SFIT_TRY(sfit_folder_check(&run->folder, name_of(run, trial, subfolder, file).text, error));
        reading = trial->reading;
      }
    }
  }
  return SFIT_OK;
}

sfit_status sfit_run_check_folder(sfit_run_state *run, const char *config_path, sfit_error *error) {
  SFIT_TRY(config_path != NULL ? add_config_file(run, config_path, error) : SFIT_OK);
  for (size_t t = 0; t < run->sweep.count; t++) {
    SFIT_TRY(add_inputs(&run->folder, run->sweep.trials[t].config, error));
  }
  SFIT_TRY(sfit_folder_check(&run->folder, SFIT_CHECKPOINT_NAME, error));
  SFIT_TRY(sfit_folder_check(&run->folder, SFIT_OLDER_CHECKPOINT_NAME, error));
  SFIT_TRY(check_names(run, "", error));
  for (size_t s = 0; s < run->sweep.count; s++) {
    const char *subfolder = run->standings[s].folder;
    SFIT_TRY(subfolder[0] != '\0' ? check_names(run, subfolder, error) : SFIT_OK);
  }
  return SFIT_OK;
}

// ---- After it ----

static sfit_status stage_file(writer *self, const run_file *file, sfit_error *error) {
  sfit_run_state *run = self->run;
  const sfit_path name = name_of(run, self->final->standing->trial, self->subfolder, file);
  sfit_status status =
      run->folder.locked ? sfit_folder_stage(&run->folder, name.text, &self->file, error) : SFIT_OK;
  SFIT_TRY(sfit_team_agree(run->team, status, error));
  sfit_buffer_clear(&self->text);
  if (file->write != NULL) {
    status = file->write(self, error);
  } else {
    sfit_ranking_print(self->final->results, file->form, SIZE_MAX, &self->text);
  }
  status = status == SFIT_OK ? sfit_buffer_status(&self->text, error) : status;
  if (status == SFIT_OK && self->file != NULL) {
    sfit_file_write(self->file, self->text.bytes, self->text.length);
    status = sfit_file_finish(self->file, error);
  }
  return sfit_team_agree(run->team, status, error);
}

sfit_status sfit_run_stage_files(sfit_run_state *run, sfit_final *final, const char *subfolder,
                                 sfit_error *error) {
  const bool top = subfolder[0] == '\0';
  unsigned contents =
      final->interrupted ? FEW_WEIGHTS : contents_of(run, final->standing->trial, subfolder);
  if (final->training.model->layout.weight_count > MAX_LISTED_WEIGHTS) {
    contents &= ~(unsigned)FEW_WEIGHTS;
  }
  json_decref(final->results);
  final->results = sfit_results_json(run, final, top);
  writer self = {run, final, subfolder, .first = top ? 0 : run->folder.count};
  sfit_status status = sfit_team_allocated(run->team, final->results != NULL, error);
  for (size_t f = 0; status == SFIT_OK && f < SFIT_COUNT_OF(files); f++) {
    status = (files[f].needs & ~contents) == 0 ? stage_file(&self, &files[f], error) : SFIT_OK;
  }
  sfit_buffer_free(&self.text);
  return status;
}

// The finished checkpoint has no weights. It lets --resume tell that nothing is left to do.
static sfit_status publish_finished(sfit_run_state *run, sfit_error *error) {
  sfit_checkpoint finished = run->checkpoint;
  finished.finished = true;
  finished.kept = (sfit_buffer){0};
  finished.state = (sfit_cursor){0};
  sfit_file *file = NULL;
  SFIT_TRY(sfit_folder_stage(&run->folder, SFIT_CHECKPOINT_NAME, &file, error));
  SFIT_TRY(sfit_checkpoint_fill(&finished, file, error));
  SFIT_TRY(sfit_file_finish(file, error));
  SFIT_TRY(sfit_folder_publish(&run->folder, error));
  run->unsaved = false;
  if (sfit_folder_check(&run->folder, SFIT_OLDER_CHECKPOINT_NAME, NULL) == SFIT_OK) {
    unlink(sfit_folder_file(&run->folder, SFIT_OLDER_CHECKPOINT_NAME).text);
  }
  return SFIT_OK;
}

sfit_status sfit_run_publish(sfit_run_state *run, bool finished, sfit_error *error) {
  sfit_status status = SFIT_OK;
  if (run->folder.locked) {
    status = finished ? publish_finished(run, error) : sfit_folder_publish(&run->folder, error);
  }
  return sfit_team_agree(run->team, status, error);
}
