// SPDX-License-Identifier: GPL-3.0-or-later
// A growing run of bytes, and a cursor that reads one back. Numbers are stored little-endian.
// Both remember a failure, so a run of calls needs one check at its end.
#ifndef SFIT_CORE_BASE_BUFFER_H
#define SFIT_CORE_BASE_BUFFER_H

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Zero-initialise to start. Once anything is added, a NUL follows the bytes.
typedef struct sfit_buffer {
  char *bytes;
  size_t length;
  size_t capacity;
  bool failed;
} sfit_buffer;

// memcpy, without the call for the few bytes that most words have.
static inline void sfit_copy_short(char *to, const char *from, size_t length) {
  if (length > 16) {
    memcpy(to, from, length);
  } else if (length >= 4) { // four words that overlap
    const size_t last = length - 4;
    const size_t second = length >= 8 ? 4 : 0;
    memcpy(to, from, 4);
    memcpy(to + second, from + second, 4);
    memcpy(to + last - second, from + last - second, 4);
    memcpy(to + last, from + last, 4);
  } else if (length > 0) {
    to[0] = from[0];
    to[length / 2] = from[length / 2];
    to[length - 1] = from[length - 1];
  }
}

// Adds `length` bytes for the caller to fill in; null on failure.
char *sfit_buffer_extend(sfit_buffer *buffer, size_t length);
void sfit_buffer_add(sfit_buffer *buffer, const void *bytes, size_t length);
void sfit_buffer_add_text(sfit_buffer *buffer, const char *text);
void sfit_buffer_print(sfit_buffer *buffer, const char *pattern, ...) SFIT_PRINTF(2, 3);
// An array of 4- or 8-byte integers or floating-point numbers.
void sfit_buffer_add_words(sfit_buffer *buffer, const void *words, size_t count, size_t word_bytes);
void sfit_buffer_add_u64(sfit_buffer *buffer, uint64_t number);
void sfit_buffer_add_f64(sfit_buffer *buffer, double number);

static inline void sfit_buffer_add_byte(sfit_buffer *buffer, char byte) {
  const size_t length = buffer->length;
  if (buffer->failed || length + 2 > buffer->capacity) {
    sfit_buffer_add(buffer, &(char){byte}, 1);
    return;
  }
  char *room = buffer->bytes + length;
  buffer->length = length + 1;
  room[0] = byte;
  room[1] = '\0';
}

const char *sfit_buffer_text(const sfit_buffer *buffer); // never null
sfit_status sfit_buffer_status(const sfit_buffer *buffer, sfit_error *error);
void sfit_buffer_clear(sfit_buffer *buffer);
void sfit_buffer_free(sfit_buffer *buffer);

// Reading past the end sets `failed` and gives null or 0.
typedef struct sfit_cursor {
  const char *bytes;
  size_t left;
  bool failed;
} sfit_cursor;

const char *sfit_cursor_take(sfit_cursor *cursor, size_t count, size_t item_bytes);
void sfit_cursor_words(sfit_cursor *cursor, void *words, size_t count, size_t word_bytes);
uint64_t sfit_cursor_u64(sfit_cursor *cursor);
double sfit_cursor_f64(sfit_cursor *cursor);
// A stored count, which fails unless that many items of at least `item_bytes` can still follow.
size_t sfit_cursor_count(sfit_cursor *cursor, size_t item_bytes);

#endif
