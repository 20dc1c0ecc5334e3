// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/store/sections.h"
#include "tests/support/support.h"

#include <signal.h>
#include <sys/resource.h>

static const char *listing(void) {
  return test_shell("ls -A folder").out;
}

static const char *older_file(void) {
  cr_assert_eq(test_shell("mkdir folder").status, 0);
  return test_write("folder/f", "older");
}

Test(file, two_writers_do_not_mix_and_nothing_shows_early) {
  const char *path = older_file();
  sfit_file *files[2];
  for (size_t i = 0; i < 2; i++) {
    ASSERT_OK(sfit_file_begin(path, &files[i], &test_error));
  }
  sfit_file_write(files[0], "first", 5);
  sfit_file_write(files[1], "second", 6);
  ASSERT_OK(sfit_file_finish(files[0], &test_error));
  cr_assert_str_eq(test_read(path), "older");
  ASSERT_OK(sfit_file_publish(files[0], &test_error));
  sfit_file_free(files[0]);
  sfit_file_free(files[1]);
  cr_assert_str_eq(test_read(path), "first");
  cr_assert_str_eq(listing(), "f\n");
}

Test(file, a_failed_write_keeps_the_older_file) {
  const char *path = older_file();
  struct rlimit usual;
  cr_assert_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
  const sfit_status status =
      sfit_file_store(path, &(sfit_buffer){.bytes = "too long", .length = 8}, &test_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  ASSERT_FAILS(status, SFIT_FAILED, "folder/f: cannot be written: File too large");
  cr_assert_str_eq(test_read(path), "older");
  cr_assert_str_eq(listing(), "f\n");
}

Test(file, names_what_is_in_the_way) {
  const char *path = older_file();
  sfit_buffer bytes = {0};
  ASSERT_FAILS(sfit_file_store(test_path("folder"), &bytes, &test_error), SFIT_FAILED, "a folder");
  ASSERT_FAILS(sfit_file_store(test_path("no/f"), &bytes, &test_error), SFIT_FAILED,
               "No such file");
  ASSERT_FAILS(sfit_file_load(test_path("folder"), 9, &bytes, &test_error), SFIT_INVALID,
               "directory");
  ASSERT_FAILS(sfit_file_load(path, 4, &bytes, &test_error), SFIT_INVALID, "limit of 4 bytes");
  ASSERT_OK(sfit_file_load(path, 5, &bytes, &test_error));
  cr_assert_str_eq(bytes.bytes, "older");
  sfit_buffer_free(&bytes);
}

// Writes the section "a", and another. Reads as a version that needs "a" and knows "b".
static sfit_status read_beside(sfit_section other, const char *kind) {
  const sfit_section sections[] = {{"a", 1, true, {"body", 4, false}}, other};
  sfit_file *file = NULL;
  ASSERT_OK(sfit_file_begin(test_path("f"), &file, &test_error));
  sfit_sections_write(file, kind, sections, 2);
  ASSERT_OK(sfit_file_publish(file, &test_error));
  sfit_file_free(file);
  sfit_buffer bytes = {0};
  ASSERT_OK(sfit_file_load(test_path("f"), 1000, &bytes, &test_error));
  sfit_section wanted[] = {{.tag = "a", .version = 2, .required = true},
                           {.tag = "b", .version = 1}};
  const sfit_status status = sfit_sections_read(&bytes, "f", "model", wanted, 2, &test_error);
  if (status == SFIT_OK) {
    cr_assert(wanted[0].version == 1 && wanted[0].body.left == 4);
    cr_assert_arr_eq(wanted[0].body.bytes, "body", 4);
    cr_assert_null(wanted[1].body.bytes);
  }
  sfit_buffer_free(&bytes);
  return status;
}

Test(sections, skips_what_is_optional_and_refuses_what_is_required) {
  const sfit_section optional = {.tag = "eightlet", .version = 1};
  ASSERT_OK(read_beside(optional, "model"));
  ASSERT_OK(read_beside((sfit_section){.tag = "b", .version = 2}, "model"));
  ASSERT_FAILS(read_beside((sfit_section){.tag = "c", .version = 1, .required = true}, "model"),
               SFIT_INVALID, "newer sfit (c, version 1)");
  ASSERT_FAILS(read_beside((sfit_section){.tag = "b", .version = 2, .required = true}, "model"),
               SFIT_INVALID, "newer sfit (b, version 2)");
  ASSERT_FAILS(read_beside((sfit_section){.tag = "a", .version = 1}, "model"), SFIT_INVALID,
               "twice");
  ASSERT_FAILS(read_beside(optional, "checkpoint"), SFIT_INVALID, "is a checkpoint, not a model");
}

static bool reads_nested_lists(size_t depth) {
  sfit_buffer bytes = {0};
  for (size_t i = 0; i <= depth; i++) {
    sfit_buffer_add_u64(&bytes, SFIT_VALUE_LIST);
    sfit_buffer_add_u64(&bytes, i < depth);
  }
  sfit_cursor cursor = {.bytes = bytes.bytes, .left = bytes.length};
  sfit_value_free(sfit_cursor_value(&cursor));
  sfit_buffer_free(&bytes);
  return !cursor.failed;
}

Test(sections, bounds_the_depth_of_settings) {
  cr_assert(reads_nested_lists(128));
  cr_assert_not(reads_nested_lists(129));
  cr_assert_not(reads_nested_lists(100000));
}
