// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/text/lines.h"

#include "core/base/buffer.h"
#include "core/base/memory.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <utf8proc.h>
#include <xxhash.h>
#include <zlib.h>

enum { BLOCK = 1 << 16, MOST_BYTES_PER_BYTE = 16 }; // what iconv can make of one byte, with room

struct sfit_lines {
  char *name;
  char *encoding; // null for UTF-8
  gzFile file;
  iconv_t decoder; // open if `decoded` is set
  XXH3_state_t *hash;
  size_t bytes_read;
  bool may_scout; // `name` opens the file again, and that has not been done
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
    return errno == ENOMEM
               ? SFIT_OUT_OF_MEMORY(error)
               : SFIT_FAIL(error, SFIT_INVALID,
                           "data.encoding is '%s', which is not known; `iconv -l` lists the names",
                           encoding);
  }
  lines->decoded = malloc((size_t)BLOCK * MOST_BYTES_PER_BYTE);
  if (lines->decoded == NULL) {
    iconv_close(lines->decoder);
    return SFIT_OUT_OF_MEMORY(error);
  }
  lines->encoding = strdup(encoding);
  return lines->encoding != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status open_file(sfit_lines *lines, const char *path, sfit_error *error) {
  const bool piped = strcmp(path, "-") == 0;
  lines->name = strdup(piped ? "standard input" : path);
  lines->hash = XXH3_createState();
  if (lines->name == NULL || lines->hash == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  XXH3_64bits_reset(lines->hash);
  lines->may_scout = !piped;
  errno = 0;
  lines->file = piped ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
  if (lines->file == NULL) {
    return errno == ENOMEM ? SFIT_OUT_OF_MEMORY(error)
                           : SFIT_REFUSE(error, ((sfit_place){lines->name, 0, 0}),
                                         "cannot open it: %s; check the path", strerror(errno));
  }
  return SFIT_OK;
}

sfit_status sfit_lines_open(const char *path, const char *encoding, sfit_lines **lines,
                            sfit_error *error) {
  *lines = sfit_allocate(1, sizeof **lines);
  if (*lines == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_status status = open_file(*lines, path, error);
  if (status == SFIT_OK) {
    status = open_decoder(*lines, encoding, error);
  }
  if (status != SFIT_OK) {
    sfit_lines_close(*lines);
    *lines = NULL;
  }
  return status;
}

void sfit_lines_close(sfit_lines *lines) {
  if (lines == NULL) {
    return;
  }
  if (lines->file != NULL) {
    gzclose(lines->file);
  }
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

static bool grows_too_fast(gzFile file, size_t bytes_read) {
  const z_off_t stored = gzoffset(file); // a pipe has none
  return stored > 0 && bytes_read / SFIT_MAX_GUNZIP_FACTOR > (size_t)stored;
}

// Gunzips the file into nothing, to refuse it before its text has been made into examples.
static bool will_pass_limit(const char *path) {
  char block[1 << 14];
  gzFile file = gzopen(path, "rbe");
  bool past = false;
  size_t bytes_read = 0;
  for (int count = 0; file != NULL && !past && (count = gzread(file, block, sizeof block)) > 0;) {
    bytes_read += (size_t)count;
    past = bytes_read > SFIT_FREE_GUNZIP_BYTES && grows_too_fast(file, bytes_read);
  }
  gzclose(file);
  return past;
}

static sfit_status check_growth(sfit_lines *lines, sfit_error *error) {
  if (gzdirect(lines->file) || !grows_too_fast(lines->file, lines->bytes_read)) {
    return SFIT_OK;
  }
  if (lines->bytes_read > SFIT_FREE_GUNZIP_BYTES ||
      (lines->may_scout && will_pass_limit(lines->name))) {
    return SFIT_REFUSE(error, ((sfit_place){lines->name, 0, 0}),
                       "this gzip file grows over %d times, which is the limit; if it is sound, "
                       "gunzip it first",
                       SFIT_MAX_GUNZIP_FACTOR);
  }
  lines->may_scout = false;
  return SFIT_OK;
}

// Reads the next block behind the bytes left in `raw`.
static sfit_status read_block(sfit_lines *lines, size_t *length, sfit_error *error) {
  const sfit_place place = {lines->name, 0, 0};
  char *room = lines->raw + lines->raw_left;
  const int count = gzread(lines->file, room, (unsigned)(BLOCK - lines->raw_left));
  int fault = Z_OK;
  gzerror(lines->file, &fault);
  if (fault == Z_MEM_ERROR) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  if (fault == Z_ERRNO) {
    return SFIT_REFUSE(error, place, "cannot read it: %s; check the path", strerror(errno));
  }
  if (fault != Z_OK || count < 0) {
    return SFIT_REFUSE(error, place, "this gzip file is damaged or cut short; copy it again");
  }
  *length = (size_t)count;
  lines->bytes_read += *length;
  XXH3_64bits_update(lines->hash, room, *length);
  return check_growth(lines, error);
}

// Returns the length of what `decoded` then holds.
static size_t decode(sfit_lines *lines, size_t length) {
  char *from = lines->raw;
  char *to = lines->decoded;
  size_t left = lines->raw_left + length;
  size_t room = (size_t)BLOCK * MOST_BYTES_PER_BYTE;
  // At the end, a null input draws out any character that iconv held back.
  if (iconv(lines->decoder, left > 0 ? &from : NULL, &left, &to, &room) == (size_t)-1) {
    lines->undecodable = errno != EINVAL || length == 0;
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
  const char *bytes = lines->decoded != NULL ? lines->decoded : lines->raw;
  const size_t count = lines->decoded != NULL ? decode(lines, length) : length;
  add_text(lines, bytes, count);
  lines->ended = length == 0 || lines->undecodable;
  if (lines->ended) {
    end_text(lines);
  }
  lines->plain = is_plain(bytes, count) ? lines->plain : text->length;
  return sfit_buffer_status(text, error);
}

static sfit_status refuse_bytes(const sfit_lines *lines, size_t line, size_t column,
                                sfit_error *error) {
  return SFIT_REFUSE(error, ((sfit_place){lines->name, line, column}),
                     "this is not %s text; set data.encoding to the file's encoding, such as "
                     "windows-1252 or UTF-16, or save it as plain UTF-8 text",
                     lines->encoding != NULL ? lines->encoding : "UTF-8");
}

// Marks, and the vowels and finals of Hangul.
static bool can_join(int32_t character) {
  if (character < 0x300) {
    return false;
  }
  const utf8proc_category_t category = utf8proc_category(character);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
         (character >= 0x1160 && character < 0x1200);
}

static sfit_status check_line(sfit_lines *lines, sfit_line *line, sfit_error *error) {
  const uint8_t *bytes = (const uint8_t *)line->text;
  bool marks = false;
  for (size_t i = 0, column = 1; i < line->length; column++) {
    int32_t character = bytes[i];
    const ptrdiff_t size =
        character < 0x80 ? 1
                         : utf8proc_iterate(bytes + i, (ptrdiff_t)(line->length - i), &character);
    if (size <= 0) {
      return refuse_bytes(lines, line->number, column, error);
    }
    if (character == 0) {
      return SFIT_REFUSE(error, ((sfit_place){lines->name, line->number, column}),
                         "this is a NUL byte; remove it, save a workbook as CSV, or for UTF-16 "
                         "text set data.encoding to UTF-16");
    }
    marks = marks || can_join(character);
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
  } else if (marks) {
    line->composed = sfit_span_compose(line->composed, &lines->composed);
  }
  return sfit_buffer_status(&lines->composed, error);
}

sfit_status sfit_lines_next(sfit_lines *lines, sfit_line *line, sfit_error *error) {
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
  return start < lines->plain ? check_line(lines, line, error) : SFIT_OK;
}

const char *sfit_lines_name(const sfit_lines *lines) {
  return lines->name;
}

uint64_t sfit_lines_hash(const sfit_lines *lines) {
  return XXH3_64bits_digest(lines->hash);
}
