// SPDX-License-Identifier: GPL-3.0-or-later
// Names, units and weights.tsv. Warm starts are in warm_start.c.
#include "model/weights.h"

#include "core/base/grid.h"
#include "core/base/json.h"
#include "core/base/memory.h"
#include "core/base/number.h"

#include <math.h>
#include <string.h>

enum { DRAIN_BYTES = 1 << 16 };

void sfit_feature_name(const sfit_model *model, size_t table, size_t attribute, sfit_buffer *name) {
  const sfit_table *shape = &model->oracle->tables[table];
  if (shape->source == SFIT_SOURCE_CONSTANT) {
    sfit_buffer_print(name, "[%s]", shape->name);
  } else {
    sfit_buffer_add_text(
        name, sfit_names_text(&model->vocabulary.attributes[shape->source].names, attribute));
  }
}

void sfit_weight_names(const sfit_model *model, size_t weight, sfit_buffer *feature,
                       sfit_buffer *part) {
  const sfit_pair pair = sfit_layout_pair(&model->layout, weight);
  sfit_feature_name(model, pair.table, pair.attribute, feature);
  sfit_table_column_name(&model->oracle->tables[pair.table], pair.column, part);
}

json_t *sfit_weight_json(const sfit_model *model, size_t weight, double value) {
  sfit_buffer feature = {0};
  sfit_buffer part = {0};
  sfit_weight_names(model, weight, &feature, &part);
  json_t *row = feature.failed || part.failed ? NULL : json_object();
  sfit_json_put(&row, "feature", sfit_json_text(sfit_buffer_text(&feature)));
  sfit_json_put(&row, "part", sfit_json_text(sfit_buffer_text(&part)));
  sfit_json_put(&row, "weight", sfit_json_number(value));
  sfit_buffer_free(&feature);
  sfit_buffer_free(&part);
  return row;
}

// Converts one attribute's entry, given the bias's entry for the same column. Throughout,
//
//   w (x - mean) / scale + b  =  (w / scale) x + (b - mean w / scale)
typedef void conversion(double mean, double scale, double *entry, double *bias);

static void weight_to_original(double mean, double scale, double *weight, double *bias) {
  *weight /= scale;
  *bias -= mean * *weight;
}

static void weight_from_original(double mean, double scale, double *weight, double *bias) {
  *bias += mean * *weight;
  *weight *= scale;
}

static void feature_to_original(double mean, double scale, double *feature, double *bias) {
  *feature = scale * *feature + mean * *bias;
}

static void convert_table(const sfit_model *model, size_t table, conversion *convert,
                          double *vector) {
  const sfit_block *block = &model->layout.blocks[table];
  const sfit_attributes *attributes = &model->vocabulary.attributes[block->source];
  const uint32_t bias = sfit_attributes_bias(attributes);
  for (size_t a = 0; a < block->attributes; a++) {
    const bool shifted = attributes->means[a] != 0 && bias != SFIT_NO_ID;
    for (size_t w = sfit_block_start(block, a); w < sfit_block_start(block, a + 1); w++) {
      const sfit_pair pair = {table, bias, sfit_block_column(block, w)};
      const size_t constant = shifted ? sfit_layout_find(&model->layout, pair) : SIZE_MAX;
      double none = 0;
      convert(attributes->means[a], attributes->scales[a], &vector[block->first + w],
              constant != SIZE_MAX ? &vector[constant] : &none);
    }
  }
}

static void convert_all(const sfit_model *model, conversion *convert, double *vector) {
  for (size_t t = 0; t < model->layout.block_count; t++) {
    if (model->vocabulary.attributes[model->layout.blocks[t].source].scales != NULL) {
      convert_table(model, t, convert, vector);
    }
  }
}

void sfit_weights_to_original(const sfit_model *model, double *vector) {
  convert_all(model, weight_to_original, vector);
}

void sfit_weights_from_original(const sfit_model *model, double *vector) {
  convert_all(model, weight_from_original, vector);
}

void sfit_features_to_original(const sfit_model *model, double *vector) {
  convert_all(model, feature_to_original, vector);
}

double *sfit_weights_original(const sfit_model *model) {
  double *weights = sfit_allocate(model->layout.weight_count, sizeof *weights);
  if (weights != NULL) {
    memcpy(weights, model->weights, model->layout.weight_count * sizeof *weights);
    sfit_weights_to_original(model, weights);
  }
  return weights;
}

void sfit_weight_quote(const sfit_model *model, size_t weight, sfit_buffer *text) {
  sfit_buffer part = {0};
  sfit_buffer_add_text(text, "'");
  sfit_weight_names(model, weight, text, &part);
  sfit_buffer_add_text(text, "'");
  if (model->layout.blocks[sfit_layout_pair(&model->layout, weight).table].columns > 1) {
    sfit_buffer_print(text, " for '%s'", sfit_buffer_text(&part));
  }
  text->failed |= part.failed;
  sfit_buffer_free(&part);
}

static void add_number(sfit_buffer *text, double number) {
  sfit_buffer_add_text(text, "\t");
  if (isfinite(number)) {
    sfit_buffer_add_text(text, sfit_number_format(number).text);
  }
}

sfit_status sfit_weights_stream(const sfit_model *model, const sfit_weight_columns *columns,
                                sfit_sink *sink, void *context, sfit_error *error) {
  double *weights = sfit_weights_original(model);
  if (weights == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_buffer text = {0};
  sfit_buffer feature = {0};
  sfit_buffer part = {0};
  const sfit_weight_columns more = columns != NULL ? *columns : (sfit_weight_columns){.header = ""};
  sfit_buffer_print(&text, "feature\tpart%s%s\n", more.alone ? "" : "\tweight", more.header);
  sfit_status status = SFIT_OK;
  for (size_t w = 0; status == SFIT_OK && w < model->layout.weight_count; w++) {
    sfit_buffer_clear(&feature);
    sfit_buffer_clear(&part);
    sfit_weight_names(model, w, &feature, &part);
    sfit_tsv_escape(&text, sfit_buffer_text(&feature));
    sfit_buffer_add_text(&text, "\t");
    sfit_tsv_escape(&text, sfit_buffer_text(&part));
    if (!more.alone) {
      add_number(&text, weights[w]);
    }
    for (size_t c = 0; c < more.count; c++) {
      add_number(&text, more.values[w * more.count + c]);
    }
    sfit_buffer_add_text(&text, "\n");
    text.failed |= feature.failed || part.failed;
    if (text.length >= DRAIN_BYTES) {
      status = sfit_text_drain(&text, sink, context, error);
    }
  }
  status = status == SFIT_OK ? sfit_text_drain(&text, sink, context, error) : status;
  sfit_buffer_free(&text);
  sfit_buffer_free(&feature);
  sfit_buffer_free(&part);
  free(weights);
  return status;
}

static sfit_status append(void *text, const char *bytes, size_t length, sfit_error *error) {
  sfit_buffer_add(text, bytes, length);
  return sfit_buffer_status(text, error);
}

sfit_status sfit_weights_print(const sfit_model *model, const sfit_weight_columns *columns,
                               sfit_buffer *text, sfit_error *error) {
  return sfit_weights_stream(model, columns, append, text, error);
}
