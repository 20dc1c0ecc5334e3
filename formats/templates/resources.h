// SPDX-License-Identifier: GPL-3.0-or-later
// The files that templates look words up in: word vectors, maps and lexicons. A schema and the
// models fitted with it share one copy, which is read-only once loaded.
#ifndef SFIT_FORMATS_TEMPLATES_RESOURCES_H
#define SFIT_FORMATS_TEMPLATES_RESOURCES_H

#include "core/base/names.h"
#include "core/base/value.h"
#include "core/data/vectors.h"
#include "formats/text/span.h"

#include <stdatomic.h>

enum {
  SFIT_MAX_RESOURCES = 256,
  SFIT_MAX_RESOURCE_NAME = 64,
  SFIT_MAX_DIMENSIONS = 10000,
  SFIT_MAX_ENTRY_WORDS = 100, // of a lexicon
};

// Models store these numbers.
typedef enum sfit_resource_kind {
  SFIT_RESOURCE_VECTORS,
  SFIT_RESOURCE_MAP,
  SFIT_RESOURCE_LEXICON,
  SFIT_RESOURCE_KINDS
} sfit_resource_kind;

// Each kind's key in `features`.
extern const char *const sfit_resource_keys[SFIT_RESOURCE_KINDS];

typedef struct sfit_resource {
  sfit_resource_kind kind;
  char name[SFIT_MAX_RESOURCE_NAME + 1];
  char *path;    // null in a loaded model
  uint64_t hash; // of that file
  bool used;     // something reads it; if not, it stays empty

  sfit_names keys;      // the words, or a lexicon's entries with one space between their words
  sfit_vectors vectors; // a row for each key
  sfit_names values;    // of a map
  uint32_t *value_of;   // [keys.count], into those
  sfit_names starts;    // of a lexicon: the first words of each longer entry
} sfit_resource;

typedef struct sfit_resources {
  atomic_size_t owners;
  bool loaded;
  size_t count;
  sfit_resource items[];
} sfit_resources;

// Lists those that `features` declares, and opens no file. Null stands for none, in every call.
sfit_status sfit_resources_declare(const sfit_value *features, sfit_resources **resources,
                                   sfit_error *error);
// Reads the files, unless that was done. A failure leaves them unread.
sfit_status sfit_resources_load(sfit_resources *resources, const sfit_warnings *warnings,
                                sfit_error *error);
// Adds an owner, who calls sfit_resources_free in turn.
sfit_resources *sfit_resources_share(sfit_resources *resources);
void sfit_resources_free(sfit_resources *resources);

// Null if there is none.
sfit_resource *sfit_resources_named(sfit_resources *resources, sfit_resource_kind kind,
                                    sfit_span name);

// The number of the key that is `text` or, failing that, `text` in lower case; or SFIT_NO_ID.
// Check `scratch` for a failed allocation.
uint32_t sfit_resource_find(const sfit_resource *resource, sfit_span text, sfit_buffer *scratch);

// A model's section. Reading fails the cursor if it is damaged.
void sfit_resources_write(const sfit_resources *resources, sfit_buffer *body);
sfit_status sfit_resources_read(sfit_cursor *cursor, sfit_resources **resources, sfit_error *error);

// For the files of this module.
sfit_resources *sfit_resources_create(size_t count); // zeroed, or null
sfit_status sfit_resource_read_file(sfit_resource *resource, sfit_error *error);
bool sfit_resource_list_starts(sfit_resource *lexicon); // false if no memory is left

#endif
