// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/support.h"

#include "core/base/arena.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

sfit_error test_error;

static sfit_arena strings;
static char folder[] = "/tmp/sfit-test-XXXXXX";

void test_assert_fails(sfit_status found, sfit_status wanted, const char *words, const char *file,
                       int line) {
  cr_assert(found == wanted, "%s:%d: status %d, wanted %d (%s)", file, line, found, wanted,
            test_error.message);
  test_assert_holds(test_error.message, words, file, line);
}

void test_assert_close(double found, double wanted, double tolerance, const char *what,
                       const char *file, int line) {
  const bool close = isfinite(wanted) && fabs(found - wanted) <= tolerance * fmax(1, fabs(wanted));
  cr_assert(found == wanted || close, "%s:%d: %s is %.17g, wanted %.17g", file, line, what, found,
            wanted);
}

void test_assert_holds(const char *text, const char *words, const char *file, int line) {
  cr_assert(text != NULL && strstr(text, words) != NULL, "%s:%d: \"%s\" is not in \"%.2000s\"",
            file, line, words, text != NULL ? text : "(null)");
}

static char *take_string(size_t length) {
  char *text = sfit_arena_take(&strings, length + 1, 1);
  if (text == NULL) {
    abort();
  }
  text[length] = '\0';
  return text;
}

SFIT_PRINTF(1, 0) static const char *format_list(const char *pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const size_t length = (size_t)vsnprintf(NULL, 0, pattern, again);
  va_end(again);
  char *text = take_string(length);
  vsnprintf(text, length + 1, pattern, arguments);
  return text;
}

const char *test_format(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(pattern, arguments);
  va_end(arguments);
  return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status;
  (void)kind;
  (void)walk;
  return remove(path);
}

static void remove_folder(void) {
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_path(const char *name) {
  static bool made;
  if (!made) {
    made = true;
    cr_assert(mkdtemp(folder) != NULL);
    atexit(remove_folder);
  }
  return test_format("%s/%s", folder, name);
}

const char *test_write_bytes(const char *name, const void *bytes, size_t length) {
  const char *path = test_path(name);
  FILE *file = fopen(path, "wb");
  cr_assert(file != NULL && fwrite(bytes, 1, length, file) == length && fclose(file) == 0);
  return path;
}

const char *test_write(const char *name, const char *text) {
  return test_write_bytes(name, text, strlen(text));
}

const char *test_read(const char *path) {
  FILE *file = fopen(path, "rb");
  cr_assert(file != NULL && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
  const size_t length = (size_t)ftell(file);
  char *text = take_string(length);
  cr_assert(fseek(file, 0, SEEK_SET) == 0 && fread(text, 1, length, file) == length);
  fclose(file);
  return text;
}

test_result test_shell(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *command = format_list(pattern, arguments);
  va_end(arguments);
  const char *script =
      test_format("cd '%s' && PATH='%s':\"$PATH\" && { %s\n} >.out 2>.err </dev/null",
                  test_path(""), SFIT_BINARY_DIR, command);
  const int status = system(script); // NOLINT(cert-env33-c): a shell is what is asked for
  return (test_result){WIFEXITED(status) ? WEXITSTATUS(status) : -1, test_read(test_path(".out")),
                       test_read(test_path(".err"))};
}
