// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double sfit_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// A file that cannot be read gives empty text.
static void read_text(const char *path, char *text, size_t room) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t length = file >= 0 ? read(file, text, room - 1) : 0;
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0) {
    close(file);
  }
}

// The file's first or second word, if that is a positive number. "max" and -1 mean no limit.
static double read_limit(const char *folder, const char *name, bool second) {
  char path[PATH_MAX];
  char text[64] = "";
  if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path) {
    read_text(path, text, sizeof text);
  }
  const long long number = strtoll(text + (second ? strcspn(text, " ") : 0), NULL, 10);
  return number > 0 ? (double)number : HUGE_VAL;
}

static void apply_quota(double quota, double period, sfit_cgroup_limits *limits) {
  if (isfinite(period)) {
    limits->cores = fmin(limits->cores, quota / period);
  }
}

static void apply_folder(const char *folder, sfit_cgroup_limits *limits) {
  apply_quota(read_limit(folder, "cpu.max", false), read_limit(folder, "cpu.max", true), limits);
  apply_quota(read_limit(folder, "cpu.cfs_quota_us", false),
              read_limit(folder, "cpu.cfs_period_us", false), limits);
  limits->bytes = fmin(limits->bytes, fmin(read_limit(folder, "memory.max", false),
                                           read_limit(folder, "memory.limit_in_bytes", false)));
}

// A container may have its own group mounted as the root, and then only that folder exists.
static void apply_ancestors(const char *mounts, const char *controller, const char *group,
                            sfit_cgroup_limits *limits) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s/%s%s/", mounts, controller, group) >= PATH_MAX) {
    return;
  }
  const char *root = folder + strlen(mounts) + 1 + strlen(controller);
  for (char *slash = NULL; (slash = strrchr(root, '/')) != NULL;) {
    *slash = '\0';
    apply_folder(folder, limits);
  }
}

// Each line is "number:controllers:group". That of v2 names no controller.
sfit_cgroup_limits sfit_cgroup_read(const char *membership, const char *mounts) {
  sfit_cgroup_limits limits = {HUGE_VAL, HUGE_VAL};
  char text[16384];
  read_text(membership, text, sizeof text);
  for (char *rest = text; rest != NULL;) {
    char *group = strsep(&rest, "\n");
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    while (group != NULL && controllers != NULL) {
      const char *name = strsep(&controllers, ",");
      if (name[0] == '\0' || strcmp(name, "cpu") == 0 || strcmp(name, "memory") == 0) {
        apply_ancestors(mounts, name, group, &limits);
      }
    }
  }
  return limits;
}

static sfit_cgroup_limits own_limits;

static void read_own_limits(void) {
  own_limits = sfit_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
}

static sfit_cgroup_limits container_limits(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_own_limits);
  return own_limits;
}

int sfit_usable_cores(void) {
  const char *asked = getenv("OMP_NUM_THREADS");
  long cores = asked != NULL ? strtol(asked, NULL, 10) : 0;
  if (cores < 1) {
    cpu_set_t bound;
    const bool known = sched_getaffinity(0, sizeof bound, &bound) == 0;
    cores = known ? CPU_COUNT(&bound) : sysconf(_SC_NPROCESSORS_ONLN);
  }
  return (int)fmax(1, fmin(fmin((double)cores, SFIT_MAX_THREADS), ceil(container_limits().cores)));
}

size_t sfit_memory_limit(void) {
  double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    bytes = fmin(bytes, (double)limit.rlim_cur);
  }
  return (size_t)fmin(bytes, container_limits().bytes);
}
