// SPDX-License-Identifier: GPL-3.0-or-later
// For choice modellers: shares, scenarios, elasticities and the test of nested models.
#ifndef SFIT_CHOICES_H
#define SFIT_CHOICES_H

#include "data.h"

#ifdef __cplusplus
extern "C" {
#endif

// Each list ends with null, and may be null. An alternative is a named candidate or a class.
typedef struct sfit_share_options {
  size_t size;
  // The scenario. A change is "COLUMN=EXPRESSION" or, for one candidate's rows,
  // "COLUMN:CANDIDATE=EXPRESSION". `without` lists alternatives that are withdrawn.
  const char *const *changes;
  const char *const *without;
  const char *const *elasticities; // the columns to find them for, in the file as it is
  // May be null. It is called before each reading of the file; a result other than 0 ends the
  // call with SFIT_INTERRUPTED.
  int (*progress)(void *context, size_t readings_done, size_t readings);
  void *context;
} sfit_share_options;

// Gives the object that `sfit shares --json` prints, to free with sfit_free. `options` may be null.
// `input` has no `unknown` or `flags`. A scenario or an elasticity reads it again, so it must then
// be text or a plain file.
SFIT_API sfit_status sfit_model_shares(const sfit_model *model, const sfit_read_options *input,
                                       const sfit_share_options *options, char **json,
                                       sfit_error *error);

// The test of nested models on two runs' folders: "nested" of `sfit compare --json`, to free with
// sfit_free. Runs that are not nested are refused, with the reason.
SFIT_API sfit_status sfit_runs_test_nested(const char *folder_a, const char *folder_b, char **json,
                                           sfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
