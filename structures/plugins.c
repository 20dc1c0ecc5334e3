// SPDX-License-Identifier: GPL-3.0-or-later
// Adds structures to a catalog, from shared libraries or from the host program.
#include "structures/structures.h"

#include "core/base/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

static sfit_status check_options(const sfit_structure *structure, sfit_error *error) {
  for (const sfit_option *option = structure->options; option != NULL && option->name != NULL;
       option++) {
    if (strcmp(option->name, "type") == 0 || strcmp(option->name, "of") == 0) {
      return SFIT_FAIL(error, SFIT_INVALID,
                       "structure '%s' has an option '%s', which sfit itself reads; rename it",
                       structure->name, option->name);
    }
    if ((unsigned)option->type > SFIT_OPTION_ANY) {
      return SFIT_FAIL(
          error, SFIT_INVALID,
          "option '%s' of structure '%s' has an unknown type; use one of SFIT_OPTION_*",
          option->name, structure->name);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_catalog_add(sfit_catalog *catalog, const sfit_structure *structure,
                             sfit_error *error) {
  SFIT_TRY(sfit_structure_check(structure, error));
  if (sfit_task_at(structure->task) == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "structure '%s' has an unknown task; set `task` to one of SFIT_TASK_*",
                     structure->name);
  }
  SFIT_TRY(check_options(structure, error));
  const sfit_structure *taken = sfit_catalog_find(catalog, structure->name, structure->task);
  if (taken == structure) {
    return SFIT_OK;
  }
  if (taken != NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "there is already a structure '%s' for the task %s; rename one of the two",
                     structure->name, sfit_task_at(structure->task)->name);
  }
  if (!SFIT_RESERVE(catalog->structures, catalog->capacity, catalog->count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  catalog->structures[catalog->count++] = structure;
  return SFIT_OK;
}

static sfit_status add_library(sfit_catalog *catalog, void *library, sfit_error *error) {
  const sfit_plugin *(*entry)(unsigned) = NULL;
  const void *symbol = dlsym(library, "sfit_plugin_entry");
  memcpy(&entry, &symbol, sizeof entry); // ISO C has no cast from data to code
  if (entry == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "this library does not export sfit_plugin_entry, so it is no sfit plug-in; "
                     "define that function as <sfit/structure.h> declares it");
  }
  const sfit_plugin *plugin = entry(SFIT_CONTRACT_VERSION);
  if (plugin == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the plug-in refuses contract version %d; rebuild it against this sfit",
                     SFIT_CONTRACT_VERSION);
  }
  if (plugin->contract_version != SFIT_CONTRACT_VERSION) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the plug-in is for contract version %u, and this sfit has version %d; "
                     "rebuild it against this sfit",
                     plugin->contract_version, SFIT_CONTRACT_VERSION);
  }
  if (plugin->size < sizeof *plugin || plugin->structures == NULL ||
      plugin->structures[0] == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "the plug-in lists no structure; set its `size` and `structures`");
  }
  for (size_t i = 0; plugin->structures[i] != NULL; i++) {
    SFIT_TRY(sfit_catalog_add(catalog, plugin->structures[i], error));
  }
  return SFIT_OK;
}

sfit_status sfit_catalog_load(sfit_catalog *catalog, const char *path, sfit_error *error) {
  const sfit_place place = {.file = path};
  // Given a bare name, dlopen would search the system's folders and not the current one.
  char *absolute = realpath(path, NULL);
  if (absolute == NULL) {
    return SFIT_REFUSE(error, place, "cannot open the plug-in: %s; build it, or check its path",
                       strerror(errno));
  }
  void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
  free(absolute);
  if (library == NULL) {
    return SFIT_REFUSE(
        error, place, "cannot load the plug-in (%s); build it as a shared library for this machine",
        dlerror());
  }
  const size_t before = catalog->count;
  const sfit_status status = add_library(catalog, library, error);
  if (status != SFIT_OK) {
    catalog->count = before;
    dlclose(library);
    sfit_error_write(error, place, "%s", error != NULL ? error->message : "");
  }
  return status;
}

void sfit_catalog_free(sfit_catalog *catalog) {
  if (catalog == NULL) {
    return;
  }
  free(catalog->structures);
  *catalog = (sfit_catalog){0};
}
