// SPDX-License-Identifier: GPL-3.0-or-later
// A plug-in with the fault that the variable PLUGIN_FAULT names.
#include <sfit/structure.h>

#include <stdlib.h>
#include <string.h>

const sfit_plugin *sfit_plugin_entry(unsigned host_version) {
  static const sfit_structure hollow = {.size = sizeof hollow, .name = "hollow"};
  static const sfit_structure *const structures[] = {&hollow, NULL};
  static const sfit_plugin plugins[] = {
      {sizeof(sfit_plugin), SFIT_CONTRACT_VERSION + 1, structures},
      {sizeof(sfit_plugin), SFIT_CONTRACT_VERSION, structures + 1},
      {sizeof(sfit_plugin), SFIT_CONTRACT_VERSION, structures},
  };
  static const char *const faults[] = {"version", "empty", "hollow"};
  const char *fault = getenv("PLUGIN_FAULT");
  (void)host_version;
  for (size_t i = 0; fault != NULL && i < sizeof faults / sizeof *faults; i++) {
    if (strcmp(fault, faults[i]) == 0) {
      return &plugins[i];
    }
  }
  return NULL;
}
