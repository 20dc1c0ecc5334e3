// SPDX-License-Identifier: GPL-3.0-or-later
// Reads the input as an experiment, which must print and read back the same, and then resolves it
// with every path leading to one small table.
#include "core/base/memory.h"
#include "experiment/config/config.h"
#include "experiment/config/paths.h"
#include "experiment/config/sweep.h"
#include "experiment/config/yaml.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/sfit-fuzz-XXXXXX";
static char table[sizeof folder + 16];

static void remove_folder(void) {
  unlink(table);
  rmdir(folder);
}

static void assert_prints_back(const sfit_value *config) {
  sfit_buffer text = {0};
  sfit_value *again = NULL;
  sfit_error error;
  if (sfit_yaml_print(config, &text, &error) != SFIT_OK) {
    abort();
  }
  // Dotted keys are spelt out as maps, which may then be past the limit on depth.
  if (sfit_yaml_parse(text.bytes, text.length, "again", true, &again, &error) == SFIT_OK
          ? !sfit_yaml_equal(config, again)
          : strstr(error.message, "nested over") == NULL) {
    abort();
  }
  sfit_value_free(again);
  sfit_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  sfit_error error;
  sfit_value *config = NULL;
  if (sfit_config_parse((const char *)data, size, "fuzz.yaml", &config, &error) != SFIT_OK) {
    return 0;
  }
  assert_prints_back(config);
  sfit_value_remove(config, "plugins");
  sfit_catalog catalog = {0};
  // Every path becomes "a file", and then that file in the scratch folder.
  if (sfit_paths_hide("", config, &error) == SFIT_OK &&
      sfit_paths_open("", config, table, &error) == SFIT_OK) {
    sfit_sweep sweep = {0};
    sfit_status status = sfit_sweep_create(config, &catalog, &sweep, &error);
    for (size_t t = 0; status == SFIT_OK && t < sweep.count; t++) {
      status = sfit_trial_check_ranking(&sweep.trials[t], &error);
    }
    sfit_sweep_free(&sweep);
  }
  sfit_catalog_free(&catalog);
  sfit_value_free(config);
  return 0;
}

int LLVMFuzzerInitialize(void) {
  if (mkdtemp(folder) == NULL || atexit(remove_folder) != 0) {
    abort();
  }
  snprintf(table, sizeof table, "%s/a file", folder);
  return symlink(SFIT_SOURCE_DIR "/tests/stored/checkpoints/train.csv", table);
}
