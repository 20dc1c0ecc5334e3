// SPDX-License-Identifier: GPL-3.0-or-later
// A library for LD_PRELOAD that makes one thing go wrong at a chosen moment. The moments are the
// calls that change the disk, counted from 1, since only they decide what a run leaves behind.
//
//   FAULT_AT=N     the moment. Without it, the number of moments is written to the file "moments"
//   FAULT=once     that call fails for lack of space; a write fails after half its bytes
//   FAULT=full     so does every later call that needs space
//   FAULT=memory   the moments are allocations instead, and that one fails
//   FAULT=9        the process gets that signal there, in a write after half its bytes
//   FAULT=!COMMAND the process waits there for a shell command
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static const char *fault = "";
static long fault_at;
static bool in_memory;
static atomic_long moments;

__attribute__((constructor)) static void begin(void) {
  const char *at = getenv("FAULT_AT");
  const char *kind = getenv("FAULT");
  fault = kind != NULL ? kind : "";
  fault_at = at != NULL ? strtol(at, NULL, 10) : 0;
  in_memory = strcmp(fault, "memory") == 0;
  unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void end(void) {
  const long count = moments;
  FILE *file = fault_at == 0 ? fopen("moments", "we") : NULL;
  if (file != NULL) {
    fprintf(file, "%ld\n", count);
    fclose(file);
  }
}

static bool is_struck(bool needs_space) {
  if (in_memory || fault_at == 0) {
    moments += !in_memory;
    return false;
  }
  const long moment = ++moments;
  return moment == fault_at || (moment > fault_at && needs_space && strcmp(fault, "full") == 0);
}

// Returns whether the call is to fail.
static bool strike(void) {
  const long signal = strtol(fault, NULL, 10);
  if (signal > 0) {
    return raise((int)signal) != 0;
  }
  if (fault[0] == '!') {
    return system(fault + 1) == -1; // NOLINT(cert-env33-c): a shell is what is asked for
  }
  errno = ENOSPC;
  return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
ssize_t write(int descriptor, const void *bytes, size_t length) {
  struct stat facts;
  if (descriptor <= STDERR_FILENO || fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      !is_struck(true)) {
    return REAL(write)(descriptor, bytes, length);
  }
  const ssize_t written = REAL(write)(descriptor, bytes, (length + 1) / 2);
  return strike() ? -1 : written;
}

// No test outlives the machine, so none needs to wait for the disk.
int fsync(int descriptor) {
  (void)descriptor;
  return is_struck(false) && strike() ? -1 : 0;
}

int rename(const char *from, const char *to) {
  return is_struck(false) && strike() ? -1 : REAL(rename)(from, to);
}

int link(const char *from, const char *to) {
  return is_struck(false) && strike() ? -1 : REAL(link)(from, to);
}

int mkdir(const char *path, mode_t mode) {
  return access(path, F_OK) != 0 && is_struck(true) && strike() ? -1 : REAL(mkdir)(path, mode);
}

// A sanitizer has its own allocator.
#ifndef SFIT_SANITIZED
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

static bool is_refused(void) {
  const bool refused = in_memory && ++moments == fault_at;
  errno = refused ? ENOMEM : errno;
  return refused;
}

void *malloc(size_t bytes) {
  return is_refused() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes) {
  return is_refused() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *memory, size_t bytes) {
  return is_refused() ? NULL : __libc_realloc(memory, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  *memory = is_refused() ? NULL : __libc_memalign(alignment, bytes);
  return *memory != NULL ? 0 : ENOMEM;
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
