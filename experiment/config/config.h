// SPDX-License-Identifier: GPL-3.0-or-later
// An experiment's settings, as a map of sfit_values. It is in one of two states:
//
//   as typed   read from YAML and changed by --set. Sections are maps, paths are ready to open
//   resolved   its keys are checked, and every default is filled in
//
// An empty map from sfit_value_create is a config as typed. Free one with sfit_value_free.
#ifndef SFIT_EXPERIMENT_CONFIG_CONFIG_H
#define SFIT_EXPERIMENT_CONFIG_CONFIG_H

#include "analysis/estimates.h"
#include "experiment/criterion.h"

#include <string.h>

// `name` defaults to the file's stem.
sfit_status sfit_config_read(const char *path, sfit_value **config, sfit_error *error);
// The same from memory, as if the text were the file at `path`, which need not exist.
sfit_status sfit_config_parse(const char *text, size_t length, const char *path,
                              sfit_value **config, sfit_error *error);

// Sets a key such as "objective.l2" to a value written in YAML; a null value unsets it. Paths are
// relative to the current folder. `origin` stands for the file name in messages, and may be null.
sfit_status sfit_config_set(sfit_value *config, const char *key, const char *yaml,
                            const char *origin, sfit_error *error);
// The same for a value that is already a tree, and is copied.
sfit_status sfit_config_put(sfit_value *config, const char *key, const sfit_value *value,
                            sfit_error *error);

// The value of a key such as "objective.l2", or null.
const sfit_value *sfit_config_get(const sfit_value *config, const char *key);

// Loads the config's `plugins` into the catalog.
sfit_status sfit_config_load_plugins(const sfit_value *config, sfit_catalog *catalog,
                                     sfit_error *error);

// Checks and resolves a config against its training file, and settles the schema. `sweep` is left
// aside: see sweep.h.
sfit_status sfit_config_resolve(sfit_value *config, const sfit_catalog *catalog,
                                sfit_schema **schema, sfit_error *error);
// Checks and resolves a config for data that is already in memory. It needs no `data` section.
sfit_status sfit_config_resolve_for(sfit_value *config, const sfit_catalog *catalog,
                                    const sfit_task_type *task, sfit_error *error);

// What a resolved config asks for, borrowed from it. The caller adds what is no setting: schema,
// catalog, team, warnings, callbacks. `threads` is the config's, or sfit_usable_cores.
sfit_design sfit_config_design(const sfit_value *config);
sfit_fit_settings sfit_config_fitting(const sfit_value *config);
sfit_estimating sfit_config_errors(const sfit_value *config);

// A criterion ranks fits without held-out examples.
static inline bool sfit_metric_is_criterion(const char *name) {
  return sfit_criterion_named(name) != NULL;
}

#endif
