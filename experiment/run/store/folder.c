// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/store/folder.h"

#include "core/base/memory.h"
#include "model/predict/json.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME ".sfit-lock"

enum { LONGEST_NAME = 256 }; // of a file with its subfolder

// A file to replace or, with a null `file`, to remove.
struct sfit_staged {
  char name[LONGEST_NAME];
  sfit_file *file;
  bool had_older;
  bool kept_older; // under the spare name
};

const char *sfit_folder_file(sfit_folder *folder, const char *name) {
  snprintf(folder->scratch, sizeof folder->scratch, "%s/%s", sfit_buffer_text(&folder->path), name);
  return folder->scratch;
}

bool sfit_folder_holds(sfit_folder *folder, const char *name) {
  return access(sfit_folder_file(folder, name), F_OK) == 0;
}

bool sfit_folder_owns(sfit_folder *folder, const char *path) {
  const char *slash = strrchr(path, '/');
  struct stat given;
  struct stat own;
  return stat(path, &given) == 0 &&
         stat(sfit_folder_file(folder, slash != NULL ? slash + 1 : path), &own) == 0 &&
         given.st_dev == own.st_dev && given.st_ino == own.st_ino;
}

static sfit_status fail(const char *path, sfit_error *error) {
  sfit_error_write(error, (sfit_place){.file = path},
                   "cannot be written: %s; choose another folder with --output", strerror(errno));
  return SFIT_FAILED;
}

static sfit_status make_folders(sfit_folder *folder, sfit_error *error) {
  SFIT_TRY(sfit_buffer_status(&folder->path, error));
  char *path = folder->path.bytes;
  if (folder->path.length + LONGEST_NAME >= sizeof folder->scratch) {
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

// The kernel drops the lock of a run that is killed. One that ends removes the file, so a lock
// counts only if its file is still in place. A file system without locks leaves the folder open.
static sfit_status take_lock(sfit_folder *folder, sfit_error *error) {
  while (!folder->locked) {
    const char *path = sfit_folder_file(folder, LOCK_NAME);
    folder->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (folder->lock < 0) {
      return fail(folder->path.bytes, error);
    }
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(folder->lock);
      sfit_error_write(error, (sfit_place){.file = folder->path.bytes},
                       "another run is writing here; wait for it, or choose another --output");
      return SFIT_FAILED;
    }
    struct stat held;
    struct stat named;
    folder->locked =
        fstat(folder->lock, &held) != 0 || (stat(path, &named) == 0 && held.st_ino == named.st_ino);
    if (!folder->locked) {
      close(folder->lock);
    }
  }
  return SFIT_OK;
}

// What a run that was killed had written aside.
static void remove_leftovers(const char *path) {
  DIR *listing = opendir(path);
  if (listing == NULL) {
    return;
  }
  for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    if (fnmatch(".sfit-*.tmp", entry->d_name, 0) == 0) {
      unlinkat(dirfd(listing), entry->d_name, 0);
    }
  }
  closedir(listing);
}

static sfit_status claim(sfit_folder *folder, const char *output, const char *name,
                         sfit_error *error) {
  if (output != NULL) {
    size_t length = strlen(output);
    while (length > 1 && output[length - 1] == '/') {
      length--;
    }
    if (length == 0) {
      return SFIT_FAIL(error, SFIT_INVALID, "output is empty; name a folder");
    }
    sfit_buffer_add(&folder->path, output, length);
  }
  SFIT_TRY(output != NULL ? make_folders(folder, error) : make_default(folder, name, error));
  SFIT_TRY(take_lock(folder, error));
  if (sfit_folder_holds(folder, SFIT_EXPERIMENT_NAME) &&
      !sfit_folder_holds(folder, SFIT_RESULTS_NAME) &&
      !sfit_folder_holds(folder, SFIT_CHECKPOINT_NAME)) {
    return SFIT_REFUSE(error, (sfit_place){.file = folder->path.bytes},
                       "is no run's folder, and a run would replace its " SFIT_EXPERIMENT_NAME
                       "; choose another --output");
  }
  remove_leftovers(folder->path.bytes);
  return SFIT_OK;
}

sfit_status sfit_folder_open(sfit_folder *folder, const char *output, const char *name,
                             const sfit_team *team, sfit_error *error) {
  folder->team = team;
  const sfit_status status =
      sfit_folder_writes(folder) ? claim(folder, output, name, error) : SFIT_OK;
  SFIT_TRY(sfit_team_agree(team, status, error));
  return sfit_team_join(team, &folder->path, error);
}

// Removing a subfolder fails unless it is empty.
void sfit_folder_unstage(sfit_folder *folder) {
  for (size_t s = 0; s < folder->count; s++) {
    sfit_file_free(folder->staged[s].file);
  }
  for (size_t s = 0; s < folder->count; s++) {
    char *slash = strchr(folder->staged[s].name, '/');
    if (slash != NULL) {
      *slash = '\0';
      rmdir(sfit_folder_file(folder, folder->staged[s].name));
    }
  }
  folder->count = 0;
}

void sfit_folder_close(sfit_folder *folder) {
  sfit_folder_unstage(folder);
  if (folder->locked) {
    unlink(sfit_folder_file(folder, LOCK_NAME));
    close(folder->lock);
    if (folder->made) {
      rmdir(sfit_buffer_text(&folder->path));
    }
  }
  free(folder->staged);
  sfit_buffer_free(&folder->path);
  *folder = (sfit_folder){0};
}

static struct sfit_staged *add_entry(sfit_folder *folder, const char *inner, const char *name) {
  if (!SFIT_RESERVE(folder->staged, folder->capacity, folder->count + 1)) {
    return NULL;
  }
  struct sfit_staged *entry = &folder->staged[folder->count++];
  *entry = (struct sfit_staged){0};
  snprintf(entry->name, sizeof entry->name, "%s%s", inner, name);
  return entry;
}

static sfit_status stage(sfit_folder *folder, const char *inner, const char *name, sfit_filler fill,
                         void *content, sfit_error *error) {
  const bool entered = folder->count > 0 &&
                       strncmp(folder->staged[folder->count - 1].name, inner, strlen(inner)) == 0;
  if (inner[0] != '\0' && !entered) {
    const char *path = sfit_folder_file(folder, inner);
    if (mkdir(path, 0777) != 0 && errno != EEXIST) {
      return fail(path, error);
    }
    remove_leftovers(path);
  }
  struct sfit_staged *entry = add_entry(folder, inner, name);
  if (entry == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  SFIT_TRY(sfit_file_begin(sfit_folder_file(folder, entry->name), &entry->file, error));
  SFIT_TRY(fill(content, entry->file, error));
  return sfit_file_finish(entry->file, error);
}

sfit_status sfit_folder_stage(sfit_folder *folder, const char *inner, const char *name,
                              sfit_filler fill, void *content, sfit_error *error) {
  const sfit_status status =
      sfit_folder_writes(folder) ? stage(folder, inner, name, fill, content, error) : SFIT_OK;
  return sfit_team_agree(folder->team, status, error);
}

static sfit_status fill_with_text(void *content, sfit_file *file, sfit_error *error) {
  const sfit_buffer *text = content;
  sfit_file_write(file, text->bytes, text->length);
  return sfit_buffer_status(text, error);
}

sfit_status sfit_folder_stage_text(sfit_folder *folder, const char *inner, const char *name,
                                   sfit_buffer *text, sfit_error *error) {
  const sfit_status status = sfit_folder_stage(folder, inner, name, fill_with_text, text, error);
  sfit_buffer_clear(text);
  return status;
}

json_t *sfit_folder_list(const sfit_folder *folder, const char *inner) {
  json_t *names = json_array();
  for (size_t s = 0; s < folder->count; s++) {
    if (strncmp(folder->staged[s].name, inner, strlen(inner)) == 0) {
      sfit_json_append(&names, sfit_json_text(folder->staged[s].name + strlen(inner)));
    }
  }
  return names;
}

// The older results.json is a file like any other: a name from it must stay inside the folder.
static bool is_stale(sfit_folder *folder, const char *name) {
  if (name == NULL || name[0] == '/' || strstr(name, "..") != NULL ||
      strlen(name) >= LONGEST_NAME) {
    return false;
  }
  for (size_t s = 0; s < folder->count; s++) {
    if (strcmp(folder->staged[s].name, name) == 0) {
      return false;
    }
  }
  struct stat facts;
  for (const char *slash = strchr(name, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
    char inner[LONGEST_NAME];
    snprintf(inner, sizeof inner, "%.*s", (int)(slash - name), name);
    if (lstat(sfit_folder_file(folder, inner), &facts) != 0 || !S_ISDIR(facts.st_mode)) {
      return false;
    }
  }
  return lstat(sfit_folder_file(folder, name), &facts) == 0 && S_ISREG(facts.st_mode);
}

static sfit_status add_stale(sfit_folder *folder, sfit_error *error) {
  json_t *older = json_load_file(sfit_folder_file(folder, SFIT_RESULTS_NAME), 0, NULL);
  const json_t *names = json_object_get(older, "files");
  bool whole = true;
  for (size_t i = 0; whole && i < json_array_size(names); i++) {
    const char *name = json_string_value(json_array_get(names, i));
    whole = !is_stale(folder, name) || add_entry(folder, "", name) != NULL;
  }
  json_decref(older);
  return whole ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

typedef struct spare_path {
  char text[PATH_MAX];
} spare_path;

static spare_path spare_for(const sfit_folder *folder, size_t entry) {
  spare_path spare;
  snprintf(spare.text, sizeof spare.text, "%s/.sfit-older-%zu.tmp", folder->path.bytes, entry);
  return spare;
}

// A file that is replaced gets a second name, so that its first never goes missing. Stale files
// come last among the entries, so they leave before the results.json that lists them.
static sfit_status set_older_aside(sfit_folder *folder, sfit_error *error) {
  for (size_t s = folder->count; s-- > 0;) {
    struct sfit_staged *entry = &folder->staged[s];
    const bool leaves = entry->file == NULL || strcmp(entry->name, SFIT_RESULTS_NAME) == 0;
    entry->had_older = sfit_folder_holds(folder, entry->name);
    if (entry->had_older) {
      const char *path = sfit_folder_file(folder, entry->name);
      entry->kept_older = (leaves ? rename : link)(path, spare_for(folder, s).text) == 0;
      const bool no_links = !leaves && (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS);
      if (!entry->kept_older && !no_links) {
        return fail(path, error);
      }
    }
  }
  return SFIT_OK;
}

static sfit_status replace_all(sfit_folder *folder, sfit_error *error) {
  SFIT_TRY(add_stale(folder, error));
  sfit_status status = set_older_aside(folder, error);
  size_t tried = 0;
  for (; status == SFIT_OK && tried < folder->count; tried++) {
    sfit_file *file = folder->staged[tried].file;
    status = file != NULL ? sfit_file_publish(file, error) : SFIT_OK;
  }
  for (size_t s = 0; s < folder->count; s++) {
    const struct sfit_staged *entry = &folder->staged[s];
    const spare_path spare = spare_for(folder, s);
    if (status != SFIT_OK && !entry->had_older && s < tried) {
      unlink(sfit_folder_file(folder, entry->name));
    }
    if (entry->kept_older &&
        (status == SFIT_OK || rename(spare.text, sfit_folder_file(folder, entry->name)) == 0)) {
      unlink(spare.text); // renaming one name of a file to another leaves both
    }
  }
  return status;
}

sfit_status sfit_folder_publish(sfit_folder *folder, sfit_error *error) {
  const sfit_status status = sfit_folder_writes(folder) ? replace_all(folder, error) : SFIT_OK;
  sfit_folder_unstage(folder);
  return sfit_team_agree(folder->team, status, error);
}
