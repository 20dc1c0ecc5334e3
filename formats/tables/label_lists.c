// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/tables/label_lists.h"

#include "formats/text/spellings.h"

char sfit_label_separator(const sfit_value *data) {
  const char *separator = sfit_value_text(data, "label_separator", "");
  return (strcmp(separator, "space") == 0 ? " " : strlen(separator) == 1 ? separator : "")[0];
}

sfit_status sfit_label_separator_check(const sfit_value *data, sfit_error *error) {
  const sfit_value *entry = sfit_value_get(data, "label_separator");
  if (entry == NULL || strcmp(entry->text, "none") == 0) {
    return SFIT_OK;
  }
  if (sfit_label_separator(data) == '\0') {
    return SFIT_REFUSE(error, entry->place,
                       "data.label_separator cannot be '%s'; give one character such as \",\", "
                       "space or none",
                       entry->text);
  }
  if (sfit_entry_count(sfit_value_get(data, "label_set")) != 1) {
    return SFIT_REFUSE(error, entry->key_place,
                       "data.label_separator needs the one column of lists in data.label_set; name "
                       "it there");
  }
  return SFIT_OK;
}

// Takes off a character at each end, if they are one of these pairs.
static sfit_span unwrap(sfit_span text, const char *pairs) {
  text = sfit_span_trim_cell(text);
  for (; text.length >= 2 && *pairs != '\0'; pairs += 2) {
    if (text.text[0] == pairs[0] && text.text[text.length - 1] == pairs[1]) {
      return sfit_span_trim_cell((sfit_span){text.text + 1, text.length - 2});
    }
  }
  return text;
}

sfit_span sfit_label_list_next(sfit_span *rest, char separator) {
  sfit_span label = {"", 0};
  while (label.length == 0 && rest->text != NULL) {
    *rest = unwrap(*rest, "[]{}");
    label = unwrap(sfit_span_field(rest, separator), "''\"\"");
  }
  return label;
}

static sfit_status survey_rows(const sfit_roles *roles, sfit_names *names,
                               sfit_spellings *spellings, sfit_error *error) {
  sfit_sheet *sheet = roles->sheet;
  const size_t column = roles->labels.items[0].index;
  const char separator = sfit_label_separator(roles->data);
  const char *unknown = sfit_value_text(roles->data, "unknown", "");
  for (;;) {
    SFIT_TRY(sfit_sheet_next(sheet, error));
    if (sheet->row.text == NULL) {
      return SFIT_OK;
    }
    sfit_span rest = sfit_sheet_cell(sheet, column);
    if (sfit_sheet_is_missing(sheet, column) || sfit_span_is(rest, unknown)) {
      continue;
    }
    for (sfit_span label; (label = sfit_label_list_next(&rest, separator)).length > 0;) {
      uint32_t id = 0;
      SFIT_TRY(
          sfit_spellings_add(spellings, names, label, sfit_sheet_place(sheet, column), &id, error));
    }
  }
}

sfit_status sfit_label_lists_survey(const sfit_roles *roles, sfit_value *labels,
                                    sfit_error *error) {
  sfit_names names = {0};
  sfit_spellings spellings = sfit_spellings_for(roles->data, true);
  sfit_status status = survey_rows(roles, &names, &spellings, error);
  for (size_t j = 0; status == SFIT_OK && j < names.count; j++) {
    status = sfit_entry_append(labels, sfit_names_text(&names, j), error);
  }
  sfit_spellings_free(&spellings);
  sfit_names_free(&names);
  return status;
}

// Whether its parts are labels too, or it is written as Python prints a list.
static bool is_list_of(const sfit_names *labels, sfit_span label, char separator) {
  const bool bracketed = unwrap(label, "[]").length < label.length && sfit_span_has(label, '\'');
  size_t parts = 0;
  size_t known = 0;
  for (sfit_span part; (part = sfit_label_list_next(&label, separator)).length > 0; parts++) {
    known += sfit_names_find(labels, part.text, part.length) != SFIT_NO_ID;
  }
  return parts >= 2 && (known == parts || bracketed);
}

sfit_status sfit_label_lists_refuse(const sfit_names *labels, const char *file, sfit_error *error) {
  for (size_t j = 0; j < labels->count; j++) {
    const sfit_span label = {sfit_names_text(labels, j), sfit_names_length(labels, j)};
    for (const char *separator = ",;|"; *separator != '\0'; separator++) {
      if (is_list_of(labels, label, *separator)) {
        return SFIT_REFUSE(error, ((sfit_place){file, 0, 0}),
                           "the label '%.*s' is a list of others; name its column in "
                           "data.label_set with data.label_separator: \"%c\", or set that key to "
                           "none if each list is one class",
                           SFIT_SHOWN(label), *separator);
      }
    }
  }
  return SFIT_OK;
}
