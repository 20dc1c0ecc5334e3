// SPDX-License-Identifier: GPL-3.0-or-later
// Building JSON from values that jansson would refuse. All of these take and give null for a failed
// allocation, so a whole tree needs one check.
#ifndef SFIT_CORE_BASE_JSON_H
#define SFIT_CORE_BASE_JSON_H

#include "core/base/buffer.h"

#include <jansson.h>

// JSON's null for what is not finite.
json_t *sfit_json_number(double number);
// The same, but an integer where the number is whole: for sums of example weights.
json_t *sfit_json_count(double count);
// Bytes that are not UTF-8 are spelt out.
json_t *sfit_json_text(const char *text);

// Each takes `item` over. On failure it frees the container and leaves null in its place.
void sfit_json_put(json_t **object, const char *key, json_t *item);
void sfit_json_append(json_t **array, json_t *item);

// Appends the value and a newline. A failure, or a null value, is left in `text`.
void sfit_json_print(const json_t *value, size_t flags, sfit_buffer *text);

#endif
