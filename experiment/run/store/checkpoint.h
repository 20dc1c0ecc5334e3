// SPDX-License-Identifier: GPL-3.0-or-later
// checkpoint.sfit: what a run is, the fits that it has finished, and the state of the next one.
#ifndef SFIT_EXPERIMENT_RUN_STORE_CHECKPOINT_H
#define SFIT_EXPERIMENT_RUN_STORE_CHECKPOINT_H

#include "core/store/file.h"
#include "model/fit/fit.h"

#include <jansson.h>

typedef struct sfit_checkpoint {
  sfit_buffer experiment; // the text of experiment.yaml
  char kernel[32];        // the name of the one that the run began with
  json_t *hashes;         // from a file's key to its hash
  json_t *fits;           // {"parameters", "fit", "metrics", "separated"} for each finished fit
  bool finished;          // whether the whole run is
  sfit_buffer kept;       // the weights and traces of those finished fits that are still needed
  sfit_cursor state;      // the optimizer's, or null bytes; borrowed
  // The weights at that state. The state's layout may change between versions, and these do not.
  sfit_cursor weights;
  sfit_buffer bytes; // of the file that it was read from
} sfit_checkpoint;

sfit_status sfit_checkpoint_fill(const sfit_checkpoint *checkpoint, sfit_file *file,
                                 sfit_error *error);
// Fills in a checkpoint from its `bytes`.
sfit_status sfit_checkpoint_parse(sfit_checkpoint *checkpoint, const char *path, sfit_error *error);
void sfit_checkpoint_free(sfit_checkpoint *checkpoint);

// Adds the result of the fit with that number to `kept`, and takes it back out. A failed
// allocation is left in the buffer.
void sfit_checkpoint_keep(sfit_checkpoint *checkpoint, size_t number, const sfit_model *model,
                          const sfit_fit_result *fit);
sfit_status sfit_checkpoint_restore(const sfit_checkpoint *checkpoint, size_t number,
                                    sfit_model *model, sfit_fit_result *fit, sfit_error *error);

// Refuses, with the first difference, a config that would not continue the stored one. `resolved`
// has the defaults that `typed` lacks. Paths may differ, since files are compared by their hashes.
sfit_status sfit_checkpoint_compare(const sfit_checkpoint *checkpoint, const char *path,
                                    const sfit_value *typed, const sfit_value *resolved,
                                    sfit_error *error);

#endif
