// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static bool fits(size_t count, size_t item_bytes) {
  return item_bytes == 0 || count <= PTRDIFF_MAX / item_bytes;
}

void *sfit_allocate(size_t count, size_t item_bytes) {
  return fits(count, item_bytes) ? calloc(sfit_max(count, 1), sfit_max(item_bytes, 1)) : NULL;
}

void *sfit_allocate_unset(size_t count, size_t item_bytes) {
  if (!fits(count, item_bytes)) {
    return NULL;
  }
  const size_t bytes = sfit_max(count * item_bytes, 1);
  void *memory = NULL;
  if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, bytes) != 0) {
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  if (bytes >= HUGE_PAGE) {
    madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE); // only a hint
  }
#endif
  return memory;
}

void *sfit_allocate_aligned(size_t count, size_t item_bytes) {
  void *memory = sfit_allocate_unset(count, item_bytes);
  return memory != NULL ? memset(memory, 0, count * item_bytes) : NULL;
}

bool sfit_grow(void *array, size_t *capacity, size_t needed, size_t item_bytes) {
  const size_t count = sfit_max(needed, *capacity + *capacity / 2 + 8);
  void *items = NULL;
  memcpy(&items, array, sizeof items);
  if (!fits(count, item_bytes)) {
    return false;
  }
  // An array that is large from the start was sized for what it will hold.
  items = items == NULL && count * item_bytes >= HUGE_PAGE ? sfit_allocate_unset(count, item_bytes)
                                                           : realloc(items, count * item_bytes);
  if (items == NULL) {
    return false;
  }
  memcpy(array, &items, sizeof items);
  *capacity = count;
  return true;
}

sfit_status sfit_memory_check(double bytes, const char *what, const char *cure, sfit_error *error) {
  const double limit = (double)sfit_memory_limit();
  if (bytes <= limit) {
    return SFIT_OK;
  }
  return SFIT_FAIL(error, SFIT_NO_MEMORY, "%s need %.3g GB of memory, and there is %.3g GB; %s",
                   what, bytes / 1e9, limit / 1e9, cure);
}
