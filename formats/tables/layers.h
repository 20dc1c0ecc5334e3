// SPDX-License-Identifier: GPL-3.0-or-later
// Sheets that stand on a file's sheet and change its rows, so that the code above them sees a plain
// table. From the bottom, and each only if the keys ask for it:
//
//   runs.c      marks where each run of adjacent rows starts a group
//   derived.c   adds the columns of features.derived, and leaves out rows by data.where
//   wide.c      turns a row per choice into a row per candidate
//   derived.c   adds the derived columns that read a candidate's attributes
#ifndef SFIT_FORMATS_TABLES_LAYERS_H
#define SFIT_FORMATS_TABLES_LAYERS_H

#include "formats/tables/grouping.h"

// What one layer is to do. Each setting may be null.
typedef struct sfit_layer_settings {
  const sfit_roles *roles; // not yet bound to columns
  bool summed; // the rows go into scores or shares, and are not just predicted one by one
  const sfit_value *where;
  sfit_value *derived; // a map from a new column to its expression
  sfit_value *changes; // for columns that are there, as in sfit_reading
} sfit_layer_settings;

// Zero-initialise to start. It must not move once started.
typedef struct sfit_layers {
  sfit_sheet sheets[4];
  size_t count;
  sfit_layer_settings lower; // of the layers up to the wide one
  sfit_layer_settings upper;
  sfit_value *long_data; // for a wide file: its `data`, with the keys of the long table
} sfit_layers;

extern const sfit_sheet_format sfit_sheet_runs, sfit_sheet_derived, sfit_sheet_wide;

// Adds the names that the file's header must have: those of sfit_roles_want and those that
// expressions read, less the ones that the layers make.
sfit_status sfit_layers_want(const sfit_roles *roles, sfit_names *wanted, sfit_error *error);
// Starts the layers on the roles' sheet, which has its header, and points the roles at the top one.
// `changes` is as in sfit_reading. Free the layers, also after a failure.
sfit_status sfit_layers_start(sfit_layers *layers, sfit_roles *roles, const sfit_value *changes,
                              bool summed, sfit_error *error);
void sfit_layers_free(sfit_layers *layers);

// ---- For the layers ----

// Gives a layer the columns of the sheet below it.
sfit_status sfit_layer_copy_header(sfit_sheet *sheet, sfit_error *error);
// Adds a column, or takes over one of just that name.
sfit_status sfit_layer_define(sfit_sheet *sheet, const char *name, size_t *column,
                              sfit_error *error);
// Moves the sheet below to its next row, and copies that.
sfit_status sfit_layer_copy_next(sfit_sheet *sheet, sfit_error *error);

// ---- Wide files ----

static inline bool sfit_is_wide(const sfit_value *data) {
  return sfit_value_get(data, "candidates") != NULL || sfit_value_get(data, "varying") != NULL;
}

// Whether data.varying or data.candidates gives the candidates an attribute of this name.
bool sfit_wide_has_attribute(const sfit_value *data, const char *name);
// The name of the added column that holds each candidate's name.
const char *sfit_wide_candidate_column(const sfit_sheet *file);
// What data.chosen holds for an entry of data.candidates.
static inline const char *sfit_wide_code(const sfit_value *candidate) {
  return sfit_value_text(candidate, "code", candidate->key);
}

// Replaces data.varying and data.available with the data.candidates that they stand for.
sfit_status sfit_varying_spell_out(sfit_value *data, const sfit_sheet *file, sfit_error *error);

#define SFIT_WIDE_AVAILABLE "(available)" // the added column that says so

#endif
