// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/lines.h"

#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "formats/text/bytes.h"
#include "formats/text/joined.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>
#include <xxhash.h>

enum { BLOCK = 1 << 16, MOST_BYTES_PER_BYTE = 16 }; // what iconv can make of one byte, with room

struct sfit_lines {
  sfit_joined *joined; // for a list of files; then nothing else is used
  char *name;
  char *encoding; // null for UTF-8
  const char *encoding_setting;
  bool joins_only;
  bool verbatim;
  sfit_bytes *bytes;
  iconv_t decoder; // open if `decoded` is set
  XXH3_state_t *hash;
  bool started; // some bytes were read
  char raw[BLOCK];
  size_t raw_left; // the start of a character that the last block cut
  char *decoded;
  size_t returns; // carriage returns just read, whose meaning the next byte decides

  sfit_buffer text; // decoded, with LF for every line end
  size_t start;     // of the next line
  size_t searched;  // no LF stands between `start` and here
  size_t plain;     // from here on the text is ASCII with no NUL, and needs no check
  size_t number;
  sfit_buffer composed; // of the last line
  bool ended;
  bool undecodable; // the text ends early, at bytes that iconv refused
};

static sfit_status open_decoder(sfit_lines *lines, const char *encoding, sfit_error *error) {
  if (encoding == NULL || strcasecmp(encoding, "UTF-8") == 0 || strcasecmp(encoding, "UTF8") == 0) {
    return SFIT_OK;
  }
  lines->decoder = iconv_open("UTF-8", encoding);
  if ((intptr_t)lines->decoder == -1) {
    return errno == ENOMEM ? SFIT_OUT_OF_MEMORY(error)
                           : SFIT_FAIL(error, SFIT_INVALID,
                                       "%s is '%s', which is not known; `iconv -l` lists the names",
                                       lines->encoding_setting, encoding);
  }
  lines->decoded = malloc((size_t)BLOCK * MOST_BYTES_PER_BYTE);
  if (lines->decoded == NULL) {
    iconv_close(lines->decoder);
    return SFIT_OUT_OF_MEMORY(error);
  }
  lines->encoding = strdup(encoding);
  return lines->encoding != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status open_bytes(sfit_lines *lines, const sfit_text_source *source,
                              sfit_error *error) {
  const bool piped = source->memory.text == NULL && strcmp(source->path, "-") == 0;
  lines->name = strdup(piped ? "standard input" : source->path);
  lines->hash = XXH3_createState();
  if (lines->name == NULL || lines->hash == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  XXH3_64bits_reset(lines->hash);
  lines->joins_only = source->joins_only;
  lines->verbatim = source->verbatim;
  lines->encoding_setting =
      source->encoding_setting != NULL ? source->encoding_setting : "data.encoding";
  return sfit_bytes_open(source, lines->name, &lines->bytes, error);
}

sfit_status sfit_lines_open_source(const sfit_text_source *source, sfit_lines **lines,
                                   sfit_error *error) {
  *lines = sfit_allocate(1, sizeof **lines);
  if (*lines == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const bool list = source->files != NULL && source->files->count > 1;
  sfit_status status =
      list ? sfit_joined_open(source, &(*lines)->joined, error) : open_bytes(*lines, source, error);
  if (status == SFIT_OK && !list) {
    status = open_decoder(*lines, source->encoding, error);
  }
  if (status != SFIT_OK) {
    sfit_lines_close(*lines);
    *lines = NULL;
  }
  return status;
}

sfit_status sfit_lines_open(const char *path, const char *encoding, sfit_lines **lines,
                            sfit_error *error) {
  const sfit_text_source source = {.path = path, .encoding = encoding};
  return sfit_lines_open_source(&source, lines, error);
}

void sfit_lines_close(sfit_lines *lines) {
  if (lines == NULL) {
    return;
  }
  sfit_joined_close(lines->joined);
  sfit_bytes_close(lines->bytes);
  if (lines->decoded != NULL) {
    iconv_close(lines->decoder);
  }
  XXH3_freeState(lines->hash);
  sfit_buffer_free(&lines->text);
  sfit_buffer_free(&lines->composed);
  free(lines->decoded);
  free(lines->encoding);
  free(lines->name);
  free(lines);
}

// Names the kinds of file that people mistake for data, so that nobody is sent to data.encoding.
static sfit_status refuse_known_binary(const sfit_lines *lines, size_t length, sfit_error *error) {
  static const struct {
    size_t offset;
    const char *magic;
    const char *message;
  } kinds[] = {
      {4, "1AY&SY", "this is a bzip2 file; unpack it with bunzip2"},
      {0, "\3757zXZ", "this is an xz file; unpack it with unxz"},
      {0, "\x28\xb5\x2f\xfd", "this is a zstd file; unpack it with unzstd"},
      {0, "\x1f\x8b\x08", "this file was gzipped twice; gunzip it once"},
      {0, "PK\3\4", "this is a zip archive or a workbook; unzip it, or save the sheet as CSV"},
      {0, "\xd0\xcf\x11\xe0", "this is a workbook; save the sheet as CSV"},
      {0, "PAR1\x15", "this is a Parquet file; save it as CSV or as JSON lines"},
      {0, "\x89SFIT\r\n", "this is an sfit model or checkpoint, not text; check the path"},
  };
  const sfit_place place = {lines->name, 0, 0};
  for (size_t k = 0; k < SFIT_COUNT_OF(kinds); k++) {
    const size_t size = strlen(kinds[k].magic);
    if (kinds[k].offset + size <= length &&
        memcmp(lines->raw + kinds[k].offset, kinds[k].magic, size) == 0) {
      return SFIT_REFUSE(error, place, "%s", kinds[k].message);
    }
  }
  enum { TAR_MAGIC = 256 }; // the NUL that ends a tar header's last name
  if (length > TAR_MAGIC + 6 && memcmp(lines->raw + TAR_MAGIC, "\0ustar", 6) == 0) {
    return SFIT_REFUSE(error, place, "this is a tar archive; unpack it with tar");
  }
  // Four NULs together are no character, even in UTF-32.
  if (lines->decoded == NULL && memmem(lines->raw, length, "\0\0\0\0", 4) != NULL &&
      memchr(lines->raw, '\0', sfit_min(length, 16)) != NULL) {
    return SFIT_REFUSE(error, place,
                       "this is a binary file, not text; check the path, or export the data as "
                       "text");
  }
  return SFIT_OK;
}

// Reads the next block behind the bytes left in `raw`.
static sfit_status read_block(sfit_lines *lines, size_t *length, sfit_error *error) {
  char *room = lines->raw + lines->raw_left;
  SFIT_TRY(
      sfit_bytes_read(lines->bytes, room, BLOCK - lines->raw_left, length, &lines->ended, error));
  XXH3_64bits_update(lines->hash, room, *length);
  const bool first = !lines->started;
  lines->started |= *length > 0;
  return first ? refuse_known_binary(lines, *length, error) : SFIT_OK;
}

// Returns the length of what `decoded` then holds.
static size_t decode(sfit_lines *lines, size_t length) {
  char *from = lines->raw;
  char *to = lines->decoded;
  size_t left = lines->raw_left + length;
  size_t room = (size_t)BLOCK * MOST_BYTES_PER_BYTE;
  // At the end, a null input draws out any character that iconv held back.
  if (iconv(lines->decoder, left > 0 ? &from : NULL, &left, &to, &room) == (size_t)-1) {
    lines->undecodable = errno != EINVAL || lines->ended;
  }
  memmove(lines->raw, from, left);
  lines->raw_left = left;
  return (size_t)(to - lines->decoded);
}

static void end_returns(sfit_lines *lines) {
  for (; lines->returns > 0; lines->returns--) {
    sfit_buffer_add(&lines->text, "\n", 1);
  }
}

// Any CRs before an LF belong to it, since CRLF written in Windows' text mode becomes CR CR LF.
static void add_text(sfit_lines *lines, const char *bytes, size_t length) {
  for (const char *end = bytes + length; bytes < end;) {
    const char *next = memchr(bytes, '\r', (size_t)(end - bytes));
    const size_t run = (size_t)((next != NULL ? next : end) - bytes);
    if (run > 0) {
      lines->returns = bytes[0] == '\n' ? 0 : lines->returns;
      end_returns(lines);
      sfit_buffer_add(&lines->text, bytes, run);
    }
    lines->returns += next != NULL;
    bytes += run + (next != NULL);
  }
}

static bool is_plain(const char *bytes, size_t length) {
  unsigned char seen = 0;
  for (size_t i = 0; i < length; i++) {
    seen |= (unsigned char)(bytes[i] | (bytes[i] - 1)); // sets the top bit for a NUL too
  }
  return seen < 0x80;
}

// Windows' `copy a+b` ends its output with Ctrl-Z.
static void end_text(sfit_lines *lines) {
  sfit_buffer *text = &lines->text;
  end_returns(lines);
  if (lines->undecodable || text->length == 0) {
    return;
  }
  char *last = &text->bytes[text->length - 1];
  if (*last == '\x1a') {
    *last = '\n';
    lines->searched = 0;
  }
  sfit_buffer_add(text, "\n", *last != '\n');
}

static sfit_status refill(sfit_lines *lines, sfit_error *error) {
  sfit_buffer *text = &lines->text;
  if (lines->start > 0) {
    text->length -= lines->start;
    memmove(text->bytes, text->bytes + lines->start, text->length);
    lines->plain -= sfit_min(lines->plain, lines->start);
    lines->start = 0;
  }
  lines->searched = text->length;
  if (text->length + lines->returns > SFIT_MAX_LINE_BYTES) {
    return SFIT_REFUSE(error, ((sfit_place){lines->name, lines->number + 1, 0}),
                       "this line is longer than %d MB, which is the limit; check that the file "
                       "is text",
                       SFIT_MAX_LINE_BYTES >> 20);
  }
  size_t length = 0;
  SFIT_TRY(read_block(lines, &length, error));
  if (length == 0 && !lines->ended) {
    return SFIT_OK;
  }
  const char *bytes = lines->decoded != NULL ? lines->decoded : lines->raw;
  const size_t count = lines->decoded != NULL ? decode(lines, length) : length;
  add_text(lines, bytes, count);
  lines->ended |= lines->undecodable;
  if (lines->ended) {
    end_text(lines);
  }
  lines->plain = is_plain(bytes, count) ? lines->plain : text->length;
  return sfit_buffer_status(text, error);
}

static sfit_status refuse_bytes(const sfit_lines *lines, size_t line, size_t column,
                                sfit_error *error) {
  if (lines->encoding_setting[0] == '\0') {
    return SFIT_REFUSE(error, ((sfit_place){lines->name, line, column}),
                       "this is not UTF-8 text; save the file as plain UTF-8 text");
  }
  return SFIT_REFUSE(error, ((sfit_place){lines->name, line, column}),
                     "this is not %s text; set %s to the file's encoding, such as "
                     "windows-1252 or UTF-16, or save it as plain UTF-8 text",
                     lines->encoding != NULL ? lines->encoding : "UTF-8", lines->encoding_setting);
}

static sfit_status check_line(sfit_lines *lines, sfit_line *line, sfit_error *error) {
  const uint8_t *bytes = (const uint8_t *)line->text;
  bool may_change = false; // NFC leaves text alone if all of it is below U+0300
  for (size_t i = 0, column = 1; i < line->length; column++) {
    int32_t character = bytes[i];
    const ptrdiff_t size =
        character < 0x80 ? 1
                         : utf8proc_iterate(bytes + i, (ptrdiff_t)(line->length - i), &character);
    if (size <= 0 || (character == 0 && lines->encoding_setting[0] == '\0')) {
      return refuse_bytes(lines, line->number, column, error);
    }
    if (character == 0) {
      return SFIT_REFUSE(error, ((sfit_place){lines->name, line->number, column}),
                         "this is a NUL byte; remove it, save a workbook as CSV, or for UTF-16 "
                         "text set %s to UTF-16",
                         lines->encoding_setting);
    }
    may_change |= character >= 0x300;
    i += (size_t)size;
  }
  // On any line, because files get joined end to end.
  while (strncmp(line->text, "\xef\xbb\xbf", 3) == 0) {
    line->text += 3;
    line->length -= 3;
  }
  line->composed = (sfit_span){line->text, line->length};
  if (sfit_span_trim_cell(line->composed).length == 0) {
    line->composed.length = 0;
  } else if (may_change && !lines->verbatim) {
    line->composed = lines->joins_only ? sfit_span_join_accents(line->composed, &lines->composed)
                                       : sfit_span_compose(line->composed, &lines->composed);
  }
  return sfit_buffer_status(&lines->composed, error);
}

sfit_status sfit_lines_next(sfit_lines *lines, sfit_line *line, sfit_error *error) {
  if (lines->joined != NULL) {
    return sfit_joined_next(lines->joined, line, error);
  }
  const sfit_buffer *text = &lines->text;
  char *end = NULL;
  while (lines->searched == text->length ||
         (end = memchr(text->bytes + lines->searched, '\n', text->length - lines->searched)) ==
             NULL) {
    if (lines->ended) {
      *line = (sfit_line){.number = lines->number, .composed = {"", 0}};
      return lines->undecodable ? refuse_bytes(lines, lines->number + 1, 0, error) : SFIT_OK;
    }
    SFIT_TRY(refill(lines, error));
  }
  const size_t start = lines->start;
  *end = '\0';
  const sfit_span found = {text->bytes + start, (size_t)(end - text->bytes) - start};
  *line = (sfit_line){found.text, found.length, ++lines->number, found};
  lines->start = lines->searched = start + line->length + 1;
  const bool plain = start >= lines->plain || is_plain(found.text, found.length);
  return plain ? SFIT_OK : check_line(lines, line, error);
}

sfit_status sfit_lines_ready(sfit_lines *lines, bool keep_line, bool *ready, sfit_error *error) {
  *ready = true;
  while (lines->joined == NULL && sfit_bytes_is_pipe(lines->bytes) && !lines->ended &&
         lines->text.length - lines->start < SFIT_READY_BYTES) {
    if (keep_line || !sfit_bytes_ready(lines->bytes)) {
      *ready = false;
      break;
    }
    SFIT_TRY(refill(lines, error));
    lines->searched = lines->start; // whole lines may be waiting
  }
  return SFIT_OK;
}

void sfit_lines_end_header(sfit_lines *lines, bool (*is_remark)(sfit_span line)) {
  if (lines->joined != NULL) {
    sfit_joined_end_header(lines->joined, is_remark);
  }
}

const char *sfit_lines_name(const sfit_lines *lines) {
  return lines->joined != NULL ? sfit_joined_name(lines->joined) : lines->name;
}

const char *sfit_lines_whole_name(const sfit_lines *lines) {
  return lines->joined != NULL ? sfit_joined_whole_name(lines->joined) : lines->name;
}

uint64_t sfit_lines_hash(const sfit_lines *lines) {
  return lines->joined != NULL ? sfit_joined_hash(lines->joined) : XXH3_64bits_digest(lines->hash);
}
