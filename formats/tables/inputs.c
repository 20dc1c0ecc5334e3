// SPDX-License-Identifier: GPL-3.0-or-later
// Turns a row's feature cells into attributes: `price`, `colour=red`, `review=great`, and for a
// weight per candidate `income:boat`.
#include "formats/tables/table.h"
#include "formats/text/words.h"

#include <math.h>

typedef struct sfit_feature_column {
  sfit_column column;
  // For a number, the attribute: one, or if it is crossed one per candidate, SFIT_NO_ID where there
  // is no weight. For a category or text, only whether it is SFIT_NO_ID counts.
  uint32_t *ids;
  bool has_truths; // it has held true or false, and so can hold only 0 and 1 besides
  bool has_numbers;
  bool met_new_level;
} feature_column;

// `value` and `candidate` may have null text.
static sfit_span spell(sfit_reader *reader, const char *column, sfit_span value,
                       sfit_span candidate) {
  sfit_buffer *name = &((sfit_table_state *)reader->state)->inputs.name;
  sfit_buffer_clear(name);
  sfit_buffer_add_text(name, column);
  if (value.text != NULL) {
    sfit_buffer_add(name, "=", 1);
    sfit_span_append(name, value);
  }
  if (candidate.text != NULL) {
    sfit_buffer_add(name, ":", 1);
    sfit_span_append(name, candidate);
  }
  reader->failed |= name->failed;
  return (sfit_span){sfit_buffer_text(name), name->length};
}

static uint32_t find_attribute(sfit_reader *reader, const char *column, sfit_span value,
                               sfit_span candidate, sfit_attribute_kind kind) {
  return sfit_reader_attribute(reader, spell(reader, column, value, candidate), kind);
}

static size_t candidate_count(const sfit_schema *schema) {
  return schema->task->labels == SFIT_LABELS_CANDIDATES ? schema->labels.count : 0;
}

bool sfit_reader_changes_candidates(const sfit_reader *reader) {
  const sfit_table_state *table = reader->state;
  return table->wide ? table->layers.upper.changes != NULL
                     : table->roles.columns[SFIT_ROLE_CANDIDATE] != SFIT_NONE;
}

static void name_constants(sfit_reader *reader, uint32_t *constants) {
  const sfit_schema *schema = reader->schema;
  const char *reference = sfit_value_text(schema->kept.features, "reference", "");
  for (size_t k = 0; k < candidate_count(schema); k++) {
    const sfit_span candidate = sfit_span_of(sfit_names_text(&schema->labels, k));
    constants[k] =
        schema->bias && !sfit_span_is(candidate, reference)
            ? find_attribute(reader, SFIT_BIAS_NAME, (sfit_span){0}, candidate, SFIT_ATTRIBUTE_BIAS)
            : SFIT_NO_ID;
  }
}

// Returns what `ids` holds for this candidate.
static uint32_t name_input(sfit_reader *reader, const sfit_column *column, sfit_span candidate) {
  const sfit_sheet *sheet = ((sfit_table_state *)reader->state)->roles.sheet;
  const sfit_names *declared = &sheet->headings[column->index].values;
  if (!column->category && !column->text) {
    return find_attribute(reader, column->name, (sfit_span){0}, candidate, SFIT_ATTRIBUTE_NUMBER);
  }
  for (size_t v = 0; column->category && v < declared->count; v++) {
    find_attribute(reader, column->name, sfit_span_of(sfit_names_text(declared, v)), candidate,
                   SFIT_ATTRIBUTE_INDICATOR);
  }
  return 0;
}

static void name_crossed(sfit_reader *reader, feature_column *input) {
  const sfit_names *candidates = &reader->schema->labels;
  const sfit_value *only = input->column.only;
  const size_t count = candidate_count(reader->schema);
  memset(input->ids, only != NULL ? 0xff : 0, count * sizeof *input->ids);
  for (size_t i = 0; i < sfit_entry_count(only); i++) {
    const char *name = sfit_entry_at(only, i)->text;
    const size_t k = name != NULL ? sfit_names_find(candidates, name, strlen(name)) : SFIT_NO_ID;
    if (k < count) {
      input->ids[k] = 0;
    }
  }
  for (size_t k = 0; k < count; k++) {
    if (input->ids[k] != SFIT_NO_ID) {
      input->ids[k] =
          name_input(reader, &input->column, sfit_span_of(sfit_names_text(candidates, k)));
    }
  }
}

static sfit_status allocate(sfit_table_state *table, size_t candidates, sfit_error *error) {
  sfit_inputs *self = &table->inputs;
  const sfit_columns *columns = &table->roles.inputs;
  size_t ids = candidates;
  for (size_t i = 0; i < columns->count; i++) {
    ids += columns->items[i].crossed ? candidates : 1;
  }
  self->count = columns->count;
  self->items = sfit_allocate(self->count, sizeof *self->items);
  self->steady = sfit_allocate(self->count, sizeof *self->steady);
  self->constants = sfit_allocate(ids, sizeof *self->constants);
  self->of_column = sfit_allocate(table->roles.sheet->width, sizeof *self->of_column);
  if (self->items == NULL || self->steady == NULL || self->constants == NULL ||
      self->of_column == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  memset(self->of_column, 0xff, table->roles.sheet->width * sizeof *self->of_column); // SFIT_NONE
  return SFIT_OK;
}

sfit_status sfit_inputs_start(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_inputs *self = &table->inputs;
  const size_t candidates = candidate_count(reader->schema);
  SFIT_TRY(allocate(table, candidates, error));
  self->missing = sfit_missing_rule_of(table->roles.features);
  if (reader->reading.growing != NULL) {
    reader->reading.growing->attributes[reader->source].has_gaps =
        self->missing == SFIT_MISSING_INDICATOR;
  }
  name_constants(reader, self->constants);
  uint32_t *ids = self->constants + candidates;
  for (size_t i = 0; i < self->count; i++) {
    const sfit_column *column = &table->roles.inputs.items[i];
    feature_column *input = &self->items[i];
    *input = (feature_column){.column = *column, .ids = ids};
    ids += column->crossed ? candidates : 1;
    if (column->crossed) {
      name_crossed(reader, input);
    } else {
      input->ids[0] = name_input(reader, column, (sfit_span){0});
    }
    if (column->crossed || column->category || column->text ||
        (self->missing == SFIT_MISSING_INDICATOR && reader->source == SFIT_SOURCE_CANDIDATE) ||
        !sfit_span_is(sfit_sheet_omitted(table->roles.sheet, column->index), "0")) {
      self->steady[self->steady_count++] = i;
    } else {
      self->of_column[column->index] = i;
    }
  }
  return SFIT_OK;
}

static sfit_status read_number(const sfit_reader *reader, feature_column *input, double *number,
                               sfit_error *error) {
  const sfit_sheet *sheet = ((const sfit_table_state *)reader->state)->roles.sheet;
  const size_t column = input->column.index;
  bool truth = false;
  if (sfit_sheet_number(sheet, column, number)) {
    input->has_numbers |= *number != 0 && *number != 1;
  } else if (sfit_sheet_truth(sheet, column, &truth)) {
    input->has_truths = true;
    *number = truth;
  } else {
    return sfit_sheet_refuse_number(
        sheet, column,
        reader->reading.growing != NULL
            ? "write a plain number such as -1.5, with no unit or brackets, or list a column of "
              "text in features.categorical, features.text or features.ignore"
            : "write a plain number such as -1.5, with no unit or brackets, as in the training "
              "file",
        error);
  }
  if (input->has_numbers && input->has_truths) {
    return SFIT_REFUSE(error, sfit_sheet_place(sheet, column),
                       "column '%s' mixes numbers with words such as yes and no; use one kind, or "
                       "list it in features.categorical",
                       input->column.name);
  }
  return SFIT_OK;
}

// A survey often leaves the cells of a candidate empty where it was not on offer. features.missing
// is no cure for that, so the message names availability first.
static sfit_status refuse_gap(const sfit_reader *reader, const sfit_column *column,
                              sfit_span candidate, sfit_error *error) {
  const sfit_table_state *table = reader->state;
  const sfit_place place = sfit_sheet_place(table->roles.sheet, column->index);
  const char *cure = "fill it in, or fit with features.missing set to drop or indicator";
  if (reader->source != SFIT_SOURCE_CANDIDATE) {
    return SFIT_REFUSE(error, place, "the number in column '%s' is missing; %s", column->name,
                       cure);
  }
  const char *quote = candidate.text != NULL ? "'" : "";
  const sfit_span name = candidate.text != NULL ? candidate : sfit_span_of("this candidate");
  return SFIT_REFUSE(
      error, place,
      "the number in column '%s' is missing; if %s%.*s%s could not be chosen here, "
      "say so with %s; else %s",
      column->name, quote, SFIT_SHOWN(name), quote,
      table->wide ? "data.available, or `available` in data.candidates" : "data.available", cure);
}

// Its value is NAN until the mean of the training examples is known: see sfit_attributes.
static sfit_status put_gap(sfit_reader *reader, const sfit_column *column, uint32_t id,
                           sfit_span candidate, sfit_table_row *row, sfit_error *error) {
  sfit_table_state *table = reader->state;
  if (table->inputs.missing == SFIT_MISSING_DROP) {
    row->incomplete = true;
    return SFIT_OK;
  }
  if (table->inputs.missing == SFIT_MISSING_ERROR) {
    return refuse_gap(reader, column, candidate, error);
  }
  const sfit_span crossing = column->crossed ? candidate : (sfit_span){0};
  const sfit_span marker = sfit_span_of("(missing)");
  table->file.counts.of[SFIT_COUNT_MISSING_NUMBERS]++;
  sfit_reader_put(reader, id, NAN);
  sfit_reader_put(
      reader, find_attribute(reader, column->name, marker, crossing, SFIT_ATTRIBUTE_INDICATOR), 1);
  return SFIT_OK;
}

// For a run's dev or test file, the summary's count says it.
static void warn_of_new_level(sfit_reader *reader, feature_column *input, sfit_span level) {
  const sfit_reading *reading = &reader->reading;
  if (!input->met_new_level && (reading->gold_optional || reading->warns_of_counts)) {
    sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
              "the model has no weight for '%.*s' in column '%s', so such values add nothing, as a "
              "base level does; check how the training file spells it",
              SFIT_SHOWN(level), input->column.name);
  }
  input->met_new_level = true;
}

static sfit_status put_category(sfit_reader *reader, feature_column *input, sfit_span crossing,
                                sfit_error *error) {
  const sfit_column *column = &input->column;
  sfit_table_state *table = reader->state;
  const sfit_sheet *sheet = table->roles.sheet;
  const sfit_span cell = sfit_sheet_cell(sheet, column->index);
  table->file.counts.of[SFIT_COUNT_MISSING_CATEGORIES] +=
      sfit_sheet_is_missing(sheet, column->index);
  if (cell.text == sfit_sheet_gap && sheet->missing != NULL) {
    return SFIT_OK;
  }
  const sfit_names *known = &reader->data->vocabulary->attributes[reader->source].names;
  sfit_span name = spell(reader, column->name, cell, crossing);
  uint32_t id = sfit_names_find(known, name.text, name.length);
  if (id == SFIT_NO_ID) {
    const bool misspelt = reader->misspelt[SFIT_NAMING_CATEGORY];
    SFIT_TRY(sfit_reader_respell(reader, SFIT_NAMING_CATEGORY, known, &name, error));
    id = sfit_reader_attribute(reader, name, SFIT_ATTRIBUTE_INDICATOR);
    if (id == SFIT_NO_ID && !reader->failed && sheet->headings[column->index].changed) {
      return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                         "'%s' is a category, and the model has not met its changed value '%.*s'; "
                         "a category has no elasticity, and a scenario must give it a known level",
                         column->name, SFIT_SHOWN(cell));
    }
    table->file.counts.of[SFIT_COUNT_NEW_CATEGORIES] += id == SFIT_NO_ID;
    if (id == SFIT_NO_ID && !reader->failed && misspelt == reader->misspelt[SFIT_NAMING_CATEGORY]) {
      warn_of_new_level(reader, input, cell);
    }
  }
  sfit_reader_put(reader, id, 1);
  return SFIT_OK;
}

static int compare_ids(const void *a, const void *b) {
  return (*(const uint32_t *)a > *(const uint32_t *)b) -
         (*(const uint32_t *)a < *(const uint32_t *)b);
}

// Each word counts once.
static void put_words(sfit_reader *reader, const sfit_column *column, sfit_span crossing) {
  sfit_table_state *table = reader->state;
  sfit_buffer *word = &table->inputs.word;
  const size_t first = reader->entries;
  sfit_span rest = sfit_sheet_cell(table->roles.sheet, column->index);
  for (sfit_buffer_clear(word); sfit_words_next(&rest, word); sfit_buffer_clear(word)) {
    const sfit_span text = {sfit_buffer_text(word), word->length};
    reader->failed |= word->failed;
    sfit_reader_put(
        reader, find_attribute(reader, column->name, text, crossing, SFIT_ATTRIBUTE_INDICATOR), 1);
  }
  const size_t end = reader->entries;
  if (end > first) {
    qsort(reader->ids + first, end - first, sizeof *reader->ids, compare_ids);
    reader->entries = first + 1;
  }
  for (size_t e = first + 1; e < end; e++) {
    if (reader->ids[e] != reader->ids[reader->entries - 1]) {
      reader->ids[reader->entries++] = reader->ids[e];
    }
  }
}

// `k` is the candidate's place among the schema's, or SFIT_NO_ID.
static sfit_status read_input(sfit_reader *reader, size_t i, sfit_span candidate, size_t k,
                              sfit_table_row *row, sfit_error *error) {
  sfit_table_state *table = reader->state;
  feature_column *input = &table->inputs.items[i];
  const sfit_column *column = &input->column;
  const sfit_span crossing = column->crossed ? candidate : (sfit_span){0};
  if (column->crossed && (k == SFIT_NO_ID || input->ids[k] == SFIT_NO_ID)) {
    return SFIT_OK;
  }
  if (column->category) {
    return put_category(reader, input, crossing, error);
  }
  if (column->text) {
    put_words(reader, column, crossing);
    return SFIT_OK;
  }
  const uint32_t id = input->ids[column->crossed ? k : 0];
  if (sfit_sheet_is_missing(table->roles.sheet, column->index)) {
    sfit_checks_number(&table->checks, i, 0);
    return put_gap(reader, column, id, candidate, row, error);
  }
  double number = 0;
  SFIT_TRY(read_number(reader, input, &number, error));
  sfit_checks_number(&table->checks, i, number);
  sfit_reader_put(reader, id, number);
  return SFIT_OK;
}

sfit_status sfit_inputs_read(sfit_reader *reader, sfit_span candidate, sfit_table_row *row,
                             sfit_error *error) {
  sfit_table_state *table = reader->state;
  const sfit_sheet *sheet = table->roles.sheet;
  sfit_inputs *self = &table->inputs;
  const size_t k = candidate.text != NULL
                       ? sfit_names_find(&reader->schema->labels, candidate.text, candidate.length)
                       : SFIT_NO_ID;
  if (k == SFIT_NO_ID && candidate.text != NULL && candidate_count(reader->schema) > 0 &&
      !self->met_new_candidate) {
    sfit_warn(reader->reading.warnings, sfit_reader_place(reader, NULL),
              "the candidate '%.*s' is not in the training data, so it has no constant and no "
              "weights of its own; check its name",
              SFIT_SHOWN(candidate));
    self->met_new_candidate = true;
  }
  if (table->roles.tokens.count == 0) { // else the expander adds the constant
    sfit_reader_put(reader, k != SFIT_NO_ID ? self->constants[k] : reader->bias, 1);
  }
  for (size_t i = 0; i < (sheet->sparse ? self->steady_count : self->count); i++) {
    SFIT_TRY(read_input(reader, sheet->sparse ? self->steady[i] : i, candidate, k, row, error));
  }
  for (size_t l = 0; sheet->sparse && l < sheet->listed_count; l++) {
    const size_t i = self->of_column[sheet->listed[l]];
    if (i != SFIT_NONE) {
      SFIT_TRY(read_input(reader, i, candidate, k, row, error));
    }
  }
  return SFIT_OK;
}

void sfit_inputs_free(sfit_inputs *inputs) {
  free(inputs->items);
  free(inputs->constants);
  free(inputs->of_column);
  free(inputs->steady);
  sfit_buffer_free(&inputs->name);
  sfit_buffer_free(&inputs->word);
  *inputs = (sfit_inputs){0};
}
