// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/describe.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

// Scalars stay text, since a label or a column may be named 007.
static json_t *typed_json(const sfit_value *value) { // NOLINT(misc-no-recursion): bounded depth
  if (value->kind == SFIT_VALUE_SCALAR) {
    return value->text != NULL ? sfit_json_text(value->text) : json_null();
  }
  json_t *json = value->kind == SFIT_VALUE_MAP ? json_object() : json_array();
  for (size_t i = 0; i < value->count; i++) {
    if (value->kind == SFIT_VALUE_MAP) {
      sfit_json_put(&json, value->items[i]->key, typed_json(value->items[i]));
    } else {
      sfit_json_append(&json, typed_json(value->items[i]));
    }
  }
  return json;
}

json_t *sfit_model_description(const sfit_model *model) {
  json_t *labels = json_array();
  for (size_t label = 0; label < model->vocabulary.labels.count; label++) {
    sfit_json_append(&labels, sfit_json_text(sfit_names_text(&model->vocabulary.labels, label)));
  }
  json_int_t nonzero = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    nonzero += model->weights[w] != 0;
  }
  json_t *json = json_object();
  sfit_json_put(&json, "task", json_string(model->vocabulary.task->name));
  sfit_json_put(&json, "labels", labels);
  sfit_json_put(&json, "weights", json_integer((json_int_t)model->layout.weight_count));
  sfit_json_put(&json, "nonzero", json_integer(nonzero));
  sfit_json_put(&json, "approximate", json_boolean(model->oracle->approximate != 0));
  sfit_json_put(&json, "structure", typed_json(model->structure));
  if (model->schema != NULL) {
    sfit_json_put(&json, "reading", typed_json(sfit_schema_settings(model->schema)));
  }
  if (model->history != NULL) {
    sfit_json_put(&json, "training", typed_json(model->history));
  }
  return json;
}

// ---- Weights ----

// What a caller's sfit_weights points into.
typedef struct weight_arrays {
  sfit_weights shown; // first, so that freeing finds the rest
  double *values;
  double *strengths;
  uint32_t *feature_of;
  uint32_t *part_of;
  sfit_buffer text;   // the features' names and then the parts', each followed by a NUL
  const char **names; // likewise, into `text`
} weight_arrays;

void sfit_weights_free(sfit_weights *weights) {
  weight_arrays *arrays = (weight_arrays *)weights;
  if (arrays != NULL) {
    free(arrays->values);
    free(arrays->strengths);
    free(arrays->feature_of);
    free(arrays->part_of);
    sfit_buffer_free(&arrays->text);
    free(arrays->names);
    free(arrays);
  }
}

// Numbers the table's weights, and adds its features' names. A bias depends on where the columns'
// zeros lie, so it is strong only if it is large both there and at their means.
static void add_table(const sfit_model *model, size_t table, weight_arrays *arrays) {
  const sfit_block *block = &model->layout.blocks[table];
  const sfit_attributes *attributes = &model->vocabulary.attributes[block->source];
  const bool constant = block->source == SFIT_SOURCE_CONSTANT;
  for (size_t a = 0; a < block->attributes; a++) {
    const bool bias = !constant && attributes->kinds[a] == SFIT_ATTRIBUTE_BIAS;
    for (size_t i = sfit_block_start(block, a); i < sfit_block_start(block, a + 1); i++) {
      const size_t w = block->first + i;
      arrays->feature_of[w] = (uint32_t)(arrays->shown.feature_count + a);
      arrays->part_of[w] = (uint32_t)(arrays->shown.part_count + sfit_block_column(block, i));
      const double strength =
          fmin(fabs(model->weights[w]), bias ? fabs(arrays->values[w]) : INFINITY);
      arrays->strengths[w] = sfit_weight_is_unidentified(model, w) ? -1 : strength;
    }
    sfit_feature_name(model, table, a, &arrays->text);
    sfit_buffer_add(&arrays->text, "", 1);
  }
  arrays->shown.feature_count += block->attributes;
  arrays->shown.part_count += block->columns;
}

static bool fill(const sfit_model *model, weight_arrays *arrays) {
  const size_t count = model->layout.weight_count;
  sfit_weights *shown = &arrays->shown;
  *shown = (sfit_weights){.size = sizeof *shown, .count = count};
  shown->values = arrays->values = sfit_weights_original(model);
  shown->strengths = arrays->strengths = sfit_allocate(count, sizeof(double));
  shown->feature_of = arrays->feature_of = sfit_allocate(count, sizeof(uint32_t));
  shown->part_of = arrays->part_of = sfit_allocate(count, sizeof(uint32_t));
  if (shown->values == NULL || shown->strengths == NULL || shown->feature_of == NULL ||
      shown->part_of == NULL) {
    return false;
  }
  for (size_t t = 0; t < model->layout.block_count; t++) {
    add_table(model, t, arrays);
  }
  for (size_t t = 0; t < model->layout.block_count; t++) {
    for (size_t column = 0; column < model->layout.blocks[t].columns; column++) {
      sfit_table_column_name(&model->oracle->tables[t], column, &arrays->text);
      sfit_buffer_add(&arrays->text, "", 1);
    }
  }
  const size_t names = shown->feature_count + shown->part_count;
  arrays->names = names <= UINT32_MAX ? sfit_allocate(names, sizeof *arrays->names) : NULL;
  if (arrays->names == NULL || arrays->text.failed) {
    return false;
  }
  const char *next = arrays->text.bytes;
  for (size_t n = 0; n < names; n++, next += strlen(next) + 1) {
    arrays->names[n] = next;
  }
  shown->features = arrays->names;
  shown->parts = arrays->names + shown->feature_count;
  return true;
}

sfit_weights *sfit_weights_gather(const sfit_model *model) {
  weight_arrays *arrays = sfit_allocate(1, sizeof *arrays);
  if (arrays != NULL && !fill(model, arrays)) {
    sfit_weights_free(&arrays->shown);
    return NULL;
  }
  return (sfit_weights *)arrays;
}
