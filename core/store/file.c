// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/store/file.h"

#include "core/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_TRIES = 1000, READ_BYTES = 1 << 16 };

struct sfit_file {
  sfit_buffer path;
  sfit_buffer folder; // ends with a slash
  sfit_buffer aside;  // the temporary name
  bool exists;        // under that name
  int descriptor;     // -1 once closed
  int failure;        // the first errno
};

static sfit_status report(const sfit_file *file, sfit_error *error) {
  if (file->failure == 0) {
    return SFIT_OK;
  }
  sfit_error_write(error, (sfit_place){.file = file->path.bytes},
                   "cannot be written: %s; check the folder, its permissions and the free space",
                   strerror(file->failure));
  return SFIT_FAILED;
}

static void note(sfit_file *file, bool succeeded) {
  if (!succeeded && file->failure == 0) {
    file->failure = errno;
  }
}

// O_EXCL makes the name this file's alone, even if a process on another machine has the same id.
static sfit_status open_aside(sfit_file *file, sfit_error *error) {
  static atomic_uint serial;
  for (int tries = 0; tries < NAME_TRIES; tries++) {
    sfit_buffer_clear(&file->aside);
    sfit_buffer_print(&file->aside, "%s.sfit-%ld-%u.tmp", file->folder.bytes, (long)getpid(),
                      atomic_fetch_add(&serial, 1));
    SFIT_TRY(sfit_buffer_status(&file->aside, error));
    file->descriptor = open(file->aside.bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor >= 0 || errno != EEXIST) {
      break;
    }
  }
  file->exists = file->descriptor >= 0;
  note(file, file->exists);
  return report(file, error);
}

static sfit_status begin(sfit_file *file, const char *path, sfit_error *error) {
  const char *slash = strrchr(path, '/');
  sfit_buffer_add_text(&file->path, path);
  if (slash != NULL) {
    sfit_buffer_add(&file->folder, path, (size_t)(slash - path) + 1);
  } else {
    sfit_buffer_add_text(&file->folder, "./");
  }
  SFIT_TRY(sfit_buffer_status(&file->path, error));
  SFIT_TRY(sfit_buffer_status(&file->folder, error));
  struct stat older;
  if (stat(path, &older) == 0 && !S_ISREG(older.st_mode)) {
    sfit_error_write(error, (sfit_place){.file = path},
                     "cannot be written: a folder or device has that name; move it away");
    return SFIT_FAILED;
  }
  return open_aside(file, error);
}

sfit_status sfit_file_begin(const char *path, sfit_file **file, sfit_error *error) {
  *file = sfit_allocate(1, sizeof **file);
  if (*file == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  (*file)->descriptor = -1;
  const sfit_status status = begin(*file, path, error);
  if (status != SFIT_OK) {
    sfit_file_free(*file);
    *file = NULL;
  }
  return status;
}

void sfit_file_write(sfit_file *file, const void *bytes, size_t length) {
  for (size_t done = 0; done < length && file->failure == 0;) {
    const ssize_t written = write(file->descriptor, (const char *)bytes + done, length - done);
    note(file, written >= 0 || errno == EINTR);
    done += written > 0 ? (size_t)written : 0;
  }
}

sfit_status sfit_file_finish(sfit_file *file, sfit_error *error) {
  if (file->descriptor >= 0) {
    note(file, file->failure != 0 || fsync(file->descriptor) == 0);
    note(file, close(file->descriptor) == 0);
    file->descriptor = -1;
  }
  return report(file, error);
}

const char *sfit_file_aside(const sfit_file *file) {
  return file->aside.bytes;
}

// A folder that may be written but not listed cannot be synced, nor can one on some file systems.
static void sync_folder(sfit_file *file) {
  const int folder = open(file->folder.bytes, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  note(file, folder >= 0 || errno == EACCES);
  if (folder >= 0) {
    note(file, fsync(folder) == 0 || errno == EINVAL);
    close(folder);
  }
}

sfit_status sfit_file_publish(sfit_file *file, sfit_error *error) {
  SFIT_TRY(sfit_file_finish(file, error));
  note(file, rename(file->aside.bytes, file->path.bytes) == 0);
  SFIT_TRY(report(file, error));
  file->exists = false;
  sync_folder(file);
  return report(file, error);
}

void sfit_file_free(sfit_file *file) {
  if (file == NULL) {
    return;
  }
  if (file->descriptor >= 0) {
    close(file->descriptor);
  }
  if (file->exists) {
    unlink(file->aside.bytes);
  }
  sfit_buffer_free(&file->path);
  sfit_buffer_free(&file->folder);
  sfit_buffer_free(&file->aside);
  free(file);
}

sfit_status sfit_file_store(const char *path, const sfit_buffer *bytes, sfit_error *error) {
  sfit_file *file = NULL;
  SFIT_TRY(sfit_buffer_status(bytes, error));
  SFIT_TRY(sfit_file_begin(path, &file, error));
  sfit_file_write(file, bytes->bytes, bytes->length);
  const sfit_status status = sfit_file_publish(file, error);
  sfit_file_free(file);
  return status;
}

static sfit_status refuse_unreadable(const char *path, sfit_error *error) {
  return SFIT_REFUSE(error, (sfit_place){.file = path}, "cannot be read: %s; check the path",
                     strerror(errno));
}

// The size is only a hint: a pipe has none, and a file may grow.
static sfit_status read_all(int descriptor, const char *path, size_t limit, sfit_buffer *bytes,
                            sfit_error *error) {
  struct stat facts;
  const size_t size =
      fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
  for (size_t total = 0; sfit_max(total, size) <= limit;) {
    const size_t wanted = size > 0 && total <= size ? size - total + 1 : READ_BYTES;
    char *room = sfit_buffer_extend(bytes, wanted);
    if (room == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    const ssize_t result = read(descriptor, room, wanted);
    const size_t got = result > 0 ? (size_t)result : 0;
    bytes->length -= wanted - got;
    room[got] = '\0';
    total += got;
    if (result == 0) {
      return SFIT_OK;
    }
    if (result < 0 && errno != EINTR) {
      return refuse_unreadable(path, error);
    }
  }
  return SFIT_REFUSE(error, (sfit_place){.file = path},
                     "is larger than the limit of %zu bytes; check that it is the right file",
                     limit);
}

sfit_status sfit_file_load(const char *path, size_t limit, sfit_buffer *bytes, sfit_error *error) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return refuse_unreadable(path, error);
  }
  const sfit_status status = read_all(descriptor, path, limit, bytes, error);
  close(descriptor);
  return status;
}
