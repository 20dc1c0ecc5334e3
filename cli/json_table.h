// SPDX-License-Identifier: GPL-3.0-or-later
// Results that are JSON, shown to a person.
#ifndef SFIT_CLI_JSON_TABLE_H
#define SFIT_CLI_JSON_TABLE_H

#include "core/base/grid.h"

#include <jansson.h>

typedef enum sfit_digits { SFIT_FOUR_DECIMALS, SFIT_SIX_DIGITS } sfit_digits;

// Adds a cell: null as "n/a", true as a star, a list with spaces between its items.
void sfit_grid_add_json(sfit_grid *grid, const json_t *value, sfit_digits digits);

// Appends a blank line and a table of a list of objects, with a column for each letter of `align`
// and its key as the title.
void sfit_json_table_print(const json_t *rows, const char *align, const char *const *keys,
                           sfit_digits digits, sfit_buffer *text);

// A new list of the few rows whose `key` is furthest from 0, in that order; null if no memory is
// left.
json_t *sfit_json_largest(const json_t *rows, const char *key, size_t count);

// An item among its neighbours, as "before [item] after", from an object with those three keys.
json_t *sfit_json_context(const json_t *place);

#endif
