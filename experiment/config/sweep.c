// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/config/sweep.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/keys.h"
#include "experiment/config/yaml.h"

#include <string.h>

static sfit_status check_swept(const sfit_value *values, sfit_error *error) {
  static const char *const fixed[] = {"version", "name",       "threads", "output",
                                      "plugins", "validation", "sweep"};
  const size_t length = strcspn(values->key, ".");
  for (size_t i = 0; i < SFIT_COUNT_OF(fixed); i++) {
    if (strlen(fixed[i]) == length && strncmp(values->key, fixed[i], length) == 0) {
      return SFIT_REFUSE(error, values->key_place,
                         "%s is the same for the whole run; set it outside 'sweep'", values->key);
    }
  }
  if (values->kind != SFIT_VALUE_LIST || values->count == 0) {
    return SFIT_REFUSE(error, values->place,
                       "the sweep has no list of values for %s; write one such as [a, b]",
                       values->key);
  }
  return SFIT_OK;
}

static size_t tree_bytes(const sfit_value *value) { // NOLINT(misc-no-recursion): bounded depth
  size_t bytes = 2 * sizeof *value + (value->text != NULL ? strlen(value->text) : 0);
  for (size_t i = 0; i < value->count; i++) {
    bytes += tree_bytes(value->items[i]);
  }
  return bytes;
}

static sfit_status count_trials(const sfit_value *lists, size_t *count, sfit_error *error) {
  if (lists == NULL) {
    *count = 1;
    return SFIT_OK;
  }
  if (lists->kind != SFIT_VALUE_MAP) {
    return SFIT_REFUSE(error, lists->place,
                       "sweep holds keys with lists; write one such as 'objective.l2: [0.1, 1]'");
  }
  double combinations = 1;
  for (size_t k = 0; k < lists->count; k++) {
    SFIT_TRY(check_swept(lists->items[k], error));
    combinations *= (double)lists->items[k]->count;
  }
  if (combinations > SFIT_SWEEP_MAX_SETTINGS) {
    return SFIT_REFUSE(error, lists->place,
                       "the sweep has %g combinations, and the limit is %d; list fewer values",
                       combinations, SFIT_SWEEP_MAX_SETTINGS);
  }
  *count = (size_t)combinations;
  return SFIT_OK;
}

// The last key varies fastest. Whole sections are set before the keys inside them.
static sfit_status choose(const sfit_value *lists, size_t count, sfit_trial *trial,
                          sfit_error *error) {
  for (size_t k = 0; lists != NULL && k < lists->count; k++) {
    const sfit_value *values = lists->items[k];
    count /= values->count;
    sfit_value *choice = sfit_value_copy(values->items[trial->position / count % values->count]);
    if (choice != NULL) {
      choice->key_place.line = values->key_place.line;
      choice->key_place.column = values->key_place.column;
    }
    SFIT_TRY(sfit_value_put(trial->choices, values->key, choice, error));
  }
  for (int dotted = 0; dotted <= 1; dotted++) {
    for (size_t k = 0; k < trial->choices->count; k++) {
      const sfit_value *choice = trial->choices->items[k];
      if ((strchr(choice->key, '.') != NULL) == dotted) {
        SFIT_TRY(sfit_config_put(trial->config, choice->key, choice, error));
      }
    }
  }
  return SFIT_OK;
}

// Numbers a tree by its text, which is then cleared; SFIT_NO_ID if no memory is left.
static uint32_t number_of(sfit_names *names, sfit_buffer *text) {
  const uint32_t id =
      text->failed ? SFIT_NO_ID : sfit_names_add(names, sfit_buffer_text(text), text->length);
  sfit_buffer_clear(text);
  return id;
}

static bool is_listed(const sfit_option *table, const char *key) {
  while (table->name != NULL && strcmp(table->name, key) != 0) {
    table++;
  }
  return table->name != NULL;
}

static void add_entries(const sfit_value *map, const sfit_option *except, sfit_buffer *text) {
  for (size_t i = 0; i < map->count; i++) {
    if (except == NULL || !is_listed(except, map->items[i]->key)) {
      sfit_buffer_add_text(text, map->items[i]->key);
      text->failed |= sfit_yaml_print(map->items[i], text, NULL) == SFIT_NO_MEMORY;
    }
  }
}

typedef struct grouping {
  sfit_names readings;
  sfit_names paths;
  sfit_buffer text;
} grouping;

// Takes the schema over.
static sfit_status group(grouping *groups, sfit_schema *schema, sfit_trial *trial,
                         sfit_sweep *sweep, sfit_error *error) {
  const sfit_value *config = trial->config;
  add_entries(sfit_value_get(config, "data"), NULL, &groups->text);
  add_entries(sfit_value_get(config, "features"), sfit_design_options, &groups->text);
  sfit_buffer_add_text(&groups->text, sfit_schema_task(schema)->name);
  if (sfit_config_design(config).adapts) { // data.dev is then read with that model's attributes
    sfit_buffer_add_text(&groups->text, sfit_value_text(config, "init", ""));
  }
  trial->reading = number_of(&groups->readings, &groups->text);
  if (trial->reading == sweep->reading_count) {
    sweep->schemas[sweep->reading_count++] = schema;
  } else {
    sfit_schema_free(schema);
  }
  add_entries(config, (const sfit_option[]){{.name = "objective"}, {0}}, &groups->text);
  add_entries(sfit_value_get(config, "objective"),
              (const sfit_option[]){{.name = "l1"}, {.name = "l2"}, {0}}, &groups->text);
  trial->path = number_of(&groups->paths, &groups->text);
  return trial->reading != SFIT_NO_ID && trial->path != SFIT_NO_ID ? SFIT_OK
                                                                   : SFIT_OUT_OF_MEMORY(error);
}

static void sort_by_table(sfit_value *map, const sfit_option *table) {
  size_t placed = 0;
  for (; map != NULL && map->kind == SFIT_VALUE_MAP && table->name != NULL; table++) {
    for (size_t i = placed; i < map->count; i++) {
      sfit_value *entry = map->items[i];
      if (strcmp(entry->key, table->name) == 0) {
        map->items[i] = map->items[placed];
        map->items[placed++] = entry;
      }
    }
  }
}

// The model records the objective, and its bytes must not depend on which keys were typed.
static void sort_sections(sfit_value *config) {
  sort_by_table(config, sfit_experiment_options);
  sort_by_table(sfit_value_get(config, "objective"), sfit_objective_options);
}

static sfit_status make_trials(const sfit_value *lists, size_t count, const sfit_catalog *catalog,
                               grouping *groups, sfit_sweep *sweep, sfit_error *error) {
  while (sweep->count < count) {
    sfit_trial *trial = &sweep->trials[sweep->count];
    *trial = (sfit_trial){.config = sfit_value_copy(sweep->config),
                          .choices = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0}),
                          .position = sweep->count};
    sweep->count++;
    if (trial->config == NULL || trial->choices == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    SFIT_TRY(choose(lists, count, trial, error));
    if (trial->position == 0) {
      SFIT_TRY(sfit_memory_check(2.0 * (double)count * (double)tree_bytes(trial->config),
                                 "the sweep's settings", "list fewer values", error));
    }
    sfit_schema *schema = NULL;
    SFIT_TRY(sfit_config_resolve(trial->config, catalog, &schema, error));
    sort_sections(trial->config);
    SFIT_TRY(group(groups, schema, trial, sweep, error));
  }
  return SFIT_OK;
}

static bool all_share(const sfit_sweep *sweep, const char *section, const sfit_value *entry) {
  for (size_t t = 1; t < sweep->count; t++) {
    const sfit_value *config = sweep->trials[t].config;
    const sfit_value *map = section != NULL ? sfit_value_get(config, section) : config;
    if (!sfit_yaml_equal(entry, sfit_value_get(map, entry->key))) {
      return false;
    }
  }
  return true;
}

// A default that differs between trials stays out, so that each trial finds its own again.
static sfit_status share_defaults(sfit_sweep *sweep, sfit_error *error) {
  const sfit_value *first = sweep->trials[0].config;
  for (size_t s = 0; s < first->count; s++) {
    const sfit_value *section = first->items[s];
    if (all_share(sweep, NULL, section)) {
      SFIT_TRY(sfit_value_put(sweep->config, section->key, sfit_value_copy(section), error));
      continue;
    }
    for (size_t i = 0; section->kind == SFIT_VALUE_MAP && i < section->count; i++) {
      const sfit_value *entry = section->items[i];
      const sfit_value *typed = sfit_value_get(sweep->config, section->key);
      const bool sways_l2 = strcmp(section->key, "objective") == 0 && strcmp(entry->key, "l1") == 0;
      if (all_share(sweep, section->key, entry) && !sways_l2 &&
          (typed == NULL || typed->kind == SFIT_VALUE_MAP)) {
        char key[256];
        sfit_format(key, sizeof key, "%s.%s", section->key, entry->key);
        SFIT_TRY(sfit_config_put(sweep->config, key, entry, error));
      }
    }
  }
  return SFIT_OK;
}

static int compare(double a, double b) {
  return (a > b) - (a < b);
}

static int by_fitting_order(const void *first, const void *second) {
  const sfit_trial *a = first;
  const sfit_trial *b = second;
  const sfit_value *penalty_a = sfit_value_get(a->config, "objective");
  const sfit_value *penalty_b = sfit_value_get(b->config, "objective");
  const int orders[] = {
      compare((double)a->reading, (double)b->reading), compare((double)a->path, (double)b->path),
      compare(sfit_value_number(penalty_b, "l1", 0), sfit_value_number(penalty_a, "l1", 0)),
      compare(sfit_value_number(penalty_b, "l2", 0), sfit_value_number(penalty_a, "l2", 0))};
  for (size_t i = 0; i < SFIT_COUNT_OF(orders); i++) {
    if (orders[i] != 0) {
      return orders[i];
    }
  }
  return compare((double)a->position, (double)b->position);
}

static sfit_status make_sweep(const sfit_value *config, sfit_catalog *catalog, sfit_sweep *sweep,
                              sfit_error *error) {
  const sfit_value *lists = sfit_value_get(config, "sweep");
  size_t count = 0;
  SFIT_TRY(count_trials(lists, &count, error));
  SFIT_TRY(sfit_config_load_plugins(config, catalog, error));
  sweep->trials = sfit_allocate(count, sizeof *sweep->trials);
  sweep->schemas = sfit_allocate(count, sizeof *sweep->schemas);
  sweep->config = sfit_value_copy(config);
  if (sweep->trials == NULL || sweep->schemas == NULL || sweep->config == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_value_remove(sweep->config, "sweep");
  grouping groups = {0};
  const sfit_status status = make_trials(lists, count, catalog, &groups, sweep, error);
  sfit_names_free(&groups.readings);
  sfit_names_free(&groups.paths);
  sfit_buffer_free(&groups.text);
  SFIT_TRY(status);
  SFIT_TRY(share_defaults(sweep, error));
  if (lists != NULL && lists->count > 0) {
    SFIT_TRY(sfit_value_put(sweep->config, "sweep", sfit_value_copy(lists), error));
  }
  sort_sections(sweep->config);
  qsort(sweep->trials, sweep->count, sizeof *sweep->trials, by_fitting_order);
  return SFIT_OK;
}

sfit_status sfit_sweep_create(const sfit_value *config, sfit_catalog *catalog, sfit_sweep *sweep,
                              sfit_error *error) {
  const sfit_status status = make_sweep(config, catalog, sweep, error);
  if (status != SFIT_OK) {
    sfit_sweep_free(sweep);
    *sweep = (sfit_sweep){0};
  }
  return status;
}

void sfit_sweep_free(sfit_sweep *sweep) {
  for (size_t t = 0; t < sweep->count; t++) {
    sfit_value_free(sweep->trials[t].config);
    sfit_value_free(sweep->trials[t].choices);
  }
  for (size_t r = 0; r < sweep->reading_count; r++) {
    sfit_schema_free(sweep->schemas[r]);
  }
  free(sweep->trials);
  free(sweep->schemas);
  sfit_value_free(sweep->config);
  *sweep = (sfit_sweep){0};
}

void sfit_trial_describe(const sfit_trial *trial, sfit_buffer *text) {
  for (size_t k = 0; k < trial->choices->count; k++) {
    sfit_buffer_print(text, "%s%s=", k > 0 ? ", " : "", trial->choices->items[k]->key);
    sfit_yaml_describe(trial->choices->items[k], text);
  }
}

bool sfit_trial_has_folds(const sfit_trial *trial) {
  return sfit_config_get(trial->config, "validation.folds") != NULL ||
         sfit_config_get(trial->config, "data.fold") != NULL;
}

sfit_status sfit_trial_check_ranking(const sfit_trial *trial, sfit_error *error) {
  const bool swept = trial->choices->count > 0;
  const sfit_value *metric = sfit_config_get(trial->config, "validation.metric");
  const sfit_fit_settings fitting = sfit_config_fitting(trial->config);
  if (!sfit_metric_is_criterion(metric->text)) {
    if (swept && !sfit_trial_has_folds(trial) &&
        sfit_config_get(trial->config, "data.dev") == NULL) {
      return SFIT_REFUSE(
          error, trial->choices->items[0]->key_place,
          "the sweep has no held-out data to pick its winner by, and the test set "
          "never does; set validation.folds or data.dev%s",
          fitting.penalty.l1 == 0 && fitting.penalty.l2 == 0 ? ", or validation.metric: bic" : "");
    }
    return SFIT_OK;
  }
  if (sfit_trial_has_folds(trial)) {
    return SFIT_REFUSE(
        error, metric->place,
        "%s is computed on all the training data; drop the folds, or rank by log_loss",
        metric->text);
  }
  if (sfit_criterion_named(metric->text)->sparse) {
    return fitting.penalty.l2 == 0
               ? SFIT_OK
               : SFIT_REFUSE(error, metric->place,
                             "%s counts the weights that objective.l1 leaves; set objective.l2: 0, "
                             "or rank by log_loss with validation.folds",
                             metric->text);
  }
  if (fitting.penalty.l1 > 0 || fitting.penalty.l2 > 0 || !sfit_loss_is_likelihood(fitting.loss)) {
    return SFIT_REFUSE(error, metric->place,
                       "%s needs a likelihood without a penalty; set objective.l2: 0, rank a sweep "
                       "over objective.l1 by ebic, or rank by log_loss with validation.folds",
                       metric->text);
  }
  return SFIT_OK;
}
