// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/fit/adapt.h"

#include "core/base/memory.h"
#include "formats/templates/resources.h"

#include <math.h>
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

// The old weight of `x=(missing)` holds for the number that stood in for x then.
static void keep_fills(const sfit_attributes *old, sfit_attributes *attributes) {
  for (size_t a = 0; old->fills != NULL && attributes->fills != NULL && a < old->names.count; a++) {
    const char *name = sfit_names_text(&old->names, a);
    attributes
        ->fills[sfit_names_find(&attributes->names, name, sfit_names_length(&old->names, a))] =
        old->fills[a];
  }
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
  if (!extend(&attributes->means, count, total, 0) ||
      !extend(&attributes->scales, count, total, 1) ||
      !extend(&attributes->fills, count, total, 0)) {
    return false;
  }
  keep_fills(old, attributes);
  return true;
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

// The line that starts with the same name as this one, such as U01:, or null.
static const char *find_namesake(const sfit_value *list, const char *line) {
  const size_t length = strcspn(line, ":%") + 1;
  for (size_t i = 0; list != NULL && line[length - 1] == ':' && i < list->count; i++) {
    if (list->items[i]->text != NULL && strncmp(list->items[i]->text, line, length) == 0) {
      return list->items[i]->text;
    }
  }
  return NULL;
}

// An attribute has its template's name, and nothing of what that reads.
static sfit_status check_templates(const sfit_model *old, const sfit_schema *schema,
                                   const sfit_warnings *warnings, sfit_error *error) {
  const sfit_value *theirs = templates_of(old->schema);
  const char *lost = NULL;
  for (size_t t = 0; schema != NULL && theirs != NULL && t < theirs->count; t++) {
    const char *line = theirs->items[t]->text;
    if (line == NULL || lists(templates_of(schema), line)) {
      continue;
    }
    const char *other = find_namesake(templates_of(schema), line);
    if (other != NULL && !lists(theirs, other)) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "the template '%.200s' would take the weights of '%.200s' in the model in "
                       "`init`; write it as that model does, or give it another name",
                       other, line);
    }
    lost = lost != NULL ? lost : line;
  }
  if (lost != NULL) {
    sfit_warn(warnings, (sfit_place){0},
              "the model in `init` has the template '%.200s', which this experiment lacks, so its "
              "weights go unused; give both the same features",
              lost);
  }
  return SFIT_OK;
}

static bool have_same_entry(const sfit_resource *a, size_t i, const sfit_resource *b, size_t j) {
  if (a->kind == SFIT_RESOURCE_MAP) {
    return strcmp(sfit_names_text(&a->values, a->value_of[i]),
                  sfit_names_text(&b->values, b->value_of[j])) == 0;
  }
  const size_t size = a->vectors.dimensions;
  bool same = size == b->vectors.dimensions;
  for (size_t d = 0; same && d < size; d++) {
    const float x = a->vectors.values[i * size + d];
    same = fabsf(x - b->vectors.values[j * size + d]) <= 1e-3F * fmaxf(1, fabsf(x)); // rounding
  }
  return same;
}

// Whether most of the words in both have other entries. A file with more words, or with a few
// corrections, still means what it did.
static bool is_unrelated(const sfit_resource *a, const sfit_resource *b) {
  size_t shared = 0;
  size_t same = 0;
  for (size_t i = 0; i < a->keys.count; i++) {
    const uint32_t j =
        sfit_names_find(&b->keys, sfit_names_text(&a->keys, i), sfit_names_length(&a->keys, i));
    shared += j != SFIT_NO_ID;
    same += j != SFIT_NO_ID && have_same_entry(a, i, b, j);
  }
  return 2 * same < shared;
}

// An attribute names its vectors or map, and not the file that they came from.
static sfit_status check_resources(const sfit_schema *old, const sfit_schema *schema,
                                   sfit_error *error) {
  const sfit_resources *theirs = old != NULL ? sfit_schema_resources(old) : NULL;
  for (size_t r = 0; schema != NULL && theirs != NULL && r < theirs->count; r++) {
    const sfit_resource *before = &theirs->items[r];
    const sfit_resource *now = sfit_resources_named(sfit_schema_resources(schema), before->kind,
                                                    sfit_span_of(before->name));
    if (now != NULL && before->kind != SFIT_RESOURCE_LEXICON && is_unrelated(before, now)) {
      return SFIT_REFUSE(
          error, (sfit_place){.file = now->path},
          "most words have other entries here than in features.%s.%s of the model in "
          "`init`, so its weights would mean something else; give the file that it "
          "was trained with, or give this one another name",
          sfit_resource_keys[before->kind], before->name);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_adapt_vocabulary(const sfit_design *design, const sfit_schema *schema,
                                  sfit_vocabulary *vocabulary, sfit_error *error) {
  const sfit_model *old = design->init;
  if (old->vocabulary.task != vocabulary->task) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "the model in `init` predicts a %s, but each example is a %s; name another, or "
        "set objective.toward to zero",
        old->vocabulary.task->name, vocabulary->task->name);
  }
  SFIT_TRY(check_resources(old->schema, design->schema, error));
  SFIT_TRY(check_templates(old, schema, design->warnings, error));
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
