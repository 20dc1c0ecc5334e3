// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/store/name_list.h"

#include "core/base/memory.h"

#include <string.h>

void sfit_buffer_add_names(sfit_buffer *buffer, const sfit_names *names) {
  sfit_buffer_add_u64(buffer, names->count);
  sfit_buffer_add(buffer, names->text.bytes, names->text.length);
}

bool sfit_cursor_names(sfit_cursor *cursor, sfit_names *names) {
  const size_t count = sfit_cursor_count(cursor, 1);
  if (count == 0 || !SFIT_RESERVE(names->starts, names->starts_capacity, count + 1)) {
    return count == 0 && !cursor->failed;
  }
  size_t length = names->starts[0] = 0;
  for (size_t id = 0; id < count; id++) {
    const char *end = memchr(cursor->bytes + length, '\0', cursor->left - length);
    if (end == NULL) {
      cursor->failed = true;
      return false;
    }
    length = names->starts[id + 1] = (size_t)(end - cursor->bytes) + 1;
  }
  sfit_buffer_add(&names->text, sfit_cursor_take(cursor, length, 1), length);
  if (names->text.failed) {
    return false;
  }
  names->count = count;
  return sfit_names_index(names, &cursor->failed) && !cursor->failed;
}
