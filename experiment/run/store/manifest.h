// SPDX-License-Identifier: GPL-3.0-or-later
// Proof that sfit wrote a file. A run's folder holds a manifest with a line "HASH NAME" for each
// file that the run published. A file whose bytes have another hash is the user's.
#ifndef SFIT_EXPERIMENT_RUN_STORE_MANIFEST_H
#define SFIT_EXPERIMENT_RUN_STORE_MANIFEST_H

#include "core/base/names.h"
#include "core/base/number.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define SFIT_MANIFEST_NAME ".sfit-files"
#define SFIT_MANIFEST_HEADER                                                                       \
  "# The files that sfit wrote here, and may replace while they are unchanged\n"
#define SFIT_RESULTS_NAME "results.json"
#define SFIT_CHECKPOINT_NAME "checkpoint.sfit"

enum { SFIT_LONGEST_NAME = 256, SFIT_HASH_WIDTH = 17 }; // with its subfolder; with its space

typedef struct sfit_path {
  char text[PATH_MAX];
} sfit_path;

static inline sfit_path sfit_path_in(const char *folder, const char *name) {
  sfit_path path;
  const bool ends_in_slash = folder[0] != '\0' && folder[strlen(folder) - 1] == '/';
  sfit_format(path.text, sizeof path.text, "%s%s%s", folder, ends_in_slash ? "" : "/", name);
  return path;
}

typedef struct sfit_manifest_line {
  char text[SFIT_HASH_WIDTH + SFIT_LONGEST_NAME];
} sfit_manifest_line;

// The line that lists the file at `path` as `name`. Empty unless that is a plain file, and no link.
sfit_manifest_line sfit_manifest_describe(const char *path, const char *name);

// Adds the lines of the folder's manifest. Where a run left none, as those of sfit 0.1 did, it adds
// lines for the files that are shown to be that run's, and sets `inferred`.
sfit_status sfit_manifest_load(const char *folder, sfit_names *lines, bool *inferred,
                               sfit_error *error);

// A checkpoint is in no manifest: its first bytes say what it is.
bool sfit_is_checkpoint(const char *path);

#endif
