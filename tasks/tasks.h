// SPDX-License-Identifier: GPL-3.0-or-later
// The list of tasks.
#ifndef SFIT_TASKS_TASKS_H
#define SFIT_TASKS_TASKS_H

#include "core/data/task.h"

// The task with that sfit_task number, or null. The numbers run from 0 with no gap.
const sfit_task_type *sfit_task_at(size_t id);
// The first task whose gold cells have just these SFIT_GOLD_* roles, or null. A later one with
// the same roles is used where the structure asks for it.
const sfit_task_type *sfit_task_for(unsigned roles);

#endif
