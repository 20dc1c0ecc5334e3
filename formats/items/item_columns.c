// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/item_columns.h"

#include "core/base/number.h"
#include "formats/items/conll_line.h"

#include <stdio.h>

typedef struct column_list {
  size_t width;
  const sfit_value *names; // or null
} column_list;

// By its name or, failing that, its number. `key` is for the message.
static sfit_status find_column(column_list list, const sfit_value *entry, const char *key,
                               size_t *column, sfit_error *error) {
  const char *text = entry->text != NULL ? entry->text : "(a list)";
  for (*column = 0; list.names != NULL && *column < list.width; ++*column) {
    if (strcmp(list.names->items[*column]->text, text) == 0) {
      return SFIT_OK;
    }
  }
  if (sfit_span_index(sfit_span_of(text), column) && *column < list.width) {
    return SFIT_OK;
  }
  if (list.names == NULL) {
    return SFIT_REFUSE(error, entry->place,
                       "%s is '%s'; a conll file's columns have numbers, here 0 to %zu, or with "
                       "data.header also names",
                       key, text, list.width - 1);
  }
  return SFIT_REFUSE(
      error, entry->place, "%s is '%s', which is no column; they are 0 (%.80s) to %zu (%.80s)", key,
      text, list.names->items[0]->text, list.width - 1, list.names->items[list.width - 1]->text);
}

static sfit_status find_facts(column_list list, const sfit_value *data, size_t label, size_t *facts,
                              sfit_error *error) {
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    const sfit_value *entry = sfit_value_get(data, sfit_fact_keys[f]);
    char key[32];
    snprintf(key, sizeof key, "data.%s", sfit_fact_keys[f]);
    facts[f] = SFIT_NONE;
    SFIT_TRY(entry != NULL ? find_column(list, entry, key, &facts[f], error) : SFIT_OK);
    if (facts[f] == label) {
      return SFIT_REFUSE(error, sfit_value_place(data, sfit_fact_keys[f]),
                         "%s is the label's column; name another, or set data.label", key);
    }
  }
  return SFIT_OK;
}

// ---- Against the training file ----

typedef struct roles {
  const sfit_schema_draft *draft;
  sfit_profile *profile; // its `taken` marks the columns with a role
  column_list list;
  size_t label;
  size_t *tokens; // [token_count]: the words, then the tags
  size_t token_count;
} roles;

// Marks the columns that a key of `features` lists. `columns`, if not null, gets them.
static sfit_status take_listed(roles *self, const char *key, size_t *columns, sfit_error *error) {
  const sfit_value *entries = sfit_value_get(self->draft->features, key + strlen("features."));
  for (size_t i = 0; i < sfit_entry_count(entries); i++) {
    const sfit_value *entry = sfit_entry_at(entries, i);
    size_t c = 0;
    SFIT_TRY(find_column(self->list, entry, key, &c, error));
    if (self->profile->columns[c].taken) {
      return SFIT_REFUSE(error, entry->place,
                         "%s lists column %s, which has a role already; remove it", key,
                         entry->text);
    }
    self->profile->columns[c].taken = true;
    if (columns != NULL) {
      columns[self->token_count++] = c;
    }
  }
  return SFIT_OK;
}

// Without features.tokens, the first column with no role holds words, and the others tags. Among
// named columns, order means less, and the words are found by name and contents.
static sfit_status take_rest(roles *self, sfit_error *error) {
  const sfit_profile *profile = self->profile;
  const size_t words = sfit_profile_find_words(profile);
  const bool found = self->list.names != NULL && words != SFIT_NONE;
  self->tokens[0] = words;
  self->token_count = found;
  for (size_t c = 0; c < profile->width; c++) {
    if (!profile->columns[c].taken && !(found && c == words)) {
      self->tokens[self->token_count++] = c;
    }
  }
  const sfit_value *features = self->draft->features;
  const bool preset =
      sfit_value_get(features, "preset") != NULL || sfit_value_get(features, "templates") == NULL;
  if (preset && self->token_count > 0 && words != SFIT_NONE && words != self->tokens[0] &&
      sfit_profile_counts_items(profile, self->tokens[0])) {
    return SFIT_REFUSE(error, ((sfit_place){self->draft->path, 0, 0}),
                       "column %zu numbers the tokens, but would be read as their words; set "
                       "features.tokens to the column of words and any of tags, such as [%zu]",
                       self->tokens[0], words);
  }
  return SFIT_OK;
}

// A template makes each number a category, which is rarely meant.
static sfit_status refuse_real_tokens(const roles *self, sfit_error *error) {
  const sfit_profile *profile = self->profile;
  sfit_schema probe = {.kept = self->draft->kept,
                       .task = sfit_task_for(SFIT_GOLD_LABEL),
                       .width = profile->width,
                       .label_column = self->label,
                       .resources = self->draft->resources};
  sfit_status status = sfit_tokens_load(&probe, error);
  for (size_t v = 0; status == SFIT_OK && v < probe.templates.view_count; v++) {
    const size_t c = probe.templates.views[v].column;
    if (probe.templates.views[v].kind != SFIT_VIEW_VALUE && !profile->columns[c].taken &&
        sfit_profile_is_real(profile, c)) {
      status = SFIT_REFUSE(error, ((sfit_place){self->draft->path, 0, 0}),
                           "column %s holds real numbers, and a template would make each a "
                           "category; list it in features.columns to read it as numbers, or in "
                           "features.tokens if categories are meant",
                           profile->columns[c].name);
    }
  }
  sfit_templates_free(&probe.templates);
  return status;
}

static sfit_status take_roles(roles *self, sfit_error *error) {
  const sfit_schema_draft *draft = self->draft;
  size_t facts[SFIT_FACTS];
  SFIT_TRY(find_column(self->list, sfit_value_get(draft->data, "label"), "data.label", &self->label,
                       error));
  SFIT_TRY(find_facts(self->list, draft->data, self->label, facts, error));
  for (size_t c = 0; c < self->list.width; c++) {
    self->profile->columns[c].taken = c == self->label || c == facts[SFIT_FACT_WEIGHT] ||
                                      c == facts[SFIT_FACT_CLUSTER] || c == facts[SFIT_FACT_FOLD];
  }
  SFIT_TRY(take_listed(self, "features.columns", NULL, error));
  return sfit_value_get(draft->features, "tokens") != NULL
             ? take_listed(self, "features.tokens", self->tokens, error)
             : take_rest(self, error);
}

static sfit_status keep_roles(const roles *self, sfit_error *error) {
  const sfit_schema_draft *draft = self->draft;
  const sfit_value *numbers = sfit_value_get(draft->features, "columns");
  if (self->token_count == 0 && sfit_entry_count(numbers) == 0) {
    return SFIT_REFUSE(error, draft->data->place,
                       "every column has a role, so none is left for the words; remove one");
  }
  if (numbers != NULL) {
    SFIT_TRY(sfit_value_put(draft->kept.features, "columns", sfit_value_copy(numbers), error));
  }
  if (self->token_count == 0) {
    SFIT_TRY(sfit_entry_default(draft->features, "bias", "true", error));
  } else {
    SFIT_TRY(sfit_entry_default_index(draft->kept.found, "words", self->tokens[0], error));
  }
  const sfit_token_columns columns = {.width = self->list.width,
                                      .label = self->label,
                                      .word = self->token_count > 0 ? self->tokens[0] : SFIT_NONE,
                                      .tags = self->tokens + 1,
                                      .tag_count = sfit_max(self->token_count, 1) - 1};
  SFIT_TRY(sfit_tokens_keep(draft, &columns, error));
  return refuse_real_tokens(self, error);
}

sfit_status sfit_item_columns_keep(const sfit_schema_draft *draft, sfit_profile *profile,
                                   bool named, sfit_error *error) {
  sfit_value *names = NULL;
  SFIT_TRY(sfit_entry_default_index(draft->kept.found, "width", profile->width, error));
  if (named) {
    SFIT_TRY(sfit_entry_open(draft->kept.found, "names", SFIT_VALUE_LIST, &names, error));
  }
  for (size_t c = 0; named && c < profile->width; c++) {
    SFIT_TRY(sfit_entry_append(names, profile->columns[c].name, error));
  }
  roles self = {.draft = draft,
                .profile = profile,
                .list = {profile->width, names},
                .tokens = sfit_allocate(profile->width, sizeof *self.tokens)};
  sfit_status status = self.tokens != NULL ? take_roles(&self, error) : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    status = keep_roles(&self, error);
  }
  if (status == SFIT_OK && draft->format == &sfit_format_conll) { // jsonl's columns have names
    status = sfit_shifted_labels_keep(profile, self.label, draft->kept.found, error);
  }
  free(self.tokens);
  return status;
}

// ---- From the schema ----

sfit_status sfit_item_columns_load(sfit_schema *schema, sfit_error *error) {
  const sfit_value *names = sfit_value_get(schema->kept.found, "names");
  const sfit_value *label = sfit_value_get(schema->kept.data, "label");
  bool sound =
      sfit_entry_index(schema->kept.found, "width", SFIT_MAX_CONLL_COLUMNS + 1, &schema->width) &&
      schema->width >= 2 && label != NULL && (names == NULL || names->count == schema->width);
  for (size_t c = 0; sound && names != NULL && c < schema->width; c++) {
    sound = names->items[c]->text != NULL;
  }
  if (!sound) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  SFIT_TRY(find_column((column_list){schema->width, names}, label, "data.label",
                       &schema->label_column, error));
  return sfit_tokens_load(schema, error);
}

static sfit_status start_numbers(sfit_item_reader *items, sfit_reader *reader, sfit_error *error) {
  const sfit_value *entries = sfit_value_get(reader->schema->kept.features, "columns");
  const column_list list = {reader->schema->width, items->names};
  items->number_count = sfit_entry_count(entries);
  items->numbers = sfit_allocate(items->number_count, sizeof *items->numbers);
  items->number_ids = sfit_allocate(items->number_count, sizeof *items->number_ids);
  if (items->numbers == NULL || items->number_ids == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (size_t i = 0; i < items->number_count; i++) {
    size_t *column = &items->numbers[i];
    SFIT_TRY(find_column(list, sfit_entry_at(entries, i), "features.columns", column, error));
    char numbered[32];
    snprintf(numbered, sizeof numbered, "column %zu", *column);
    const char *name = list.names != NULL ? list.names->items[*column]->text : numbered;
    items->number_ids[i] = sfit_reader_attribute(reader, sfit_span_of(name), SFIT_ATTRIBUTE_NUMBER);
  }
  return SFIT_OK;
}

sfit_status sfit_item_reader_start(sfit_item_reader *items, sfit_reader *reader,
                                   sfit_error *error) {
  const sfit_schema *schema = reader->schema;
  items->names = sfit_value_get(schema->kept.found, "names");
  if (!sfit_entry_index(schema->kept.found, "words", schema->width, &items->words)) {
    items->words = schema->label_column == 0;
  }
  SFIT_TRY(find_facts((column_list){schema->width, items->names}, schema->kept.data,
                      schema->label_column, items->facts, error));
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    items->has_facts |= items->facts[f] != SFIT_NONE;
  }
  items->cells = sfit_allocate(schema->width, sizeof *items->cells);
  return items->cells != NULL ? start_numbers(items, reader, error) : SFIT_OUT_OF_MEMORY(error);
}

void sfit_item_reader_free(sfit_item_reader *items) {
  sfit_expander_free(&items->expander);
  free(items->cells);
  free(items->numbers);
  free(items->number_ids);
}

bool sfit_item_reader_needs(const sfit_item_reader *items, const sfit_schema *schema,
                            size_t column) {
  bool needed = false;
  for (size_t v = 0; v < schema->templates.view_count; v++) {
    needed |= schema->templates.views[v].column == column;
  }
  for (size_t i = 0; i < items->number_count; i++) {
    needed |= items->numbers[i] == column;
  }
  return needed;
}

static sfit_status read_number(const sfit_reader *reader, sfit_span cell, const char *key,
                               double *number, sfit_error *error) {
  if (sfit_number_parse(cell.text, cell.length, number)) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                     "'%.*s' is not a number, as %s says; %s", SFIT_SHOWN(cell), key,
                     sfit_number_cure(cell, "mend it, or check that key"));
}

static sfit_status read_facts(const sfit_item_reader *items, sfit_reader *reader,
                              sfit_error *error) {
  sfit_span cells[SFIT_FACTS] = {{0}};
  for (size_t f = 0; f < SFIT_FACTS; f++) {
    cells[f] = items->facts[f] != SFIT_NONE ? items->cells[items->facts[f]] : cells[f];
  }
  double weight = 1;
  if (cells[SFIT_FACT_WEIGHT].text != NULL) {
    SFIT_TRY(read_number(reader, cells[SFIT_FACT_WEIGHT], "data.weight", &weight, error));
  }
  return sfit_reader_facts(reader, weight, cells[SFIT_FACT_CLUSTER], cells[SFIT_FACT_FOLD],
                           reader->record.items == 0, &reader->record, error);
}

sfit_status sfit_item_reader_add(sfit_item_reader *items, sfit_reader *reader, bool labelled,
                                 sfit_span kept, sfit_error *error) {
  int32_t gold = SFIT_UNKNOWN;
  const size_t label = reader->schema->label_column;
  if (labelled) {
    SFIT_TRY(sfit_reader_label(reader, items->cells[label], &gold, error));
  } else {
    sfit_shifted_labels_add(reader, label, label > 0 ? items->cells[label - 1] : (sfit_span){0},
                            label + 1 < reader->schema->width ? items->cells[label + 1]
                                                              : (sfit_span){0});
  }
  if (items->has_facts) {
    SFIT_TRY(read_facts(items, reader, error));
  }
  SFIT_TRY(sfit_expander_add(&items->expander, reader, items->cells, reader->line_number, error));
  for (size_t i = 0; i < items->number_count; i++) {
    double number = 0;
    SFIT_TRY(
        read_number(reader, items->cells[items->numbers[i]], "features.columns", &number, error));
    sfit_expander_add_number(&items->expander, reader, items->number_ids[i], number);
  }
  sfit_reader_add_item(reader, kept, &gold);
  return SFIT_OK;
}
