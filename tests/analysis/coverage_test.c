// SPDX-License-Identifier: GPL-3.0-or-later
// 95% intervals must hold the true weight in about 95% of generated samples.
#include "core/base/memory.h"
#include "core/base/random.h"
#include "experiment/run/corpus.h"
#include "experiment/training.h"
#include "tests/support/support.h"

enum { SAMPLES = 500, ROWS = 250, CLUSTERS = 50 };
typedef enum design { PLAIN, SAMPLED, CLUSTERED } design;

// Of the constant, x and a year that has no effect.
static const double truth[] = {-0.3, 0.8, 0};

// Clusters share their x and most of their luck, which leaves each row's own chance as it is.
// Sampling keeps one in three of the rows with y = 0, and weights them by as much.
static void generate(design kind, sfit_random *random, sfit_buffer *csv) {
  sfit_buffer_clear(csv);
  sfit_buffer_add_text(csv, "x,year,y,w,town\n");
  double x = 0;
  double luck = 0;
  for (int row = 0; row < ROWS;) {
    const bool fresh = kind != CLUSTERED || row % (ROWS / CLUSTERS) == 0;
    x = fresh ? 4 * sfit_random_uniform(random) - 2 : x;
    luck = fresh ? sfit_random_uniform(random) : luck;
    const double own = sfit_random_uniform(random) < 0.7 ? luck : sfit_random_uniform(random);
    const bool y = own < 1 / (1 + exp(-truth[0] - truth[1] * x));
    if (kind != SAMPLED || y || sfit_random_below(random, 3) == 0) {
      sfit_buffer_print(csv, "%.6f,%zu,%d,%g,%d\n", x, 2015 + sfit_random_below(random, 6), y,
                        y ? 20.5 : 61.5, row / (ROWS / CLUSTERS));
      row++;
    }
  }
  test_write("d.csv", csv->bytes);
}

static void fit(const sfit_value *config, const sfit_schema *schema, int *covered) {
  sfit_corpus corpus = {0};
  sfit_training training;
  sfit_estimates estimates;
  ASSERT_OK(sfit_corpus_read(config, NULL, (sfit_reading){.schema = schema}, &corpus, &test_error));
  ASSERT_OK(sfit_config_training(config, (sfit_design){.schema = schema},
                                 (sfit_subset){.data = &corpus.train.data}, &training,
                                 &test_error));
  ASSERT_OK(sfit_training_fit(&training, &test_error));
  ASSERT_OK(sfit_estimates_create(training.model, &training.data, &training.fitting, &training.fit,
                                  sfit_config_errors(config), NULL, &estimates, &test_error));
  cr_assert_eq(training.model->layout.weight_count, SFIT_COUNT_OF(truth));
  for (size_t w = 0; w < SFIT_COUNT_OF(truth); w++) {
    covered[w] += estimates.weights[w].low < truth[w] && truth[w] < estimates.weights[w].high;
  }
  sfit_estimates_free(&estimates);
  sfit_training_free(&training);
  sfit_corpus_free(&corpus);
}

static void assert_covers(design kind, const char *keys) {
  sfit_random random = sfit_random_start(1, kind);
  sfit_buffer csv = {0};
  generate(kind, &random, &csv);
  const char *text =
      test_format("data: {train: d.csv, label: y%s}\nfeatures: {columns: [x, year]}\n"
                  "structure: independent\nstandard_errors: true\nthreads: 1\n",
                  keys);
  sfit_value *config = NULL;
  sfit_schema *schema = NULL;
  ASSERT_OK(sfit_config_read(test_write("e.yaml", text), &config, &test_error));
  ASSERT_OK(sfit_config_resolve(config, NULL, &schema, &test_error));
  int covered[SFIT_COUNT_OF(truth)] = {0};
  for (int sample = 0; sample < SAMPLES; sample++) {
    generate(kind, &random, &csv);
    fit(config, schema, covered);
  }
  for (size_t w = 0; w < SFIT_COUNT_OF(truth); w++) {
    const double share = covered[w] / (double)SAMPLES;
    cr_log_info("weight %zu: %.4f", w, share);
    cr_assert(share >= 0.92 && share <= 0.98, "weight %zu is covered in %.3f", w, share);
  }
  sfit_schema_free(schema);
  sfit_value_free(config);
  sfit_buffer_free(&csv);
}

Test(coverage, of_a_default_logit) {
  assert_covers(PLAIN, "");
}

Test(coverage, with_sampling_weights) {
  assert_covers(SAMPLED, ", weight: w");
}

Test(coverage, with_50_clusters) {
  assert_covers(CLUSTERED, ", cluster: town");
}
