// SPDX-License-Identifier: GPL-3.0-or-later
// Templates expanded on several threads, against one.
#include "core/base/buffer.h"
#include "core/base/random.h"
#include "tests/support/listing.h"

// Words with a slash let two pairs of words spell one attribute.
static const char *random_word(sfit_random *random) {
  static const char *const ambiguous[] = {"a", "a/b", "b/c", "c"};
  const size_t number = (size_t)pow(3000, sfit_random_uniform(random)) - 1;
  return number < 4 ? ambiguous[number] : test_format("W%zu", number);
}

static const char *random_text(uint64_t seed, size_t sequences, bool trees) {
  sfit_random random = sfit_random_start(seed, 0);
  sfit_buffer text = {0};
  for (size_t s = 0; s < sequences; s++) {
    const size_t items = s == 100 && !trees ? 300 : 1 + sfit_random_below(&random, 20);
    for (size_t i = 0; i < items; i++) {
      const char *word = random_word(&random);
      const size_t tag = sfit_random_below(&random, 5);
      if (trees) {
        sfit_buffer_print(&text, "%zu\t%s\t_\tT%zu\t_\t_\t%zu\t%s\t_\t_\n", i + 1, word, tag, i,
                          i == 0 ? "root" : "dep");
      } else {
        sfit_buffer_print(&text, "%s %zu L%zu\n", word, tag, i % 3);
      }
    }
    sfit_buffer_add_text(&text, "\n");
  }
  const char *whole = test_format("%s", sfit_buffer_text(&text));
  sfit_buffer_free(&text);
  return whole;
}

static const char *assert_same(test_files files) {
  const char *wanted = test_numbered(files, 1);
  ASSERT_TEXT(test_numbered(files, 3), wanted);
  return wanted;
}

Test(threads, give_sequences_the_same_rows_and_numbers) {
  const char *features = "bias: true, templates: ['U%lower[-1,0]', 'U%x[-1,0]/%x[0,0]', "
                         "'U%x[0,0]/%x[1,0]', 'B%x[0,1]%suffix[0,0,1]', 'U%x[@1,1]']";
  const char *train = random_text(1, 1300, false);
  ASSERT_HOLDS(assert_same(TEST_FILES("format: conll", features, train)), "=Ua/b/c");
  ASSERT_HOLDS(
      assert_same(TEST_FILES("format: conll", features, train, random_text(2, 900, false))),
      "=Ua/b/c");
}

Test(threads, give_trees_the_same_rows_and_numbers) {
  const char *features = "templates: ['A%head.x[0,1]>%x[0,3]/%direction[]', 'U%x[1,1]']";
  ASSERT_HOLDS(assert_same(TEST_FILES("format: conllu, label: [head, deprel]", features,
                                      random_text(3, 100, true))),
               "=A_ROOT>T0/root");
}

Test(threads, name_the_first_bad_line) {
  const char *text = random_text(4, 900, false);
  size_t line = 1;
  for (const char *at = text; *at != '\0'; at++) {
    line += *at == '\n';
  }
  const char *train = test_format("%sa 1 2 L0\n\n%sa L0\n", text, text);
  ASSERT_HOLDS(assert_same(TEST_FILES("format: conll", "templates: ['U%x[0,0]']", train)),
               test_format("error: train:%zu: this line has 4 columns", line));
}

// The input comes in several pieces, and each thread remembers attributes from one to the next.
Test(threads, predict_the_same_from_a_long_file) {
  test_write("train.txt", random_text(5, 200, false));
  const char *input = test_write("input.txt", random_text(6, 3000, false));
  const char *config = test_write(
      "tags.yaml", "data: {format: conll, train: train.txt}\nstructure: chain\n"
                   "features: {templates: ['U%x[0,0]', 'U%x[-1,0]/%x[0,1]', 'B%x[0,1]']}\n"
                   "optimizer: {max_iterations: 3}\n");

  const char *run = test_path("run");
  cr_assert_eq(test_shell("sfit run %s --output=%s", config, run).status, 0);
  const char *predict = test_format("sfit predict %s/model.sfit %s --marginals", run, input);
  const test_result one = test_shell("%s --threads=1", predict);
  const test_result two = test_shell("%s --threads=2", predict);
  cr_assert(one.status == 0 && strlen(one.out) > 500000);
  cr_assert(two.status == 0 && strcmp(one.out, two.out) == 0);
}
