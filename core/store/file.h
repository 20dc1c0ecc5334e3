// SPDX-License-Identifier: GPL-3.0-or-later
// Files that are whole or absent: written aside, synced, then renamed.
#ifndef SFIT_CORE_STORE_FILE_H
#define SFIT_CORE_STORE_FILE_H

#include "core/base/buffer.h"

// A file being written. Like a buffer it remembers a failure, which finishing reports.
typedef struct sfit_file sfit_file;

sfit_status sfit_file_begin(const char *path, sfit_file **file, sfit_error *error);
void sfit_file_write(sfit_file *file, const void *bytes, size_t length);
// Flushes and syncs, and leaves the older file in place. Finish all files of a set before
// publishing any, so that a failed write replaces none.
sfit_status sfit_file_finish(sfit_file *file, sfit_error *error);
// Its temporary name.
const char *sfit_file_aside(const sfit_file *file);
// Finishes if need be, renames, and syncs the folder.
sfit_status sfit_file_publish(sfit_file *file, sfit_error *error);
// Removes what was not published. Takes null.
void sfit_file_free(sfit_file *file);

// All of the above at once.
sfit_status sfit_file_store(const char *path, const sfit_buffer *bytes, sfit_error *error);
// Appends a whole file of at most `limit` bytes.
sfit_status sfit_file_load(const char *path, size_t limit, sfit_buffer *bytes, sfit_error *error);

#endif
