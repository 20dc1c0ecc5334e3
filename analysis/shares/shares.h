// SPDX-License-Identifier: GPL-3.0-or-later
// Shares by sample enumeration. With w an example's weight and P_i its probability of alternative
// i,
//
//   share_i = sum w P_i / sum w
#ifndef SFIT_ANALYSIS_SHARES_SHARES_H
#define SFIT_ANALYSIS_SHARES_SHARES_H

#include "formats/reader.h"
#include "model/model.h"

#include <jansson.h>

// The object of `sfit shares --json`. `reading` is for the model's schema, and has no changes.
sfit_status sfit_shares_find(const sfit_model *model, const sfit_reading *reading,
                             const sfit_share_options *options, json_t **result, sfit_error *error);

#endif
