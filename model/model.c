// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/model.h"

#include "core/base/memory.h"

sfit_status sfit_model_blueprint(sfit_model *model, const sfit_catalog *catalog,
                                 sfit_blueprint *blueprint, sfit_error *error) {
  const sfit_vocabulary *vocabulary = &model->vocabulary;
  // Candidates' names are not labels to a structure: sets of candidates differ between examples.
  const size_t label_count = sfit_task_has_labels(vocabulary->task) ? vocabulary->labels.count : 0;
  free(model->labels);
  model->labels = sfit_allocate(label_count, sizeof *model->labels);
  if (model->labels == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t label = 0; label < label_count; label++) {
    model->labels[label] = sfit_names_text(&vocabulary->labels, label);
  }
  *blueprint = (sfit_blueprint){.label_count = label_count,
                                .labels = model->labels,
                                .sources = vocabulary->sources,
                                .max_items = model->max_items,
                                .learnt = model->learnt.bytes,
                                .learnt_bytes = model->learnt.length};
  return sfit_catalog_resolve(catalog, model->structure, vocabulary->task, blueprint, error);
}

sfit_status sfit_model_prepare(sfit_model *model, sfit_error *error) {
  return sfit_scorer_create(model->oracle, &model->layout, model->weights, &model->scorer, error);
}

sfit_status sfit_text_drain(sfit_buffer *text, sfit_sink *sink, void *context, sfit_error *error) {
  SFIT_TRY(sfit_buffer_status(text, error));
  SFIT_TRY(text->length > 0 ? sink(context, text->bytes, text->length, error) : SFIT_OK);
  sfit_buffer_clear(text);
  return SFIT_OK;
}

void sfit_model_free(sfit_model *model) {
  if (model == NULL) {
    return;
  }
  sfit_scorer_free(model->scorer);
  free(model->weights);
  free(model->toward);
  free(model->unidentified);
  sfit_references_free(&model->references);
  sfit_layout_free(&model->layout);
  sfit_oracle_free(model->oracle);
  free(model->labels);
  sfit_buffer_free(&model->learnt);
  sfit_vocabulary_free(&model->vocabulary);
  sfit_value_free(model->history);
  sfit_value_free(model->structure);
  sfit_schema_free(model->schema);
  free(model);
}
