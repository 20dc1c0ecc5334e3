// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/counts.h"

const sfit_count_info sfit_count_infos[SFIT_COUNT_KINDS] = {
    [SFIT_COUNT_TITLES] = {"left_out", "titles", "row", "rows", "above the table left out"},
    [SFIT_COUNT_REPEATED_HEADERS] = {"left_out", "repeated_headers", "repeat", "repeats",
                                     "of the header left out"},
    [SFIT_COUNT_TOTALS] = {"left_out", "totals", "row", "rows", "of totals left out"},
    [SFIT_COUNT_WHERE] = {"left_out", "where", "row", "rows", "left out by data.where"},
    [SFIT_COUNT_INCOMPLETE] = {"left_out", "incomplete", "example", "examples",
                               "with a missing number left out"},
    [SFIT_COUNT_MISSING_NUMBERS] = {"missing", "numbers", "missing number", "missing numbers",
                                    "given the training mean"},
    [SFIT_COUNT_MISSING_CATEGORIES] = {"missing", "categories", "category", "categories",
                                       "missing"},
    [SFIT_COUNT_MISSING_LABELS] = {"missing", "labels", "label", "labels", "not known"},
    [SFIT_COUNT_NEW_CATEGORIES] = {"unseen", "categories", "category", "categories",
                                   "that the model has no weight for"},
};

void sfit_count_describe(const sfit_count_info *info, size_t count, sfit_buffer *text) {
  sfit_buffer_print(text, "%zu %s %s", count, count == 1 ? info->one : info->many, info->outcome);
}
