// SPDX-License-Identifier: GPL-3.0-or-later
// The run's folder. One run at a time holds it, and replaces its files as a set. It replaces or
// removes only what the manifest shows to be sfit's, and never an input of the run.
#ifndef SFIT_EXPERIMENT_RUN_STORE_FOLDER_H
#define SFIT_EXPERIMENT_RUN_STORE_FOLDER_H

#include "core/store/file.h"
#include "experiment/run/store/manifest.h"

#define SFIT_EXPERIMENT_NAME "experiment.yaml"
#define SFIT_OLDER_CHECKPOINT_NAME "checkpoint.older.sfit"

// A file to replace or, with a null `file`, to remove.
typedef struct sfit_staged {
  char name[SFIT_LONGEST_NAME]; // with its subfolder
  sfit_file *file;
  bool had_older;
  bool kept_older; // under a spare name
} sfit_staged;

// Zero-initialise to start. In a team the first member holds it, and the others know only `path`.
typedef struct sfit_folder {
  sfit_buffer path;
  bool locked;
  int lock;        // its descriptor
  bool made;       // by this run
  bool after_kill; // whether the run before left its lock file, and so perhaps temporary files
  sfit_names manifest;
  bool inferred;     // whether that is not on the disk yet
  sfit_names inputs; // the device and inode of each
  sfit_staged *staged;
  size_t count;
  size_t capacity;
} sfit_folder;

// Names the folder, and reads its manifest without changing anything.
sfit_status sfit_folder_look(sfit_folder *folder, const char *output, sfit_error *error);
// Creates and locks it too. A null `output` takes the first of runs/NAME, runs/NAME-2, ... that
// does not exist.
sfit_status sfit_folder_open(sfit_folder *folder, const char *output, const char *name,
                             sfit_error *error);
// Drops what was not published, and the folder itself if this run made it and left it empty.
void sfit_folder_close(sfit_folder *folder);

static inline sfit_path sfit_folder_file(const sfit_folder *folder, const char *name) {
  return sfit_path_in(sfit_buffer_text(&folder->path), name);
}
bool sfit_folder_holds(const sfit_folder *folder, const char *name);

// Protects the file at that path, under all its names. Anything but a file is ignored.
sfit_status sfit_folder_add_input(sfit_folder *folder, const char *path, sfit_error *error);
// Refuses a name that is taken by an input, or by anything that sfit did not write.
sfit_status sfit_folder_check(const sfit_folder *folder, const char *name, sfit_error *error);
// Stores a manifest that was inferred, since the run is about to change what it was inferred from.
sfit_status sfit_folder_adopt(sfit_folder *folder, sfit_error *error);

// Begins a file under a temporary name, for the caller to fill and finish. The folder frees it.
sfit_status sfit_folder_stage(sfit_folder *folder, const char *name, sfit_file **file,
                              sfit_error *error);
void sfit_folder_unstage(sfit_folder *folder);

// Publishes the staged files in order, and removes the older run's other files. While the two are
// mixed there is no results.json, so stage it late. A failure puts the older files back.
sfit_status sfit_folder_publish(sfit_folder *folder, sfit_error *error);

#endif
