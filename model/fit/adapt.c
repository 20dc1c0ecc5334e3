// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/adapt.h"

#include "core/base/memory.h"

#include <string.h>

// Grows an array that may be null, with `value` in the new places.
static bool extend(double **numbers, size_t count, size_t total, double value) {
  if (*numbers == NULL) {
    return true;
  }
  double *longer = sfit_allocate(total, sizeof *longer);
  for (size_t a = 0; longer != NULL && a < total; a++) {
    longer[a] = a < count ? (*numbers)[a] : value;
  }
  free(*numbers);
  *numbers = longer;
  return longer != NULL;
}

// The training data has no value of an added attribute, so it is not standardised.
static bool add_attributes(const sfit_attributes *old, sfit_attributes *attributes) {
  const size_t count = attributes->names.count;
  for (size_t a = 0; a < old->names.count; a++) {
    const char *name = sfit_names_text(&old->names, a);
    const size_t length = sfit_names_length(&old->names, a);
    if (sfit_names_find(&attributes->names, name, length) == SFIT_NO_ID &&
        sfit_attributes_add(attributes, name, length, old->kinds[a]) == SFIT_NO_ID) {
      return false;
    }
  }
  const size_t total = attributes->names.count;
  return extend(&attributes->means, count, total, 0) &&
         extend(&attributes->scales, count, total, 1) &&
         extend(&attributes->fills, count, total, 0);
}

bool sfit_adapt_attributes(const sfit_model *old, sfit_vocabulary *vocabulary) {
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if (sfit_vocabulary_has(vocabulary, s) &&
        !add_attributes(&old->vocabulary.attributes[s], &vocabulary->attributes[s])) {
      return false;
    }
  }
  return true;
}

static bool add_names(const sfit_names *from, sfit_names *to) {
  for (size_t i = 0; i < from->count; i++) {
    if (sfit_names_add(to, sfit_names_text(from, i), sfit_names_length(from, i)) == SFIT_NO_ID) {
      return false;
    }
  }
  return true;
}

static const sfit_value *templates_of(const sfit_schema *schema) {
  const sfit_value *settings = schema != NULL ? sfit_schema_settings(schema) : NULL;
  return sfit_value_get(sfit_value_get(settings, "features"), "templates");
}

static bool lists(const sfit_value *list, const char *text) {
  for (size_t i = 0; list != NULL && i < list->count; i++) {
    if (list->items[i]->text != NULL && strcmp(list->items[i]->text, text) == 0) {
      return true;
    }
  }
  return false;
}

static void warn_of_lost_template(const sfit_model *old, const sfit_schema *schema,
                                  const sfit_warnings *warnings) {
  const sfit_value *theirs = templates_of(old->schema);
  for (size_t t = 0; schema != NULL && theirs != NULL && t < theirs->count; t++) {
    const char *line = theirs->items[t]->text;
    if (line != NULL && !lists(templates_of(schema), line)) {
      sfit_warn(
          warnings, (sfit_place){0},
          "the model in `init` has the template '%.200s', which this experiment lacks, so its "
          "weights go unused; give both the same features",
          line);
      return;
    }
  }
}

sfit_status sfit_adapt_vocabulary(const sfit_model *old, const sfit_schema *schema,
                                  sfit_vocabulary *vocabulary, const sfit_warnings *warnings,
                                  sfit_error *error) {
  if (old->vocabulary.task != vocabulary->task) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "the model in `init` predicts a %s, but each example is a %s; name another, or "
        "set objective.toward to zero",
        old->vocabulary.task->name, vocabulary->task->name);
  }
  warn_of_lost_template(old, schema, warnings);
  bool whole = true;
  // A label set's labels are columns of the data, which cannot gain one.
  if (vocabulary->task->labels != SFIT_LABELS_VARIABLES) {
    sfit_names labels = {0};
    whole = (!sfit_schema_lists_labels(schema) || add_names(&vocabulary->labels, &labels)) &&
            add_names(&old->vocabulary.labels, &labels) && add_names(&vocabulary->labels, &labels);
    sfit_names_free(&vocabulary->labels);
    vocabulary->labels = labels;
  }
  return whole && sfit_adapt_attributes(old, vocabulary) ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}
