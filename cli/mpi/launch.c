// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/mpi/launch.h"

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "experiment/config/config.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

// The first of these variables that is set, or 0.
static size_t first_number(const char *const *names) {
  for (; *names != NULL; names++) {
    const char *text = getenv(*names);
    if (text != NULL) {
      return strtoul(text, NULL, 10);
    }
  }
  return 0;
}

#ifdef SFIT_MPI_FOLDER
// Beside the program in a build tree; else where it is installed, relative to the program.
static sfit_status load_module(sfit_launch *launch, sfit_error *error) {
  char program[PATH_MAX] = "";
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
    program[0] = '\0';
  }
  const char *slash = strrchr(program, '/');
  const int length = slash != NULL ? (int)(slash - program) : 0;
  sfit_buffer path = {0};
  sfit_buffer_print(&path, "%.*s/sfit-mpi.so", length, program);
  if (access(sfit_buffer_text(&path), F_OK) != 0) {
    sfit_buffer_clear(&path);
    sfit_buffer_print(&path, "%.*s/%s/sfit-mpi.so", length, program, SFIT_MPI_FOLDER);
  }
  // Global, because MPI libraries load parts of their own that look for their symbols.
  void *library = path.failed ? NULL : dlopen(path.bytes, RTLD_NOW | RTLD_GLOBAL);
  sfit_buffer_free(&path);
  const sfit_mpi_module *module = library != NULL ? dlsym(library, "sfit_mpi") : NULL;
  if (module == NULL || strcmp(module->version, SFIT_VERSION) != 0) {
    const char *reason = dlerror();
    return SFIT_FAIL(error, SFIT_FAILED,
                     "cannot load sfit's MPI module: %s; install MPI and sfit again",
                     reason != NULL ? reason : "it is of another version");
  }
  launch->module = module;
  return SFIT_OK;
}
#else
static sfit_status load_module(sfit_launch *launch, sfit_error *error) {
  (void)launch;
  return SFIT_FAIL(error, SFIT_INVALID,
                   "this sfit was built without MPI, and a launcher started several; build it with "
                   "MPI installed, or set SFIT_MPI=off if each is to work alone");
}
#endif

// Every member takes the optimizer's steps itself, so all must round alike: they use the best
// kernel that all have.
static void agree_on_kernel(const sfit_team *team) {
  double lacking[8] = {0};
  bool reached = false;
  for (size_t k = 0; k < SFIT_COUNT_OF(lacking); k++) {
    lacking[k] = reached;
    reached = reached || sfit_kernels_available(k) == sfit_kernels_active();
  }
  sfit_team_sum(team, lacking, SFIT_COUNT_OF(lacking));
  size_t best = 0;
  while (best + 1 < SFIT_COUNT_OF(lacking) && lacking[best + 1] == 0) {
    best++;
  }
  sfit_kernels_use(sfit_kernels_available(best));
}

sfit_status sfit_launch_begin(sfit_launch *launch, sfit_error *error) {
  const char *wish = getenv("SFIT_MPI");
  const size_t size = first_number(
      (const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
  const bool launched = size > 1 || (size == 0 && getenv("PMIX_RANK") != NULL);
  if (!launched || (wish != NULL && strcmp(wish, "off") == 0)) {
    return SFIT_OK;
  }
  launch->rank = first_number(
      (const char *[]){"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", NULL});
  SFIT_TRY(load_module(launch, error));
  double cores = 1;
  launch->module->begin(&launch->storage, &cores);
  if (launch->storage.size < size) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the launcher started %zu processes, but MPI joined %zu; use the launcher of "
                     "the MPI that sfit was built with, or srun --mpi=pmi2 or --mpi=pmix",
                     size, launch->storage.size);
  }
  const int usable = sfit_usable_cores();
  const bool told = getenv("OMP_NUM_THREADS") != NULL;
  launch->threads = told ? usable : (int)fmax(1, fmin(usable, cores + 1e-9));
  launch->team = &launch->storage;
  launch->rank = launch->storage.rank;
  launch->communication_seconds = launch->module->communication_seconds;
  agree_on_kernel(launch->team);
  return SFIT_OK;
}

bool sfit_launch_meet(const sfit_launch *launch, bool failed) {
  return launch->module == NULL || launch->module->meet(failed ? PATIENCE_SECONDS : HUGE_VAL);
}

void sfit_launch_end(const sfit_launch *launch, bool together, int exit_status) {
  if (launch->module != NULL && together) {
    launch->module->finish();
  } else if (launch->module != NULL) {
    launch->module->abort(exit_status);
  }
}
