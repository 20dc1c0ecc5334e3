// SPDX-License-Identifier: GPL-3.0-or-later
// The settings that name files, and moving them from one folder's point of view to another's.
#ifndef SFIT_EXPERIMENT_CONFIG_PATHS_H
#define SFIT_EXPERIMENT_CONFIG_PATHS_H

#include "core/base/value.h"

// Whether this value of that key, such as "data.train", is a file's path.
bool sfit_setting_is_path(const char *key, const sfit_value *value);

// Each changes every path in the value of `key`, which is "" for a whole config.
// From relative to the folder of `file`, or to the current one if that is null, to ready to open.
sfit_status sfit_paths_open(const char *key, sfit_value *value, const char *file,
                            sfit_error *error);
// From ready to open to what a config in `folder`, which exists, would say.
sfit_status sfit_paths_rebase(const char *key, sfit_value *value, const char *folder,
                              sfit_error *error);
// To the same words whatever the file, so that configs compare without their paths.
sfit_status sfit_paths_hide(const char *key, sfit_value *value, sfit_error *error);

// Makes one path absolute, taking it as relative to the file in which it was written.
sfit_status sfit_path_anchor(sfit_value *path, sfit_error *error);

#endif
