// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/mpi/launch.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/kernels/kernels.h"
#include "core/store/file.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

#define ALONE "set SFIT_MPI=off if this process is to work alone"

// The first of these variables that is set, or null.
static const char *first_set(const char *const *names) {
  while (*names != NULL && getenv(*names) == NULL) {
    names++;
  }
  return *names;
}

// Whether the parent has that variable too. It is then not the launcher, but a script or a shell
// that the launcher started.
static bool is_inherited(const char *variable) {
  char path[64];
  char entry[64];
  sfit_format(path, sizeof path, "/proc/%d/environ", (int)getppid());
  sfit_format(entry, sizeof entry, "%s=", variable);
  sfit_buffer entries = {0};
  const bool found = sfit_file_load(path, 1 << 24, &entries, NULL) == SFIT_OK &&
                     entries.length > 0 &&
                     memmem(entries.bytes, entries.length, entry, strlen(entry)) != NULL;
  sfit_buffer_free(&entries);
  return found;
}

// MPI's start cannot report a failure: it exits, aborts, or waits for ever for processes that will
// not come. Each of those ends here.
static volatile sig_atomic_t joining;

static void give_up_joining(void) {
  static const char message[] =
      "a launcher's variables are set, but MPI could not join its processes; each must "
      "start sfit at about the same time, and only once. Set SFIT_MPI=on to wait longer for them, "
      "or " ALONE "\n";
  if (joining) {
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(2);
  }
}

static void on_signal(int number) {
  give_up_joining();
  signal(number, SIG_DFL);
  raise(number);
}

// `seconds` is 0 to wait for ever.
static void join(sfit_launch *launch, unsigned seconds, double *cores) {
  joining = true;
  atexit(give_up_joining);
  signal(SIGABRT, on_signal);
  signal(SIGALRM, on_signal);
  alarm(seconds);
  launch->module->begin(&launch->storage, cores);
  alarm(0);
  joining = false;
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
                     "cannot load sfit's MPI module: %s; install MPI and sfit again, or " ALONE,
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
                   "MPI installed, or " ALONE);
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

sfit_status sfit_launch_begin(sfit_launch *launch, sfit_joining when, sfit_error *error) {
  const char *setting = getenv("SFIT_MPI") != NULL ? getenv("SFIT_MPI") : "";
  const char *variable = first_set((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                                    "SLURM_STEP_NUM_TASKS", "PMIX_RANK", NULL});
  if (when == SFIT_JOIN_NEVER || variable == NULL || strcmp(setting, "off") == 0) {
    return SFIT_OK;
  }
  const bool sized = strcmp(variable, "PMIX_RANK") != 0;
  const char *number = getenv(variable);
  const size_t size = sized && number != NULL ? strtoul(number, NULL, 10) : 0;
  if ((sized && size <= 1) || (when == SFIT_JOIN_UNLESS_IN_SCRIPT && is_inherited(variable))) {
    return SFIT_OK;
  }
  SFIT_TRY(load_module(launch, error));
  double cores = 1;
  const size_t seconds = PATIENCE_SECONDS + sfit_min(sized ? size : 200, 4000) / 4;
  join(launch, strcmp(setting, "on") == 0 ? 0 : (unsigned)seconds, &cores);
  if (launch->storage.size < size) {
    return SFIT_FAIL(
        error, SFIT_INVALID,
        "%s is %zu, but MPI joined %zu; use the launcher of the MPI that sfit was built "
        "with, or srun --mpi=pmi2 or --mpi=pmix; or " ALONE,
        variable, size, launch->storage.size);
  }
  const int usable = sfit_usable_cores();
  const bool told = getenv("OMP_NUM_THREADS") != NULL;
  launch->threads = told ? usable : (int)fmax(1, fmin(usable, cores + 1e-9));
  launch->team = &launch->storage;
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
