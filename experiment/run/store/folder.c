// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/store/folder.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME ".sfit-lock"

bool sfit_folder_holds(const sfit_folder *folder, const char *name) {
  return access(sfit_folder_file(folder, name).text, F_OK) == 0;
}

static sfit_status fail(const char *path, sfit_error *error) {
  sfit_error_write(error, (sfit_place){.file = path},
                   "cannot be written: %s; choose another folder with --output", strerror(errno));
  return SFIT_FAILED;
}

static sfit_status make_folders(sfit_folder *folder, sfit_error *error) {
  SFIT_TRY(sfit_buffer_status(&folder->path, error));
  char *path = folder->path.bytes;
  if (folder->path.length + SFIT_LONGEST_NAME >= PATH_MAX) {
    errno = ENAMETOOLONG;
    return fail(path, error);
  }
  for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    const bool failed = access(path, F_OK) != 0 && mkdir(path, 0777) != 0 && errno != EEXIST;
    *slash = '/';
    if (failed) {
      return fail(path, error);
    }
  }
  folder->made = mkdir(path, 0777) == 0;
  return folder->made || errno == EEXIST ? SFIT_OK : fail(path, error);
}

// mkdir is what claims a name, so two runs that start together get two folders.
static sfit_status make_default(sfit_folder *folder, const char *name, sfit_error *error) {
  for (size_t number = 1; !folder->made; number++) {
    sfit_buffer_clear(&folder->path);
    sfit_buffer_add_text(&folder->path, "runs/");
    for (const char *letter = name; *letter != '\0'; letter++) {
      const bool leaves = *letter == '/' || (*letter == '.' && letter == name);
      sfit_buffer_add(&folder->path, leaves ? "_" : letter, 1);
    }
    sfit_buffer_add_text(&folder->path, name[0] == '\0' ? "run" : "");
    if (number > 1) {
      sfit_buffer_print(&folder->path, "-%zu", number);
    }
    SFIT_TRY(make_folders(folder, error));
  }
  return SFIT_OK;
}

static sfit_status refuse_foreign(const char *path, sfit_error *error) {
  return SFIT_REFUSE(error, (sfit_place){.file = path},
                     "the run needs this name, and what has it was not written by sfit or has "
                     "changed since; move it, or choose another --output");
}

// The kernel drops the lock of a run that is killed. One that ends removes the file, so a lock
// counts only if its file is still in place. A file system without locks leaves the folder open.
static sfit_status take_lock(sfit_folder *folder, sfit_error *error) {
  const sfit_path path = sfit_folder_file(folder, LOCK_NAME);
  while (!folder->locked) {
    struct stat held;
    struct stat named;
    folder->after_kill = lstat(path.text, &named) == 0;
    if (folder->after_kill && (!S_ISREG(named.st_mode) || named.st_size > 0)) {
      return refuse_foreign(path.text, error);
    }
    folder->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (folder->lock < 0) {
      return fail(folder->path.bytes, error);
    }
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(folder->lock);
      sfit_error_write(error, (sfit_place){.file = folder->path.bytes},
                       "another run is writing here; wait for it, or choose another --output");
      return SFIT_FAILED;
    }
    folder->locked = fstat(folder->lock, &held) != 0 ||
                     (stat(path.text, &named) == 0 && held.st_ino == named.st_ino);
    if (!folder->locked) {
      close(folder->lock);
    }
  }
  return SFIT_OK;
}

// What a run that was killed had written aside.
static void remove_leftovers(const sfit_folder *folder, const char *path) {
  DIR *listing = folder->after_kill ? opendir(path) : NULL;
  if (listing == NULL) {
    return;
  }
  for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    if (fnmatch(".sfit-[0-9]*-*[0-9].tmp", entry->d_name, 0) == 0) {
      unlinkat(dirfd(listing), entry->d_name, 0);
    }
  }
  closedir(listing);
}

static sfit_status set_path(sfit_folder *folder, const char *output, sfit_error *error) {
  size_t length = strlen(output);
  while (length > 1 && output[length - 1] == '/') {
    length--;
  }
  sfit_buffer_add(&folder->path, output, length);
  return length > 0 ? sfit_buffer_status(&folder->path, error)
                    : SFIT_FAIL(error, SFIT_INVALID, "output is empty; name a folder");
}

sfit_status sfit_folder_look(sfit_folder *folder, const char *output, sfit_error *error) {
  SFIT_TRY(set_path(folder, output, error));
  return sfit_manifest_load(folder->path.bytes, &folder->manifest, &folder->inferred, error);
}

sfit_status sfit_folder_open(sfit_folder *folder, const char *output, const char *name,
                             sfit_error *error) {
  SFIT_TRY(output != NULL ? set_path(folder, output, error) : SFIT_OK);
  SFIT_TRY(output != NULL ? make_folders(folder, error) : make_default(folder, name, error));
  SFIT_TRY(take_lock(folder, error));
  remove_leftovers(folder, folder->path.bytes);
  return sfit_manifest_load(folder->path.bytes, &folder->manifest, &folder->inferred, error);
}

void sfit_folder_close(sfit_folder *folder) {
  sfit_folder_unstage(folder);
  if (folder->locked) {
    unlink(sfit_folder_file(folder, LOCK_NAME).text);
    close(folder->lock);
    if (folder->made) {
      rmdir(sfit_buffer_text(&folder->path));
    }
  }
  free(folder->staged);
  sfit_names_free(&folder->manifest);
  sfit_names_free(&folder->inputs);
  sfit_buffer_free(&folder->path);
  *folder = (sfit_folder){0};
}

// ---- What may be replaced ----

// The subfolder that a name lies in; empty if it has none.
static sfit_path subfolder_of(const sfit_folder *folder, const char *name) {
  sfit_path path = {""};
  if (strchr(name, '/') != NULL) {
    path = sfit_folder_file(folder, name);
    *strrchr(path.text, '/') = '\0';
  }
  return path;
}

sfit_status sfit_folder_add_input(sfit_folder *folder, const char *path, sfit_error *error) {
  struct stat facts;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return SFIT_OK;
  }
  const uint64_t id[] = {facts.st_dev, facts.st_ino};
  return sfit_names_add(&folder->inputs, (const char *)id, sizeof id) != SFIT_NO_ID
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_folder_check(const sfit_folder *folder, const char *name, sfit_error *error) {
  const sfit_path subfolder = subfolder_of(folder, name);
  const sfit_path path = sfit_folder_file(folder, name);
  struct stat facts;
  if (lstat(subfolder.text, &facts) == 0 && !S_ISDIR(facts.st_mode)) {
    return refuse_foreign(subfolder.text, error);
  }
  if (lstat(path.text, &facts) != 0) {
    return errno == ENOENT ? SFIT_OK : fail(folder->path.bytes, error);
  }
  const uint64_t id[] = {facts.st_dev, facts.st_ino};
  if (sfit_names_find(&folder->inputs, (const char *)id, sizeof id) != SFIT_NO_ID) {
    return SFIT_REFUSE(error, (sfit_place){.file = path.text},
                       "the run reads this file and would replace it; choose another --output, or "
                       "read a copy");
  }
  if (strcmp(name, SFIT_CHECKPOINT_NAME) == 0 || strcmp(name, SFIT_OLDER_CHECKPOINT_NAME) == 0) {
    return sfit_is_checkpoint(path.text) ? SFIT_OK : refuse_foreign(path.text, error);
  }
  const sfit_manifest_line line = sfit_manifest_describe(path.text, name);
  return sfit_names_find(&folder->manifest, line.text, strlen(line.text)) != SFIT_NO_ID
             ? SFIT_OK
             : refuse_foreign(path.text, error);
}

sfit_status sfit_folder_adopt(sfit_folder *folder, sfit_error *error) {
  if (!folder->inferred) {
    return SFIT_OK;
  }
  sfit_buffer text = {0};
  sfit_buffer_add_text(&text, SFIT_MANIFEST_HEADER);
  for (size_t l = 0; l < folder->manifest.count; l++) {
    sfit_buffer_print(&text, "%s\n", sfit_names_text(&folder->manifest, l));
  }
  const sfit_status status =
      sfit_file_store(sfit_folder_file(folder, SFIT_MANIFEST_NAME).text, &text, error);
  sfit_buffer_free(&text);
  return status;
}

// ---- Staging and publishing ----

static sfit_status add_entry(sfit_folder *folder, const char *name, sfit_error *error) {
  if (!SFIT_RESERVE(folder->staged, folder->capacity, folder->count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  folder->staged[folder->count] = (sfit_staged){0};
  sfit_format(folder->staged[folder->count++].name, SFIT_LONGEST_NAME, "%s", name);
  return SFIT_OK;
}

sfit_status sfit_folder_stage(sfit_folder *folder, const char *name, sfit_file **file,
                              sfit_error *error) {
  const sfit_path subfolder = subfolder_of(folder, name);
  const char *before = folder->count > 0 ? folder->staged[folder->count - 1].name : "";
  const bool enters = strcmp(subfolder.text, subfolder_of(folder, before).text) != 0;
  SFIT_TRY(add_entry(folder, name, error));
  if (subfolder.text[0] != '\0' && enters) {
    if (mkdir(subfolder.text, 0777) != 0 && errno != EEXIST) {
      return fail(subfolder.text, error);
    }
    remove_leftovers(folder, subfolder.text);
  }
  SFIT_TRY(sfit_file_begin(sfit_folder_file(folder, name).text, file, error));
  folder->staged[folder->count - 1].file = *file;
  return SFIT_OK;
}

// Removing a subfolder fails unless it is empty.
void sfit_folder_unstage(sfit_folder *folder) {
  for (size_t s = 0; s < folder->count; s++) {
    sfit_file_free(folder->staged[s].file);
    if (strchr(folder->staged[s].name, '/') != NULL) {
      rmdir(subfolder_of(folder, folder->staged[s].name).text);
    }
  }
  folder->count = 0;
}

// Whether a name from the manifest is of an older run's file that this one has no successor to.
static bool is_stale(const sfit_folder *folder, const char *name) {
  for (size_t s = 0; s < folder->count; s++) {
    if (strcmp(folder->staged[s].name, name) == 0) {
      return false;
    }
  }
  const bool inside = name[0] != '.' && name[0] != '/' && strchr(name, '/') == strrchr(name, '/');
  return inside && sfit_folder_holds(folder, name) &&
         sfit_folder_check(folder, name, NULL) == SFIT_OK;
}

static sfit_status stage_manifest(sfit_folder *folder, const sfit_buffer *text, sfit_error *error) {
  sfit_file *file = NULL;
  SFIT_TRY(sfit_buffer_status(text, error));
  SFIT_TRY(sfit_folder_stage(folder, SFIT_MANIFEST_NAME, &file, error));
  sfit_file_write(file, text->bytes, text->length);
  return sfit_file_finish(file, error);
}

// The names are checked again, since the fit may have taken hours. The manifest is published twice:
// first with the lines of both runs, so that a kill at any moment leaves every file accounted for,
// and last with the new lines alone.
static sfit_status complete_entries(sfit_folder *folder, sfit_buffer *text, sfit_error *error) {
  sfit_buffer_add_text(text, SFIT_MANIFEST_HEADER);
  for (const sfit_staged *entry = folder->staged; entry < folder->staged + folder->count; entry++) {
    SFIT_TRY(sfit_folder_check(folder, entry->name, error));
    if (strcmp(entry->name, SFIT_CHECKPOINT_NAME) != 0) {
      sfit_buffer_print(text, "%s\n",
                        sfit_manifest_describe(sfit_file_aside(entry->file), entry->name).text);
    }
  }
  SFIT_TRY(stage_manifest(folder, text, error));
  for (size_t l = 0; l < folder->manifest.count; l++) {
    const char *line = sfit_names_text(&folder->manifest, l);
    const char *name = line + SFIT_HASH_WIDTH;
    sfit_buffer_print(text, "%s\n", line);
    SFIT_TRY(is_stale(folder, name) ? add_entry(folder, name, error) : SFIT_OK);
  }
  SFIT_TRY(stage_manifest(folder, text, error));
  const sfit_staged both = folder->staged[folder->count - 1];
  memmove(folder->staged + 1, folder->staged, (folder->count - 1) * sizeof both);
  folder->staged[0] = both;
  return SFIT_OK;
}

static sfit_path spare_for(const sfit_folder *folder, size_t entry) {
  char name[64];
  sfit_format(name, sizeof name, ".sfit-%ld-older-%zu.tmp", (long)getpid(), entry);
  return sfit_folder_file(folder, name);
}

// A file that is replaced gets a second name, so that its first never goes missing.
static sfit_status set_older_aside(sfit_folder *folder, sfit_error *error) {
  for (size_t s = 0; s < folder->count; s++) {
    sfit_staged *entry = &folder->staged[s];
    const bool leaves = entry->file == NULL || strcmp(entry->name, SFIT_RESULTS_NAME) == 0;
    entry->had_older = sfit_folder_holds(folder, entry->name);
    if (entry->had_older) {
      const sfit_path path = sfit_folder_file(folder, entry->name);
      entry->kept_older = (leaves ? rename : link)(path.text, spare_for(folder, s).text) == 0;
      const bool no_links = !leaves && (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS);
      if (!entry->kept_older && !no_links) {
        return fail(path.text, error);
      }
    }
  }
  return SFIT_OK;
}

static sfit_status replace_all(sfit_folder *folder, sfit_error *error) {
  sfit_status status = set_older_aside(folder, error);
  size_t tried = 0;
  for (; status == SFIT_OK && tried < folder->count; tried++) {
    sfit_file *file = folder->staged[tried].file;
    status = file != NULL ? sfit_file_publish(file, error) : SFIT_OK;
  }
  // The manifest that was published first goes back last.
  for (size_t step = 1; step <= folder->count; step++) {
    const size_t s = step % folder->count;
    const sfit_staged *entry = &folder->staged[s];
    const sfit_path path = sfit_folder_file(folder, entry->name);
    const sfit_path spare = spare_for(folder, s);
    if (status != SFIT_OK && !entry->had_older && s < tried) {
      unlink(path.text);
    }
    if (entry->kept_older && (status == SFIT_OK || rename(spare.text, path.text) == 0)) {
      unlink(spare.text); // renaming one name of a file to another leaves both
    }
  }
  return status;
}

sfit_status sfit_folder_publish(sfit_folder *folder, sfit_error *error) {
  sfit_buffer manifest = {0};
  sfit_status status = complete_entries(folder, &manifest, error);
  if (status == SFIT_OK) {
    status = replace_all(folder, error);
  }
  sfit_buffer_free(&manifest);
  sfit_folder_unstage(folder);
  return status;
}
