// SPDX-License-Identifier: GPL-3.0-or-later
// What this process may use of the machine, and its clock.
#ifndef SFIT_CORE_BASE_MACHINE_H
#define SFIT_CORE_BASE_MACHINE_H

#include <stddef.h>

enum { SFIT_MAX_THREADS = 4096 };

// Seconds since some fixed moment. It never runs backward.
double sfit_clock(void);

// The default number of threads: OMP_NUM_THREADS or else the cores that this process is bound to,
// and no more than its container allows.
int sfit_usable_cores(void);

// The bytes that this process may hope to get: the least of the machine's memory, its container's
// limit and its ulimit.
size_t sfit_memory_limit(void);

// The tightest limits of a process's control groups and all their ancestors, in cgroup v1 or v2.
// Each is INFINITY if there is none.
typedef struct sfit_cgroup_limits {
  double cores;
  double bytes;
} sfit_cgroup_limits;

// `membership` is a file like /proc/self/cgroup, and `mounts` a folder like /sys/fs/cgroup.
sfit_cgroup_limits sfit_cgroup_read(const char *membership, const char *mounts);

#endif
