// SPDX-License-Identifier: GPL-3.0-or-later
// Which column of a sheet does what, by the keys of `data` and `features`.
#ifndef SFIT_FORMATS_TABLES_ROLES_H
#define SFIT_FORMATS_TABLES_ROLES_H

#include "formats/tables/sheet.h"

typedef enum sfit_column_role {
  SFIT_ROLE_LABEL, // the gold ones come first
  SFIT_ROLE_RANK,
  SFIT_ROLE_CHOSEN,
  SFIT_ROLE_CANDIDATE,
  SFIT_ROLE_AVAILABLE,
  SFIT_ROLE_GROUP,
  SFIT_ROLE_WEIGHT, // from here on, only the training file needs them
  SFIT_ROLE_CLUSTER,
  SFIT_ROLE_FOLD,
  SFIT_ROLES, // also: no role
} sfit_column_role;

extern const char *const sfit_role_keys[SFIT_ROLES];

static inline bool sfit_role_is_gold(size_t role) {
  return role <= SFIT_ROLE_CHOSEN;
}

static inline bool sfit_role_is_fact(size_t role) {
  return role >= SFIT_ROLE_WEIGHT && role < SFIT_ROLES;
}

// What features.missing does with a missing number.
typedef enum sfit_missing_rule {
  SFIT_MISSING_ERROR,
  SFIT_MISSING_DROP,
  SFIT_MISSING_INDICATOR
} sfit_missing_rule;

sfit_missing_rule sfit_missing_rule_of(const sfit_value *features);

// Its strings are borrowed from the settings or the sheet.
typedef struct sfit_column {
  size_t index; // SFIT_NONE if the file lacks it, and may
  const char *name;
  bool category;
  bool text;              // it gives an attribute for each of its words
  bool crossed;           // it has a weight per candidate
  const sfit_value *only; // those candidates; null for all
} sfit_column;

typedef struct sfit_columns {
  sfit_column *items;
  size_t count;
  size_t capacity;
} sfit_columns;

// Set the first group, and zero the rest.
typedef struct sfit_roles {
  sfit_sheet *sheet;
  const sfit_value *data;
  const sfit_value *features;
  bool from_schema; // the keys name every column, and the file need not be the training file
  bool gold_optional;

  size_t columns[SFIT_ROLES];     // or SFIT_NONE; the first, where there are several
  sfit_columns parts[SFIT_ROLES]; // all of them
  sfit_buffer joined[SFIT_ROLES]; // the present row's cells of those
  sfit_columns labels;            // of a label set
  sfit_columns inputs;            // the features: the plain ones, then those per candidate
  sfit_columns tokens;            // those that templates read
  size_t unnamed;                 // columns left out for having no name
  uint8_t *marks;                 // [sheet width]
} sfit_roles;

// Adds the names that the keys ask for, less those that the file may lack.
sfit_status sfit_roles_want(const sfit_roles *roles, sfit_names *wanted, sfit_error *error);
// The first role whose key names this column. It and the next work before binding.
sfit_column_role sfit_roles_of(const sfit_roles *roles, const char *name);
bool sfit_roles_can_lack(const sfit_roles *roles, const char *name);
// Finds every column, once the sheet has its header.
sfit_status sfit_roles_bind(sfit_roles *roles, sfit_error *error);
void sfit_roles_free(sfit_roles *roles);

// Whether the features come from templates, at least in part.
bool sfit_has_templates(const sfit_value *features);

// Whether the present row is a candidate; any row is, without data.available.
sfit_status sfit_roles_available(const sfit_roles *roles, bool *available, sfit_error *error);
// The present row's cell for a role, or its cells joined by tabs. Null text if there is no such
// column. A missing cell is refused.
sfit_status sfit_roles_cell(sfit_roles *roles, sfit_column_role role, sfit_span *cell,
                            sfit_error *error);

#endif
