// SPDX-License-Identifier: GPL-3.0-or-later
// Templates on a grouped table. They number the columns of the training file, so the schema keeps
// the number of each of features.tokens, and a later file is matched by name.
#include "formats/items/tokens.h"
#include "formats/tables/table.h"

// `numbers` is [tokens].
static sfit_status keep_tokens(const sfit_schema_draft *draft, const sfit_roles *roles,
                               size_t width, size_t *numbers, sfit_error *error) {
  const sfit_columns *tokens = &roles->tokens;
  sfit_value *names = NULL;
  sfit_value *places = NULL;
  SFIT_TRY(sfit_entry_open(draft->kept.features, "tokens", SFIT_VALUE_LIST, &names, error));
  SFIT_TRY(sfit_entry_open(draft->kept.found, "tokens", SFIT_VALUE_MAP, &places, error));
  for (size_t t = 0; t < tokens->count; t++) {
    numbers[t] = tokens->items[t].index;
    SFIT_TRY(sfit_entry_append(names, tokens->items[t].name, error));
    SFIT_TRY(sfit_entry_default_index(places, tokens->items[t].name, numbers[t], error));
    if (numbers[t] >= width) {
      return SFIT_REFUSE(error, sfit_value_place(roles->features, "tokens"),
                         "'%s' is derived, so templates cannot read it; list the file's own "
                         "columns in features.tokens",
                         tokens->items[t].name);
    }
  }
  const sfit_token_columns columns = {.width = width,
                                      .label = roles->columns[SFIT_ROLE_LABEL],
                                      .word = numbers[0],
                                      .tags = numbers + 1,
                                      .tag_count = tokens->count - 1};
  SFIT_TRY(sfit_entry_default(draft->features, "bias", "false", error));
  return sfit_tokens_keep(draft, &columns, error);
}

sfit_status sfit_table_tokens_keep(const sfit_schema_draft *draft, const sfit_roles *roles,
                                   size_t width, sfit_error *error) {
  if (roles->tokens.count == 0) {
    return SFIT_REFUSE(error, roles->features->place,
                       "no column is left for the templates to read; list the words' column in "
                       "features.tokens");
  }
  size_t *numbers = sfit_allocate(roles->tokens.count, sizeof *numbers);
  const sfit_status status = numbers != NULL ? keep_tokens(draft, roles, width, numbers, error)
                                             : SFIT_OUT_OF_MEMORY(error);
  free(numbers);
  return status;
}

static bool is_token(const sfit_value *places, size_t column) {
  for (size_t t = 0; t < places->count; t++) {
    size_t place = 0;
    if (places->items[t]->text != NULL &&
        sfit_span_index(sfit_span_of(places->items[t]->text), &place) && place == column) {
      return true;
    }
  }
  return false;
}

sfit_status sfit_table_tokens_load(sfit_schema *schema, sfit_error *error) {
  const sfit_value *places = sfit_value_get(schema->kept.found, "tokens");
  const sfit_value *tokens = sfit_value_get(schema->kept.features, "tokens");
  if (places == NULL || sfit_entry_count(tokens) == 0 || schema->width > SFIT_MAX_LINE_BYTES) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  schema->label_column = SFIT_NONE; // it is none of the tokens
  SFIT_TRY(sfit_tokens_load(schema, error));
  for (size_t v = 0; v < schema->templates.view_count; v++) {
    const size_t column = schema->templates.views[v].column;
    if (!is_token(places, column)) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "a template reads column %zu of the table, counted from 0, which is not in "
                       "features.tokens; list it there, or correct the number",
                       column);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_table_tokens_start(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_table_tokens *self = &table->tokens;
  const sfit_schema *schema = reader->schema;
  const sfit_columns *tokens = &table->roles.tokens;
  size_t width = 0;
  self->numbers = sfit_allocate(tokens->count, sizeof *self->numbers);
  for (size_t t = 0; self->numbers != NULL && t < tokens->count; t++) {
    if (!sfit_entry_index(sfit_value_get(schema->kept.found, "tokens"), tokens->items[t].name,
                          schema->width, &self->numbers[t])) {
      return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
    }
    width = sfit_max(width, self->numbers[t] + 1);
  }
  for (size_t v = 0; v < schema->templates.view_count; v++) {
    width = sfit_max(width, schema->templates.views[v].column + 1);
  }
  self->cells = sfit_allocate(width, sizeof *self->cells);
  return self->numbers != NULL && self->cells != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_table_tokens_hold(sfit_reader *reader, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_table_tokens *self = &table->tokens;
  const sfit_columns *tokens = &table->roles.tokens;
  if (!SFIT_RESERVE(self->starts, self->starts_capacity, self->rows + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->starts[self->rows++] = self->text.length;
  for (size_t t = 0; t < tokens->count; t++) {
    sfit_span_append(&self->text, sfit_sheet_cell(table->roles.sheet, tokens->items[t].index));
    sfit_buffer_add(&self->text, "", 1);
  }
  return sfit_buffer_status(&self->text, error);
}

sfit_status sfit_table_tokens_add(sfit_reader *reader, const sfit_rows *others, size_t row,
                                  size_t line, sfit_error *error) {
  sfit_table_state *table = reader->state;
  sfit_table_tokens *self = &table->tokens;
  const char *text = self->text.bytes + self->starts[row];
  for (size_t t = 0; t < table->roles.tokens.count; t++) {
    self->cells[self->numbers[t]] = sfit_span_of(text);
    text += strlen(text) + 1;
  }
  SFIT_TRY(sfit_expander_add(&self->expander, reader, self->cells, line, error));
  for (size_t e = others->starts[row]; e < others->starts[row + 1]; e++) {
    sfit_expander_add_number(&self->expander, reader, others->ids[e], sfit_rows_value(others, e));
  }
  return SFIT_OK;
}

void sfit_table_tokens_free(sfit_table_tokens *tokens) {
  sfit_expander_free(&tokens->expander);
  sfit_buffer_free(&tokens->text);
  free(tokens->starts);
  free(tokens->numbers);
  free(tokens->cells);
  *tokens = (sfit_table_tokens){0};
}
