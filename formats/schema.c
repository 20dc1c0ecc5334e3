// SPDX-License-Identifier: GPL-3.0-or-later
// A schema is its settings. Creating one writes them and then loads them as a stored model's are,
// so training and prediction cannot read a file differently.
#include "formats/format.h"

#include "core/base/memory.h"

#include <sys/stat.h>

sfit_status sfit_refuse_empty(const char *file, sfit_error *error) {
  return SFIT_REFUSE(error, ((sfit_place){file, 0, 0}),
                     "this file holds no examples; check the path and data.format");
}

sfit_status sfit_draft_open(const sfit_schema_draft *draft, sfit_lines **lines, sfit_error *error) {
  struct stat file;
  if (strcmp(draft->path, "-") == 0 || (stat(draft->path, &file) == 0 && S_ISFIFO(file.st_mode))) {
    return SFIT_REFUSE(error, sfit_value_place(draft->data, "train"),
                       "data.train is a pipe, but it is read twice; save it as a file");
  }
  const sfit_text_source source = {.path = draft->path,
                                   .encoding = sfit_value_text(draft->data, "encoding", NULL),
                                   .files = sfit_value_get(draft->data, "train")};
  return sfit_lines_open_source(&source, lines, error);
}

sfit_status sfit_schema_load_labels(sfit_schema *schema, const sfit_value *list,
                                    sfit_error *error) {
  for (size_t i = 0; i < sfit_entry_count(list); i++) {
    const sfit_value *entry = sfit_entry_at(list, i);
    const char *name = entry->text != NULL ? entry->text : "";
    const uint32_t id = sfit_names_add(&schema->labels, name, strlen(name));
    if (id == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    if (id != i) {
      return SFIT_REFUSE(error, entry->place, "the label '%s' is listed twice; list it once", name);
    }
  }
  if (schema->task->labels == SFIT_LABELS_VARIABLES && schema->labels.count == 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "the label set has no labels; give it at least one");
  }
  return SFIT_OK;
}

// The settings name a task only where it is not the first for their roles.
static sfit_status load_task(sfit_schema *schema, sfit_error *error) {
  size_t id = 0;
  if (!sfit_entry_index(schema->kept.found, "task", SIZE_MAX, &id)) {
    return SFIT_OK;
  }
  if (sfit_task_at(id) == NULL || sfit_task_at(id)->roles != schema->task->roles) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the model's task is not known; use a newer sfit, or fit it again");
  }
  schema->task = sfit_task_at(id);
  schema->bias &= !schema->task->has_levels; // their intercepts stand for it
  return SFIT_OK;
}

static sfit_status load(sfit_schema *schema, sfit_error *error) {
  const sfit_sections kept = {sfit_value_get(schema->settings, "data"),
                              sfit_value_get(schema->settings, "features"),
                              sfit_value_get(schema->settings, "found")};
  schema->kept = kept;
  schema->format = sfit_format_named(sfit_value_text(kept.data, "format", ""));
  if (schema->format == NULL || kept.features == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the model's data format is not known; use a newer sfit, or fit it again");
  }
  const sfit_option *const data_tables[] = {sfit_data_options, schema->format->info.options, NULL};
  const sfit_option *const feature_tables[] = {sfit_feature_options, NULL};
  SFIT_TRY(sfit_options_apply(data_tables, "data", kept.data, error));
  SFIT_TRY(sfit_options_apply(feature_tables, "features", kept.features, error));
  SFIT_TRY(sfit_format_check_keys(schema->format, kept.data, kept.features, error));
  schema->encoding = sfit_value_text(kept.data, "encoding", NULL);
  schema->unknown = sfit_value_text(kept.data, "unknown", NULL);
  schema->bias = sfit_value_flag(kept.features, "bias", false);
  schema->task = sfit_task_for(SFIT_GOLD_LABEL);
  SFIT_TRY(schema->format->load != NULL ? schema->format->load(schema, error) : SFIT_OK);
  SFIT_TRY(load_task(schema, error));
  return sfit_labels_load(schema, error);
}

static sfit_status keep_scalars(const sfit_option *options, const sfit_value *from, sfit_value *to,
                                sfit_error *error) {
  for (; options != NULL && options->name != NULL; options++) {
    const char *text = sfit_value_text(from, options->name, NULL);
    if (text != NULL) {
      SFIT_TRY(sfit_entry_default(to, options->name, text, error));
    }
  }
  return SFIT_OK;
}

static sfit_status make_schema(sfit_value *data, sfit_value *features, sfit_value *settings,
                               sfit_resources **resources, sfit_error *error) {
  const sfit_format_info *info = NULL;
  SFIT_TRY(sfit_format_find(data, &info, error));
  const sfit_file_format *format = sfit_format_named(info->name);
  const char *path = sfit_first_file(sfit_value_get(data, "train"));
  sfit_schema_draft draft = {format, data, features, .path = path != NULL ? path : ""};
  sfit_sections *kept = &draft.kept;
  SFIT_TRY(sfit_format_check_keys(format, data, features, error));
  SFIT_TRY(sfit_resources_declare(features, resources, error));
  draft.resources = *resources;
  SFIT_TRY(sfit_entry_open(settings, "data", SFIT_VALUE_MAP, &kept->data, error));
  SFIT_TRY(sfit_entry_open(settings, "features", SFIT_VALUE_MAP, &kept->features, error));
  SFIT_TRY(sfit_entry_open(settings, "found", SFIT_VALUE_MAP, &kept->found, error));
  SFIT_TRY(sfit_entry_default(kept->found, "nfc", "true", error)); // see sfit_span_join_accents
  SFIT_TRY(sfit_entry_default(data, "format", info->name, error));
  if (format->make_schema != NULL) {
    SFIT_TRY(format->make_schema(&draft, error));
  }
  SFIT_TRY(sfit_entry_default(features, "bias", format->tabular ? "true" : "false", error));
  SFIT_TRY(
      sfit_entry_default(kept->features, "bias", sfit_value_text(features, "bias", ""), error));
  SFIT_TRY(keep_scalars(sfit_data_options, data, kept->data, error));
  SFIT_TRY(keep_scalars(info->options, data, kept->data, error));
  // Last, as sfit_labels_order_by_value puts them, so that a resumed run stores the same bytes.
  const sfit_value *labels = sfit_value_get(data, "labels");
  return labels != NULL ? sfit_value_put(kept->data, "labels", sfit_value_copy(labels), error)
                        : SFIT_OK;
}

// Takes the settings and the resources over. `status` is that of making them.
static sfit_status adopt(sfit_value *settings, sfit_resources *resources, sfit_status status,
                         sfit_schema **schema, sfit_error *error) {
  *schema = status == SFIT_OK && settings != NULL ? sfit_allocate(1, sizeof **schema) : NULL;
  if (*schema == NULL) {
    sfit_value_free(settings);
    sfit_resources_free(resources);
    return status != SFIT_OK ? status : SFIT_OUT_OF_MEMORY(error);
  }
  (*schema)->settings = settings;
  (*schema)->resources = resources;
  status = load(*schema, error);
  if (status != SFIT_OK) {
    sfit_schema_free(*schema);
    *schema = NULL;
  }
  return status;
}

sfit_status sfit_schema_create(sfit_value *data, sfit_value *features, sfit_schema **schema,
                               sfit_error *error) {
  sfit_value *settings = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_resources *resources = NULL;
  const sfit_status status =
      settings != NULL ? make_schema(data, features, settings, &resources, error) : SFIT_OK;
  return adopt(settings, resources, status, schema, error);
}

sfit_status sfit_schema_restore(const sfit_value *settings, sfit_schema **schema,
                                sfit_error *error) {
  return sfit_schema_restore_with(settings, NULL, schema, error);
}

sfit_status sfit_schema_restore_with(const sfit_value *settings, sfit_resources *resources,
                                     sfit_schema **schema, sfit_error *error) {
  return adopt(sfit_value_copy(settings), sfit_resources_share(resources), SFIT_OK, schema, error);
}

void sfit_schema_free(sfit_schema *schema) {
  if (schema != NULL) {
    sfit_templates_free(&schema->templates);
    sfit_resources_free(schema->resources);
    sfit_names_free(&schema->labels);
    sfit_value_free(schema->settings);
    free(schema);
  }
}

const sfit_value *sfit_schema_settings(const sfit_schema *schema) {
  return schema->settings;
}

sfit_resources *sfit_schema_resources(const sfit_schema *schema) {
  return schema->resources;
}

const sfit_task_type *sfit_schema_task(const sfit_schema *schema) {
  return schema->task;
}

sfit_status sfit_schema_set_task(sfit_schema *schema, const sfit_task_type *task, sfit_value *data,
                                 sfit_error *error) {
  if (task != schema->task) {
    SFIT_TRY(sfit_entry_default_index(schema->kept.found, "task", task->id, error));
  }
  SFIT_TRY(load_task(schema, error));
  if (task->has_levels && schema->format->tabular &&
      !sfit_value_flag(schema->kept.features, "bias", true)) {
    return SFIT_REFUSE(error, sfit_value_place(data, "label"),
                       "ordered levels always have their intercepts; remove features.bias");
  }
  return task->has_levels && !schema->labels_listed
             ? sfit_labels_order_by_value(schema, data, error)
             : SFIT_OK;
}

const char *sfit_schema_format(const sfit_schema *schema) {
  return schema->format->info.name;
}

const char *sfit_schema_extension(const sfit_schema *schema) {
  return schema->format->extension;
}

bool sfit_schema_lists_labels(const sfit_schema *schema) {
  return schema != NULL && schema->labels_listed;
}

bool sfit_schema_prefers_seen(const sfit_schema *schema) {
  // The lowest level has no parts, so `seen` would drop what occurs with it alone.
  return !schema->task->has_levels && (!schema->format->tabular || schema->templates.count > 0);
}

bool sfit_schema_is_wide(const sfit_schema *schema) {
  return sfit_value_get(schema->kept.data, "candidates") != NULL;
}

void sfit_schema_describe(const sfit_schema *schema, sfit_buffer *text) {
  schema->format->describe(schema, text);
}
