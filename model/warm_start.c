// SPDX-License-Identifier: GPL-3.0-or-later
// Starting weights, matched by name. They pass through the data's own units, so the two sides may
// be scaled differently.
#include "model/weights.h"

#include "core/base/grid.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/store/sections.h"
#include "formats/crfsuite_model.h"
#include "formats/text/lines.h"
#include "model/model_file.h"

#include <string.h>
#include <strings.h>

enum { FEATURE, PART, WEIGHT, NEEDED, MAX_FIELDS = 64 };

// Finds a model's weights by their names.
typedef struct finder {
  sfit_model *model;
  sfit_names *parts; // per table: its columns' names, numbered like the columns
  sfit_buffer feature;
  sfit_buffer part;
  bool *set;   // [weight_count]
  size_t next; // after the last weight that was set
  size_t matched;
  sfit_buffer
      *placeless; // if not null, nothing is set, and this gets the sfit_pairs with no weight
} finder;

static bool name_parts(const sfit_table *table, sfit_names *parts, sfit_buffer *name) {
  for (size_t column = 0; column < table->columns; column++) {
    sfit_buffer_clear(name);
    sfit_table_column_name(table, column, name);
    // Labels that hold the separator can give two columns one name. Bytes after the NUL keep the
    // later one's number.
    if (sfit_names_find(parts, sfit_buffer_text(name), name->length) != SFIT_NO_ID) {
      sfit_buffer_add(name, "", 1);
      sfit_buffer_add_u64(name, column);
    }
    if (name->failed || sfit_names_add(parts, sfit_buffer_text(name), name->length) == SFIT_NO_ID) {
      return false;
    }
  }
  return true;
}

static sfit_status finder_start(finder *f, sfit_model *model, sfit_error *error) {
  const sfit_oracle *oracle = model->oracle;
  *f = (finder){.model = model,
                .parts = sfit_allocate(oracle->table_count, sizeof *f->parts),
                .set = sfit_allocate(model->layout.weight_count, sizeof *f->set)};
  bool whole = f->parts != NULL && f->set != NULL;
  for (size_t t = 0; whole && t < oracle->table_count; t++) {
    whole = name_parts(&oracle->tables[t], &f->parts[t], &f->part);
  }
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static void finder_end(finder *f) {
  for (size_t t = 0; f->parts != NULL && t < f->model->oracle->table_count; t++) {
    sfit_names_free(&f->parts[t]);
  }
  free(f->parts);
  free(f->set);
  sfit_buffer_free(&f->feature);
  sfit_buffer_free(&f->part);
}

static void set_weight(finder *f, size_t weight, double value) {
  f->model->weights[weight] = value;
  f->matched += !f->set[weight];
  f->set[weight] = true;
  f->next = weight + 1;
}

static size_t find_pair(const finder *f, size_t table, uint32_t attribute, uint32_t column) {
  if (attribute == SFIT_NO_ID || column == SFIT_NO_ID) {
    return SIZE_MAX;
  }
  return sfit_layout_find(&f->model->layout, (sfit_pair){table, attribute, column});
}

// ---- From a model ----

// Sets each of the other table's columns to its namesake in table t. False if none has one.
static bool match_columns(finder *f, size_t t, const sfit_table *other, uint32_t *columns) {
  const sfit_names *parts = &f->parts[t];
  bool any = false;
  for (size_t c = 0; c < other->columns; c++) {
    sfit_buffer_clear(&f->part);
    sfit_table_column_name(other, c, &f->part);
    const char *name = sfit_buffer_text(&f->part);
    const bool same_place = c < parts->count && strcmp(sfit_names_text(parts, c), name) == 0;
    columns[c] = same_place ? (uint32_t)c : sfit_names_find(parts, name, f->part.length);
    any |= columns[c] != SFIT_NO_ID;
  }
  return any;
}

static void copy_block(finder *f, size_t t, const sfit_model *from, const sfit_block *block,
                       const uint32_t *columns, const double *values) {
  const sfit_names *theirs = &from->vocabulary.attributes[block->source].names;
  const sfit_names *ours = &f->model->vocabulary.attributes[block->source].names;
  for (size_t a = 0; a < block->attributes; a++) {
    const uint32_t attribute =
        block->source == SFIT_SOURCE_CONSTANT
            ? 0
            : sfit_names_find(ours, sfit_names_text(theirs, a), sfit_names_length(theirs, a));
    for (size_t w = sfit_block_start(block, a); w < sfit_block_start(block, a + 1); w++) {
      const uint32_t column = columns[sfit_block_column(block, w)];
      const size_t weight = find_pair(f, t, attribute, column);
      if (f->placeless == NULL && weight != SIZE_MAX) {
        set_weight(f, weight, values[block->first + w]);
      } else if (f->placeless != NULL && weight == SIZE_MAX && attribute != SFIT_NO_ID &&
                 column != SFIT_NO_ID) {
        sfit_buffer_add(f->placeless, &(sfit_pair){t, attribute, column}, sizeof(sfit_pair));
      }
    }
  }
}

static bool copy_table(finder *f, const sfit_model *from, size_t theirs, const double *values) {
  const sfit_table *other = &from->oracle->tables[theirs];
  uint32_t *columns = sfit_allocate(other->columns, sizeof *columns);
  if (columns == NULL) {
    return false;
  }
  for (size_t t = 0; t < f->model->oracle->table_count; t++) {
    const sfit_table *table = &f->model->oracle->tables[t];
    if (table->source == other->source &&
        (table->source != SFIT_SOURCE_CONSTANT || strcmp(table->name, other->name) == 0) &&
        match_columns(f, t, other, columns)) {
      copy_block(f, t, from, &from->layout.blocks[theirs], columns, values);
    }
  }
  free(columns);
  return !f->part.failed;
}

static sfit_status copy_model(finder *f, const sfit_model *from, sfit_error *error) {
  double *values = sfit_weights_original(from);
  bool whole = values != NULL;
  for (size_t t = 0; whole && t < from->oracle->table_count; t++) {
    whole = copy_table(f, from, t, values);
  }
  free(values);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_weights_make_room(sfit_model *model, const sfit_model *from, sfit_error *error) {
  finder f;
  sfit_buffer pairs = {0};
  sfit_status status = finder_start(&f, model, error);
  f.placeless = &pairs;
  status = status == SFIT_OK ? copy_model(&f, from, error) : status;
  finder_end(&f);
  if (status == SFIT_OK &&
      (pairs.failed || !sfit_layout_add(&model->layout, (sfit_pair *)(void *)pairs.bytes,
                                        pairs.length / sizeof(sfit_pair)))) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  sfit_buffer_free(&pairs);
  return status;
}

// ---- From weights.tsv ----

static bool names_constant_table(const char *feature, const sfit_table *table) {
  const size_t length = strlen(table->name);
  return feature[0] == '[' && strncmp(feature + 1, table->name, length) == 0 &&
         strcmp(feature + 1 + length, "]") == 0;
}

// The next weight is tried first, so a file in the model's own order reads back exactly even where
// two weights share their names.
static size_t find_weight(finder *f, const char *feature, const char *part) {
  const sfit_model *model = f->model;
  if (f->next < model->layout.weight_count && !f->set[f->next]) {
    sfit_buffer_clear(&f->feature);
    sfit_buffer_clear(&f->part);
    sfit_weight_names(model, f->next, &f->feature, &f->part);
    if (strcmp(sfit_buffer_text(&f->feature), feature) == 0 &&
        strcmp(sfit_buffer_text(&f->part), part) == 0) {
      return f->next;
    }
  }
  size_t weight = SIZE_MAX;
  for (size_t t = 0; weight == SIZE_MAX && t < model->oracle->table_count; t++) {
    const sfit_table *table = &model->oracle->tables[t];
    const sfit_names *names = &model->vocabulary.attributes[table->source].names;
    const bool constant =
        table->source == SFIT_SOURCE_CONSTANT && names_constant_table(feature, table);
    weight = find_pair(f, t, constant ? 0 : sfit_names_find(names, feature, strlen(feature)),
                       sfit_names_find(&f->parts[t], part, strlen(part)));
  }
  return weight;
}

typedef struct table_reader {
  finder *finder;
  sfit_place place;
  bool has_header;
  size_t places[NEEDED];
  size_t rows;
  sfit_error *error;
} table_reader;

static sfit_status read_header(table_reader *r, char *const *fields, size_t count) {
  static const char *const names[NEEDED] = {"feature", "part", "weight"};
  for (size_t n = 0; n < NEEDED; n++) {
    while (r->places[n] < count && strcasecmp(fields[r->places[n]], names[n]) != 0) {
      r->places[n]++;
    }
    if (r->places[n] == count) {
      return SFIT_REFUSE(r->error, r->place,
                         "has no column '%s'; give a model, or a table with the tab-separated "
                         "columns feature, part and weight",
                         names[n]);
    }
  }
  r->has_header = true;
  return SFIT_OK;
}

static sfit_status read_row(table_reader *r, char *line) {
  char *fields[MAX_FIELDS];
  const size_t count = sfit_min(sfit_tsv_split(line, fields, MAX_FIELDS), MAX_FIELDS);
  if (!r->has_header) {
    return read_header(r, fields, count);
  }
  if (count <= sfit_max(r->places[FEATURE], sfit_max(r->places[PART], r->places[WEIGHT]))) {
    return SFIT_REFUSE(r->error, r->place, "has too few fields; separate them with tabs");
  }
  const char *number = fields[r->places[WEIGHT]];
  double value = 0;
  if (!sfit_number_parse(number, strlen(number), &value)) {
    return SFIT_REFUSE(r->error, r->place,
                       "the weight '%.80s' is not a finite number; write it like -1.5", number);
  }
  const size_t weight = find_weight(r->finder, fields[r->places[FEATURE]], fields[r->places[PART]]);
  r->rows++;
  if (weight != SIZE_MAX && r->finder->set[weight]) {
    return SFIT_REFUSE(r->error, r->place,
                       "'%.200s' for '%.200s' already has a weight; keep one row",
                       fields[r->places[FEATURE]], fields[r->places[PART]]);
  }
  if (weight != SIZE_MAX) {
    set_weight(r->finder, weight, value);
  }
  return SFIT_OK;
}

static sfit_status read_rows(table_reader *r, sfit_lines *lines, sfit_buffer *copy) {
  for (;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, r->error));
    if (line.text == NULL) {
      return SFIT_OK;
    }
    r->place.line = line.number;
    if (strspn(line.text, " \t") < line.length) {
      sfit_buffer_clear(copy);
      sfit_buffer_add(copy, line.text, line.length);
      SFIT_TRY(sfit_buffer_status(copy, r->error));
      SFIT_TRY(read_row(r, copy->bytes));
    }
  }
}

// `offered` receives the number of weights in the file.
static sfit_status load_table(finder *f, const char *path, size_t *offered, sfit_error *error) {
  table_reader r = {.finder = f, .place = {.file = path}, .error = error};
  sfit_lines *lines = NULL;
  SFIT_TRY(sfit_lines_open(path, NULL, &lines, error));
  sfit_buffer copy = {0};
  sfit_status status = read_rows(&r, lines, &copy);
  if (status == SFIT_OK && !r.has_header) {
    status = read_header(&r, NULL, 0);
  }
  sfit_buffer_free(&copy);
  sfit_lines_close(lines);
  *offered = r.rows;
  return status;
}

sfit_status sfit_init_model_read(const char *path, const sfit_catalog *catalog, sfit_model **model,
                                 sfit_error *error) {
  sfit_buffer bytes = {0};
  *model = NULL;
  sfit_status status = sfit_file_load(path, sfit_memory_limit() / 2, &bytes, error);
  if (status == SFIT_OK && (sfit_sections_recognize(&bytes) || sfit_is_crfsuite_model(&bytes))) {
    status = sfit_model_parse(&bytes, path, catalog, model, error);
  }
  sfit_buffer_free(&bytes);
  return status;
}

static sfit_status match(sfit_model *model, const sfit_weight_origin *from, sfit_error *error) {
  finder f;
  size_t offered = from->model != NULL ? from->model->layout.weight_count : 0;
  sfit_status status = finder_start(&f, model, error);
  sfit_weights_to_original(model, model->weights);
  if (status == SFIT_OK) {
    status = from->model != NULL ? copy_model(&f, from->model, error)
                                 : load_table(&f, from->path, &offered, error);
  }
  sfit_weights_from_original(model, model->weights);
  if (status == SFIT_OK && from->decisive && from->model != NULL && f.matched == 0 && offered > 0) {
    status = SFIT_REFUSE(error, (sfit_place){.file = from->path},
                         "no weight of `init` has a namesake in this model; give the experiment "
                         "the structure, features and labels that they were fitted with");
  }
  if (status == SFIT_OK && f.matched < offered) {
    sfit_warn(from->warnings, (sfit_place){.file = from->path},
              "%zu of its %zu weights have no namesake in this model, and are left out%s",
              offered - f.matched, offered,
              from->model != NULL && !from->adapting
                  ? "; to adapt it to this data and keep them, set objective.toward to init"
                  : "");
  }
  finder_end(&f);
  return status;
}

// Names are matched in the layout that has the reference label and the base levels too.
sfit_status sfit_weights_start(sfit_model *model, const sfit_weight_origin *from,
                               sfit_error *error) {
  if (model->references.whole.blocks == NULL) {
    return match(model, from, error);
  }
  sfit_model whole = *model; // which borrows all but its weights
  whole.layout = model->references.whole;
  whole.weights = sfit_allocate(whole.layout.weight_count, sizeof *whole.weights);
  sfit_status status =
      whole.weights != NULL ? match(&whole, from, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK && !sfit_references_reduce(model, whole.weights)) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  free(whole.weights);
  return status;
}
