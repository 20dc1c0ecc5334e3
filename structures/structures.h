// SPDX-License-Identifier: GPL-3.0-or-later
// The list of structures: the built-in ones, and those of plug-ins.
#ifndef SFIT_STRUCTURES_STRUCTURES_H
#define SFIT_STRUCTURES_STRUCTURES_H

#include "core/oracle/oracle.h"
#include "tasks/tasks.h"

// Loaded plug-ins. Zero-initialise to start; wherever one is read, null means none.
typedef struct sfit_catalog {
  const sfit_structure **structures;
  size_t count;
  size_t capacity;
} sfit_catalog;

// Loading the same library twice is harmless. It stays loaded, since oracles may outlive a catalog.
sfit_status sfit_catalog_load(sfit_catalog *catalog, const char *path, sfit_error *error);
sfit_status sfit_catalog_add(sfit_catalog *catalog, const sfit_structure *structure,
                             sfit_error *error);
void sfit_catalog_free(sfit_catalog *catalog);

// Every descriptor by index, built-in ones first; then null. `enumerate` has one for each task.
const sfit_structure *sfit_catalog_at(const sfit_catalog *catalog, size_t index);
// The descriptor of that name and task, or null.
const sfit_structure *sfit_catalog_find(const sfit_catalog *catalog, const char *name,
                                        sfit_task task);

// The task that a `structure` section serves, among those with the gold roles of `task`. That is
// `task` itself, unless the structure exists only for another.
const sfit_task_type *sfit_catalog_task(const sfit_catalog *catalog, const sfit_value *section,
                                        const sfit_task_type *task);

// Checks a `structure` section, a map with `type`, for data of this task, and fills in its
// defaults. Sets the blueprint's `task`, `structure`, `options` and `enumerate`. Under `enumerate`,
// `of` names the structure and the other keys are its options. A name that does not fit the task is
// refused with those that do.
sfit_status sfit_catalog_resolve(const sfit_catalog *catalog, sfit_value *section,
                                 const sfit_task_type *task, sfit_blueprint *blueprint,
                                 sfit_error *error);

#endif
