// SPDX-License-Identifier: GPL-3.0-or-later
// The parts of outputs, written down.
#ifndef SFIT_CORE_LOSS_PARTS_H
#define SFIT_CORE_LOSS_PARTS_H

#include "core/oracle/oracle.h"

typedef struct sfit_part {
  uint32_t table;
  uint32_t cell; // in the example's array of that table
} sfit_part;

// Zero-initialise to start, and free `parts`.
typedef struct sfit_part_list {
  sfit_part *parts;
  size_t count;
  size_t capacity;
} sfit_part_list;

// Appends the output's parts, in the order in which the structure lists them.
sfit_status sfit_part_list_add(sfit_part_list *list, const sfit_oracle *oracle,
                               sfit_workspace *work, const sfit_example *example,
                               const int32_t *output);

#endif
