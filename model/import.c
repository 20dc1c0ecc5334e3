// SPDX-License-Identifier: GPL-3.0-or-later
// CRFsuite's model is a chain with no bias and no boundaries, which reads the format `crfsuite`.
#include "model/import.h"

#include "core/base/memory.h"
#include "formats/crfsuite_model.h"

#include <assert.h>

// Makes a map of one entry.
static sfit_value *map_of(const char *key, const char *text) {
  sfit_value *map = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  if (map != NULL && sfit_value_put_text(map, key, text, NULL) != SFIT_OK) {
    sfit_value_free(map);
    return NULL;
  }
  return map;
}

// CRFsuite matches names byte for byte, so its data is read verbatim.
static sfit_status create_schema(sfit_value *settings, sfit_schema **schema, sfit_error *error) {
  SFIT_TRY(sfit_value_put(settings, "data", map_of("format", "crfsuite"), error));
  SFIT_TRY(sfit_value_put(settings, "features", map_of("bias", "false"), error));
  SFIT_TRY(sfit_value_put(settings, "found", map_of("verbatim", "true"), error));
  return sfit_schema_restore(settings, schema, error);
}

static sfit_status create_settings(sfit_model *model, sfit_error *error) {
  sfit_value *settings = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  model->structure = map_of("type", "chain");
  model->history = map_of("imported_from", "CRFsuite");
  model->max_items = 2; // enough for there to be transitions
  const sfit_status status = settings != NULL && model->structure != NULL && model->history != NULL
                                 ? create_schema(settings, &model->schema, error)
                                 : SFIT_OUT_OF_MEMORY(error);
  sfit_value_free(settings);
  return status;
}

static sfit_status take_names(sfit_crfsuite_model *from, sfit_model *model, sfit_error *error) {
  sfit_vocabulary *vocabulary = &model->vocabulary;
  vocabulary->task = sfit_schema_task(model->schema);
  vocabulary->sources = 1U << SFIT_SOURCE_ITEM;
  vocabulary->labels = from->labels;
  sfit_attributes *attributes = &vocabulary->attributes[SFIT_SOURCE_ITEM];
  attributes->names = from->attributes;
  from->labels = from->attributes = (sfit_names){0};
  attributes->kinds = sfit_allocate(attributes->names.count, 1); // all indicators
  attributes->kinds_capacity = attributes->names.count;
  return attributes->kinds != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

// The chain's first table scores an item's label, and its second a transition.
static sfit_pair pair_of(const sfit_crfsuite_feature *feature, size_t labels) {
  return feature->is_transition ? (sfit_pair){1, 0, feature->source * labels + feature->label}
                                : (sfit_pair){0, feature->source, feature->label};
}

// Cuts a layout of all pairs down to the features, which come in its order.
static sfit_status take_weights(const sfit_crfsuite_model *from, sfit_model *model,
                                sfit_error *error) {
  model->weights = sfit_allocate(from->feature_count, sizeof *model->weights);
  size_t w = 0;
  for (size_t t = 0; t < model->layout.block_count; t++) {
    sfit_block *block = &model->layout.blocks[t];
    block->starts = sfit_allocate(block->attributes + 1, sizeof *block->starts);
    block->kept = sfit_allocate(from->feature_count - w, sizeof *block->kept);
    if (model->weights == NULL || block->starts == NULL || block->kept == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    for (block->first = w; w < from->feature_count; w++) {
      const sfit_pair pair = pair_of(&from->features[w], model->vocabulary.labels.count);
      if (pair.table != t) {
        break;
      }
      block->starts[pair.attribute + 1]++;
      block->kept[w - block->first] = (uint32_t)pair.column;
      model->weights[w] = from->features[w].weight;
    }
    for (size_t a = 0; a < block->attributes; a++) {
      block->starts[a + 1] += block->starts[a];
    }
    block->count = w - block->first;
  }
  assert(w == from->feature_count);
  model->layout.weight_count = w;
  return SFIT_OK;
}

static sfit_status build(sfit_crfsuite_model *from, sfit_model *model, sfit_error *error) {
  const double labels = (double)from->labels.count;
  // A chain keeps five tables of transitions, in doubles.
  SFIT_TRY(sfit_memory_check(5 * 8 * labels * labels, "the transitions between this many labels",
                             "use a larger machine", error));
  SFIT_TRY(create_settings(model, error));
  SFIT_TRY(take_names(from, model, error));
  sfit_blueprint blueprint;
  SFIT_TRY(sfit_model_blueprint(model, NULL, &blueprint, error));
  SFIT_TRY(sfit_oracle_create(&blueprint, &model->oracle, error));
  SFIT_TRY(sfit_layout_all(model->oracle, &model->vocabulary, &model->layout, error));
  return take_weights(from, model, error);
}

sfit_status sfit_model_import(const sfit_buffer *bytes, const char *path, sfit_model **model,
                              sfit_error *error) {
  *model = NULL;
  sfit_crfsuite_model from;
  SFIT_TRY(sfit_crfsuite_model_parse(bytes, path, &from, error));
  *model = sfit_allocate(1, sizeof **model);
  const sfit_status status =
      *model != NULL ? build(&from, *model, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_crfsuite_model_free(&from);
  if (status != SFIT_OK) {
    sfit_model_free(*model);
    *model = NULL;
  }
  return status;
}
