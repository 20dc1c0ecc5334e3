// SPDX-License-Identifier: GPL-3.0-or-later
// A scenario as the user writes it: COLUMN=EXPRESSION, or COLUMN:CANDIDATE=EXPRESSION.
#include "analysis/shares/utilities.h"

#include "core/base/options.h"

#include <stdlib.h>
#include <string.h>

sfit_status sfit_alternative_find(const sfit_utilities *utilities, const char *name, size_t *found,
                                  sfit_error *error) {
  sfit_nearest nearest = {.typed = name};
  for (*found = 0; *found < sfit_utilities_alternatives(utilities); ++*found) {
    const char *label = sfit_dataset_label(&utilities->data, *found);
    if (strcmp(label, name) == 0) {
      return SFIT_OK;
    }
    sfit_nearest_offer(&nearest, label, strlen(label));
  }
  const bool near = nearest.name[0] != '\0';
  return SFIT_FAIL(error, SFIT_INVALID,
                   near ? "no alternative is named '%.80s'; did you mean '%s'?"
                        : "no alternative is named '%.80s'; use a name such as '%s'",
                   name, near ? nearest.name : sfit_dataset_label(&utilities->data, 0));
}

// Cuts the next name out of `*rest`, up to one of `ends` or between backticks, and returns it.
// `*end` is the character that followed it.
static char *cut_name(char **rest, const char *ends, char *end) {
  char *name = *rest + strspn(*rest, " ");
  char *closing = *name == '`' ? strchr(name + 1, '`') : NULL;
  char *after =
      closing != NULL ? closing + 1 + strspn(closing + 1, " ") : name + strcspn(name, ends);
  *end = *after;
  *rest = after + (*after != '\0');
  while (closing == NULL && after > name && after[-1] == ' ') {
    after--;
  }
  *(closing != NULL ? closing : after) = '\0';
  return name + (closing != NULL);
}

// `rest` is a copy of `text` to cut up.
static sfit_status add_change(const char *text, char *rest, const sfit_utilities *base,
                              sfit_value *changes, sfit_error *error) {
  char end = '\0';
  const char *column = cut_name(&rest, ":=", &end);
  const char *candidate = end == ':' ? cut_name(&rest, "=", &end) : NULL;
  if (end != '=' || column[0] == '\0') {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "'%.200s' is no change; write COLUMN=EXPRESSION, or for one candidate "
                     "COLUMN:CANDIDATE=EXPRESSION",
                     text);
  }
  sfit_value *earlier = sfit_value_get(changes, column);
  if (earlier != NULL && (candidate == NULL || earlier->kind != SFIT_VALUE_MAP ||
                          sfit_value_get(earlier, candidate) != NULL)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "'%.200s' changes cells that are changed already; join the two expressions",
                     text);
  }
  rest += strspn(rest, " ");
  if (candidate == NULL) {
    return sfit_value_put_text(changes, column, rest, error);
  }
  size_t found = 0;
  SFIT_TRY(sfit_alternative_find(base, candidate, &found, error));
  if (earlier == NULL) {
    earlier = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
    SFIT_TRY(sfit_value_put(changes, column, earlier, error));
  }
  return sfit_value_put_text(earlier, candidate, rest, error);
}

sfit_status sfit_changes_parse(const char *const *texts, const sfit_utilities *base,
                               sfit_value **changes, sfit_error *error) {
  *changes = NULL;
  if (texts == NULL || *texts == NULL) {
    return SFIT_OK;
  }
  sfit_value *map = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_status status = map != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (; status == SFIT_OK && *texts != NULL; texts++) {
    char *copy = strdup(*texts);
    status = copy != NULL ? add_change(*texts, copy, base, map, error) : SFIT_OUT_OF_MEMORY(error);
    free(copy);
  }
  if (status == SFIT_OK) {
    *changes = map;
  } else {
    sfit_value_free(map);
  }
  return status;
}
