// SPDX-License-Identifier: GPL-3.0-or-later
// What trees with and without relations share.
#ifndef SFIT_TASKS_TREE_H
#define SFIT_TASKS_TREE_H

#include "core/data/scoring.h"
#include "tasks/writing.h"

#include <math.h>

#define SFIT_UAS                                                                                   \
  { "uas", "attached", {"heads"}, .if_empty = NAN, .higher_is_better = true }

// Copies the cells, of which each word has `per_word` with its head first.
sfit_status sfit_tree_read_gold(const sfit_gold_cells *gold, size_t per_word, int32_t *output,
                                sfit_error *error);
// A list of one word's probability of each head.
json_t *sfit_heads_json(sfit_output output, const double *probabilities);
// A head for a person to read: "the root", or its number and its word.
json_t *sfit_head_title(sfit_output found, int32_t head, const sfit_words *words);

#endif
