// SPDX-License-Identifier: GPL-3.0-or-later
// The container of models and checkpoints: a checksummed list of tagged, versioned sections.
#ifndef SFIT_CORE_STORE_SECTIONS_H
#define SFIT_CORE_STORE_SECTIONS_H

#include "core/base/value.h"
#include "core/store/file.h"

typedef struct sfit_section {
  char tag[9]; // up to 8 letters
  uint64_t version;
  bool required; // a reader that does not know it must refuse the file
  sfit_cursor body;
} sfit_section;

// `kind` is "model" or "checkpoint". Failures surface when the file is finished.
void sfit_sections_write(sfit_file *file, const char *kind, const sfit_section *sections,
                         size_t count);
// The same, appended to a buffer.
void sfit_sections_append(sfit_buffer *bytes, const char *kind, const sfit_section *sections,
                          size_t count);

// Whether the bytes start like such a file, of any kind.
bool sfit_sections_recognize(const sfit_buffer *bytes);

// `wanted` gives the tags that the caller knows, with the newest version that it reads and whether
// it needs them. Each gets its stored version and its body, which points into `bytes`, or a null
// body if it is absent. A damaged file and an unknown required section are refused.
sfit_status sfit_sections_read(const sfit_buffer *bytes, const char *path, const char *kind,
                               sfit_section *wanted, size_t count, sfit_error *error);

// A tree of settings within a section, without its places. Null, with the cursor failed, if
// damaged; null alone if no memory is left.
void sfit_buffer_add_value(sfit_buffer *buffer, const sfit_value *value);
sfit_value *sfit_cursor_value(sfit_cursor *cursor);

#endif
