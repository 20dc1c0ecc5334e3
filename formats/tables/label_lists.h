// SPDX-License-Identifier: GPL-3.0-or-later
// A cell that lists labels: joy,fear or, as Python prints it, ['joy', 'fear'].
#ifndef SFIT_FORMATS_TABLES_LABEL_LISTS_H
#define SFIT_FORMATS_TABLES_LABEL_LISTS_H

#include "formats/tables/roles.h"

// data.label_separator, or 0 if it is unset or none.
char sfit_label_separator(const sfit_value *data);
sfit_status sfit_label_separator_check(const sfit_value *data, sfit_error *error);

// Takes the next label off `rest`, which starts as the cell. It is empty if none is left.
sfit_span sfit_label_list_next(sfit_span *rest, char separator);

// Reads the rest of the training file, and appends each label that it lists to `labels`.
sfit_status sfit_label_lists_survey(const sfit_roles *roles, sfit_value *labels, sfit_error *error);

// Refuses the labels of data.label if one of them is a list of others.
sfit_status sfit_label_lists_refuse(const sfit_names *labels, const char *file, sfit_error *error);

#endif
