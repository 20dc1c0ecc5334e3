// SPDX-License-Identifier: GPL-3.0-or-later
// The one way that a text file is read: gunzipped, decoded to UTF-8 and cut into lines.
#ifndef SFIT_FORMATS_TEXT_LINES_H
#define SFIT_FORMATS_TEXT_LINES_H

#include "core/base/value.h"
#include "formats/text/span.h"

#include <stdint.h>

enum {
  SFIT_MAX_LINE_BYTES = 1 << 28,
  // A gzip file may grow to any size below SFIT_FREE_GUNZIP_BYTES, and past it by this factor.
  SFIT_MAX_GUNZIP_FACTOR = 500,
  SFIT_FREE_GUNZIP_BYTES = 1 << 27,
  SFIT_READY_BYTES = 1 << 14, // more than nearly any one example takes
};

typedef struct sfit_lines sfit_lines;

// Valid UTF-8 with no NUL, no byte order mark and no line end (LF, CRLF or CR).
typedef struct sfit_line {
  const char *text; // followed by a NUL, and valid until the next line; null at the file's end
  size_t length;
  size_t number; // from 1
  // The same in Unicode's NFC, so that names do not depend on how a system stores accents.
  // It too is followed by a NUL.
  sfit_span composed;
} sfit_line;

typedef struct sfit_text_source {
  const char *path;     // "-" is standard input. With `memory`, it is only the name in messages
  sfit_span memory;     // if its text is not null, these bytes are read; borrowed until the close
  const char *encoding; // an iconv name, or null for UTF-8
  // What messages tell the user to set: null for data.encoding, and "" if nothing can be set.
  const char *encoding_setting;
  bool joins_only; // compose by sfit_span_join_accents, for a model of format 1
  bool verbatim;   // do not compose at all, for an imported model
  // If it is a list of several paths, they are read in turn in place of `path`, with a blank line
  // between two. It is borrowed, and each file's lines count from 1.
  const sfit_value *files;
} sfit_text_source;

// The path in a setting that is one path or a list of them; null if there is none.
static inline const char *sfit_first_file(const sfit_value *files) {
  if (files == NULL) {
    return NULL;
  }
  return files->count > 0 ? files->items[0]->text : files->text;
}

sfit_status sfit_lines_open_source(const sfit_text_source *source, sfit_lines **lines,
                                   sfit_error *error);
// The same for a path and an encoding alone.
sfit_status sfit_lines_open(const char *path, const char *encoding, sfit_lines **lines,
                            sfit_error *error);
// From a pipe, a line is returned as soon as its LF has come.
sfit_status sfit_lines_next(sfit_lines *lines, sfit_line *line, sfit_error *error);
// Whether the next example can be had without waiting, so far as bytes can tell: the end has come,
// or SFIT_READY_BYTES are unread. That is always so for a file. For a pipe, the call takes in what
// has come, which ends the last line's validity, unless `keep_line` is set.
sfit_status sfit_lines_ready(sfit_lines *lines, bool keep_line, bool *ready, sfit_error *error);
void sfit_lines_close(sfit_lines *lines);

// Says that the lines so far were a header. The later files of a list must start with the same, but
// for remarks, and it is skipped there. `is_remark` may be null.
void sfit_lines_end_header(sfit_lines *lines, bool (*is_remark)(sfit_span line));

// The present file as messages name it, and the name for a line of any file in a list.
const char *sfit_lines_name(const sfit_lines *lines);
const char *sfit_lines_whole_name(const sfit_lines *lines);
// XXH3 of the bytes read so far, after gunzip.
uint64_t sfit_lines_hash(const sfit_lines *lines);

#endif
