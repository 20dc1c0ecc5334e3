// SPDX-License-Identifier: GPL-3.0-or-later
// The team's seam in standard MPI 3. A call that fails ends every rank, which is MPI's default.
#include "cli/mpi/module.h"

#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <string.h>
#include <time.h>

enum {
  CHUNK = 1 << 22,      // items in one call: far below INT_MAX, and it bounds MPI's own buffers
  LONG_VECTOR = 1 << 12 // numbers, from which bandwidth matters more than latency
};

static int rank;
static int size;
static MPI_Comm exit_channel; // apart, since a member that failed alone comes there out of turn
static double communication_seconds;

// MPI's own wait spins, and so starves the ranks and threads that it shares cores with. A rank that
// waits for others to arrive may also doze; one that is moving data must not.
static bool wait_for(MPI_Request *request, bool may_doze, double patience_seconds) {
  const double start = MPI_Wtime();
  for (;;) {
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    const double waited = MPI_Wtime() - start;
    if (done || waited > patience_seconds) {
      return done;
    }
    if (may_doze && waited > 1e-3) {
      nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    } else {
      sched_yield();
    }
  }
}

// MPI_Allreduce need not give every rank the same bits. Here one rank sums each number, and the
// others copy it: rank 0 a short vector, and each rank its block of a long one.
static void sum_short(double *numbers, int count) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ireduce(rank == 0 ? MPI_IN_PLACE : numbers, rank == 0 ? numbers : NULL, count, MPI_DOUBLE,
              MPI_SUM, 0, MPI_COMM_WORLD, &request);
  wait_for(&request, true, HUGE_VAL);
  MPI_Ibcast(numbers, count, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
  wait_for(&request, true, HUGE_VAL);
}

static void sum_blocks(double *numbers, int block) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  wait_for(&request, true, HUGE_VAL);
  MPI_Ireduce_scatter_block(MPI_IN_PLACE, numbers, block, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                            &request);
  wait_for(&request, false, HUGE_VAL);
  memmove(numbers + (size_t)rank * (size_t)block, numbers, (size_t)block * sizeof *numbers);
  MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, numbers, block, MPI_DOUBLE, MPI_COMM_WORLD,
                 &request);
  wait_for(&request, false, HUGE_VAL);
}

static void sum(void *context, double *numbers, size_t count) {
  (void)context;
  const double start = MPI_Wtime();
  while (count > 0) {
    int taken = count < CHUNK ? (int)count : CHUNK;
    if (taken >= LONG_VECTOR && taken >= size) {
      sum_blocks(numbers, taken / size);
      taken -= taken % size;
    } else {
      sum_short(numbers, taken);
    }
    numbers += taken;
    count -= (size_t)taken;
  }
  communication_seconds += MPI_Wtime() - start;
}

static void join(void *context, const void *mine, void *all, const size_t *lengths) {
  (void)context;
  const double start = MPI_Wtime();
  char *part = all;
  for (int member = 0; member < size; part += lengths[member++]) {
    if (member == rank && lengths[member] > 0) {
      memcpy(part, mine, lengths[member]);
    }
    for (size_t done = 0; done < lengths[member]; done += CHUNK) {
      const size_t left = lengths[member] - done;
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Ibcast(part + done, left < CHUNK ? (int)left : CHUNK, MPI_BYTE, member, MPI_COMM_WORLD,
                 &request);
      wait_for(&request, false, HUGE_VAL);
    }
  }
  communication_seconds += MPI_Wtime() - start;
}

// A core that k ranks of this node may use counts 1 / k for each, so ranks that the launcher has
// bound keep all their cores, and unbound ones divide the node.
static double share_of_cores(void) {
  static int users[CPU_SETSIZE];
  cpu_set_t mine;
  CPU_ZERO(&mine);
  sched_getaffinity(0, sizeof mine, &mine);
  for (size_t core = 0; core < CPU_SETSIZE; core++) {
    users[core] = CPU_ISSET(core, &mine) != 0;
  }
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  double share = 0;
  for (size_t core = 0; core < CPU_SETSIZE; core++) {
    share += CPU_ISSET(core, &mine) ? 1.0 / users[core] : 0;
  }
  return share;
}

static void begin(sfit_team *team, double *cores) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_dup(MPI_COMM_WORLD, &exit_channel);
  *team = (sfit_team){.rank = (size_t)rank, .size = (size_t)size, .sum = sum, .join = join};
  *cores = share_of_cores();
}

static bool meet(double patience_seconds) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(exit_channel, &request);
  return wait_for(&request, true, patience_seconds);
}

static void finish(void) {
  MPI_Comm_free(&exit_channel);
  MPI_Finalize();
}

static void abort_all(int exit_status) {
  MPI_Abort(MPI_COMM_WORLD, exit_status);
}

const sfit_mpi_module sfit_mpi = {.version = SFIT_VERSION,
                                  .begin = begin,
                                  .meet = meet,
                                  .finish = finish,
                                  .abort = abort_all,
                                  .communication_seconds = &communication_seconds};
