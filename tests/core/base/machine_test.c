// SPDX-License-Identifier: GPL-3.0-or-later
// Control groups, read from trees that the tests lay out; and the pool of threads.
#include "core/base/machine.h"
#include "core/base/threads.h"
#include "tests/support/runs.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static sfit_cgroup_limits limits_of(const char *membership) {
  return sfit_cgroup_read(test_write("cgroup", membership), test_path("fs"));
}

Test(cgroup, v2_takes_the_tightest_of_all_ancestors) {
  MUST_RUN("mkdir -p fs/job/step/task fs/other");
  test_write("fs/job/memory.max", "2000000\n");
  test_write("fs/job/cpu.max", "800000 100000\n");
  test_write("fs/job/step/cpu.max", "150000 100000\n");
  test_write("fs/job/step/task/cpu.max", "max 100000\n");
  test_write("fs/job/step/task/memory.max", "max\n");
  test_write("fs/other/memory.max", "1000\n");
  const sfit_cgroup_limits limits = limits_of("0::/job/step/task\n");
  cr_assert(limits.cores == 1.5 && limits.bytes == 2000000);
  cr_assert(isinf(limits_of("0::/\n").bytes) && isinf(limits_of("").cores));
}

Test(cgroup, v1_is_found_under_its_path_or_mounted_as_the_root) {
  MUST_RUN("mkdir -p fs/memory/job fs/cpu/job");
  test_write("fs/memory/memory.limit_in_bytes", "9223372036854771712\n");
  test_write("fs/memory/job/memory.limit_in_bytes", "5000000\n");
  test_write("fs/cpu/cpu.cfs_quota_us", "300000\n");
  test_write("fs/cpu/cpu.cfs_period_us", "100000\n");
  test_write("fs/cpu/job/cpu.cfs_quota_us", "-1\n");
  test_write("fs/cpu/job/cpu.cfs_period_us", "100000\n");
  const sfit_cgroup_limits limits = limits_of("4:memory:/job\n2:cpuacct,cpu:/job\n0::/\n");
  cr_assert(limits.cores == 3 && limits.bytes == 5000000);
  cr_assert(limits_of("2:cpu,cpuacct:/docker/0123\n").cores == 3);
}

enum { SHARES = 4, COUNT = 1001 };

typedef struct visits {
  int counts[COUNT];
  pthread_t threads[SHARES];
} visits;

static void visit_range(void *context, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    ((visits *)context)->counts[i]++;
  }
}

static void note_thread(void *context, size_t share) {
  ((visits *)context)->threads[share] = pthread_self();
}

// How many threads took part, or 0 unless every element was visited once.
static int threads_used(void) {
  visits v = {0};
  sfit_threads_split(COUNT, SHARES, visit_range, &v);
  sfit_threads_run(SHARES, note_thread, &v);
  int used = 1;
  for (size_t s = 1; s < SHARES; s++) {
    used += !pthread_equal(v.threads[s], v.threads[0]);
  }
  for (size_t i = 0; i < COUNT; i++) {
    used = v.counts[i] == 1 ? used : 0;
  }
  return used;
}

static int in_a_child(int (*work)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(work());
  }
  int status = 0;
  cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

Test(threads, a_forked_child_has_its_own) {
  cr_assert_eq(threads_used(), SHARES);
  cr_assert_eq(in_a_child(threads_used), SHARES);
  cr_assert_eq(threads_used(), SHARES);
}

static int with_no_room_for_a_stack(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)1 << 60);
  pthread_setattr_default_np(&attributes);
  return threads_used();
}

Test(threads, the_caller_does_the_work_of_those_that_cannot_start) {
  cr_assert_eq(in_a_child(with_no_room_for_a_stack), 1);
}

static void use_threads(void *context, size_t share) {
  ((int *)context)[share] = threads_used();
}

Test(threads, a_call_inside_another_uses_one) {
  int used[2] = {0};
  sfit_threads_run(2, use_threads, used);
  cr_assert(used[0] == 1 && used[1] == 1);
}

Test(threads, binding_for_openmp_costs_none) {
  test_write_experiment(TEST_CHAIN, 9);
  MUST_RUN("unset OMP_NUM_THREADS; sfit run experiment.yaml --output free && "
           "OMP_PROC_BIND=true sfit run experiment.yaml --output bound");
  cr_assert(test_number("bound", "threads") == test_number("free", "threads"));
}
