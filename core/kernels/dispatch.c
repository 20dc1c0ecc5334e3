// SPDX-License-Identifier: GPL-3.0-or-later
// Picks the kernels. This file is compiled for the baseline processor.
#include "core/kernels/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

extern const sfit_kernels sfit_kernels_portable, sfit_kernels_avx2, sfit_kernels_avx512;

static const sfit_kernels *active;

const sfit_kernels *sfit_kernels_available(size_t index) {
#ifdef __x86_64__
  if (index == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return &sfit_kernels_avx2;
  }
  if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    return &sfit_kernels_avx512;
  }
#endif
  return index == 0 ? &sfit_kernels_portable : NULL;
}

static const char *forced_name(void) {
  const char *name = getenv("SFIT_KERNEL");
  return name != NULL && name[0] != '\0' ? name : NULL;
}

static void choose(void) {
  const char *forced = forced_name();
  for (size_t i = 0; sfit_kernels_available(i) != NULL; i++) {
    active = sfit_kernels_available(i);
    if (forced != NULL && strcmp(forced, active->name) == 0) {
      return;
    }
  }
}

const sfit_kernels *sfit_kernels_active(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, choose);
  return active;
}

sfit_status sfit_kernels_check(sfit_error *error) {
  const char *forced = forced_name();
  const char *name = sfit_kernels_active()->name;
  if (forced == NULL || strcmp(forced, name) == 0) {
    return SFIT_OK;
  }
  return SFIT_FAIL(error, SFIT_INVALID,
                   "SFIT_KERNEL is '%s', which is not a kernel that this processor runs; unset it, "
                   "or choose from portable, avx2 and avx512 up to %s",
                   forced, name);
}

void sfit_kernels_use(const sfit_kernels *kernels) {
  sfit_kernels_active();
  active = kernels;
}
