// SPDX-License-Identifier: GPL-3.0-or-later
// Vectors, maps and lexicons against the same attributes written out, in whole runs.
#include "core/base/buffer.h"
#include "core/base/random.h"
#include "tests/support/runs.h"

// Training has the first TRAINED words. Every seventh word is in no resource, and every fifth is
// in the lexicon. The vectors are wider than a panel of core/linear/embedding.c.
enum { WORDS = 60, TRAINED = 45, DIMENSIONS = 131, LENGTH = 4 };

static bool is_listed(size_t word) {
  return word % 7 != 0;
}

// Exact in single precision, never 0, and far from centred.
static double coordinate(size_t word, size_t dimension) {
  sfit_random random = sfit_random_start(word, dimension);
  return ((double)sfit_random_below(&random, 32) - 8.5) / 32;
}

static void save(const char *name, sfit_buffer *text) {
  test_write(name, sfit_buffer_text(text));
  sfit_buffer_free(text);
}

static void write_resources(void) {
  sfit_buffer vectors = {0};
  sfit_buffer map = {0};
  sfit_buffer lexicon = {0};
  for (size_t word = 0; word < WORDS; word++) {
    if (!is_listed(word)) {
      continue;
    }
    sfit_buffer_print(&vectors, "w%zu", word);
    for (size_t d = 0; d < DIMENSIONS; d++) {
      sfit_buffer_print(&vectors, " %.17g", coordinate(word, d));
    }
    sfit_buffer_add_text(&vectors, "\n");
    sfit_buffer_print(&map, "w%zu c%zu\n", word, word % 4);
    if (word % 5 == 0) {
      sfit_buffer_print(&lexicon, "w%zu\n", word);
    }
  }
  save("vectors.txt", &vectors);
  save("map.txt", &map);
  save("lexicon.txt", &lexicon);
}

static void spell_vector(const char *name, size_t word, sfit_buffer *text) {
  for (size_t d = 0; is_listed(word) && d < DIMENSIONS; d++) {
    sfit_buffer_print(text, "\t%s%zu:%.17g", name, d, coordinate(word, d));
  }
}

static void write_data(const char *name, size_t sequences, size_t words) {
  sfit_buffer plain = {0};
  sfit_buffer spelled = {0};
  sfit_random random = sfit_random_start(words, 0);
  for (size_t s = 0; s < sequences; s++) {
    size_t previous = 0; // which has no vector
    for (size_t i = 0; i < 1 + s % LENGTH; i++) {
      const size_t word = sfit_random_below(&random, words);
      const char label = (char)('A' + (word + (sfit_random_below(&random, 4) == 0)) % 3);
      const double number = (double)(word % 6) + 0.5;
      sfit_buffer_print(&plain, "%c%zu %g %c\n", s % 2 == 0 ? 'w' : 'W', word, number, label);
      sfit_buffer_print(&spelled, "%c\tm%zu\tl%d\tn:%g", label, is_listed(word) ? word % 4 : 4,
                        is_listed(word) && word % 5 == 0, number);
      for (size_t copy = 0; copy < 2; copy++) { // so that attributes are merged
        sfit_buffer_print(&spelled, "\tx%zu.%zu", copy, word);
      }
      spell_vector("v", word, &spelled);
      spell_vector("p", previous, &spelled);
      sfit_buffer_add_text(&spelled, "\n");
      previous = word;
    }
    sfit_buffer_add_text(&plain, "\n");
    sfit_buffer_add_text(&spelled, "\n");
  }
  save(test_format("%s.txt", name), &plain);
  save(test_format("%s.spelled", name), &spelled);
}

static void write_experiments(void) {
  write_resources();
  write_data("train", 80, TRAINED);
  write_data("test", 20, WORDS);
  test_write(
      "plain.yaml",
      "data: {format: conll, train: train.txt, test: test.txt}\n"
      "features:\n"
      "  vectors: {v: vectors.txt}\n"
      "  maps: {m: map.txt}\n"
      "  lexicons: {l: lexicon.txt}\n"
      "  templates: ['Um%map[0,0,m]', 'Ul%lexicon[0,0,l]', 'U%value[0,1]', 'U0%lower[0,0]',\n"
      "              'U1%lower[0,0]', 'U%vector[0,0,v]', 'U%vector[-1,0,v]']\n"
      "structure: chain\noptimizer: {tolerance: 1e-9}\n");
  test_write("spelled.yaml", "data: {format: crfsuite, train: train.spelled, test: test.spelled}\n"
                             "structure: chain\noptimizer: {tolerance: 1e-9}\n");
}

static void assert_same_fit(const char *launcher, const char *settings) {
  MUST_RUN("%s sfit run plain.yaml --output plain %s", launcher, settings);
  MUST_RUN("sfit run spelled.yaml --output spelled %s", settings);
  cr_assert_eq(test_number("plain", "model.parameters"),
               test_number("spelled", "model.parameters"));
  ASSERT_CLOSE(test_number("plain", "fit.objective"), test_number("spelled", "fit.objective"),
               1e-8);
  ASSERT_CLOSE(test_number("plain", "metrics.test.log_loss"),
               test_number("spelled", "metrics.test.log_loss"), 1e-3);
}

Test(resources, fit_as_the_same_attributes_written_out) {
  write_experiments();
  assert_same_fit("", "--threads 2");
  assert_same_fit("", "--threads 1 --set features.combinations=all --set optimizer=newton");
  assert_same_fit("", "--threads 1 --set features.min_count=5 --set objective.l1=0.3");
  assert_same_fit("", "--threads 1 --set validation.folds=2 --set 'sweep={objective.l2: [1, 9]}'");
#ifdef SFIT_MPIEXEC
  assert_same_fit(MPIEXEC " -n 2", "--threads 1");
#endif
}

// The test file has words that only the resources know.
Test(resources, a_model_works_after_its_files_are_gone) {
  write_experiments();
  assert_same_fit("", "--threads 1");
  MUST_RUN("sfit check plain.yaml && rm vectors.txt map.txt lexicon.txt");
  MUST_RUN("sfit predict plain/model.sfit test.txt | awk '{print $NF}' > found && "
           "sfit predict spelled/model.sfit test.spelled | awk '{print $1}' | diff - found");
  ASSERT_HOLDS(MUST_RUN("sfit inspect --all plain/model.sfit").out, "U%vector[-1,0,v]#131\t");
  ASSERT_HOLDS(MUST_RUN("sfit explain plain/model.sfit test.txt --json").out, "U%vector[0,0,v]#1");
}

Test(resources, are_inputs_of_a_run) {
  write_experiments();
  MUST_FAIL(130, "interrupted",
            "FAULT=2 FAULT_AT=40 " WITH_FAULTS
            " sfit run plain.yaml --set optimizer.checkpoint_seconds=0 --output out");
  static const char *const files[][2] = {{"vectors.txt", "features.vectors.v has changed"},
                                         {"map.txt", "features.maps.m has changed"},
                                         {"lexicon.txt", "features.lexicons.l has changed"}};
  for (size_t f = 0; f < 3; f++) {
    MUST_FAIL(2, files[f][1], "cp %s kept && sed -i '$d' %s && sfit run --resume out", files[f][0],
              files[f][0]);
    MUST_RUN("mv kept %s", files[f][0]);
  }
  MUST_RUN("sfit run --resume out && mkdir other && cp map.txt other/weights.tsv");
  MUST_FAIL(2, "weights.tsv",
            "sfit run plain.yaml --set features.maps.m=other/weights.tsv --output other");
  MUST_RUN("cmp map.txt other/weights.tsv");
}
