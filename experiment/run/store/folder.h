// SPDX-License-Identifier: GPL-3.0-or-later
// The run's folder. One run at a time holds it, and replaces its files as a set.
//
// Every member of a team makes each call, and gets the same status. The first alone writes.
#ifndef SFIT_EXPERIMENT_RUN_STORE_FOLDER_H
#define SFIT_EXPERIMENT_RUN_STORE_FOLDER_H

#include "core/base/team.h"
#include "core/store/file.h"

#include <jansson.h>
#include <limits.h>

#define SFIT_RESULTS_NAME "results.json"
#define SFIT_EXPERIMENT_NAME "experiment.yaml"
#define SFIT_CHECKPOINT_NAME "checkpoint.sfit"
#define SFIT_OLDER_CHECKPOINT_NAME "checkpoint.older.sfit"

// Zero-initialise to start.
typedef struct sfit_folder {
  const sfit_team *team;
  sfit_buffer path;
  char scratch[PATH_MAX];
  bool locked;
  int lock;  // its descriptor
  bool made; // by this run
  struct sfit_staged *staged;
  size_t count;
  size_t capacity;
} sfit_folder;

// Takes `output` or, if that is null, the first of runs/NAME, runs/NAME-2, ... that does not exist.
sfit_status sfit_folder_open(sfit_folder *folder, const char *output, const char *name,
                             const sfit_team *team, sfit_error *error);
// Drops what was not published, and the folder itself if this run made it and left it empty.
void sfit_folder_close(sfit_folder *folder);

static inline bool sfit_folder_writes(const sfit_folder *folder) {
  return sfit_team_rank(folder->team) == 0;
}

// The path of a file in it, valid until the next call here.
const char *sfit_folder_file(sfit_folder *folder, const char *name);
bool sfit_folder_holds(sfit_folder *folder, const char *name);
// Whether that path leads to a file in it.
bool sfit_folder_owns(sfit_folder *folder, const char *path);

// Fills a file, on the member that writes.
typedef sfit_status (*sfit_filler)(void *content, sfit_file *file, sfit_error *error);

// Writes and syncs a file aside. `inner` is "", or a subfolder's name with a slash.
sfit_status sfit_folder_stage(sfit_folder *folder, const char *inner, const char *name,
                              sfit_filler fill, void *content, sfit_error *error);
// The same for text, which is then cleared.
sfit_status sfit_folder_stage_text(sfit_folder *folder, const char *inner, const char *name,
                                   sfit_buffer *text, sfit_error *error);
void sfit_folder_unstage(sfit_folder *folder);

// The names staged so far in that subfolder, for "files" of results.json.
json_t *sfit_folder_list(const sfit_folder *folder, const char *inner);

// Publishes the staged files in order, and removes those that the older results.json lists. While
// they are mixed there is no results.json, so stage it late. A failure puts the older files back.
sfit_status sfit_folder_publish(sfit_folder *folder, sfit_error *error);

#endif
