// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/items/conllu_fields.h"

#include <stdlib.h>

static const char *const standard_names[SFIT_STANDARD_FIELDS] = {
    "id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"};

const char *sfit_conllu_field_name(const sfit_value *extras, size_t field) {
  if (field < SFIT_STANDARD_FIELDS) {
    return standard_names[field];
  }
  const char *name = sfit_entry_at(extras, field - SFIT_STANDARD_FIELDS)->text;
  return name != NULL ? name : "";
}

size_t sfit_conllu_field(const sfit_value *extras, sfit_span name) {
  for (size_t f = 0; f < SFIT_STANDARD_FIELDS + sfit_entry_count(extras); f++) {
    if (sfit_span_is_keyword(name, sfit_conllu_field_name(extras, f))) {
      return f;
    }
  }
  return SFIT_NONE;
}

bool sfit_conllu_can_be_unavailable(size_t field) {
  return field < SFIT_STANDARD_FIELDS && field != SFIT_FIELD_FEATS && field != SFIT_FIELD_MISC;
}

void sfit_conllu_standard_layout(sfit_conllu_layout *layout) {
  layout->count = SFIT_STANDARD_FIELDS;
  for (size_t f = 0; f < SFIT_MAX_FIELDS; f++) {
    layout->places[f] = f < SFIT_STANDARD_FIELDS ? f : SFIT_NONE;
  }
}

sfit_span sfit_conllu_column_names(sfit_span line) {
  const sfit_span key = sfit_span_trim(sfit_span_field(&line, '='));
  const bool found = key.length > 0 && key.text[0] == '#' &&
                     sfit_span_is(sfit_span_trim(sfit_span_from(key, 1)), "global.columns");
  return found ? line : (sfit_span){0};
}

static sfit_status add_extra(sfit_value *extras, sfit_span name, sfit_error *error) {
  char *lower = strndup(name.text, name.length);
  for (size_t i = 0; lower != NULL && i < name.length; i++) {
    lower[i] = (char)(lower[i] >= 'A' && lower[i] <= 'Z' ? lower[i] - 'A' + 'a' : lower[i]);
  }
  const sfit_status status =
      lower != NULL ? sfit_entry_append(extras, lower, error) : SFIT_OUT_OF_MEMORY(error);
  free(lower);
  return status;
}

sfit_status sfit_conllu_read_layout(sfit_span names, sfit_value *extras, bool grow,
                                    sfit_place place, sfit_conllu_layout *layout,
                                    sfit_error *error) {
  layout->count = 0;
  memset(layout->places, 0xff, sizeof layout->places); // SFIT_NONE
  for (sfit_span name = sfit_span_word(&names); name.length > 0; name = sfit_span_word(&names)) {
    size_t field = sfit_conllu_field(extras, name);
    if (field == SFIT_NONE && grow) {
      field = SFIT_STANDARD_FIELDS + extras->count;
      SFIT_TRY(add_extra(extras, name, error));
    }
    if (layout->count == SFIT_MAX_FIELDS || (field != SFIT_NONE && field >= SFIT_MAX_FIELDS)) {
      return SFIT_REFUSE(error, place,
                         "global.columns gives over %d fields with the standard ones, which is "
                         "the limit",
                         SFIT_MAX_FIELDS);
    }
    if (field != SFIT_NONE && layout->places[field] != SFIT_NONE) {
      return SFIT_REFUSE(error, place, "global.columns lists %.*s twice; rename one",
                         SFIT_SHOWN(name));
    }
    if (field != SFIT_NONE) {
      layout->places[field] = layout->count;
    }
    layout->count++;
  }
  return SFIT_OK;
}

size_t sfit_conllu_split(sfit_span line, sfit_span *cells) {
  size_t count = 0;
  for (; line.text != NULL; count++) {
    const sfit_span cell = sfit_span_trim(sfit_span_field(&line, '\t'));
    if (count < SFIT_MAX_FIELDS) {
      cells[count] = cell;
    }
  }
  return count;
}
