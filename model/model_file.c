// SPDX-License-Identifier: GPL-3.0-or-later
// docs/model-format.md describes the bytes. Each reader here stands below its writer, and marks its
// cursor as failed where what it read makes no sense.
#include "model/model_file.h"

#include "core/base/memory.h"
#include "core/store/name_list.h"
#include "core/store/sections.h"
#include "formats/crfsuite_model.h"
#include "formats/templates/resources.h"
#include "model/import.h"
#include "model/prune.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { NAMES, RESOURCES, SCHEMA, ORACLE, LAYOUT, WEIGHTS, HISTORY, UNIDENTIFIED, SECTIONS };
enum { HAS_SCALES = 1, HAS_FILLS = 2 }; // what follows the kinds of a source's attributes

static const sfit_section known_sections[SECTIONS] = {
    {.tag = "names", .version = 1, .required = true},
    {.tag = "lookups", .version = 1},
    {.tag = "schema", .version = 2},
    {.tag = "oracle", .version = 1, .required = true},
    {.tag = "layout", .version = 1, .required = true},
    {.tag = "weights", .version = 1, .required = true},
    {.tag = "history", .version = 1},
    {.tag = "flat", .version = 1},
};

typedef struct loader {
  sfit_model *model;
  const sfit_catalog *catalog;
  sfit_place place;
  sfit_cursor *cursor;       // in the present section
  sfit_resources *resources; // the schema takes a share of them
  sfit_error *error;
} loader;

static sfit_status require(loader *l, bool holds) {
  l->cursor->failed |= !holds;
  return !holds || l->cursor->failed ? SFIT_INVALID : SFIT_OK;
}

// Allocates only once the file has shown that it holds that much.
static sfit_status read_words(loader *l, size_t count, size_t word_bytes, void **words) {
  SFIT_TRY(require(l, count <= l->cursor->left / word_bytes));
  *words = sfit_allocate_aligned(count, word_bytes);
  if (*words == NULL) {
    return SFIT_OUT_OF_MEMORY(l->error);
  }
  sfit_cursor_words(l->cursor, *words, count, word_bytes);
  return SFIT_OK;
}

static sfit_status read_numbers(loader *l, size_t count, double **numbers) {
  void *words = NULL;
  SFIT_TRY(read_words(l, count, sizeof **numbers, &words));
  *numbers = words;
  bool finite = true;
  for (size_t i = 0; i < count; i++) {
    finite &= isfinite((*numbers)[i]) != 0;
  }
  return require(l, finite);
}

// ---- Names ----

static sfit_status read_names(loader *l, sfit_names *names) {
  if (sfit_cursor_names(l->cursor, names)) {
    return SFIT_OK;
  }
  return l->cursor->failed ? SFIT_INVALID : SFIT_OUT_OF_MEMORY(l->error);
}

static void write_attributes(sfit_buffer *body, const sfit_attributes *attributes) {
  const size_t count = attributes->names.count;
  sfit_buffer_add_names(body, &attributes->names);
  sfit_buffer_add(body, attributes->kinds, count);
  sfit_buffer_add_u64(body, (attributes->scales != NULL ? HAS_SCALES : 0U) |
                                (attributes->fills != NULL ? HAS_FILLS : 0U));
  if (attributes->scales != NULL) {
    sfit_buffer_add_words(body, attributes->means, count, sizeof(double));
    sfit_buffer_add_words(body, attributes->scales, count, sizeof(double));
  }
  if (attributes->fills != NULL) {
    sfit_buffer_add_words(body, attributes->fills, count, sizeof(double));
  }
}

static sfit_status read_scaling(loader *l, sfit_attributes *attributes) {
  SFIT_TRY(read_numbers(l, attributes->names.count, &attributes->means));
  SFIT_TRY(read_numbers(l, attributes->names.count, &attributes->scales));
  const bool has_bias = sfit_attributes_bias(attributes) != SFIT_NO_ID;
  for (size_t a = 0; a < attributes->names.count; a++) {
    SFIT_TRY(require(l, attributes->scales[a] > 0 && (has_bias || attributes->means[a] == 0)));
  }
  return SFIT_OK;
}

static sfit_status read_attributes(loader *l, sfit_attributes *attributes) {
  SFIT_TRY(read_names(l, &attributes->names));
  const size_t count = attributes->names.count;
  void *kinds = NULL;
  SFIT_TRY(read_words(l, count, 1, &kinds));
  attributes->kinds = kinds;
  attributes->kinds_capacity = count;
  for (size_t a = 0; a < count; a++) {
    SFIT_TRY(require(l, attributes->kinds[a] <= SFIT_ATTRIBUTE_DIMENSION));
  }
  const uint64_t parts = sfit_cursor_u64(l->cursor);
  SFIT_TRY(require(l, parts <= (HAS_SCALES | HAS_FILLS)));
  SFIT_TRY((parts & HAS_SCALES) != 0 ? read_scaling(l, attributes) : SFIT_OK);
  return (parts & HAS_FILLS) != 0 ? read_numbers(l, count, &attributes->fills) : SFIT_OK;
}

static void write_vocabulary(sfit_buffer *body, const sfit_vocabulary *vocabulary) {
  sfit_buffer_add_u64(body, vocabulary->task->id);
  sfit_buffer_add_u64(body, vocabulary->sources);
  sfit_buffer_add_names(body, &vocabulary->labels);
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(vocabulary, s)) {
      write_attributes(body, &vocabulary->attributes[s]);
    }
  }
}

static sfit_status read_vocabulary(loader *l) {
  sfit_vocabulary *vocabulary = &l->model->vocabulary;
  vocabulary->task = sfit_task_at(sfit_cursor_u64(l->cursor));
  const uint64_t sources = sfit_cursor_u64(l->cursor);
  SFIT_TRY(require(l, vocabulary->task != NULL && sources >> SFIT_SOURCES == 0));
  vocabulary->sources = (unsigned)sources;
  SFIT_TRY(read_names(l, &vocabulary->labels));
  const bool needs_labels = sfit_task_has_labels(vocabulary->task);
  SFIT_TRY(require(l, !sfit_vocabulary_has(vocabulary, SFIT_SOURCE_CONSTANT) &&
                          (!needs_labels || vocabulary->labels.count > 0)));
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(vocabulary, s)) {
      SFIT_TRY(read_attributes(l, &vocabulary->attributes[s]));
    }
  }
  return SFIT_OK;
}

// ---- Settings ----

static sfit_status read_map(loader *l, sfit_value **map) {
  *map = sfit_cursor_value(l->cursor);
  if (*map == NULL && !l->cursor->failed) {
    return SFIT_OUT_OF_MEMORY(l->error);
  }
  return require(l, *map != NULL && (*map)->kind == SFIT_VALUE_MAP);
}

// Stored settings have no place of their own, so a refusal of them names the model.
static sfit_status blame_model(const loader *l, sfit_status status) {
  if (status != SFIT_OK && l->error != NULL) {
    sfit_error_write(l->error, l->place, "%s", l->error->message);
  }
  return status;
}

static sfit_status read_resources(loader *l) {
  return sfit_resources_read(l->cursor, &l->resources, l->error);
}

static sfit_status read_schema(loader *l) {
  sfit_value *settings = NULL;
  sfit_status status = read_map(l, &settings);
  if (status == SFIT_OK) {
    status = blame_model(
        l, sfit_schema_restore_with(settings, l->resources, &l->model->schema, l->error));
  }
  sfit_value_free(settings);
  SFIT_TRY(status);
  return require(l, sfit_schema_task(l->model->schema) == l->model->vocabulary.task);
}

static void write_oracle(sfit_buffer *body, const sfit_model *model) {
  sfit_buffer_add_value(body, model->structure);
  sfit_buffer_add_u64(body, model->max_items);
  sfit_buffer_add_u64(body, model->learnt.length);
  sfit_buffer_add(body, model->learnt.bytes, model->learnt.length);
}

static sfit_status check_loaded(const loader *l, const char *name) {
  for (size_t i = 0; name != NULL && sfit_catalog_at(l->catalog, i) != NULL; i++) {
    if (strcmp(sfit_catalog_at(l->catalog, i)->name, name) == 0) {
      return SFIT_OK;
    }
  }
  return name == NULL ? SFIT_OK
                      : SFIT_REFUSE(l->error, l->place,
                                    "the model's structure '%s' is neither built in nor loaded; "
                                    "give its library with --plugin FILE",
                                    name);
}

static sfit_status read_oracle(loader *l) {
  sfit_model *model = l->model;
  SFIT_TRY(read_map(l, &model->structure));
  const uint64_t max_items = sfit_cursor_u64(l->cursor);
  const size_t learnt_bytes = sfit_cursor_count(l->cursor, 1);
  const char *learnt = sfit_cursor_take(l->cursor, learnt_bytes, 1);
  const char *type = sfit_value_text(model->structure, "type", NULL);
  SFIT_TRY(require(l, type != NULL && max_items >= 1 && max_items <= INT32_MAX));
  model->max_items = (size_t)max_items;
  if (learnt_bytes > 0) {
    sfit_buffer_add(&model->learnt, learnt, learnt_bytes);
    SFIT_TRY(sfit_buffer_status(&model->learnt, l->error));
  }
  SFIT_TRY(check_loaded(l, type));
  if (strcmp(type, "enumerate") == 0) {
    SFIT_TRY(check_loaded(l, sfit_value_text(model->structure, "of", NULL)));
  }
  sfit_blueprint blueprint;
  SFIT_TRY(blame_model(l, sfit_model_blueprint(model, l->catalog, &blueprint, l->error)));
  return blame_model(l, sfit_oracle_create(&blueprint, &model->oracle, l->error));
}

static sfit_status read_history(loader *l) {
  return read_map(l, &l->model->history);
}

// ---- Weights ----

enum { COUNTS_AT_ONCE = 256 };

// How many weights each attribute has.
static void write_counts(sfit_buffer *body, const sfit_block *block) {
  for (size_t first = 0; first < block->attributes; first += COUNTS_AT_ONCE) {
    uint32_t counts[COUNTS_AT_ONCE];
    const size_t some = sfit_min(COUNTS_AT_ONCE, block->attributes - first);
    for (size_t i = 0; i < some; i++) {
      counts[i] = (uint32_t)(block->starts[first + i + 1] - block->starts[first + i]);
    }
    sfit_buffer_add_words(body, counts, some, sizeof *counts);
  }
}

static void write_layout(sfit_buffer *body, const sfit_layout *layout) {
  sfit_buffer_add_u64(body, layout->block_count);
  for (size_t t = 0; t < layout->block_count; t++) {
    const sfit_block *block = &layout->blocks[t];
    sfit_buffer_add_u64(body, block->source);
    sfit_buffer_add_u64(body, block->attributes);
    sfit_buffer_add_u64(body, block->columns);
    sfit_buffer_add_u64(body, block->starts != NULL);
    if (block->starts != NULL) {
      write_counts(body, block);
      sfit_buffer_add_words(body, block->kept, block->count, sizeof *block->kept);
    }
  }
}

// They may fall only where an attribute starts. Counting spares a short loop for each attribute.
static bool columns_rise(const sfit_block *block) {
  size_t falls = 0;
  size_t beyond = 0;
  for (size_t w = 0; w < block->count; w++) {
    falls += w > 0 && block->kept[w - 1] >= block->kept[w];
    beyond += block->kept[w] >= block->columns;
  }
  for (size_t a = 0; a < block->attributes; a++) {
    const size_t w = block->starts[a];
    if (w > 0 && w < block->starts[a + 1]) {
      falls -= block->kept[w - 1] >= block->kept[w];
    }
  }
  return falls == 0 && beyond == 0;
}

static sfit_status read_kept(loader *l, sfit_block *block) {
  block->starts = sfit_allocate_aligned(block->attributes + 1, sizeof *block->starts);
  if (block->starts == NULL) {
    return SFIT_OUT_OF_MEMORY(l->error);
  }
  for (size_t first = 0; first < block->attributes; first += COUNTS_AT_ONCE) {
    uint32_t counts[COUNTS_AT_ONCE] = {0};
    const size_t some = sfit_min(COUNTS_AT_ONCE, block->attributes - first);
    sfit_cursor_words(l->cursor, counts, some, sizeof *counts);
    for (size_t i = 0; i < some; i++) {
      block->starts[first + i + 1] = block->starts[first + i] + counts[i];
    }
  }
  block->count = block->starts[block->attributes];
  void *words = NULL;
  SFIT_TRY(read_words(l, block->count, sizeof *block->kept, &words));
  block->kept = words;
  return require(l, columns_rise(block));
}

// The names and the oracle settle each block's shape. The stored one only has to agree.
static sfit_status read_layout(loader *l) {
  sfit_model *model = l->model;
  sfit_layout *layout = &model->layout;
  SFIT_TRY(blame_model(l, sfit_layout_all(model->oracle, &model->vocabulary, layout, l->error)));
  SFIT_TRY(require(l, sfit_cursor_u64(l->cursor) == layout->block_count));
  layout->weight_count = 0;
  for (size_t t = 0; t < layout->block_count; t++) {
    sfit_block *block = &layout->blocks[t];
    SFIT_TRY(require(l, sfit_cursor_u64(l->cursor) == block->source));
    SFIT_TRY(require(l, sfit_cursor_u64(l->cursor) == block->attributes));
    SFIT_TRY(require(l, sfit_cursor_u64(l->cursor) == block->columns));
    const uint64_t sparse = sfit_cursor_u64(l->cursor);
    SFIT_TRY(sparse == 1 ? read_kept(l, block) : require(l, sparse == 0));
    block->first = layout->weight_count;
    layout->weight_count += block->count;
  }
  return SFIT_OK;
}

static sfit_status read_weights(loader *l) {
  return read_numbers(l, l->model->layout.weight_count, &l->model->weights);
}

// The numbers of the weights that are not identified.
static sfit_status read_unidentified(loader *l) {
  const size_t count = l->model->layout.weight_count;
  l->model->unidentified = sfit_allocate(count, sizeof *l->model->unidentified);
  if (l->model->unidentified == NULL) {
    return SFIT_OUT_OF_MEMORY(l->error);
  }
  while (l->cursor->left > 0) {
    const uint64_t weight = sfit_cursor_u64(l->cursor);
    SFIT_TRY(require(l, weight < count));
    l->model->unidentified[weight] = true;
  }
  return SFIT_OK;
}

// ---- The whole file ----

static void write_bodies(const sfit_model *model, sfit_buffer *bodies) {
  write_vocabulary(&bodies[NAMES], &model->vocabulary);
  if (model->schema != NULL) {
    sfit_resources_write(sfit_schema_resources(model->schema), &bodies[RESOURCES]);
    sfit_buffer_add_value(&bodies[SCHEMA], sfit_schema_settings(model->schema));
  }
  write_oracle(&bodies[ORACLE], model);
  write_layout(&bodies[LAYOUT], &model->layout);
  if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__) {
    sfit_buffer_add_words(&bodies[WEIGHTS], model->weights, model->layout.weight_count,
                          sizeof *model->weights);
  }
  if (model->history != NULL) {
    sfit_buffer_add_value(&bodies[HISTORY], model->history);
  }
  for (size_t w = 0; model->unidentified != NULL && w < model->layout.weight_count; w++) {
    if (model->unidentified[w]) {
      sfit_buffer_add_u64(&bodies[UNIDENTIFIED], w);
    }
  }
}

// To the file or, if that is null, to the buffer.
static sfit_status write_sections(const sfit_model *model, sfit_file *file, sfit_buffer *bytes,
                                  sfit_error *error) {
  sfit_buffer bodies[SECTIONS] = {0};
  sfit_section sections[SECTIONS];
  size_t count = 0;
  bool failed = false;
  write_bodies(model, bodies);
  for (size_t s = 0; s < SECTIONS; s++) {
    sfit_section section = known_sections[s];
    section.required = s < HISTORY;
    section.body = (sfit_cursor){.bytes = bodies[s].bytes, .left = bodies[s].length};
    if (s == WEIGHTS && section.body.bytes == NULL) { // in memory they are as in the file
      section.body.bytes = (const char *)model->weights;
      section.body.left = model->layout.weight_count * sizeof *model->weights;
    }
    if (known_sections[s].required || section.body.bytes != NULL) {
      sections[count++] = section;
    }
    failed |= bodies[s].failed;
  }
  if (!failed && file != NULL) {
    sfit_sections_write(file, "model", sections, count);
  } else if (!failed) {
    sfit_sections_append(bytes, "model", sections, count);
    failed = bytes->failed;
  }
  for (size_t s = 0; s < SECTIONS; s++) {
    sfit_buffer_free(&bodies[s]);
  }
  return failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

static sfit_status write_pruned(const sfit_model *model, sfit_file *file, sfit_buffer *bytes,
                                sfit_error *error) {
  sfit_pruned pruned;
  SFIT_TRY(sfit_pruned_create(model, &pruned, error));
  const sfit_status status = write_sections(&pruned.model, file, bytes, error);
  sfit_pruned_free(&pruned);
  return status;
}

sfit_status sfit_model_write(const sfit_model *model, sfit_file *file, sfit_error *error) {
  return write_pruned(model, file, NULL, error);
}

sfit_status sfit_model_append(const sfit_model *model, sfit_buffer *bytes, sfit_error *error) {
  return write_pruned(model, NULL, bytes, error);
}

static sfit_status read_sections(loader *l, const sfit_buffer *bytes, sfit_section *sections) {
  static sfit_status (*const readers[SECTIONS])(loader *) = {
      read_vocabulary, read_resources, read_schema,  read_oracle,
      read_layout,     read_weights,   read_history, read_unidentified};
  SFIT_TRY(sfit_sections_read(bytes, l->place.file, "model", sections, SECTIONS, l->error));
  for (size_t s = 0; s < SECTIONS; s++) {
    l->cursor = &sections[s].body;
    const sfit_status status = l->cursor->bytes != NULL ? readers[s](l) : SFIT_OK;
    if (l->cursor->failed || (status == SFIT_OK && l->cursor->left > 0)) {
      return SFIT_REFUSE(l->error, l->place,
                         "the model is damaged: its section '%s' is not valid, or does not fit the "
                         "others; fit it again",
                         sections[s].tag);
    }
    SFIT_TRY(status);
  }
  return SFIT_OK;
}

sfit_status sfit_model_parse(const sfit_buffer *bytes, const char *path,
                             const sfit_catalog *catalog, sfit_model **model, sfit_error *error) {
  if (sfit_is_crfsuite_model(bytes)) {
    return sfit_model_import(bytes, path, model, error);
  }
  *model = sfit_allocate(1, sizeof **model);
  if (*model == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_section sections[SECTIONS];
  memcpy(sections, known_sections, sizeof sections);
  loader l = {.model = *model, .catalog = catalog, .place = {.file = path}, .error = error};
  const sfit_status status = read_sections(&l, bytes, sections);
  sfit_resources_free(l.resources);
  if (status != SFIT_OK) {
    sfit_model_free(*model);
    *model = NULL;
  }
  return status;
}

sfit_status sfit_model_read(const char *path, const sfit_catalog *catalog, sfit_model **model,
                            sfit_error *error) {
  sfit_buffer bytes = {0};
  *model = NULL;
  struct stat facts;
  if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
    return SFIT_REFUSE(error, (sfit_place){.file = path},
                       "is a folder; give the model.sfit in a run's folder");
  }
  sfit_status status = sfit_file_load(path, sfit_memory_limit() / 2, &bytes, error);
  if (status == SFIT_OK) {
    status = sfit_model_parse(&bytes, path, catalog, model, error);
  }
  sfit_buffer_free(&bytes);
  return status;
}
