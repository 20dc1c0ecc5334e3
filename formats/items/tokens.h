// SPDX-License-Identifier: GPL-3.0-or-later
// What the formats with templates share.
#ifndef SFIT_FORMATS_ITEMS_TOKENS_H
#define SFIT_FORMATS_ITEMS_TOKENS_H

#include "formats/templates/expander.h"

// What templates and presets may read.
typedef struct sfit_token_columns {
  bool arcs;
  size_t width;
  size_t label;
  size_t word; // SFIT_NONE if there are only numbers, and so no preset by default
  const size_t *tags;
  size_t tag_count;
} sfit_token_columns;

// Checks the templates and the preset, and keeps all their lines.
sfit_status sfit_tokens_keep(const sfit_schema_draft *draft, const sfit_token_columns *columns,
                             sfit_error *error);
// Compiles those lines, once the schema has its task, width and label column.
sfit_status sfit_tokens_load(sfit_schema *schema, sfit_error *error);
void sfit_tokens_describe(const sfit_schema *schema, sfit_buffer *text);

#endif
