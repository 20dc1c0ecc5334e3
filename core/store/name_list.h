// SPDX-License-Identifier: GPL-3.0-or-later
// Names within a section: their count, then each with a NUL after it.
#ifndef SFIT_CORE_STORE_NAME_LIST_H
#define SFIT_CORE_STORE_NAME_LIST_H

#include "core/base/buffer.h"
#include "core/base/names.h"

void sfit_buffer_add_names(sfit_buffer *buffer, const sfit_names *names);
// Fills empty names, which the caller frees. False, with the cursor failed, if the list is damaged
// or has a name twice; false alone if no memory is left.
bool sfit_cursor_names(sfit_cursor *cursor, sfit_names *names);

#endif
