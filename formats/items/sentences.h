// SPDX-License-Identifier: GPL-3.0-or-later
// Input that has nothing but words, for a model that was trained on any format with templates.
#ifndef SFIT_FORMATS_ITEMS_SENTENCES_H
#define SFIT_FORMATS_ITEMS_SENTENCES_H

#include "formats/schema.h"

// Makes the schema read `input` in place of its own format: "words", a sentence a line, or "jsonl".
// It is refused if the model reads more than the words. The schema's settings do not change.
sfit_status sfit_schema_set_input(sfit_schema *schema, const char *input, sfit_error *error);

// The input that a file's name implies, or null.
const char *sfit_schema_input_of_path(const sfit_schema *schema, const char *path);

// The column that templates know the words by; SIZE_MAX without templates.
size_t sfit_schema_word_column(const sfit_schema *schema);

#endif
