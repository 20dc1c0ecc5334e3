// SPDX-License-Identifier: GPL-3.0-or-later
// Models for a caller: their files, their settings and their weights.
#include "api/handles.h"

#include "model/describe.h"
#include "model/model_file.h"
#include "model/weights.h"

static const sfit_catalog *catalog_of(const sfit_experiment *experiment) {
  return experiment != NULL ? &experiment->catalog : NULL;
}

static sfit_status prepare_loaded(sfit_model **model, sfit_error *error) {
  const sfit_status status = sfit_model_prepare(*model, error);
  if (status != SFIT_OK) {
    sfit_model_free(*model);
    *model = NULL;
  }
  return status;
}

sfit_status sfit_model_load(const sfit_experiment *experiment, const char *path, sfit_model **model,
                            sfit_error *error) {
  SFIT_NEED_ROOM(model);
  SFIT_NEED(path);
  sfit_error unread;
  SFIT_TRY(sfit_model_read(path, catalog_of(experiment), model, error != NULL ? error : &unread));
  return prepare_loaded(model, error);
}

sfit_status sfit_model_from_bytes(const sfit_experiment *experiment, const void *bytes,
                                  size_t length, sfit_model **model, sfit_error *error) {
  SFIT_NEED_ROOM(model);
  SFIT_NEED(bytes);
  sfit_error unread;
  const sfit_buffer borrowed = {.bytes = (char *)bytes, .length = length};
  SFIT_TRY(sfit_model_parse(&borrowed, "bytes", catalog_of(experiment), model,
                            error != NULL ? error : &unread));
  return prepare_loaded(model, error);
}

sfit_status sfit_model_to_bytes(const sfit_model *model, void **bytes, size_t *length,
                                sfit_error *error) {
  SFIT_NEED_ROOM(bytes);
  SFIT_NEED(model);
  SFIT_NEED(length);
  sfit_buffer written = {0};
  const sfit_status status = sfit_model_append(model, &written, error);
  if (status != SFIT_OK) {
    sfit_buffer_free(&written);
  }
  *bytes = written.bytes;
  *length = written.length;
  return status;
}

sfit_status sfit_model_save(const sfit_model *model, const char *path, sfit_error *error) {
  SFIT_NEED(model);
  SFIT_NEED(path);
  sfit_file *file = NULL;
  sfit_status status = sfit_file_begin(path, &file, error);
  if (status == SFIT_OK) {
    status = sfit_model_write(model, file, error);
  }
  if (status == SFIT_OK) {
    status = sfit_file_publish(file, error);
  }
  sfit_file_free(file);
  return status;
}

const char *sfit_model_label(const sfit_model *model, size_t label) {
  return model != NULL && label < model->vocabulary.labels.count
             ? sfit_names_text(&model->vocabulary.labels, label)
             : NULL;
}

const sfit_table *sfit_model_table(const sfit_model *model, size_t table) {
  return model != NULL && table < model->oracle->table_count ? &model->oracle->tables[table] : NULL;
}

sfit_status sfit_model_describe(const sfit_model *model, char **json, sfit_error *error) {
  SFIT_NEED_ROOM(json);
  SFIT_NEED(model);
  return sfit_give_json(sfit_model_description(model), json, error);
}

sfit_status sfit_model_weights(const sfit_model *model, sfit_weights **weights, sfit_error *error) {
  SFIT_NEED_ROOM(weights);
  SFIT_NEED(model);
  *weights = sfit_weights_gather(model);
  return *weights != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_model_write_weights(const sfit_model *model, sfit_sink *sink, void *context,
                                     sfit_error *error) {
  SFIT_NEED(model);
  SFIT_NEED(sink);
  return sfit_weights_stream(model, NULL, sink, context, error);
}
