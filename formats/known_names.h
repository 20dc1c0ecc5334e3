// SPDX-License-Identifier: GPL-3.0-or-later
// What a model's attributes say of its training data, whatever their weights are.
#ifndef SFIT_FORMATS_KNOWN_NAMES_H
#define SFIT_FORMATS_KNOWN_NAMES_H

#include "core/data/vocabulary.h"
#include "formats/schema.h"

// Sets `marks`, which has a place for each attribute of an item, where that is the item's own word.
// False if no template gives just the word, as written or in lower case.
bool sfit_schema_mark_words(const sfit_schema *schema, const sfit_vocabulary *vocabulary,
                            bool *marks);

// Sets `marks` for the source's attributes that reading and scoring a file rely on: the known
// words, a table's columns and categories, and those that show a column to have had values. False
// if no memory is left.
bool sfit_schema_mark_needed(const sfit_schema *schema, const sfit_vocabulary *vocabulary,
                             sfit_source source, bool *marks);

#endif
