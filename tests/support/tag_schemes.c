// SPDX-License-Identifier: GPL-3.0-or-later
#include "tests/support/tag_schemes.h"

#include "core/base/buffer.h"
#include "core/base/random.h"
#include "tests/support/support.h"

#include <ctype.h>

const char *const test_schemes[TEST_SCHEMES] = {"iob2", "iobes", "iob1", "ioe1",
                                                "ioe2", "bilou", "bmes", "iob2_"};

static char letter(const char *scheme, const char *mark, bool after_its_type) {
  const bool first = isupper(*mark) != 0;
  const bool last = islower(mark[1]) == 0;
  if (strncmp(scheme, "iob", 3) == 0 && scheme[3] != 'e') {
    return first && (scheme[3] == '2' || after_its_type) ? 'B' : 'I';
  }
  if (strncmp(scheme, "ioe", 3) == 0) {
    return last && (scheme[3] == '2' || mark[1] == toupper(*mark)) ? 'E' : 'I';
  }
  const char *letters = scheme[0] == 'i' ? "IBES" : scheme[1] == 'i' ? "IBLU" : "MBES";
  return letters[first + 2 * last];
}

const char *test_tag(const char *scheme, const char *marks, size_t item) {
  const char *mark = marks + item;
  if (*mark == '.') {
    return "O";
  }
  return test_format("%c%c%c",
                     letter(scheme, mark, item > 0 && toupper(mark[-1]) == toupper(*mark)),
                     strchr(scheme, '_') != NULL ? '_' : '-', toupper(*mark));
}

const char *test_marks(unsigned seed, size_t items) {
  char marks[64] = "";
  cr_assert_lt(items, sizeof marks);
  sfit_random random = sfit_random_start(seed, 0);
  for (size_t i = 0; i < items; i++) {
    marks[i] = ".XY"[sfit_random_below(&random, 3)];
    if (i > 0 && sfit_random_below(&random, 5) < 2) {
      marks[i] = (char)tolower(marks[i - 1]);
    }
  }
  return test_format("%s", marks);
}

const char *test_tagged_text(const char *scheme, unsigned first_seed, unsigned sentences) {
  sfit_buffer text = {0};
  for (unsigned seed = first_seed; seed < first_seed + sentences; seed++) {
    const char *marks = test_marks(seed, 1 + seed % 7);
    const char *noise = test_marks(seed + 1000, 7);
    for (size_t i = 0; marks[i] != '\0'; i++) {
      sfit_buffer_print(&text, "w%c %s\n", (seed + i) % 3 == 0 ? noise[i] : marks[i],
                        test_tag(scheme, marks, i));
    }
    sfit_buffer_add_text(&text, "\n");
  }
  const char *kept = test_format("%s", sfit_buffer_text(&text));
  sfit_buffer_free(&text);
  return kept;
}
