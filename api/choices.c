// SPDX-License-Identifier: GPL-3.0-or-later
// Shares, scenarios, elasticities and the test of nested models.
#include "api/handles.h"

#include "analysis/nested.h"
#include "analysis/shares/shares.h"

sfit_status sfit_model_shares(const sfit_model *model, const sfit_read_options *input,
                              const sfit_share_options *options, char **json, sfit_error *error) {
  SFIT_NEED_ROOM(json);
  SFIT_NEED(model);
  SFIT_NEED(input);
  sfit_read_options how;
  sfit_share_options asked = {0};
  SFIT_TRY(SFIT_COPY_STRUCT(sfit_read_options, &how, input, error));
  SFIT_TRY(options != NULL ? SFIT_COPY_STRUCT(sfit_share_options, &asked, options, error)
                           : SFIT_OK);
  if (how.unknown != NULL || how.flags != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "shares take no `unknown` or `flags`; leave them 0");
  }
  sfit_warnings warnings;
  sfit_reading reading;
  SFIT_TRY(sfit_reading_for(model, &how, &warnings, &reading, error));
  json_t *result = NULL;
  SFIT_TRY(sfit_shares_find(model, &reading, &asked, &result, error));
  return sfit_give_json(result, json, error);
}

sfit_status sfit_runs_test_nested(const char *folder_a, const char *folder_b, char **json,
                                  sfit_error *error) {
  SFIT_NEED_ROOM(json);
  SFIT_NEED(folder_a);
  SFIT_NEED(folder_b);
  sfit_nested_test test;
  SFIT_TRY(sfit_nested_test_runs((const char *[]){folder_a, folder_b}, &test, error));
  return sfit_give_json(sfit_nested_test_json(&test), json, error);
}
