// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/run/store/manifest.h"

#include "core/base/number.h"
#include "core/store/sections.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static int open_plain_file(const char *path) {
  struct stat facts;
  return lstat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

sfit_manifest_line sfit_manifest_describe(const char *path, const char *name) {
  sfit_manifest_line line = {""};
  const int file = open_plain_file(path);
  if (file < 0) {
    return line;
  }
  XXH3_state_t hash;
  XXH3_64bits_reset(&hash);
  char bytes[1 << 14];
  ssize_t length = 0;
  while ((length = read(file, bytes, sizeof bytes)) > 0) {
    XXH3_64bits_update(&hash, bytes, (size_t)length);
  }
  close(file);
  if (length == 0) {
    sfit_format(line.text, sizeof line.text, "%016" PRIx64 " %s", XXH3_64bits_digest(&hash), name);
  }
  return line;
}

bool sfit_is_checkpoint(const char *path) {
  const int file = open_plain_file(path);
  if (file < 0) {
    return false;
  }
  char header[32] = ""; // the container's magic, version and kind
  const bool whole = read(file, header, sizeof header) == (ssize_t)sizeof header;
  close(file);
  return whole &&
         sfit_sections_recognize(&(sfit_buffer){.bytes = header, .length = sizeof header}) &&
         memcmp(header + 16, "checkpoint", sizeof "checkpoint") == 0;
}

static bool is_later(struct timespec a, struct timespec b) {
  return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

// Without hashes, the proof is the order in which a run writes: its files, the results.json that
// lists them, and if it finished its checkpoint. It renames them in that order too. An edit makes a
// file's modification time too late, and moving another file into its place its change time.
static sfit_status infer_lines(const char *folder, json_t *results, struct stat listing,
                               sfit_names *lines, sfit_error *error) {
  const char *unused = NULL;
  json_t *metrics = NULL;
  json_t *names = NULL;
  double seconds = 0;
  struct stat checkpoint;
  if (json_unpack(results, "{s:s, s:s, s:o, s:F, s:o}", "version", &unused, "kernel", &unused,
                  "metrics", &metrics, "seconds", &seconds, "files", &names) != 0 ||
      stat(sfit_path_in(folder, SFIT_CHECKPOINT_NAME).text, &checkpoint) != 0 ||
      (json_object_size(metrics) > 0 && is_later(listing.st_mtim, checkpoint.st_mtim))) {
    return SFIT_OK;
  }
  for (size_t n = 0; n < json_array_size(names); n++) {
    const char *name = json_string_value(json_array_get(names, n));
    const sfit_path path = sfit_path_in(folder, name != NULL ? name : "");
    struct stat facts;
    if (name == NULL || stat(path.text, &facts) != 0 || is_later(facts.st_mtim, listing.st_mtim) ||
        is_later(facts.st_ctim, listing.st_ctim) ||
        difftime(listing.st_mtime, facts.st_mtime) > seconds + 2) {
      continue;
    }
    const sfit_manifest_line line = sfit_manifest_describe(path.text, name);
    if (line.text[0] != '\0' && sfit_names_add(lines, line.text, strlen(line.text)) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return SFIT_OK;
}

static sfit_status read_lines(const char *path, const struct stat *facts, sfit_buffer *text,
                              sfit_names *lines, sfit_error *error) {
  const size_t header = strlen(SFIT_MANIFEST_HEADER);
  SFIT_TRY(S_ISREG(facts->st_mode) ? sfit_file_load(path, PTRDIFF_MAX, text, error) : SFIT_OK);
  if (strncmp(sfit_buffer_text(text), SFIT_MANIFEST_HEADER, header) != 0) {
    return SFIT_REFUSE(error, (sfit_place){.file = path},
                       "is not sfit's list of its files; move it, or choose another --output");
  }
  for (const char *line = sfit_buffer_text(text) + header, *end; (end = strchr(line, '\n')) != NULL;
       line = end + 1) {
    const size_t length = (size_t)(end - line);
    if (length > SFIT_HASH_WIDTH && sfit_names_add(lines, line, length) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_manifest_load(const char *folder, sfit_names *lines, bool *inferred,
                               sfit_error *error) {
  const sfit_path manifest = sfit_path_in(folder, SFIT_MANIFEST_NAME);
  struct stat facts;
  sfit_status status = SFIT_OK;
  if (lstat(manifest.text, &facts) == 0) {
    sfit_buffer text = {0};
    status = read_lines(manifest.text, &facts, &text, lines, error);
    sfit_buffer_free(&text);
    return status;
  }
  const sfit_path listing = sfit_path_in(folder, SFIT_RESULTS_NAME);
  if (sfit_is_checkpoint(sfit_path_in(folder, SFIT_CHECKPOINT_NAME).text) &&
      lstat(listing.text, &facts) == 0 && S_ISREG(facts.st_mode)) {
    json_t *results = json_load_file(listing.text, 0, NULL);
    status = infer_lines(folder, results, facts, lines, error);
    json_decref(results);
  }
  *inferred = lines->count > 0;
  return status;
}
