// SPDX-License-Identifier: GPL-3.0-or-later
// Times how long a program waits, for speed.py, which loads this into it with LD_PRELOAD. At the
// exit it appends two numbers to the file that WAITING_FILE names: the seconds that threads spent
// polling, which is calling sched_yield again and again, and the seconds spent in fsync.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_GAP = 1000 }; // nanoseconds between two calls of one loop

// Each thread sums apart, so that the timing shares no cache line.
enum { MOST_THREADS = 64, APART = 16 };
static long long polling[MOST_THREADS][APART];
static atomic_uint thread_count;
static long long syncing;

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int sched_yield(void) {
  static _Thread_local long long *own;
  static _Thread_local long long last;
  own = own != NULL ? own : polling[atomic_fetch_add(&thread_count, 1) % MOST_THREADS];
  const long long now = nanoseconds();
  const long long start = now - last < LONGEST_GAP ? last : now;
  const int result = (int)syscall(SYS_sched_yield);
  last = nanoseconds();
  *own += last - start;
  return result;
}

int fsync(int fd) {
  const long long start = nanoseconds();
  const int result = (int)syscall(SYS_fsync, fd);
  syncing += nanoseconds() - start;
  return result;
}

__attribute__((destructor)) static void report(void) {
  const char *path = getenv("WAITING_FILE");
  FILE *file = path != NULL ? fopen(path, "a") : NULL;
  long long polled = 0;
  for (size_t t = 0; t < MOST_THREADS; t++) {
    polled += polling[t][0];
  }
  if (file != NULL) {
    fprintf(file, "%g %g\n", (double)polled * 1e-9, (double)syncing * 1e-9);
    fclose(file);
  }
}
