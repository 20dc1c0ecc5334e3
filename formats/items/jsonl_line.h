// SPDX-License-Identifier: GPL-3.0-or-later
// A line of a JSON lines file, and its values as cells.
#ifndef SFIT_FORMATS_ITEMS_JSONL_LINE_H
#define SFIT_FORMATS_ITEMS_JSONL_LINE_H

#include "formats/format.h"

#include <jansson.h>

// `line` is as the file has it: in NFC, an accent could join the letter of an escape.
sfit_status sfit_jsonl_parse(sfit_span line, sfit_place place, json_t **record, sfit_error *error);

// For the readers of other formats.
bool sfit_jsonl_looks_like_object(sfit_span line);

// Whether it is a list with no list or object in it.
bool sfit_jsonl_is_column(const json_t *value);
// A string in NFC, or another scalar as JSON writes it. Null is empty. It may lie in `room`.
sfit_span sfit_jsonl_cell(const json_t *value, sfit_buffer *room);

#endif
