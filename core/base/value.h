// SPDX-License-Identifier: GPL-3.0-or-later
// Settings as a tree of scalars, lists and maps, each with the place where the user wrote it.
// Scalars stay text until an option table gives them a type. Whoever builds a tree from input
// bounds its depth, since copying and freeing recurse.
#ifndef SFIT_CORE_BASE_VALUE_H
#define SFIT_CORE_BASE_VALUE_H

#include "core/base/error.h"

#include <stdbool.h>

typedef enum sfit_value_kind { SFIT_VALUE_SCALAR, SFIT_VALUE_LIST, SFIT_VALUE_MAP } sfit_value_kind;

// A value owns everything that it points to, the file name in its places included.
typedef struct sfit_value {
  sfit_value_kind kind;
  char *text; // of a scalar
  char *key;  // of a map's entry
  struct sfit_value **items;
  size_t count;
  size_t capacity;
  sfit_place place;
  sfit_place key_place; // shares its file with `place`
} sfit_value;

// These return null if no memory is left. `text` is for a scalar.
sfit_value *sfit_value_create(sfit_value_kind kind, const char *text, sfit_place place);
sfit_value *sfit_value_copy(const sfit_value *value);
void sfit_value_free(sfit_value *value);

// Each takes `item` over, also when it fails. A null item fails, so that a call can wrap
// sfit_value_create. Putting replaces an entry with the same key.
sfit_status sfit_value_append(sfit_value *list, sfit_value *item, sfit_error *error);
sfit_status sfit_value_put(sfit_value *map, const char *key, sfit_value *item, sfit_error *error);
sfit_status sfit_value_put_text(sfit_value *map, const char *key, const char *text,
                                sfit_error *error);
void sfit_value_remove(sfit_value *map, const char *key);

// The entry, or null, also if `map` is null or no map.
sfit_value *sfit_value_get(const sfit_value *map, const char *key);
// Where the entry stands or, without one, the map.
sfit_place sfit_value_place(const sfit_value *map, const char *key);

// An entry as a type. `fallback` stands in for one that is absent or not of that type, which
// sfit_options_apply has ruled out for checked settings.
const char *sfit_value_text(const sfit_value *map, const char *key, const char *fallback);
double sfit_value_number(const sfit_value *map, const char *key, double fallback);
bool sfit_value_flag(const sfit_value *map, const char *key, bool fallback);

// true/false, yes/no or on/off, in any case.
bool sfit_flag_parse(const char *text, bool *flag);

#endif
