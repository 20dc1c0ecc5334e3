// SPDX-License-Identifier: GPL-3.0-or-later
// The bytes of a file, a pipe or a piece of memory, gunzipped if they are gzip. Used by lines.c.
#ifndef SFIT_FORMATS_TEXT_BYTES_H
#define SFIT_FORMATS_TEXT_BYTES_H

#include "formats/text/lines.h"

typedef struct sfit_bytes sfit_bytes;

// `name` is for messages, and is borrowed.
sfit_status sfit_bytes_open(const sfit_text_source *source, const char *name, sfit_bytes **bytes,
                            sfit_error *error);
void sfit_bytes_close(sfit_bytes *bytes);

// Gives up to `room` bytes. It waits for a pipe at most once, so `length` may be 0 before the end.
sfit_status sfit_bytes_read(sfit_bytes *bytes, char *to, size_t room, size_t *length, bool *ended,
                            sfit_error *error);
// Whether it is neither a regular file nor memory, so that reading may have to wait.
bool sfit_bytes_is_pipe(const sfit_bytes *bytes);
// Whether the next read returns at once.
bool sfit_bytes_ready(const sfit_bytes *bytes);

#endif
