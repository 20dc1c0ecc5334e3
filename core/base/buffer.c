// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/buffer.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <string.h>

static void copy_little_endian(char *to, const char *from, size_t count, size_t word_bytes) {
  if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
    memcpy(to, from, count * word_bytes);
    return;
  }
  for (size_t i = 0; i < count * word_bytes; i++) {
    to[i] = from[i ^ (word_bytes - 1)];
  }
}

char *sfit_buffer_extend(sfit_buffer *buffer, size_t length) {
  if (buffer->failed || length > PTRDIFF_MAX ||
      !SFIT_RESERVE(buffer->bytes, buffer->capacity, buffer->length + length + 1)) {
    buffer->failed = true;
    return NULL;
  }
  char *room = buffer->bytes + buffer->length;
  buffer->length += length;
  room[length] = '\0';
  return room;
}

// Apart, so that the common case below saves no registers.
__attribute__((noinline)) static void add_any(sfit_buffer *buffer, const void *bytes,
                                              size_t length) {
  char *room = sfit_buffer_extend(buffer, length);
  if (room != NULL && length > 0) {
    memcpy(room, bytes, length);
  }
}

void sfit_buffer_add(sfit_buffer *buffer, const void *bytes, size_t length) {
  if (length > 16 || buffer->failed || buffer->length + length >= buffer->capacity) {
    add_any(buffer, bytes, length);
    return;
  }
  char *room = buffer->bytes + buffer->length;
  buffer->length += length;
  sfit_copy_short(room, bytes, length);
  room[length] = '\0';
}

void sfit_buffer_add_text(sfit_buffer *buffer, const char *text) {
  sfit_buffer_add(buffer, text, strlen(text));
}

void sfit_buffer_print(sfit_buffer *buffer, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const size_t length = (size_t)sfit_vformat(NULL, 0, pattern, arguments);
  va_end(arguments);
  char *room = sfit_buffer_extend(buffer, length);
  if (room != NULL) {
    va_start(arguments, pattern);
    sfit_vformat(room, length + 1, pattern, arguments);
    va_end(arguments);
  }
}

void sfit_buffer_add_words(sfit_buffer *buffer, const void *words, size_t count,
                           size_t word_bytes) {
  char *room = sfit_buffer_extend(buffer, count * word_bytes);
  if (room != NULL && count > 0) {
    copy_little_endian(room, words, count, word_bytes);
  }
}

void sfit_buffer_add_u64(sfit_buffer *buffer, uint64_t number) {
  sfit_buffer_add_words(buffer, &number, 1, sizeof number);
}

void sfit_buffer_add_f64(sfit_buffer *buffer, double number) {
  sfit_buffer_add_words(buffer, &number, 1, sizeof number);
}

const char *sfit_buffer_text(const sfit_buffer *buffer) {
  return buffer->bytes != NULL ? buffer->bytes : "";
}

sfit_status sfit_buffer_status(const sfit_buffer *buffer, sfit_error *error) {
  return buffer->failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

void sfit_buffer_clear(sfit_buffer *buffer) {
  buffer->length = 0;
  if (buffer->bytes != NULL) {
    buffer->bytes[0] = '\0';
  }
}

void sfit_buffer_free(sfit_buffer *buffer) {
  free(buffer->bytes);
  *buffer = (sfit_buffer){0};
}

const char *sfit_cursor_take(sfit_cursor *cursor, size_t count, size_t item_bytes) {
  if (cursor->failed || cursor->bytes == NULL || count > cursor->left / item_bytes) {
    cursor->failed = true;
    return NULL;
  }
  const char *taken = cursor->bytes;
  cursor->bytes += count * item_bytes;
  cursor->left -= count * item_bytes;
  return taken;
}

void sfit_cursor_words(sfit_cursor *cursor, void *words, size_t count, size_t word_bytes) {
  const char *stored = sfit_cursor_take(cursor, count, word_bytes);
  if (stored != NULL && count > 0) {
    copy_little_endian(words, stored, count, word_bytes);
  }
}

uint64_t sfit_cursor_u64(sfit_cursor *cursor) {
  uint64_t number = 0;
  sfit_cursor_words(cursor, &number, 1, sizeof number);
  return number;
}

double sfit_cursor_f64(sfit_cursor *cursor) {
  double number = 0;
  sfit_cursor_words(cursor, &number, 1, sizeof number);
  return number;
}

size_t sfit_cursor_count(sfit_cursor *cursor, size_t item_bytes) {
  const uint64_t count = sfit_cursor_u64(cursor);
  cursor->failed |= count > cursor->left / item_bytes;
  return cursor->failed ? 0 : (size_t)count;
}
