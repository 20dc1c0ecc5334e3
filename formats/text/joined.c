// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/joined.h"

#include "core/base/memory.h"

#include <xxhash.h>

enum { MOST_HEADER_BYTES = 1 << 26 };

struct sfit_joined {
  const sfit_value *files;
  sfit_text_source source; // of the present file
  size_t index;
  sfit_lines *lines;
  bool ended;
  uint64_t hash;     // of the files before the present one
  sfit_buffer names; // "a.txt or b.txt"

  sfit_buffer header; // the first file's lines, each ended by LF, until its header ends
  bool has_header;
  bool (*is_remark)(sfit_span line);
};

void sfit_joined_close(sfit_joined *joined) {
  if (joined != NULL) {
    sfit_lines_close(joined->lines);
    sfit_buffer_free(&joined->names);
    sfit_buffer_free(&joined->header);
    free(joined);
  }
}

static sfit_status open_file(sfit_joined *self, sfit_error *error) {
  sfit_lines *next = NULL;
  self->source.path = self->files->items[self->index]->text;
  SFIT_TRY(sfit_lines_open_source(&self->source, &next, error));
  sfit_lines_close(self->lines);
  self->lines = next;
  return SFIT_OK;
}

sfit_status sfit_joined_open(const sfit_text_source *source, sfit_joined **joined,
                             sfit_error *error) {
  sfit_joined *self = *joined = sfit_allocate(1, sizeof *self);
  if (self == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->files = source->files;
  self->source = *source;
  self->source.files = NULL;
  const size_t count = self->files->count;
  sfit_buffer_print(&self->names, "%s or %s", self->files->items[0]->text,
                    count == 2 ? self->files->items[1]->text : "a file listed after it");
  const sfit_status status =
      self->names.failed ? SFIT_OUT_OF_MEMORY(error) : open_file(self, error);
  if (status != SFIT_OK) {
    sfit_joined_close(self);
    *joined = NULL;
  }
  return status;
}

static bool is_significant(const sfit_joined *self, sfit_span line) {
  return line.length > 0 && (self->is_remark == NULL || !self->is_remark(line));
}

// Reads a later file's header, which must be the first file's.
static sfit_status skip_header(sfit_joined *self, sfit_error *error) {
  for (sfit_span rest = {self->header.bytes, self->header.length}; rest.length > 0;) {
    const sfit_span wanted = sfit_span_field(&rest, '\n');
    if (!is_significant(self, wanted)) {
      continue;
    }
    sfit_line line;
    sfit_span found;
    do {
      SFIT_TRY(sfit_lines_next(self->lines, &line, error));
      found = sfit_span_trim(line.composed);
    } while (line.text != NULL && !is_significant(self, found));
    if (found.length != wanted.length || memcmp(found.text, wanted.text, found.length) != 0) {
      return SFIT_REFUSE(
          error, ((sfit_place){self->source.path, line.number, 0}),
          "the header differs from that of %s, which has '%.*s' here; give the files "
          "of a list the same header",
          self->files->items[0]->text, SFIT_SHOWN(wanted));
    }
  }
  return SFIT_OK;
}

sfit_status sfit_joined_next(sfit_joined *joined, sfit_line *line, sfit_error *error) {
  SFIT_TRY(sfit_lines_next(joined->lines, line, error));
  if (line->text != NULL) {
    if (joined->index == 0 && !joined->has_header && joined->header.length < MOST_HEADER_BYTES) {
      sfit_span_append(&joined->header, sfit_span_trim(line->composed));
      sfit_buffer_add(&joined->header, "\n", 1);
    }
    return sfit_buffer_status(&joined->header, error);
  }
  if (line->number == 0) {
    return SFIT_REFUSE(error, ((sfit_place){joined->source.path, 0, 0}),
                       "this file is empty; check the path, or take it off the list");
  }
  joined->ended = joined->index + 1 == joined->files->count;
  if (joined->ended) {
    return SFIT_OK;
  }
  joined->hash = sfit_joined_hash(joined);
  joined->index++;
  SFIT_TRY(open_file(joined, error));
  *line = (sfit_line){.text = "", .composed = {"", 0}};
  if (!joined->has_header) {
    sfit_buffer_free(&joined->header);
  }
  return skip_header(joined, error);
}

void sfit_joined_end_header(sfit_joined *joined, bool (*is_remark)(sfit_span line)) {
  joined->has_header = true;
  joined->is_remark = is_remark;
}

const char *sfit_joined_name(const sfit_joined *joined) {
  return joined->ended ? joined->names.bytes : joined->source.path;
}

const char *sfit_joined_whole_name(const sfit_joined *joined) {
  return joined->names.bytes;
}

uint64_t sfit_joined_hash(const sfit_joined *joined) {
  const uint64_t own = sfit_lines_hash(joined->lines);
  return XXH3_64bits_withSeed(&own, sizeof own, joined->hash);
}
