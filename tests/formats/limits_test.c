// SPDX-License-Identifier: GPL-3.0-or-later
// Large inputs below the limits are read, and those past one are refused within a cap on memory.
#include "core/base/memory.h"
#include "formats/text/lines.h"
#include "tests/support/listing.h"

#ifdef SFIT_SANITIZED
#define CAP "" // a sanitizer reserves terabytes of addresses
#else
#define CAP "ulimit -v 200000; "
#endif

// At zero weights each output is as likely as any other, so the loss counts them.
static void assert_loss(const char *awk, const char *data, const char *rest, double wanted) {
  test_write("e.yaml", test_format("{data: {train: big, %s}, %s, optimizer: {max_iterations: 0}}",
                                   data, rest));
  const test_result result =
      test_shell("awk 'BEGIN {%s}' > big && sfit run e.yaml --output run --threads 1", awk);
  cr_assert_eq(result.status, 0, "%s", result.err);
  const char *fit = strstr(test_read(test_path("run/results.json")), "\"fit\": {");
  ASSERT_CLOSE(strtod(strstr(fit, "\"loss\":") + strlen("\"loss\":"), NULL), wanted, 1e-9);
}

Test(limits, one_long_sequence) {
  assert_loss("for (i = 0; i < 300000; i++) print i % 50, i % 3", "format: conll",
              "features: {templates: ['U%x[0,0]']}, structure: chain", 300000 * log(3));
}

Test(limits, one_choice_among_very_many) {
  assert_loss("print \"g,x,y\"; for (i = 0; i < 300000; i++) print 1 \",\" i % 9 \",\" (i == 4)",
              "format: csv, group: g, chosen: y", "structure: enumerate, objective: {l2: 1}",
              log(300000));
}

Test(limits, a_line_of_megabytes) {
  test_shell(
      "awk 'BEGIN {printf \"A\"; for (i = 0; i < 300000; i++) printf \"\\tname%%d\", i}' > train");
  const char *listing = test_listing(TEST_FILES("format: crfsuite"));
  cr_assert_eq(strlen(listing), strlen(test_read(test_path("train"))) + strlen("[]\n"));
  ASSERT_HOLDS(listing, " name299998 name299999]\n");
}

// A gzip file may be a run of members. Each of these gives a megabyte.
static test_result check_repeated(const char *line, int megabytes) {
  test_write("e.yaml", "{data: {train: big.gz, format: conll}, structure: chain}");
  return test_shell(
      "printf 'a A\\nb B\\n' | gzip > big.gz; yes '%s' | head -c 1048576 | gzip > one.gz; "
      "yes one.gz | head -%d | xargs cat >> big.gz; " CAP "sfit check e.yaml --threads 1",
      line, megabytes);
}

Test(limits, a_gzip_file_that_grows_too_much_is_refused_before_it_fills_memory) {
  const test_result result = check_repeated("a A", 2 * (SFIT_FREE_GUNZIP_BYTES >> 20));
  cr_assert_eq(result.status, 2, "%s", result.err);
  ASSERT_HOLDS(result.err, "big.gz: this gzip file grows over 500 times");
}

Test(limits, a_small_gzip_file_may_grow_by_any_factor) {
  const test_result result = check_repeated("   ", 2);
  cr_assert_eq(result.status, 0, "%s", result.err);
}

Test(limits, a_tree_has_at_most_2000_words) {
  test_shell("seq 2001 | sed 's/$/\\tw\\t_\\tN\\t_\\t_\\t0\\t_\\t_\\t_/' > train");
  ASSERT_REFUSES("train:2001: this sentence has over 2000 words", "format: conllu, label: head");
}

Test(limits, templates_are_counted) {
  test_shell("seq 10001 | sed 's/^/U/' > many; yes '%%x[0,0]' | head -17 | xargs echo U > wide");
  ASSERT_REFUSES("many:10001:1: there are over 10000 templates", "format: conll", "templates: many",
                 "a A\n");
  ASSERT_REFUSES("wide:1:131: a template takes at most 16 macros", "format: conll",
                 "templates: wide", "a A\n");
}
