// SPDX-License-Identifier: GPL-3.0-or-later
// A schema says how a file becomes examples: the format, each column's role and the templates. It
// is made once from the training file, and a model keeps it.
#ifndef SFIT_FORMATS_SCHEMA_H
#define SFIT_FORMATS_SCHEMA_H

#include "core/base/buffer.h"
#include "core/base/options.h"
#include "core/data/task.h"

typedef struct sfit_schema sfit_schema;
struct sfit_resources;

// The keys that reading owns. The experiment owns data.train, .dev, .test and .test_fraction, and
// features.combinations, .min_count and .standardize.
extern const sfit_option sfit_data_options[];
extern const sfit_option sfit_feature_options[];

typedef struct sfit_format_info {
  const char *name;
  const char *help;
  const sfit_option *options; // more `data` keys of its own; may be null
} sfit_format_info;

// By index; then null.
const sfit_format_info *sfit_format_at(size_t index);
// The format that `data.format` names or, without it, the extension of `data.train`.
sfit_status sfit_format_find(const sfit_value *data, const sfit_format_info **format,
                             sfit_error *error);

typedef struct sfit_preset_info {
  const char *name;
  const char *help;
} sfit_preset_info;

const sfit_preset_info *sfit_preset_at(size_t index);
// Appends the preset's template lines, as they are for a typical file.
void sfit_preset_print(const sfit_preset_info *preset, sfit_buffer *lines);

// Makes a schema from the checked `data` and `features` maps, looking into `data.train`. Paths in
// them are ready to open, a scalar `features.templates` and a `data.label_set` that ends in .xml
// too. Defaults that depend on the data, such as features.bias, are written into the maps.
sfit_status sfit_schema_create(sfit_value *data, sfit_value *features, sfit_schema **schema,
                               sfit_error *error);

// The schema as a self-contained tree that names no file, and back. A stored one is not trusted.
const sfit_value *sfit_schema_settings(const sfit_schema *schema);
sfit_status sfit_schema_restore(const sfit_value *settings, sfit_schema **schema,
                                sfit_error *error);
// Its vectors, maps and lexicons (templates/resources.h) are apart, and shared; null for none.
struct sfit_resources *sfit_schema_resources(const sfit_schema *schema);
sfit_status sfit_schema_restore_with(const sfit_value *settings, struct sfit_resources *resources,
                                     sfit_schema **schema, sfit_error *error);
void sfit_schema_free(sfit_schema *schema);

const sfit_task_type *sfit_schema_task(const sfit_schema *schema);
// Changes to another task with the same gold roles, before anything is read. If that has levels,
// their order is written into `data`, the experiment's section.
sfit_status sfit_schema_set_task(sfit_schema *schema, const sfit_task_type *task, sfit_value *data,
                                 sfit_error *error);
const char *sfit_schema_format(const sfit_schema *schema);
// For predictions in the input's layout: "csv", "txt".
const char *sfit_schema_extension(const sfit_schema *schema);
// Whether data.labels gives the labels and their order. The schema may be null.
bool sfit_schema_lists_labels(const sfit_schema *schema);
// Whether `features.combinations` defaults to seen.
bool sfit_schema_prefers_seen(const sfit_schema *schema);
// Whether a line holds a whole choice. Its prediction then comes with probabilities unasked.
bool sfit_schema_is_wide(const sfit_schema *schema);
// Appends a line for the summary that names the columns or counts the templates in use.
void sfit_schema_describe(const sfit_schema *schema, sfit_buffer *text);

#endif
