// SPDX-License-Identifier: GPL-3.0-or-later
// Makes a table's schema, in which every column is named, with no default, range or file left.
#include "core/base/number.h"
#include "formats/guess/profile.h"
#include "formats/items/tokens.h"
#include "formats/tables/label_lists.h"
#include "formats/tables/table.h"

typedef struct survey {
  sfit_lines *lines;
  sfit_value *data; // the experiment's, with the labels spelled out
  sfit_names wanted;
  sfit_sheet sheet;
  sfit_layers layers;
  sfit_roles roles;
  bool mulan;
} survey;

static unsigned gold_roles(const sfit_value *data) {
  return (sfit_value_get(data, "chosen") != NULL ? SFIT_GOLD_CHOSEN : 0U) |
         (sfit_value_get(data, "rank") != NULL ? SFIT_GOLD_RANK : 0U) |
         (sfit_value_get(data, "label_set") != NULL ? SFIT_GOLD_LABEL_SET : 0U) |
         (sfit_value_get(data, "label") != NULL ? SFIT_GOLD_LABEL : 0U);
}

// A wide file has groups and named candidates without the keys for them, and a file whose groups
// end at blank lines has groups. Ranks do for what needs data.chosen.
static bool has(const sfit_value *data, const char *key) {
  const bool group = strcmp(key, "group") == 0;
  return sfit_value_get(data, key) != NULL ||
         (strcmp(key, "chosen") == 0 && sfit_value_get(data, "rank") != NULL) ||
         ((group || strcmp(key, "candidate") == 0) && sfit_is_wide(data)) ||
         (group && sfit_grouping_of(data) == SFIT_GROUPING_BLANK_LINES);
}

static sfit_status check_grouping(const sfit_value *data, sfit_error *error) {
  const sfit_grouping grouping = sfit_grouping_of(data);
  const bool needs_group = grouping != SFIT_GROUPING_NONE && grouping != SFIT_GROUPING_BLANK_LINES;
  if (needs_group == (sfit_value_get(data, "group") != NULL)) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, sfit_value_place(data, "grouping"),
                     needs_group ? "data.grouping: %s needs data.group; name that column too"
                                 : "data.grouping: %s does not go with data.group; remove one",
                     sfit_value_text(data, "grouping", ""));
}

static sfit_status check_keys(const sfit_value *data, const sfit_value *features,
                              sfit_error *error) {
  // Whether the second key, of `data`, must or must not come with the first.
  static const struct {
    const char *key;
    const char *other;
    bool needed;
  } rules[] = {
      {"chosen", "rank", false},
      {"label", "rank", false},
      {"label_set", "rank", false},
      {"varying", "rank", false},
      {"candidates", "rank", false},
      {"tokens", "rank", false},
      {"templates", "rank", false},
      {"preset", "rank", false},
      {"rank", "group", true},
      {"label", "label_set", false},
      {"label", "chosen", false},
      {"label_set", "chosen", false},
      {"label_set", "group", false},
      {"chosen", "group", true},
      {"candidate", "chosen", true},
      {"available", "chosen", true},
      {"per_candidate", "candidate", true},
      {"varying", "chosen", true},
      {"candidates", "chosen", true},
      {"varying", "candidates", false},
      {"available", "candidates", false},
      {"group", "varying", false},
      {"group", "candidates", false},
      {"grouping", "varying", false},
      {"grouping", "candidates", false},
      {"candidate", "varying", false},
      {"candidate", "candidates", false},
      {"tokens", "group", true},
      {"tokens", "chosen", false},
      {"templates", "group", true},
      {"templates", "chosen", false},
      {"preset", "group", true},
      {"preset", "chosen", false},
  };
  for (size_t i = 0; i < SFIT_COUNT_OF(rules); i++) {
    const sfit_value *own = sfit_value_get(data, rules[i].key);
    const sfit_value *entry = own != NULL ? own : sfit_value_get(features, rules[i].key);
    if (entry != NULL && has(data, rules[i].other) != rules[i].needed) {
      return SFIT_REFUSE(error, entry->key_place,
                         rules[i].needed ? "%s.%s needs data.%s; name that column too"
                                         : "%s.%s does not go with data.%s; remove one",
                         own != NULL ? "data" : "features", rules[i].key, rules[i].other);
    }
  }
  const sfit_value *reference = sfit_value_get(features, "reference");
  if (reference != NULL && has(data, "chosen") && !has(data, "candidate")) {
    return SFIT_REFUSE(error, reference->key_place,
                       "features.reference needs data.candidate; name that column too");
  }
  SFIT_TRY(check_grouping(data, error));
  return sfit_label_separator_check(data, error);
}

static sfit_status read_mulan(survey *self, const sfit_schema_draft *draft, sfit_error *error) {
  const char *path = sfit_value_text(draft->data, "label_set", "");
  const char *extension = strrchr(path, '.');
  self->mulan = extension != NULL && sfit_span_is_keyword(sfit_span_of(extension), ".xml");
  if (!self->mulan) {
    return SFIT_OK;
  }
  sfit_value *list = NULL;
  SFIT_TRY(sfit_entry_open(self->data, "label_set", SFIT_VALUE_LIST, &list, error));
  return sfit_mulan_read(path, list, error);
}

// The labels are those of MEKA's -C, or else the last column.
static sfit_status choose_gold(survey *self, const sfit_schema_draft *draft, sfit_error *error) {
  const sfit_sheet *sheet = &self->sheet;
  const size_t count = (size_t)(sheet->label_count < 0 ? -sheet->label_count : sheet->label_count);
  if (count == 0) {
    const char *last = sheet->headings[sheet->width - 1].name;
    SFIT_TRY(sfit_entry_default(draft->data, "label", last, error));
    return sfit_entry_default(self->data, "label", last, error);
  }
  if (count > sheet->width) {
    return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), 0, 0}),
                       "its relation says -C %td, but it has %zu attributes; set data.label_set",
                       sheet->label_count, sheet->width);
  }
  sfit_value *list = NULL;
  SFIT_TRY(sfit_entry_open(self->data, "label_set", SFIT_VALUE_LIST, &list, error));
  const size_t first = sheet->label_count < 0 ? sheet->width - count : 0;
  for (size_t c = first; c < first + count; c++) {
    SFIT_TRY(sfit_entry_append(list, sheet->headings[c].name, error));
  }
  return SFIT_OK;
}

static int compare_columns(const void *a, const void *b) {
  const size_t first = ((const sfit_column *)a)->index;
  const size_t second = ((const sfit_column *)b)->index;
  return (first > second) - (first < second);
}

static sfit_status keep_columns(const sfit_schema_draft *draft, const sfit_roles *roles,
                                sfit_error *error) {
  const sfit_sections kept = draft->kept;
  sfit_value *labels = NULL;
  sfit_value *columns = NULL;
  sfit_value *categorical = NULL;
  sfit_value *text = NULL;
  if (sfit_value_get(roles->data, "label_set") != NULL) {
    SFIT_TRY(sfit_entry_open(kept.data, "label_set", SFIT_VALUE_LIST, &labels, error));
  }
  for (size_t j = 0; labels != NULL && j < roles->labels.count; j++) {
    SFIT_TRY(sfit_entry_append(labels, roles->labels.items[j].name, error));
  }
  SFIT_TRY(sfit_entry_open(kept.features, "columns", SFIT_VALUE_LIST, &columns, error));
  SFIT_TRY(sfit_entry_open(kept.features, "categorical", SFIT_VALUE_LIST, &categorical, error));
  if (sfit_value_get(roles->features, "text") != NULL) {
    SFIT_TRY(sfit_entry_open(kept.features, "text", SFIT_VALUE_LIST, &text, error));
  }
  for (size_t i = 0; i < roles->inputs.count; i++) {
    const sfit_column *input = &roles->inputs.items[i];
    if (!input->crossed) {
      SFIT_TRY(sfit_entry_append(columns, input->name, error));
    }
    if (input->category || input->text) {
      SFIT_TRY(sfit_entry_append(input->text ? text : categorical, input->name, error));
    }
  }
  return sfit_entry_default_index(kept.found, "unnamed", roles->unnamed, error);
}

// Keeps the keys that the schema has as they were written, with their places for messages.
static sfit_status keep_keys(const sfit_value *from, const char *const *keys, sfit_value *to,
                             sfit_error *error) {
  for (; *keys != NULL; keys++) {
    const sfit_value *entry = sfit_value_get(from, *keys);
    SFIT_TRY(entry != NULL ? sfit_value_put(to, *keys, sfit_value_copy(entry), error) : SFIT_OK);
  }
  return SFIT_OK;
}

// With `label: 4` and no header, any row with a 4 in it would pass for one. A real header of small
// numbers, such as pandas writes, counts up.
static sfit_status check_header(const sfit_sheet *sheet, sfit_error *error) {
  size_t index = 0;
  for (size_t w = 0; w < sheet->wanted->count; w++) {
    if (!sfit_span_index(sfit_span_of(sfit_names_text(sheet->wanted, w)), &index) ||
        index >= sheet->width) {
      return SFIT_OK;
    }
  }
  size_t numbers = 0;
  bool counts = true;
  double last = 0;
  for (size_t c = 0; c < sheet->width; c++) {
    const char *name = sheet->headings[c].name;
    double number = 0;
    if (sfit_number_parse(name, strcspn(name, ","), &number)) {
      counts &= numbers++ == 0 || number == last + 1;
      last = number;
    }
  }
  if (counts || 2 * numbers <= sheet->width) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(sheet->lines), sheet->header_line, 0}),
                     "this row holds numbers, not the names of columns; set data.header to false, "
                     "or give the columns names");
}

static sfit_status open_file(survey *self, const sfit_schema_draft *draft, sfit_error *error) {
  sfit_sheet *sheet = &self->sheet;
  SFIT_TRY(sfit_draft_open(draft, &self->lines, error));
  *sheet = (sfit_sheet){.format = draft->format->sheet,
                        .lines = self->lines,
                        .data = self->data,
                        .wanted = &self->wanted,
                        .least_width = gold_roles(self->data) == 0 ? 2 : 1};
  self->roles = (sfit_roles){.sheet = sheet, .data = self->data, .features = draft->features};
  SFIT_TRY(sfit_layers_want(&self->roles, &self->wanted, error));
  SFIT_TRY(sfit_sheet_start(sheet, error));
  if (draft->format == &sfit_format_csv && sfit_value_get(self->data, "header") == NULL) {
    SFIT_TRY(check_header(sheet, error));
  }
  if (sfit_value_get(self->data, "varying") != NULL) {
    SFIT_TRY(sfit_varying_spell_out(draft->data, sheet, error));
    SFIT_TRY(sfit_varying_spell_out(self->data, sheet, error));
  }
  return gold_roles(self->data) == 0 ? choose_gold(self, draft, error) : SFIT_OK;
}

// Profiles the first rows of the label and the columns beside it. A faulty row is left for the
// reader to report.
static sfit_status survey_beside_label(sfit_sheet *sheet, size_t label, sfit_value *found,
                                       sfit_error *error) {
  const size_t first = sfit_min(label - (label > 0), sheet->width - 3);
  sfit_profile profile;
  SFIT_TRY(sfit_profile_start(&profile, 3, error));
  sfit_status status = SFIT_OK;
  while (status == SFIT_OK && profile.rows < profile.most_rows &&
         (status = sfit_sheet_next(sheet, error)) == SFIT_OK && sheet->row.text != NULL) {
    for (size_t c = 0; c < profile.width; c++) {
      sfit_profile_add(&profile, c, (sfit_cell){.text = sheet->cells[first + c]}, sheet->line);
    }
    status = sfit_profile_end_row(&profile, true, error);
  }
  if (status == SFIT_OK || status == SFIT_INVALID) {
    status = sfit_shifted_labels_keep(&profile, label - first, found, error);
  }
  sfit_profile_free(&profile);
  return status;
}

static sfit_status make_schema(survey *self, const sfit_schema_draft *draft, sfit_error *error) {
  static const char *const data_keys[] = {"group", "cluster",    "missing",
                                          "where", "candidates", NULL};
  static const char *const feature_keys[] = {"derived", "missing", NULL};
  const sfit_sections kept = draft->kept;
  sfit_roles *roles = &self->roles;
  SFIT_TRY(check_keys(self->data, draft->features, error));
  SFIT_TRY(read_mulan(self, draft, error));
  SFIT_TRY(open_file(self, draft, error));
  SFIT_TRY(sfit_layers_start(&self->layers, roles, NULL, true, error));
  SFIT_TRY(sfit_roles_bind(roles, error));
  if (self->mulan) { // whose labels are in the order of the attributes, not of the list
    qsort(roles->labels.items, roles->labels.count, sizeof *roles->labels.items, compare_columns);
  }
  SFIT_TRY(keep_keys(self->data, data_keys, kept.data, error));
  SFIT_TRY(keep_keys(draft->features, feature_keys, kept.features, error));
  SFIT_TRY(keep_columns(draft, roles, error));
  // A separator at the end of another file's row then stands before an empty cell.
  if (self->sheet.numbered && !self->sheet.padded) {
    SFIT_TRY(sfit_entry_default(kept.found, "unpadded", "true", error));
  }
  // With no names to go by, a file of texts to predict would be split at its commas.
  if (self->sheet.numbered && sfit_value_get(draft->features, "text") != NULL) {
    const char delimiter[] = {self->sheet.delimiter, '\0'};
    SFIT_TRY(sfit_entry_default(kept.data, "delimiter", delimiter, error));
  }
  SFIT_TRY(sfit_entry_default_index(kept.found, "width", self->sheet.width, error));
  const size_t label = roles->columns[SFIT_ROLE_LABEL];
  if (self->sheet.numbered && self->sheet.width >= 3 && label < self->sheet.width) {
    SFIT_TRY(survey_beside_label(&self->sheet, label, kept.found, error));
  }
  if (sfit_has_templates(draft->features)) {
    return sfit_table_tokens_keep(draft, roles, self->sheet.width, error);
  }
  if (sfit_label_separator(self->data) != '\0') {
    sfit_value *labels = NULL;
    SFIT_TRY(sfit_entry_open(kept.found, "labels", SFIT_VALUE_LIST, &labels, error));
    return sfit_label_lists_survey(roles, labels, error);
  }
  const sfit_task_type *task = sfit_task_for(gold_roles(self->data));
  return task->source == SFIT_SOURCE_CANDIDATE ? sfit_choice_survey(draft, roles, error) : SFIT_OK;
}

sfit_status sfit_table_make_schema(const sfit_schema_draft *draft, sfit_error *error) {
  survey self = {.data = sfit_value_copy(draft->data)};
  const sfit_status status =
      self.data != NULL ? make_schema(&self, draft, error) : SFIT_OUT_OF_MEMORY(error);
  sfit_roles_free(&self.roles);
  sfit_layers_free(&self.layers);
  sfit_sheet_free(&self.sheet);
  sfit_names_free(&self.wanted);
  sfit_value_free(self.data);
  sfit_lines_close(self.lines);
  return status;
}

sfit_status sfit_table_load(sfit_schema *schema, sfit_error *error) {
  const sfit_sections kept = schema->kept;
  SFIT_TRY(check_keys(kept.data, kept.features, error));
  schema->task = sfit_task_for(gold_roles(kept.data));
  if (schema->task == NULL || sfit_value_get(kept.data, "varying") != NULL ||
      !sfit_entry_index(kept.found, "width", SIZE_MAX, &schema->width)) {
    return SFIT_FAIL(error, SFIT_INVALID, "the model's columns are damaged; fit it again");
  }
  SFIT_TRY(sfit_has_templates(kept.features) ? sfit_table_tokens_load(schema, error) : SFIT_OK);
  const sfit_value *labels = sfit_label_separator(kept.data) != '\0'
                                 ? sfit_value_get(kept.found, "labels")
                                 : sfit_value_get(kept.data, "label_set");
  return sfit_schema_load_labels(schema,
                                 schema->task->labels == SFIT_LABELS_CANDIDATES
                                     ? sfit_value_get(kept.found, "candidates")
                                     : labels,
                                 error);
}

static void describe_list(const char *title, const sfit_value *list, sfit_buffer *text) {
  enum { MOST_SHOWN = 8 };
  const size_t count = sfit_entry_count(list);
  const size_t shown = count > MOST_SHOWN ? MOST_SHOWN - 2 : count;
  for (size_t i = 0; i < shown; i++) {
    const sfit_value *entry = sfit_entry_at(list, i);
    const char *name = sfit_value_text(entry, "column", entry->text);
    sfit_buffer_print(text, "%s%s", i == 0 ? title : ", ", name != NULL ? name : "");
  }
  if (shown < count) {
    sfit_buffer_print(text, " and %zu more", count - shown);
  }
}

void sfit_table_describe(const sfit_schema *schema, sfit_buffer *text) {
  const sfit_value *features = schema->kept.features;
  const sfit_value *columns = sfit_value_get(features, "columns");
  size_t unnamed = 0;
  if (schema->templates.count > 0) {
    sfit_tokens_describe(schema, text);
    describe_list(" on ", sfit_value_get(features, "tokens"), text);
    sfit_buffer_add_text(text, sfit_entry_count(columns) > 0 ? "; " : "");
  } else if (sfit_entry_count(columns) == 0) {
    sfit_buffer_add_text(text, "no columns");
  }
  describe_list(sfit_entry_count(columns) == 1 ? "column " : "columns ", columns, text);
  describe_list("; per candidate: ", sfit_value_get(features, "per_candidate"), text);
  describe_list("; as categories: ", sfit_value_get(features, "categorical"), text);
  describe_list("; as text: ", sfit_value_get(features, "text"), text);
  if (sfit_entry_index(schema->kept.found, "unnamed", SIZE_MAX, &unnamed) && unnamed > 0) {
    sfit_buffer_print(text, "; left out: %zu with no name", unnamed);
  }
}
