// SPDX-License-Identifier: GPL-3.0-or-later
// docs/model-format.md describes the bytes.
#include "core/store/sections.h"

#include "core/base/memory.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORD = 8, KIND_BYTES = 16, CONTAINER_VERSION = 1, REQUIRED = 1, MAX_VALUE_DEPTH = 128 };

// As in PNG, a transfer in text mode changes these bytes.
static const char magic[WORD] = {'\x89', 'S', 'F', 'I', 'T', '\r', '\n', '\x1a'};

typedef struct writer {
  sfit_file *file; // or null
  sfit_buffer *bytes;
  XXH3_state_t checksum;
} writer;

static void put(writer *w, const void *bytes, size_t length) {
  if (length > 0) {
    XXH3_64bits_update(&w->checksum, bytes, length);
    if (w->file != NULL) {
      sfit_file_write(w->file, bytes, length);
    } else {
      sfit_buffer_add(w->bytes, bytes, length);
    }
  }
}

static void put_word(writer *w, uint64_t number) {
  unsigned char bytes[WORD];
  for (size_t i = 0; i < WORD; i++) {
    bytes[i] = (unsigned char)(number >> (8 * i));
  }
  put(w, bytes, WORD);
}

static void put_padded(writer *w, const char *name, size_t room) {
  char padded[KIND_BYTES] = {0};
  memcpy(padded, name, strnlen(name, room));
  put(w, padded, room);
}

static void put_sections(sfit_file *file, sfit_buffer *bytes, const char *kind,
                         const sfit_section *sections, size_t count) {
  writer w = {.file = file, .bytes = bytes};
  XXH3_64bits_reset(&w.checksum);
  put(&w, magic, sizeof magic);
  put_word(&w, CONTAINER_VERSION);
  put_padded(&w, kind, KIND_BYTES);
  put_word(&w, count);
  for (size_t i = 0; i < count; i++) {
    put_padded(&w, sections[i].tag, WORD);
    put_word(&w, sections[i].version);
    put_word(&w, sections[i].required ? REQUIRED : 0);
    put_word(&w, sections[i].body.left);
    put(&w, sections[i].body.bytes, sections[i].body.left);
  }
  put_word(&w, XXH3_64bits_digest(&w.checksum));
}

void sfit_sections_write(sfit_file *file, const char *kind, const sfit_section *sections,
                         size_t count) {
  put_sections(file, NULL, kind, sections, count);
}

void sfit_sections_append(sfit_buffer *bytes, const char *kind, const sfit_section *sections,
                          size_t count) {
  put_sections(NULL, bytes, kind, sections, count);
}

bool sfit_sections_recognize(const sfit_buffer *bytes) {
  return bytes->length >= sizeof magic && memcmp(bytes->bytes, magic, sizeof magic) == 0;
}

typedef struct reader {
  sfit_cursor cursor;
  sfit_place place;
  const char *kind;
  sfit_error *error;
} reader;

static sfit_status refuse_damaged(const reader *r, const char *how) {
  return SFIT_REFUSE(r->error, r->place, "the %s is damaged: %s; copy it again or fit it again",
                     r->kind, how);
}

static sfit_status refuse_newer(const reader *r, const char *part, uint64_t version) {
  return SFIT_REFUSE(r->error, r->place,
                     "the %s comes from a newer sfit (%s, version %llu); upgrade sfit to read it",
                     r->kind, part, (unsigned long long)version);
}

static sfit_status read_header(reader *r, const sfit_buffer *bytes) {
  if (!sfit_sections_recognize(bytes) || bytes->length < sizeof magic + WORD) {
    return SFIT_REFUSE(r->error, r->place, "is not an sfit %s, or is damaged; give a run's %s.sfit",
                       r->kind, r->kind);
  }
  const size_t length = bytes->length - WORD;
  sfit_cursor end = {.bytes = bytes->bytes + length, .left = WORD};
  if (sfit_cursor_u64(&end) != XXH3_64bits(bytes->bytes, length)) {
    return refuse_damaged(r, "its checksum is wrong, so it was cut short or changed");
  }
  r->cursor = (sfit_cursor){.bytes = bytes->bytes + sizeof magic, .left = length - sizeof magic};
  const uint64_t version = sfit_cursor_u64(&r->cursor);
  const char *kind = sfit_cursor_take(&r->cursor, KIND_BYTES, 1);
  if (kind == NULL || version == 0) {
    return refuse_damaged(r, "it has no header");
  }
  if (version > CONTAINER_VERSION) {
    return refuse_newer(r, "container", version);
  }
  if (strncmp(kind, r->kind, KIND_BYTES) != 0) {
    return SFIT_REFUSE(r->error, r->place, "is a %.16s, not a %s; give a run's %s.sfit", kind,
                       r->kind, r->kind);
  }
  return SFIT_OK;
}

static sfit_status read_section(reader *r, sfit_section *wanted, size_t count) {
  sfit_section found = {0};
  const char *tag = sfit_cursor_take(&r->cursor, WORD, 1);
  found.version = sfit_cursor_u64(&r->cursor);
  found.required = (sfit_cursor_u64(&r->cursor) & REQUIRED) != 0;
  found.body.left = sfit_cursor_count(&r->cursor, 1);
  found.body.bytes = sfit_cursor_take(&r->cursor, found.body.left, 1);
  if (tag == NULL || r->cursor.failed || found.version == 0) {
    return refuse_damaged(r, "a section has a wrong length or version");
  }
  memcpy(found.tag, tag, WORD);
  for (size_t i = 0; i < count; i++) {
    if (strcmp(wanted[i].tag, found.tag) != 0) {
      continue;
    }
    if (wanted[i].body.bytes != NULL) {
      return refuse_damaged(r, "a section stands twice");
    }
    if (found.version <= wanted[i].version) {
      wanted[i].version = found.version;
      wanted[i].body = found.body;
      return SFIT_OK;
    }
    found.required |= wanted[i].required;
  }
  return found.required ? refuse_newer(r, found.tag, found.version) : SFIT_OK;
}

sfit_status sfit_sections_read(const sfit_buffer *bytes, const char *path, const char *kind,
                               sfit_section *wanted, size_t count, sfit_error *error) {
  reader r = {.place = {.file = path}, .kind = kind, .error = error};
  for (size_t i = 0; i < count; i++) {
    wanted[i].body = (sfit_cursor){0};
  }
  SFIT_TRY(read_header(&r, bytes));
  for (uint64_t left = sfit_cursor_u64(&r.cursor); left > 0; left--) {
    SFIT_TRY(read_section(&r, wanted, count));
  }
  if (r.cursor.failed || r.cursor.left > 0) {
    return refuse_damaged(&r, "its sections do not add up to its length");
  }
  for (size_t i = 0; i < count; i++) {
    if (wanted[i].required && wanted[i].body.bytes == NULL) {
      return refuse_damaged(&r, "a section is missing");
    }
  }
  return SFIT_OK;
}

static void add_string(sfit_buffer *buffer, const char *text) {
  sfit_buffer_add(buffer, text, strlen(text) + 1);
}

static const char *take_string(sfit_cursor *cursor) {
  const size_t length = cursor->bytes != NULL ? strnlen(cursor->bytes, cursor->left) : 0;
  return sfit_cursor_take(cursor, length + 1, 1);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded depth
void sfit_buffer_add_value(sfit_buffer *buffer, const sfit_value *value) {
  sfit_buffer_add_u64(buffer, value->kind);
  if (value->kind == SFIT_VALUE_SCALAR) {
    add_string(buffer, value->text);
    return;
  }
  sfit_buffer_add_u64(buffer, value->count);
  for (size_t i = 0; i < value->count; i++) {
    if (value->kind == SFIT_VALUE_MAP) {
      add_string(buffer, value->items[i]->key);
    }
    sfit_buffer_add_value(buffer, value->items[i]);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded depth
static sfit_value *take_value(sfit_cursor *cursor, const char *key, int depth) {
  const uint64_t kind = sfit_cursor_u64(cursor);
  const char *text = kind == SFIT_VALUE_SCALAR ? take_string(cursor) : NULL;
  const size_t count = kind == SFIT_VALUE_SCALAR ? 0 : sfit_cursor_count(cursor, WORD);
  if (cursor->failed || kind > SFIT_VALUE_MAP || depth > MAX_VALUE_DEPTH) {
    cursor->failed = true;
    return NULL;
  }
  sfit_value *value = sfit_value_create((sfit_value_kind)kind, text, (sfit_place){0});
  bool whole = value != NULL;
  if (whole && key != NULL) {
    value->key = strdup(key);
    whole = value->key != NULL;
  }
  // Appending, since putting would search the map for each key.
  for (size_t i = 0; whole && i < count; i++) {
    const char *item_key = kind == SFIT_VALUE_MAP ? take_string(cursor) : NULL;
    whole = sfit_value_append(value, take_value(cursor, item_key, depth + 1), NULL) == SFIT_OK;
  }
  if (!whole) {
    sfit_value_free(value);
    return NULL;
  }
  return value;
}

sfit_value *sfit_cursor_value(sfit_cursor *cursor) {
  return take_value(cursor, NULL, 0);
}
