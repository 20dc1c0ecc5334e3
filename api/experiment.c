// SPDX-License-Identifier: GPL-3.0-or-later
// Experiments: settings by name, and the runs and fits that use them.
#include "api/handles.h"

#include "analysis/tables.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "experiment/report/report.h"
#include "experiment/run/run.h"
#include "experiment/training.h"
#include "model/weights.h"

const char *sfit_version(void) {
  return SFIT_VERSION;
}

sfit_status sfit_experiment_create(const char *path, sfit_experiment **experiment,
                                   sfit_error *error) {
  SFIT_NEED_ROOM(experiment);
  sfit_value *config = NULL;
  if (path != NULL) {
    SFIT_TRY(sfit_config_read(path, &config, error));
  } else {
    config = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  }
  *experiment = config != NULL ? sfit_allocate(1, sizeof **experiment) : NULL;
  if (*experiment == NULL) {
    sfit_value_free(config);
    return SFIT_OUT_OF_MEMORY(error);
  }
  (*experiment)->config = config;
  return SFIT_OK;
}

void sfit_experiment_free(sfit_experiment *experiment) {
  if (experiment != NULL) {
    sfit_value_free(experiment->config);
    sfit_catalog_free(&experiment->catalog);
    free(experiment->results);
    free(experiment->folder);
    sfit_weights_free(experiment->weights);
    sfit_estimates_free(&experiment->estimates);
    free(experiment);
  }
}

sfit_status sfit_experiment_set(sfit_experiment *experiment, const char *key, const char *value,
                                sfit_error *error) {
  SFIT_NEED(experiment);
  SFIT_NEED(key);
  return sfit_config_set(experiment->config, key, value, NULL, error);
}

sfit_status sfit_experiment_load_plugin(sfit_experiment *experiment, const char *path,
                                        sfit_error *error) {
  SFIT_NEED(experiment);
  SFIT_NEED(path);
  return sfit_catalog_load(&experiment->catalog, path, error);
}

sfit_status sfit_experiment_add_structure(sfit_experiment *experiment,
                                          const sfit_structure *structure, sfit_error *error) {
  SFIT_NEED(experiment);
  SFIT_NEED(structure);
  return sfit_catalog_add(&experiment->catalog, structure, error);
}

void sfit_experiment_on_warning(sfit_experiment *experiment,
                                void (*warning)(void *context, const char *message),
                                void *context) {
  if (experiment != NULL) {
    experiment->warnings = (sfit_warnings){warning, context};
  }
}

void sfit_experiment_on_progress(sfit_experiment *experiment,
                                 int (*progress)(void *context, size_t iteration, double objective),
                                 void *context) {
  if (experiment != NULL) {
    experiment->progress = progress;
    experiment->progress_context = context;
  }
}

void sfit_experiment_on_poll(sfit_experiment *experiment, int (*poll)(void *context),
                             void *context) {
  if (experiment != NULL) {
    experiment->poll = poll;
    experiment->poll_context = context;
  }
}

const char *sfit_experiment_results(const sfit_experiment *experiment) {
  return experiment != NULL ? experiment->results : NULL;
}

static sfit_status copy_and_resolve(sfit_experiment *experiment, const sfit_task_type *task,
                                    sfit_value **config, sfit_error *error) {
  *config = sfit_value_copy(experiment->config);
  if (*config == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_config_load_plugins(*config, &experiment->catalog, error));
  return sfit_config_resolve_for(*config, &experiment->catalog, task, error);
}

sfit_status sfit_experiment_resolve(sfit_experiment *experiment, const sfit_task_type *task,
                                    sfit_value **config, sfit_error *error) {
  *config = NULL;
  const sfit_status status = copy_and_resolve(experiment, task, config, error);
  if (status != SFIT_OK) {
    sfit_value_free(*config);
    *config = NULL;
  }
  return status;
}

static const sfit_warnings *warnings_of(const sfit_experiment *experiment) {
  return experiment->warnings.say != NULL ? &experiment->warnings : NULL;
}

static bool is_stopped(void *context) {
  sfit_experiment *experiment = context;
  if (experiment->poll != NULL && pthread_equal(pthread_self(), experiment->caller) &&
      !experiment->stopped && experiment->poll(experiment->poll_context) != 0) {
    experiment->stopped = true;
  }
  return experiment->stopped;
}

static bool wants_to_stop(void *context, const sfit_progress *progress) {
  const sfit_experiment *experiment = context;
  return experiment->stopped ||
         (experiment->progress != NULL &&
          experiment->progress(experiment->progress_context, progress->iteration,
                               progress->objective) != 0);
}

static void forget_results(sfit_experiment *experiment) {
  free(experiment->results);
  free(experiment->folder);
  experiment->results = experiment->folder = NULL;
  sfit_estimates_free(&experiment->estimates);
  sfit_weights_free(experiment->weights);
  experiment->weights = NULL;
}

static void begin_call(sfit_experiment *experiment) {
  forget_results(experiment);
  experiment->caller = pthread_self();
  experiment->stopped = false;
}

// Takes `results` over. The text is not jansson's to allocate, since a host may replace its malloc.
static sfit_status keep_results(sfit_experiment *experiment, json_t *results, sfit_error *error) {
  const size_t length = json_dumpb(results, NULL, 0, JSON_INDENT(2));
  experiment->results = length > 0 ? sfit_allocate(length + 1, 1) : NULL;
  if (experiment->results != NULL &&
      json_dumpb(results, experiment->results, length, JSON_INDENT(2)) != length) {
    forget_results(experiment);
  }
  json_decref(results);
  return experiment->results != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

// Points the caller's view at the experiment's estimates.
static sfit_status show_coefficients(sfit_experiment *experiment, const sfit_model *model,
                                     sfit_error *error) {
  if (experiment->estimates.weights == NULL) {
    return SFIT_OK;
  }
  SFIT_TRY(sfit_model_weights(model, &experiment->weights, error));
  _Static_assert(sizeof(sfit_estimate) == 6 * sizeof(double), "a row of sfit_coefficients");
  experiment->coefficients =
      (sfit_coefficients){.size = sizeof(sfit_coefficients),
                          .count = model->layout.weight_count,
                          .table = (const double *)experiment->estimates.weights,
                          .covariance = experiment->estimates.covariance,
                          .weights = experiment->weights};
  return SFIT_OK;
}

// ---- A run ----

static void *copy_of(const void *array, size_t count, size_t size) {
  void *copy = sfit_allocate(count, size);
  return copy != NULL ? memcpy(copy, array, count * size) : NULL;
}

static sfit_status keep_outcome(void *context, const sfit_outcome *outcome, const char *folder,
                                sfit_error *error) {
  sfit_experiment *experiment = context;
  experiment->folder = copy_of(folder, strlen(folder) + 1, 1);
  bool copied = experiment->folder != NULL;
  const sfit_estimates *found = outcome->estimates;
  if (found != NULL && found->weights != NULL) {
    const size_t count = outcome->model->layout.weight_count;
    sfit_estimates *kept = &experiment->estimates;
    kept->weights = copy_of(found->weights, count, sizeof *found->weights);
    kept->covariance = copy_of(found->covariance, count * count, sizeof *found->covariance);
    copied = copied && kept->weights != NULL && kept->covariance != NULL;
  }
  return copied ? show_coefficients(experiment, outcome->model, error) : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status run(sfit_experiment *experiment, bool reports, sfit_error *error) {
  begin_call(experiment);
  sfit_error unread;
  const sfit_running running = {.catalog = &experiment->catalog,
                                .warnings = warnings_of(experiment),
                                .context = experiment,
                                .observe = wants_to_stop,
                                .interrupted = is_stopped,
                                .report = reports ? sfit_report_print : NULL,
                                .present = keep_outcome};
  json_t *results = NULL;
  sfit_status status =
      sfit_run(experiment->config, &running, &results, error != NULL ? error : &unread);
  status = status == SFIT_OK ? keep_results(experiment, results, error) : status;
  if (status != SFIT_OK) {
    forget_results(experiment);
  }
  return status;
}

sfit_status sfit_experiment_run(sfit_experiment *experiment, sfit_error *error) {
  SFIT_NEED(experiment);
  return run(experiment, false, error);
}

sfit_status sfit_experiment_run_and_report(sfit_experiment *experiment, sfit_error *error) {
  SFIT_NEED(experiment);
  return run(experiment, true, error);
}

const char *sfit_experiment_folder(const sfit_experiment *experiment) {
  return experiment != NULL ? experiment->folder : NULL;
}

// ---- One fit from memory ----

typedef struct fit_work {
  sfit_value *config;
  sfit_training training;
  const sfit_model *start; // may be null
  sfit_error error;
} fit_work;

static sfit_status refuse_key(const sfit_value *map, const char *key, sfit_error *error) {
  return sfit_value_get(map, key) == NULL
             ? SFIT_OK
             : SFIT_REFUSE(error, sfit_value_place(map, key),
                           "'%s' does not apply to one fit from memory; unset it, or call "
                           "sfit_experiment_run",
                           key);
}

// These keys are about reading files or about a run's results, and ignoring them would mislead.
static sfit_status refuse_run_keys(const sfit_value *config, sfit_error *error) {
  static const char *const keys[] = {"sweep", "validation"};
  const sfit_value *data = sfit_value_get(config, "data");
  const sfit_value *weight_type = sfit_value_get(data, "weight_type");
  if (weight_type == NULL || data->count > 1) {
    SFIT_TRY(refuse_key(config, "data", error));
  }
  const char *type = sfit_value_text(data, "weight_type", "");
  if (weight_type != NULL && strcmp(type, "frequency") != 0 && strcmp(type, "sampling") != 0) {
    return SFIT_REFUSE(error, weight_type->place,
                       "data.weight_type is '%.80s'; give frequency or sampling", type);
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(keys); i++) {
    SFIT_TRY(refuse_key(config, keys[i], error));
  }
  for (const sfit_option *option = sfit_feature_options; option->name != NULL; option++) {
    if (strcmp(option->name, "reference") != 0) {
      SFIT_TRY(refuse_key(sfit_value_get(config, "features"), option->name, error));
    }
  }
  return SFIT_OK;
}

static sfit_status design_model(sfit_experiment *experiment, const sfit_data *data,
                                fit_work *work) {
  sfit_error *error = &work->error;
  if (!sfit_data_is_built(data) || data->examples.count == 0) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a fit needs examples from sfit_data_end_example; to fit to a file, call "
                     "sfit_experiment_run");
  }
  SFIT_TRY(refuse_run_keys(experiment->config, error));
  SFIT_TRY(sfit_experiment_resolve(experiment, data->own.task, &work->config, error));
  if (work->start != NULL) {
    sfit_value_remove(work->config, "init");
  }
  const sfit_design context = {
      .catalog = &experiment->catalog, .init = work->start, .warnings = warnings_of(experiment)};
  return sfit_config_training(work->config, context, (sfit_subset){.data = &data->examples},
                              &work->training, error);
}

static sfit_request observe(void *context, const sfit_progress *progress) {
  return wants_to_stop(context, progress) ? SFIT_REQUEST_INTERRUPT : SFIT_REQUEST_CONTINUE;
}

static sfit_status fit_model(sfit_experiment *experiment, const sfit_data *data, fit_work *work) {
  sfit_error *error = &work->error;
  SFIT_TRY(design_model(experiment, data, work));
  sfit_training *training = &work->training;
  training->fitting.context = experiment;
  training->fitting.observe = observe;
  training->fitting.interrupted = is_stopped;
  training->fitting.interrupt_context = experiment;
  sfit_estimating asked = sfit_config_errors(work->config);
  if (sfit_value_get(experiment->config, "standard_errors") == NULL) {
    asked.kind = SFIT_ERRORS_NONE; // a run's default would cost a caller who never reads them
  }
  SFIT_TRY(
      sfit_estimates_check(training->model, &training->data, &training->fitting, asked, error));
  SFIT_TRY(sfit_training_fit(training, error));
  if (training->fit.last.stop == SFIT_STOP_INTERRUPTED) {
    return SFIT_FAIL(error, SFIT_INTERRUPTED, "the fit was interrupted");
  }
  // This is also what finds that there is no finite optimum.
  SFIT_TRY(sfit_estimates_create(training->model, &training->data, &training->fitting,
                                 &training->fit, asked, warnings_of(experiment),
                                 &experiment->estimates, error));
  SFIT_TRY(sfit_training_verdict(training, NULL, warnings_of(experiment), error));
  SFIT_TRY(sfit_training_record_history(training, work->config, error));
  SFIT_TRY(sfit_model_prepare(training->model, error));
  SFIT_TRY(show_coefficients(experiment, training->model, error));
  json_t *results = json_object();
  sfit_json_put(&results, "model", sfit_model_json(training->model));
  sfit_json_put(&results, "fit", sfit_fit_json(&training->fit));
  sfit_estimates_add_results(&experiment->estimates, &results);
  return keep_results(experiment, results, error);
}

const sfit_coefficients *sfit_experiment_coefficients(const sfit_experiment *experiment) {
  return experiment != NULL && experiment->estimates.weights != NULL ? &experiment->coefficients
                                                                     : NULL;
}

sfit_status sfit_experiment_fit(sfit_experiment *experiment, const sfit_data *data,
                                sfit_model **model, sfit_error *error) {
  return sfit_experiment_fit_from(experiment, data, NULL, model, error);
}

sfit_status sfit_experiment_fit_from(sfit_experiment *experiment, const sfit_data *data,
                                     const sfit_model *start, sfit_model **model,
                                     sfit_error *error) {
  SFIT_NEED_ROOM(model);
  SFIT_NEED(experiment);
  SFIT_NEED(data);
  begin_call(experiment);
  fit_work work = {.start = start};
  const sfit_status status = fit_model(experiment, data, &work);
  if (status == SFIT_OK) {
    *model = work.training.model;
    work.training.model = NULL;
  } else {
    forget_results(experiment);
  }
  sfit_training_free(&work.training);
  sfit_value_free(work.config);
  return status == SFIT_OK ? SFIT_OK : SFIT_FAIL(error, status, "%s", work.error.message);
}
