// SPDX-License-Identifier: GPL-3.0-or-later
// Runs the commands of docs/tutorial.md as they stand, and checks what the page says of them.
#include "tests/support/support.h"

Test(tutorial, runs_as_typed) {
#ifdef SFIT_SANITIZED
  cr_skip_test("14 fits are slow under a sanitizer, and smaller tests run the same code");
#endif
  const test_result result = test_shell("ln -s '" SFIT_SOURCE_DIR "/configs' . && "
                                        "sed -n '/^```sh$/,/^```$/{/^```/!p}' '" SFIT_SOURCE_DIR
                                        "/docs/tutorial.md' > all && "
                                        "sh -e all");
  cr_assert_eq(result.status, 0, "%s", result.err);
  cr_assert_null(strstr(result.err, "warning"), "%s", result.err);
  ASSERT_HOLDS(test_read(test_path("tutorial/first/report.html")), "</html>");
  ASSERT_HOLDS(test_read(test_path("tutorial/comparison/sweep.md")), "| 3 | independent |");
  ASSERT_HOLDS(test_read(test_path("tutorial/comparison/sweep.tex")), "semi\\_markov");

  const char *second = strstr(result.out, "A: comparison/chain\n");
  cr_assert_not_null(second);
  ASSERT_HOLDS(test_format("%.*s", (int)(second - result.out), result.out), "  B\n");
  ASSERT_HOLDS(second, "424 test examples");
  ASSERT_HOLDS(second, "  unclear\n");
  ASSERT_HOLDS(second, "\ney V I-strong 0.");
  ASSERT_HOLDS(second, "\nb C B-weak 0.");
  ASSERT_HOLDS(second, "boundary  type  missed  spurious\n");
  ASSERT_HOLDS(second, "The surest mistakes");
  ASSERT_HOLDS(second, "speaks for the prediction");
  ASSERT_HOLDS(second, "\nr\tI-strong\now\tI-strong\ng\tB-");
  ASSERT_HOLDS(second,
               "\"predicted\":[\"B-strong\",\"I-strong\",\"B-weak\",\"I-weak\",\"I-weak\"]}\n");
}
