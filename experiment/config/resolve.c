// SPDX-License-Identifier: GPL-3.0-or-later
// Checks a config against the option tables, fills in its defaults, and reads it back.
#include "experiment/config/config.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/keys.h"
#include "experiment/config/paths.h"
#include "model/predict/evaluate.h"
#include "optim/optimizers.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static sfit_status fill(sfit_value *map, const char *key, const char *text, sfit_error *error) {
  return sfit_value_get(map, key) == NULL ? sfit_value_put_text(map, key, text, error) : SFIT_OK;
}

static sfit_status check_section(sfit_value *config, const char *name,
                                 const sfit_option *const *tables, sfit_error *error) {
  if (sfit_value_get(config, name) == NULL) {
    SFIT_TRY(sfit_value_put(config, name, sfit_value_create(SFIT_VALUE_MAP, NULL, config->place),
                            error));
  }
  return tables != NULL ? sfit_options_apply(tables, name, sfit_value_get(config, name), error)
                        : SFIT_OK;
}

static sfit_status check_validation(sfit_value *config, sfit_error *error) {
  SFIT_TRY(check_section(config, "validation",
                         (const sfit_option *[]){sfit_validation_options, NULL}, error));
  const sfit_value *metric = sfit_config_get(config, "validation.metric");
  bool higher_is_better = false;
  if (strcmp(metric->text, "auto") != 0 && !sfit_metric_is_criterion(metric->text) &&
      !sfit_metric_find(metric->text, &higher_is_better)) {
    return SFIT_REFUSE(error, metric->place,
                       "validation.metric cannot be '%s'; use a metric of results.json, such as "
                       "log_loss, accuracy, exact_match or span_f1, or else aic, bic or ebic",
                       metric->text);
  }
  // A criterion for sparse fits chooses among the other weights, and leaves the thresholds free.
  const sfit_criterion *criterion = sfit_criterion_named(metric->text);
  return fill(sfit_value_get(config, "objective"), "penalize_bias",
              criterion != NULL && criterion->sparse ? "false" : "true", error);
}

// All that can be checked without knowing the data.
static sfit_status check_keys(sfit_value *config, sfit_error *error) {
  bool errors = false;
  if (sfit_flag_parse(sfit_value_text(config, "standard_errors", ""), &errors)) {
    SFIT_TRY(sfit_value_put_text(config, "standard_errors", errors ? "auto" : "none", error));
  }
  SFIT_TRY(sfit_options_apply((const sfit_option *[]){sfit_experiment_options, NULL}, "", config,
                              error));
  const sfit_value *structure = sfit_value_get(config, "structure");
  if (structure == NULL) {
    return SFIT_REFUSE(error, config->place,
                       "'structure' is missing; add a line such as 'structure: chain', with a "
                       "name from `sfit list`");
  }
  SFIT_TRY(check_section(config, "features",
                         (const sfit_option *[]){sfit_feature_options, sfit_design_options, NULL},
                         error));
  const bool sparse = sfit_config_get(config, "objective.l1") != NULL;
  SFIT_TRY(check_section(config, "objective", (const sfit_option *[]){sfit_objective_options, NULL},
                         error));
  sfit_value *objective = sfit_value_get(config, "objective");
  SFIT_TRY(sparse ? fill(objective, "l2", "0", error) : SFIT_OK);
  SFIT_TRY(check_section(config, "optimizer", NULL, error));
  sfit_value *optimizer = sfit_value_get(config, "optimizer");
  if (structure->kind != SFIT_VALUE_MAP || optimizer->kind != SFIT_VALUE_MAP) {
    const sfit_value *list = structure->kind != SFIT_VALUE_MAP ? structure : optimizer;
    return SFIT_REFUSE(error, list->place, "%s is a list; give one, or list several under 'sweep'",
                       list->key);
  }
  SFIT_TRY(sfit_optimizer_check(optimizer, sfit_value_number(objective, "l1", 0), error));
  return check_validation(config, error);
}

static sfit_status check_file(const char *key, const sfit_value *path, sfit_error *error) {
  if (path == NULL) {
    return SFIT_OK;
  }
  struct stat status;
  if (stat(path->text, &status) != 0 || access(path->text, R_OK) != 0) {
    return SFIT_REFUSE(
        error, path->place, "cannot read '%s': %s; correct %s, which is relative to %s", path->text,
        strerror(errno), key, path->place.line > 0 ? "this file" : "the current folder");
  }
  if (!S_ISREG(status.st_mode)) {
    return SFIT_REFUSE(error, path->place, "%s is '%s', which is a %s; name a file", key,
                       path->text, S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
  }
  return SFIT_OK;
}

static sfit_status check_files(const char *key, const sfit_value *files, sfit_error *error) {
  const bool list = files != NULL && files->kind == SFIT_VALUE_LIST && files->count > 0;
  for (size_t i = 0; files != NULL && i < (list ? files->count : 1); i++) {
    const sfit_value *path = list ? files->items[i] : files;
    if (path->text == NULL) {
      return SFIT_REFUSE(error, path->place, "%s takes a file or a list of files; name one", key);
    }
    SFIT_TRY(check_file(key, path, error));
  }
  return SFIT_OK;
}

// Until the format is known, the keys of any format pass, so that a misspelt `train` or `format`
// is reported as that.
static sfit_status check_data_spelling(const sfit_value *data, sfit_error *error) {
  const sfit_option *tables[32] = {sfit_data_file_options, sfit_data_options};
  size_t count = 2;
  for (size_t i = 0; sfit_format_at(i) != NULL && count + 1 < SFIT_COUNT_OF(tables); i++) {
    tables[count] = sfit_format_at(i)->options;
    count += tables[count] != NULL;
  }
  sfit_value *copy = sfit_value_copy(data);
  const sfit_status status =
      copy != NULL ? sfit_options_apply(tables, "data", copy, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_value_free(copy);
  return status;
}

static sfit_status check_data(sfit_value *config, sfit_error *error) {
  static const char *const files[] = {"data.train", "data.dev", "data.test", "init"};
  SFIT_TRY(check_section(config, "data", NULL, error));
  sfit_value *data = sfit_value_get(config, "data");
  SFIT_TRY(check_data_spelling(data, error));
  if (sfit_value_get(data, "train") == NULL) {
    return SFIT_REFUSE(error, data->place, "data.train is missing; name the file to fit there");
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(files); i++) {
    SFIT_TRY(check_files(files[i], sfit_config_get(config, files[i]), error));
  }
  if (sfit_value_get(data, "test") != NULL && sfit_value_number(data, "test_fraction", 0) > 0) {
    return SFIT_REFUSE(error, sfit_value_place(data, "test_fraction"),
                       "data.test and data.test_fraction both give a test set; keep one");
  }
  if (sfit_value_get(data, "fold") != NULL && sfit_config_get(config, "validation.folds") != NULL) {
    return SFIT_REFUSE(error, sfit_value_place(data, "fold"),
                       "data.fold and validation.folds both give folds; keep one");
  }
  const sfit_format_info *format = NULL;
  SFIT_TRY(sfit_format_find(data, &format, error));
  return sfit_options_apply(
      (const sfit_option *[]){sfit_data_file_options, sfit_data_options, format->options, NULL},
      "data", data, error);
}

static sfit_status resolve_structure(sfit_value *section, const sfit_catalog *catalog,
                                     const sfit_task_type *task, sfit_error *error) {
  sfit_blueprint blueprint = {0};
  SFIT_TRY(sfit_catalog_resolve(catalog, section, task, &blueprint, error));
  const char *row = (const char *)blueprint.structure->options;
  for (; row != NULL && ((const sfit_option *)row)->name != NULL;
       row += blueprint.structure->option_size) {
    const sfit_option *option = (const sfit_option *)row;
    sfit_value *path = sfit_value_get(section, option->name);
    SFIT_TRY(option->type == SFIT_OPTION_PATH && path != NULL ? sfit_path_anchor(path, error)
                                                              : SFIT_OK);
  }
  return SFIT_OK;
}

static sfit_loss_settings read_loss(const sfit_value *config) {
  const sfit_value *objective = sfit_value_get(config, "objective");
  return (sfit_loss_settings){
      .type = sfit_loss_type_find(sfit_value_text(objective, "loss", ""),
                                  sfit_value_text(sfit_value_get(config, "structure"), "type", "")),
      .cost = sfit_value_number(objective, "cost", 0)};
}

static bool is_penalised(const sfit_value *config) {
  const sfit_value *objective = sfit_value_get(config, "objective");
  return sfit_value_number(objective, "l1", 0) > 0 || sfit_value_number(objective, "l2", 0) > 0;
}

static bool wants_errors(const sfit_value *config) {
  return strcmp(sfit_value_text(config, "standard_errors", "none"), "none") != 0;
}

static bool adapts(const sfit_value *config) {
  return strcmp(sfit_value_text(sfit_value_get(config, "objective"), "toward", ""), "init") == 0;
}

// Both count weights, or take their penalty, about 0.
static sfit_status check_adapting(const sfit_value *config, sfit_error *error) {
  const char *metric = sfit_value_text(sfit_value_get(config, "validation"), "metric", "");
  if (adapts(config) && is_penalised(config) &&
      (wants_errors(config) || strcmp(metric, "ebic") == 0)) {
    return SFIT_REFUSE(error, sfit_value_place(sfit_value_get(config, "objective"), "toward"),
                       "a fit toward `init` has no standard errors and no ebic; set "
                       "standard_errors: none, and rank by log_loss");
  }
  return SFIT_OK;
}

// `auto`, or what that comes to where no data could change it.
static const char *default_errors(const sfit_value *config) {
  const sfit_value *data = sfit_value_get(config, "data");
  const bool plain =
      sfit_value_get(data, "weight") == NULL && sfit_value_get(data, "weight_type") == NULL &&
      sfit_value_get(data, "cluster") == NULL && sfit_loss_is_likelihood(read_loss(config));
  return plain ? "classical" : "auto";
}

static sfit_status resolve_task(sfit_value *config, const sfit_catalog *catalog,
                                const sfit_task_type *task, bool seen, sfit_error *error) {
  sfit_value *objective = sfit_value_get(config, "objective");
  SFIT_TRY(resolve_structure(sfit_value_get(config, "structure"), catalog, task, error));
  SFIT_TRY(fill(sfit_value_get(config, "features"), "combinations", seen ? "seen" : "all", error));
  const bool unpenalised = (task->estimation || wants_errors(config)) && !adapts(config);
  SFIT_TRY(fill(objective, "l2", unpenalised ? "0" : "1", error));
  SFIT_TRY(check_adapting(config, error));
  return fill(config, "standard_errors",
              task->estimation && !is_penalised(config) ? default_errors(config) : "none", error);
}

sfit_status sfit_config_resolve(sfit_value *config, const sfit_catalog *catalog,
                                sfit_schema **schema, sfit_error *error) {
  SFIT_TRY(check_keys(config, error));
  SFIT_TRY(check_data(config, error));
  SFIT_TRY(sfit_schema_create(sfit_value_get(config, "data"), sfit_value_get(config, "features"),
                              schema, error));
  const sfit_task_type *task =
      sfit_catalog_task(catalog, sfit_value_get(config, "structure"), sfit_schema_task(*schema));
  sfit_status status = sfit_schema_set_task(*schema, task, sfit_value_get(config, "data"), error);
  if (status == SFIT_OK) {
    status = resolve_task(config, catalog, task, sfit_schema_prefers_seen(*schema), error);
  }
  if (status != SFIT_OK) {
    sfit_schema_free(*schema);
    *schema = NULL;
  }
  return status;
}

sfit_status sfit_config_resolve_for(sfit_value *config, const sfit_catalog *catalog,
                                    const sfit_task_type *task, sfit_error *error) {
  SFIT_TRY(check_keys(config, error));
  return resolve_task(config, catalog, task, false, error);
}

sfit_design sfit_config_design(const sfit_value *config) {
  const sfit_value *features = sfit_value_get(config, "features");
  const char *combinations = sfit_value_text(features, "combinations", "");
  const char *transitions = sfit_value_text(features, "transitions", combinations);
  return (sfit_design){.structure = sfit_value_get(config, "structure"),
                       .pairs = {.seen_combinations = strcmp(combinations, "seen") == 0,
                                 .seen_transitions = strcmp(transitions, "seen") == 0,
                                 .min_frequency = sfit_value_number(features, "min_frequency", 0)},
                       .min_count = sfit_value_number(features, "min_count", 1),
                       .standardize = sfit_value_flag(features, "standardize", false),
                       .adapts = adapts(config),
                       .references = {.wanted = wants_errors(config) || !is_penalised(config),
                                      .label = sfit_value_get(features, "reference"),
                                      .categories = sfit_value_get(features, "categorical")}};
}

sfit_fit_settings sfit_config_fitting(const sfit_value *config) {
  const sfit_value *objective = sfit_value_get(config, "objective");
  const int threads = (int)sfit_value_number(config, "threads", 0);
  return (sfit_fit_settings){
      .loss = read_loss(config),
      .penalty = {.l1 = sfit_value_number(objective, "l1", 0),
                  .l2 = sfit_value_number(objective, "l2", 0),
                  .on_bias = sfit_value_flag(objective, "penalize_bias", true)},
      .optimizer = sfit_value_get(config, "optimizer"),
      .threads = threads > 0 ? threads : sfit_usable_cores()};
}

sfit_estimating sfit_config_errors(const sfit_value *config) {
  sfit_estimating asked = {.weight_type =
                               sfit_value_text(sfit_value_get(config, "data"), "weight_type", NULL),
                           .expressions = sfit_value_get(config, "estimates")};
  for (sfit_errors_kind kind = SFIT_ERRORS_CLASSICAL; kind <= SFIT_ERRORS_AUTO; kind++) {
    if (strcmp(sfit_value_text(config, "standard_errors", ""), sfit_errors_name(kind)) == 0) {
      asked.kind = kind;
    }
  }
  return asked;
}
