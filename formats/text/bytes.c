// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/bytes.h"

#include "core/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
  BLOCK = 1 << 16,
  GZIP_ONLY = 16 + MAX_WBITS,
  GROWTH_SAMPLE = 1 << 20, // the gunzipped bytes from which the whole file's size is estimated
};

// Where the next stored byte stands.
typedef enum stage { UNDECIDED, PLAIN, IN_MEMBER, AFTER_MEMBER } stage;

struct sfit_bytes {
  sfit_place place;
  int file;         // -1 for memory
  sfit_span memory; // what is left of it
  bool pipe;
  bool drained; // the last stored byte is in `block`
  size_t size;  // as stored; 0 for a pipe
  size_t taken; // stored bytes so far
  size_t given; // gunzipped bytes so far
  stage stage;
  bool more;       // zlib filled the caller's room, so it may have more without new input
  z_stream stream; // its next_in and avail_in are the unused part of `block`, in any stage
  size_t block_size;
  unsigned char block[];
};

static sfit_status open_file(sfit_bytes *self, const char *path, sfit_error *error) {
  struct stat status;
  self->file = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_RDONLY | O_CLOEXEC);
  if (self->file < 0 || fstat(self->file, &status) != 0) {
    return SFIT_REFUSE(error, self->place, "cannot open it: %s; check the path", strerror(errno));
  }
  self->pipe = !S_ISREG(status.st_mode);
  self->size = self->pipe ? 0 : (size_t)status.st_size;
  return SFIT_OK;
}

sfit_status sfit_bytes_open(const sfit_text_source *source, const char *name, sfit_bytes **bytes,
                            sfit_error *error) {
  const size_t block_size =
      source->memory.text != NULL ? sfit_min(BLOCK, source->memory.length + 1) : BLOCK;
  sfit_bytes *self = *bytes = sfit_allocate(1, sizeof *self + block_size);
  if (self == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->place.file = name;
  self->block_size = block_size;
  self->file = -1;
  self->memory = source->memory;
  self->size = source->memory.length;
  self->stream.next_in = self->block;
  const sfit_status status =
      source->memory.text == NULL ? open_file(self, source->path, error) : SFIT_OK;
  if (status != SFIT_OK) {
    sfit_bytes_close(self);
    *bytes = NULL;
  }
  return status;
}

void sfit_bytes_close(sfit_bytes *bytes) {
  if (bytes == NULL) {
    return;
  }
  if (bytes->stage >= IN_MEMBER) {
    inflateEnd(&bytes->stream);
  }
  if (bytes->file >= 0) {
    close(bytes->file);
  }
  free(bytes);
}

// It takes two bytes to recognise gzip.
static bool needs_input(const sfit_bytes *self) {
  const z_stream *stream = &self->stream;
  const bool half_magic = stream->avail_in == 1 && stream->next_in[0] == 0x1f &&
                          (self->stage == UNDECIDED || self->stage == AFTER_MEMBER);
  return !self->drained && !self->more && (stream->avail_in == 0 || half_magic);
}

static sfit_status fill_block(sfit_bytes *self, sfit_error *error) {
  z_stream *stream = &self->stream;
  memmove(self->block, stream->next_in, stream->avail_in);
  unsigned char *to = self->block + stream->avail_in;
  size_t count = self->block_size - stream->avail_in;
  if (self->file >= 0) {
    const ssize_t result = read(self->file, to, count);
    if (result < 0) {
      return SFIT_REFUSE(error, self->place, "cannot read it: %s; check the path", strerror(errno));
    }
    count = (size_t)result;
  } else {
    count = sfit_min(count, self->memory.length);
    memcpy(to, self->memory.text, count);
    self->memory = sfit_span_from(self->memory, count);
  }
  stream->next_in = self->block;
  stream->avail_in += (unsigned)count;
  self->taken += count;
  self->drained = count == 0;
  return SFIT_OK;
}

// Decides what follows at the start, or after a gzip member. As for gzip, zeros there are padding.
static sfit_status start_member(sfit_bytes *self, sfit_error *error) {
  z_stream *stream = &self->stream;
  const bool first = self->stage == UNDECIDED;
  for (; !first && stream->avail_in > 0 && stream->next_in[0] == 0; stream->avail_in--) {
    stream->next_in++;
  }
  if (stream->avail_in == 0 || needs_input(self)) {
    return SFIT_OK;
  }
  if (stream->avail_in >= 2 && memcmp(stream->next_in, "\x1f\x8b", 2) == 0) {
    if ((first ? inflateInit2(stream, GZIP_ONLY) : inflateReset(stream)) != Z_OK) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    self->stage = IN_MEMBER;
    return SFIT_OK;
  }
  if (!first) {
    return SFIT_REFUSE(error, self->place,
                       "other bytes follow the gzip data, from byte %zu on; if they were appended, "
                       "gunzip the file first and append them to the result",
                       self->taken - stream->avail_in + 1);
  }
  self->stage = PLAIN;
  return SFIT_OK;
}

// Goes by the growth so far, to refuse the file before its text has been made into examples.
static sfit_status check_growth(const sfit_bytes *self, sfit_error *error) {
  const double growth = (double)self->given / (double)(self->taken - self->stream.avail_in);
  if (self->given > GROWTH_SAMPLE && growth > SFIT_MAX_GUNZIP_FACTOR &&
      growth * (double)self->size > SFIT_FREE_GUNZIP_BYTES) {
    return SFIT_REFUSE(error, self->place,
                       "this gzip file grows over %d times, which is the limit; if it is sound, "
                       "gunzip it first",
                       SFIT_MAX_GUNZIP_FACTOR);
  }
  return SFIT_OK;
}

static sfit_status gunzip(sfit_bytes *self, char *to, size_t room, size_t *length,
                          sfit_error *error) {
  z_stream *stream = &self->stream;
  stream->next_out = (unsigned char *)to;
  stream->avail_out = (unsigned)room;
  const int result = inflate(stream, Z_NO_FLUSH);
  if (result == Z_MEM_ERROR) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const bool waiting = result == Z_BUF_ERROR && !self->drained;
  if (result != Z_OK && result != Z_STREAM_END && !waiting) {
    return SFIT_REFUSE(error, self->place, "this gzip file is damaged or cut short; copy it again");
  }
  *length = room - stream->avail_out;
  self->given += *length;
  self->more = result == Z_OK && stream->avail_out == 0;
  self->stage = result == Z_STREAM_END ? AFTER_MEMBER : IN_MEMBER;
  return check_growth(self, error);
}

sfit_status sfit_bytes_read(sfit_bytes *bytes, char *to, size_t room, size_t *length, bool *ended,
                            sfit_error *error) {
  z_stream *stream = &bytes->stream;
  *length = 0;
  if (needs_input(bytes)) {
    SFIT_TRY(fill_block(bytes, error));
  }
  if (bytes->stage == UNDECIDED || bytes->stage == AFTER_MEMBER) {
    SFIT_TRY(start_member(bytes, error));
  }
  *ended = bytes->drained && stream->avail_in == 0 && bytes->stage != IN_MEMBER;
  if (bytes->stage == IN_MEMBER) {
    return gunzip(bytes, to, room, length, error);
  }
  if (bytes->stage == PLAIN) {
    *length = sfit_min(room, stream->avail_in);
    memcpy(to, stream->next_in, *length);
    stream->next_in += *length;
    stream->avail_in -= (unsigned)*length;
  }
  return SFIT_OK;
}

bool sfit_bytes_is_pipe(const sfit_bytes *bytes) {
  return bytes->pipe;
}

bool sfit_bytes_ready(const sfit_bytes *bytes) {
  struct pollfd input = {.fd = bytes->file, .events = POLLIN};
  return !bytes->pipe || !needs_input(bytes) || poll(&input, 1, 0) > 0;
}
