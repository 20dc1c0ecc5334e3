// SPDX-License-Identifier: GPL-3.0-or-later
// The lines of several files in turn, with a blank line between two. Used by lines.c, whose
// functions of the same names say what these do.
#ifndef SFIT_FORMATS_TEXT_JOINED_H
#define SFIT_FORMATS_TEXT_JOINED_H

#include "formats/text/lines.h"

typedef struct sfit_joined sfit_joined;

sfit_status sfit_joined_open(const sfit_text_source *source, sfit_joined **joined,
                             sfit_error *error);
sfit_status sfit_joined_next(sfit_joined *joined, sfit_line *line, sfit_error *error);
void sfit_joined_end_header(sfit_joined *joined, bool (*is_remark)(sfit_span line));
const char *sfit_joined_name(const sfit_joined *joined);
const char *sfit_joined_whole_name(const sfit_joined *joined);
uint64_t sfit_joined_hash(const sfit_joined *joined);
void sfit_joined_close(sfit_joined *joined);

#endif
