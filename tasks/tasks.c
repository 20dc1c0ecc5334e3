// SPDX-License-Identifier: GPL-3.0-or-later
#include "tasks/tasks.h"

#include "core/base/memory.h"

// One line for each descriptor, in the order of sfit_task.
#define DESCRIPTORS(X)                                                                             \
  X(sfit_task_sequence)                                                                            \
  X(sfit_task_label_set)                                                                           \
  X(sfit_task_choice)                                                                              \
  X(sfit_task_tree)                                                                                \
  X(sfit_task_subset)                                                                              \
  X(sfit_task_labelled_tree)                                                                       \
  X(sfit_task_ordinal)                                                                             \
  X(sfit_task_ranking)

#define DECLARE(descriptor) extern const sfit_task_type descriptor;
#define ADDRESS(descriptor) &(descriptor),
DESCRIPTORS(DECLARE)

static const sfit_task_type *const tasks[] = {DESCRIPTORS(ADDRESS)};

const sfit_task_type *sfit_task_at(size_t id) {
  return id < SFIT_COUNT_OF(tasks) ? tasks[id] : NULL;
}

const sfit_task_type *sfit_task_for(unsigned roles) {
  size_t id = 0;
  while (id < SFIT_COUNT_OF(tasks) && tasks[id]->roles != roles) {
    id++;
  }
  return sfit_task_at(id);
}
