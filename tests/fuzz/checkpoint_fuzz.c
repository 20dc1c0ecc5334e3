// SPDX-License-Identifier: GPL-3.0-or-later
// Resumes the two stored experiments from the input, with its checksum mended so that the checks
// behind the checksum are reached.
#include "experiment/config/config.h"
#include "experiment/run/run.h"
#include "experiment/run/store/folder.h"

#include <ftw.h>
#include <gsl/gsl_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define STORED SFIT_SOURCE_DIR "/tests/stored/checkpoints/"

static char folder[] = "/tmp/sfit-fuzz-XXXXXX";
static char path[sizeof folder + sizeof SFIT_CHECKPOINT_NAME];

static int remove_entry(const char *entry, const struct stat *facts, int kind, struct FTW *walk) {
  (void)facts;
  (void)kind;
  (void)walk;
  return remove(entry);
}

static void remove_folder(void) {
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

// The files need not outlive the machine, and waiting for the disk would take most of the time.
int fsync(int descriptor) { // NOLINT(readability-inconsistent-declaration-parameter-name)
  (void)descriptor;
  return 0;
}

static void resume(const char *experiment, const sfit_buffer *bytes) {
  sfit_error error;
  sfit_value *config = NULL;
  if (sfit_file_store(path, bytes, &error) != SFIT_OK ||
      sfit_config_read(experiment, &config, &error) != SFIT_OK ||
      sfit_value_put_text(config, "output", folder, &error) != SFIT_OK ||
      sfit_config_set(config, "optimizer.checkpoint_seconds", "60", NULL, &error) != SFIT_OK) {
    abort();
  }
  sfit_run(config, &(sfit_running){.resume = true}, NULL, &error);
  sfit_value_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sfit_buffer bytes = {0};
  sfit_buffer_add(&bytes, data, size < sizeof(uint64_t) ? size : size - sizeof(uint64_t));
  sfit_buffer_add_u64(&bytes, XXH3_64bits(bytes.bytes, bytes.length));
  resume(STORED "single.yaml", &bytes);
  resume(STORED "sweep.yaml", &bytes);
  sfit_buffer_free(&bytes);
  return 0;
}

int LLVMFuzzerInitialize(void) {
  if (mkdtemp(folder) == NULL || atexit(remove_folder) != 0) {
    abort();
  }
  snprintf(path, sizeof path, "%s/" SFIT_CHECKPOINT_NAME, folder);
  gsl_set_error_handler_off();
  return 0;
}
