// SPDX-License-Identifier: GPL-3.0-or-later
// What a task says about the shape of an example.
#ifndef SFIT_CORE_DATA_TASK_H
#define SFIT_CORE_DATA_TASK_H

#include <sfit/structure.h>

enum { SFIT_TASKS = SFIT_TASK_TREE + 1, SFIT_SOURCES = SFIT_SOURCE_CANDIDATE + 1 };

static inline const char *sfit_task_name(sfit_task task) {
  static const char *const names[SFIT_TASKS] = {"sequence", "label set", "choice", "tree"};
  return names[task];
}

static inline size_t sfit_task_variables(sfit_task task, size_t labels, size_t items) {
  if (task == SFIT_TASK_LABEL_SET) {
    return labels;
  }
  return task == SFIT_TASK_CHOICE ? 1 : items;
}

// The number of values that each variable can take.
static inline size_t sfit_task_values(sfit_task task, size_t labels, size_t items) {
  const size_t values[SFIT_TASKS] = {labels, 2, items, items + 1};
  return values[task];
}

static inline size_t sfit_source_rows(sfit_source source, size_t items) {
  const size_t rows[SFIT_SOURCES] = {1, 1, items, items - 1, items * (items + 1), items};
  return rows[source];
}

#endif
