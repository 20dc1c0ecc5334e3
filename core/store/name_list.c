// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/store/name_list.h"

#include "core/base/memory.h"

#include <string.h>

enum { NAMES_AHEAD = 16 }; // hashed together, so that their slots are fetched at the same time

void sfit_buffer_add_names(sfit_buffer *buffer, const sfit_names *names) {
  sfit_buffer_add_u64(buffer, names->count);
  sfit_buffer_add(buffer, names->text.bytes, names->text.length);
}

static bool read_some(sfit_cursor *cursor, size_t count, sfit_names *names) {
  const char *texts[NAMES_AHEAD];
  size_t lengths[NAMES_AHEAD];
  uint32_t hashes[NAMES_AHEAD];
  for (size_t i = 0; i < count; i++) {
    lengths[i] = strnlen(cursor->bytes, cursor->left);
    texts[i] = sfit_cursor_take(cursor, lengths[i] + 1, 1);
    if (texts[i] == NULL) {
      return false;
    }
    hashes[i] = sfit_names_hash(names, texts[i], lengths[i]);
  }
  for (size_t i = 0; i < count; i++) {
    const size_t next = names->count;
    const uint32_t id = sfit_names_add_hashed(names, texts[i], lengths[i], hashes[i]);
    if (id != next) {
      cursor->failed = id != SFIT_NO_ID;
      return false;
    }
  }
  return true;
}

bool sfit_cursor_names(sfit_cursor *cursor, sfit_names *names) {
  const size_t count = sfit_cursor_count(cursor, 1);
  bool whole = !cursor->failed && (count == 0 || sfit_names_reserve(names, count));
  while (whole && names->count < count) {
    whole = read_some(cursor, sfit_min(count - names->count, NAMES_AHEAD), names);
  }
  return whole;
}
