// SPDX-License-Identifier: GPL-3.0-or-later
// Chooses the base level of each category. Its levels are the attributes `column=level` or, with a
// weight per candidate, `column=level:candidate`. One can go only if they add up to a constant that
// the model has anyway.
#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/data/moments.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

typedef struct chooser {
  sfit_references *references;
  sfit_source source;
  const sfit_attributes *attributes;
  const sfit_moments *moments; // [attributes]
  double rows;
  sfit_buffer suffix; // empty, or ":candidate"
  // The column and suffix whose levels all kept their weights, for want of a constant. They then
  // are the constant for later ones.
  const char *stand_in;
  bool has_intercepts;
  bool failed;
} chooser;

typedef struct level {
  const char *text; // null if the attribute is not one of the column's
  size_t length;
} level;

static bool ends_with(const sfit_names *names, size_t a, const sfit_buffer *suffix) {
  const size_t length = sfit_names_length(names, a);
  return length >= suffix->length &&
         strcmp(sfit_names_text(names, a) + length - suffix->length, sfit_buffer_text(suffix)) == 0;
}

static level level_of(const sfit_attributes *attributes, size_t a, const char *column,
                      const sfit_buffer *suffix) {
  const char *name = sfit_names_text(&attributes->names, a);
  const size_t length = sfit_names_length(&attributes->names, a);
  const size_t start = strlen(column) + 1;
  const bool found = attributes->kinds[a] == SFIT_ATTRIBUTE_INDICATOR &&
                     length >= start + suffix->length && name[start - 1] == '=' &&
                     memcmp(name, column, start - 1) == 0 &&
                     ends_with(&attributes->names, a, suffix);
  return found ? (level){name + start, length - start - suffix->length} : (level){0};
}

// `base: 1` also names a level spelt 1.0.
static bool is_named(level found, const char *name) {
  double values[2] = {0};
  return found.text != NULL && name != NULL &&
         ((strlen(name) == found.length && memcmp(name, found.text, found.length) == 0) ||
          (sfit_number_parse(name, strlen(name), &values[0]) &&
           sfit_number_parse(found.text, found.length, &values[1]) && values[0] == values[1]));
}

static void add_term(chooser *self, uint32_t base, uint32_t attribute, double sign) {
  sfit_references *references = self->references;
  if (!SFIT_RESERVE(references->terms, references->term_capacity, references->term_count + 1)) {
    self->failed = true;
    return;
  }
  references->terms[references->term_count++] =
      (sfit_base_term){self->source, base, attribute, sign};
}

// Adds terms for the constant that is 1 in the rows of the present suffix, and returns the weight
// of those rows; NAN if the model has no such constant. A number added to all candidates changes
// nothing, so for them the constant of every row needs no term.
static double add_constant(chooser *self, uint32_t base) {
  const sfit_attributes *attributes = self->attributes;
  const bool candidates = self->source == SFIT_SOURCE_CANDIDATE;
  if (candidates && self->suffix.length == 0) {
    return self->rows;
  }
  if (self->has_intercepts) {
    add_term(self, base, SFIT_INTERCEPTS, 1);
    return self->rows;
  }
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    if (attributes->kinds[a] == SFIT_ATTRIBUTE_BIAS &&
        ends_with(&attributes->names, a, &self->suffix)) {
      add_term(self, base, a, 1);
      return self->moments[a].count;
    }
  }
  // The reference candidate's rows are those without another's constant.
  const bool has_bias = memchr(attributes->kinds, SFIT_ATTRIBUTE_BIAS, attributes->names.count);
  double sum = 0;
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    if (has_bias ? attributes->kinds[a] == SFIT_ATTRIBUTE_BIAS
                 : self->stand_in != NULL &&
                       level_of(attributes, a, self->stand_in, &self->suffix).text != NULL) {
      add_term(self, base, a, has_bias ? -1 : 1);
      sum += self->moments[a].count;
    }
  }
  return sum == 0 ? NAN : has_bias ? self->rows - sum : sum;
}

// Returns whether the column got a base. Where some rows have no level, as for a missing value,
// those are the base already.
static bool choose_base(chooser *self, const char *column, const char *named) {
  const sfit_attributes *attributes = self->attributes;
  uint32_t base = SFIT_NO_ID;
  level best = {0};
  double covered = 0;
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    const level found = level_of(attributes, a, column, &self->suffix);
    covered += found.text != NULL ? self->moments[a].count : 0;
    // Nothing can be measured against a level that only unlabelled examples have.
    if (found.text != NULL && self->moments[a].count > 0 && !is_named(best, named) &&
        (best.text == NULL || is_named(found, named) ||
         sfit_level_precedes(found.text, found.length, best.text, best.length))) {
      base = a;
      best = found;
    }
  }
  if (base == SFIT_NO_ID) {
    return true;
  }
  const size_t first = self->references->term_count;
  add_term(self, base, SFIT_NO_ID, 0);
  const double rows = add_constant(self, base);
  if (!(fabs(covered - rows) <= 1e-10 * self->rows)) {
    self->references->term_count = first;
    if (isnan(rows) && (self->suffix.length > 0 || fabs(covered - self->rows) <= 1e-10 * covered)) {
      self->stand_in = column;
    }
    return false;
  }
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    if (a != base && level_of(attributes, a, column, &self->suffix).text != NULL) {
      add_term(self, base, a, -1);
    }
  }
  return true;
}

// The entry that names the column, of a list of names or maps, or of one such entry.
static const sfit_value *entry_for(const sfit_value *list, const char *column) {
  const bool many = list != NULL && list->kind == SFIT_VALUE_LIST;
  for (size_t i = 0; list != NULL && i < (many ? list->count : 1); i++) {
    const sfit_value *entry = many ? list->items[i] : list;
    const char *name = sfit_value_text(entry, "column", entry->text);
    if (name != NULL && strcmp(name, column) == 0) {
      return entry;
    }
  }
  return NULL;
}

static sfit_status check_named(const chooser *self, const sfit_attributes *known,
                               const char *column, const sfit_value *base, sfit_error *error) {
  level example = {0};
  for (size_t a = 0; a < known->names.count; a++) {
    const level found = level_of(known, a, column, &self->suffix);
    if (is_named(found, base->text)) {
      return SFIT_OK;
    }
    example = example.text != NULL ? example : found;
  }
  return example.text == NULL
             ? SFIT_OK
             : SFIT_REFUSE(error, base->place,
                           "column '%s' has no level '%s' to be its base; use one such as '%.*s'",
                           column, base->text != NULL ? base->text : "", (int)example.length,
                           example.text);
}

// For the columns that go with the present suffix.
static sfit_status choose_bases(chooser *self, const sfit_value *features,
                                const sfit_reference_choice *choice, const sfit_attributes *known,
                                sfit_error *error) {
  const sfit_value *columns = sfit_value_get(features, "categorical");
  self->stand_in = NULL;
  for (size_t i = 0; i < columns->count; i++) {
    const char *column = sfit_value_text(columns->items[i], "column", columns->items[i]->text);
    const sfit_value *base = sfit_value_get(entry_for(choice->categories, column), "base");
    const bool crossed = entry_for(sfit_value_get(features, "per_candidate"), column) != NULL;
    if (crossed != (self->suffix.length > 0) || (base == NULL && !choice->wanted)) {
      continue;
    }
    SFIT_TRY(base != NULL ? check_named(self, known, column, base, error) : SFIT_OK);
    if (!choose_base(self, column, base != NULL ? base->text : NULL) && base != NULL &&
        !self->failed) {
      return SFIT_REFUSE(error, base->place,
                         "column '%s' can have no base level, since %s; remove its 'base'", column,
                         self->stand_in == column
                             ? "the model has no constant (features.bias)"
                             : "rows with a missing or rare value are the base already");
    }
  }
  return self->failed || self->suffix.failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

sfit_status sfit_base_levels_choose(sfit_model *model, sfit_source source,
                                    const sfit_reference_choice *choice, const sfit_dataset *data,
                                    const sfit_vocabulary *known, const sfit_team *team,
                                    sfit_error *error) {
  const sfit_value *features = model->schema != NULL
                                   ? sfit_value_get(sfit_schema_settings(model->schema), "features")
                                   : NULL;
  const sfit_value *columns = sfit_value_get(features, "categorical");
  if (columns == NULL || columns->count == 0 || !sfit_vocabulary_has(&model->vocabulary, source)) {
    return SFIT_OK;
  }
  chooser self = {.references = &model->references,
                  .source = source,
                  .has_intercepts = model->vocabulary.task->has_levels,
                  .attributes = &model->vocabulary.attributes[source]};
  sfit_moments *moments = NULL;
  sfit_status status = sfit_moments_measure((sfit_subset){.data = data}, source, NULL, team,
                                            &moments, &self.rows, error);
  self.moments = moments;
  const sfit_names *labels = &model->vocabulary.labels;
  const size_t candidates = source == SFIT_SOURCE_CANDIDATE ? labels->count : 0;
  for (size_t k = 0; status == SFIT_OK && k <= candidates; k++) {
    sfit_buffer_clear(&self.suffix);
    if (k > 0) {
      sfit_buffer_print(&self.suffix, ":%s", sfit_names_text(labels, k - 1));
    }
    status = choose_bases(&self, features, choice, &known->attributes[source], error);
  }
  free(moments);
  sfit_buffer_free(&self.suffix);
  return sfit_team_agree(team, status, error);
}
