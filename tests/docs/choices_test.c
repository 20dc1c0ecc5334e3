// SPDX-License-Identifier: GPL-3.0-or-later
// Runs the commands of docs/choices.md as they stand. They must print what the page shows.
#include "tests/support/support.h"

#define PAGE SFIT_SOURCE_DIR "/docs/choices.md"

Test(choices, runs_as_typed) {
  const test_result result =
      test_shell("ln -s '" SFIT_SOURCE_DIR "/configs' . && "
                 "sed -n '/^```sh$/,/^```$/{/^```/!p}' '" PAGE "' > all && sh -e all");
  cr_assert_eq(result.status, 0, "%s", result.err);
  cr_assert_null(strstr(result.err, "warning"), "%s", result.err);
  ASSERT_HOLDS(result.out, "varying: [wait, fare, time]");
  const char *page = test_read(PAGE);
  ASSERT_HOLDS(page, "| conditional logit, multinomial logit (MNL) | `structure: enumerate` |");
  size_t shown = 0;
  for (const char *block = page; (block = strstr(block, "```text\n")) != NULL; shown++) {
    block += strlen("```text\n");
    ASSERT_HOLDS(result.out, test_format("%.*s", (int)(strstr(block, "```") - block), block));
  }
  cr_assert_eq(shown, 4);
}
