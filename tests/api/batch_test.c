// SPDX-License-Identifier: GPL-3.0-or-later
// Padded batches, against sums over every output. All the scores of a batch lie in one flat array,
// table after table, and an output's part counts are a vector of the same shape.
#include "core/base/random.h"
#include "tests/support/support.h"

#include <sfit/sfit.h>

enum { COUNT = 70, ITEMS = 3, LABELS = 3, TABLES = 8, CELLS = 2200, MOST_OUTPUTS = 64, TOP = 5 };

static const char *const abc[] = {"a", "b", "c"};
static sfit_space *space;
static bool is_tree;
static size_t values;
static size_t starts[TABLES + 1];
static int64_t lengths[COUNT];
static double coefficients[COUNT];
static double scores[CELLS];
static double directions[CELLS];
static sfit_random draws;
static sfit_score_batch batch;

static void end(void) {
  sfit_space_free(space);
}

TestSuite(batch, .fini = end);

static void **tables_in(void *flat, size_t number_bytes) {
  static void *room[3][TABLES];
  static size_t next;
  void **tables = room[next++ % 3];
  for (size_t t = 0; t < TABLES; t++) {
    tables[t] = (char *)flat + starts[t] * number_bytes;
  }
  return tables;
}

// The cells that an output switches on, or 0 of them if it is no tree.
static size_t cells_of(size_t e, const int32_t *y, size_t *cells) {
  const size_t n = (size_t)lengths[e];
  size_t count = 0;
  for (size_t i = 0; is_tree && i < n; i++) {
    size_t above = i + 1;
    for (size_t step = 0; step < n && above != 0; step++) {
      above = (size_t)y[above - 1];
    }
    if (above != 0) {
      return 0;
    }
    cells[count++] = (e * ITEMS + i) * (ITEMS + 1) + (size_t)y[i];
  }
  for (size_t i = 0; !is_tree && i < n; i++) {
    cells[count++] = (e * ITEMS + i) * LABELS + (size_t)y[i];
    if (i > 0) {
      cells[count++] = starts[1] + (size_t)(y[i - 1] * LABELS + y[i]);
    }
  }
  if (!is_tree) {
    cells[count++] = starts[2] + (size_t)y[0];
    cells[count++] = starts[3] + (size_t)y[n - 1];
  }
  return count;
}

typedef struct listing {
  size_t count;
  double log_z;
  struct {
    int32_t y[ITEMS];
    size_t cells[2 * ITEMS + 1];
    size_t cell_count;
    double score;
    double along; // the sum of its directions
    double p;
  } outputs[MOST_OUTPUTS];
} listing;

// The outputs of example e that agree with `known`, which may be null.
static listing list(size_t e, const int32_t *known) {
  const size_t n = (size_t)lengths[e];
  const size_t base = is_tree ? n + 1 : LABELS;
  listing all = {0};
  double z = 0;
  for (size_t code = 0; (double)code < pow((double)base, (double)n); code++) {
    __typeof__(all.outputs[0]) output = {.y = {-1, -1, -1}};
    bool agrees = true;
    for (size_t i = 0, rest = code; i < n; i++, rest /= base) {
      output.y[i] = (int32_t)(rest % base);
      agrees &= known == NULL || known[i] == SFIT_UNKNOWN || known[i] == output.y[i];
    }
    output.cell_count = cells_of(e, output.y, output.cells);
    for (size_t c = 0; c < output.cell_count; c++) {
      output.score += scores[output.cells[c]];
      output.along += directions[output.cells[c]];
    }
    if (agrees && output.cell_count > 0 && output.score > -INFINITY) {
      z += exp(output.score);
      all.outputs[all.count++] = output;
    }
  }
  all.log_z = log(z);
  for (size_t o = 0; o < all.count; o++) {
    all.outputs[o].p = exp(all.outputs[o].score) / z;
  }
  return all;
}

static void add_counts(const listing *all, size_t o, double amount, double *flat) {
  for (size_t c = 0; c < all->outputs[o].cell_count; c++) {
    flat[all->outputs[o].cells[c]] += amount;
  }
}

static void assert_alike(const double *found, const double *wanted, double tolerance) {
  for (size_t c = 0; c < starts[TABLES]; c++) {
    cr_assert(fabs(found[c] - wanted[c]) <= tolerance, "cell %zu: %.12g, not %.12g", c, found[c],
              wanted[c]);
  }
}

// Scores that floats hold exactly. Padding is NaN, which must never be read.
static void fill(void) {
  for (size_t c = 0; c < CELLS; c++) {
    const size_t row = c / values;
    const size_t n = c < starts[1] ? (size_t)lengths[row / ITEMS] : SIZE_MAX - 1;
    const bool padding = row % ITEMS >= n || (is_tree && c % values > n);
    scores[c] = padding ? NAN : (float)(3 * sfit_random_uniform(&draws) - 1);
    directions[c] = padding ? NAN : sfit_random_uniform(&draws) - 0.5;
  }
  if (!is_tree) {
    scores[starts[1] + 1] = -INFINITY; // a -> b
    scores[starts[1] + 5] = -10000;    // b -> c
  }
}

static void begin(bool tree) {
  static void *tables[TABLES];
  sfit_experiment *experiment = NULL;
  sfit_space_free(space);
  is_tree = tree;
  ASSERT_OK(sfit_experiment_create(NULL, &experiment, &test_error));
  ASSERT_OK(sfit_experiment_set(experiment, "structure",
                                tree ? "{type: spanning_tree, single_root: false}"
                                     : "{type: chain, boundaries: true}",
                                &test_error));
  ASSERT_OK(sfit_space_create(experiment, tree ? SFIT_TASK_TREE : SFIT_TASK_SEQUENCE, abc,
                              tree ? 0 : LABELS, 0, &space, &test_error));
  sfit_experiment_free(experiment);
  size_t rows[TABLES];
  ASSERT_OK(sfit_space_shape(space, ITEMS, NULL, &values, rows, &test_error));
  for (size_t t = 0; t < TABLES; t++) {
    const sfit_table *table = sfit_space_table(space, t);
    const size_t copies = table != NULL && table->source == SFIT_SOURCE_CONSTANT ? 1 : COUNT;
    starts[t + 1] = starts[t] + (table != NULL ? copies * rows[t] * table->columns : 0);
  }
  draws = sfit_random_start(7, tree);
  for (size_t e = 0; e < COUNT; e++) {
    lengths[e] = 1 + (int64_t)sfit_random_below(&draws, ITEMS);
    coefficients[e] = (double)(e % 5) / 2 - 1;
  }
  fill();
  memcpy(tables, tables_in(scores, sizeof(double)), sizeof tables);
  batch = (sfit_score_batch){sizeof batch, SFIT_DOUBLE,  COUNT,
                             ITEMS,        lengths,      (const void *const *)tables,
                             NULL,         coefficients, NULL};
}

static double found[CELLS];
static double numbers[COUNT * TOP];

static void *const *dirty(void) {
  for (size_t c = 0; c < CELLS; c++) {
    found[c] = NAN;
  }
  return tables_in(found, sizeof(double));
}

Test(batch, log_z_marginals_and_the_loss_match_brute_force) {
  for (int tree = 0; tree < 2; tree++) {
    begin(tree);
    double wanted[CELLS] = {0};
    int32_t gold[COUNT][ITEMS];
    ASSERT_OK(sfit_batch_log_partition(space, &batch, numbers, dirty(), &test_error));
    for (size_t e = 0; e < COUNT; e++) {
      const listing all = list(e, NULL);
      ASSERT_CLOSE(numbers[e], all.log_z, 1e-12);
      size_t chosen = sfit_random_below(&draws, all.count);
      for (size_t o = 0; o < all.count; o++) {
        add_counts(&all, o, coefficients[e] * all.outputs[o].p, wanted);
        chosen = all.outputs[chosen].p > 0 ? chosen : o;
      }
      memcpy(gold[e], all.outputs[chosen].y, sizeof gold[e]);
      gold[e][0] = e % 3 == 0 ? SFIT_UNKNOWN : gold[e][0];
      gold[e][2] = lengths[e] < 3 ? -100 : gold[e][2];
    }
    assert_alike(found, wanted, 1e-11);

    ASSERT_OK(sfit_batch_loss(space, &batch, gold[0], numbers, dirty(), &test_error));
    for (size_t e = 0; e < COUNT; e++) {
      const listing agreeing = list(e, gold[e]);
      ASSERT_CLOSE(numbers[e], list(e, NULL).log_z - agreeing.log_z, 1e-12);
      for (size_t o = 0; o < agreeing.count; o++) {
        add_counts(&agreeing, o, -coefficients[e] * agreeing.outputs[o].p, wanted);
      }
    }
    assert_alike(found, wanted, 1e-11);

    float narrow[3][CELLS];
    float losses[COUNT];
    for (size_t c = 0; c < CELLS; c++) {
      narrow[0][c] = (float)scores[c];
      narrow[1][c] = (float)coefficients[c % COUNT];
    }
    sfit_score_batch floats = batch;
    floats.precision = SFIT_FLOAT;
    floats.scores = (const void *const *)tables_in(narrow[0], sizeof(float));
    floats.coefficients = narrow[1];
    ASSERT_OK(sfit_batch_loss(space, &floats, gold[0], losses, tables_in(narrow[2], sizeof(float)),
                              &test_error));
    ASSERT_CLOSE(losses[COUNT - 1], numbers[COUNT - 1], 1e-6);
    for (size_t c = 0; c < starts[TABLES]; c++) {
      found[c] = narrow[2][c];
    }
    assert_alike(found, wanted, 1e-5);
  }
}

Test(batch, the_covariance_and_the_entropy_match_brute_force) {
  for (int tree = 0; tree < 2; tree++) {
    begin(tree);
    double products[CELLS] = {0};
    double slopes[CELLS] = {0};
    ASSERT_OK(sfit_batch_entropy(space, &batch, numbers, dirty(), &test_error));
    for (size_t e = 0; e < COUNT; e++) {
      const listing all = list(e, NULL);
      double along = 0;
      double mean = 0;
      for (size_t o = 0; o < all.count; o++) {
        along += all.outputs[o].p * all.outputs[o].along;
        mean += all.outputs[o].p * all.outputs[o].score;
      }
      ASSERT_CLOSE(numbers[e], all.log_z - mean, 1e-11);
      for (size_t o = 0; o < all.count; o++) {
        const double weight = coefficients[e] * all.outputs[o].p;
        add_counts(&all, o, weight * (all.outputs[o].along - along), products);
        add_counts(&all, o, weight * (mean - all.outputs[o].score), slopes);
      }
    }
    assert_alike(found, slopes, 1e-7);
    const void *const *aims = (const void *const *)tables_in(directions, sizeof(double));
    ASSERT_OK(sfit_batch_covariance_product(space, &batch, aims, dirty(), &test_error));
    assert_alike(found, products, 1e-7);
  }
}

static size_t place_of(const listing *all, const int32_t *y) {
  size_t o = 0;
  while (memcmp(all->outputs[o].y, y, sizeof all->outputs[o].y) != 0) {
    cr_assert_lt(++o, all->count, "%d %d %d is no output", y[0], y[1], y[2]);
  }
  return o;
}

// The first item is held to the value 0.
Test(batch, decoding_and_samples_match_brute_force_among_allowed_values) {
  enum { DRAWS = 200 };
  static int32_t samples[COUNT][DRAWS][ITEMS];
  for (int tree = 0; tree < 2; tree++) {
    begin(tree);
    uint8_t allowed[COUNT * ITEMS * (ITEMS + 1)];
    memset(allowed, 2, sizeof allowed);
    for (size_t e = 0; e < COUNT; e++) {
      memset(allowed + e * ITEMS * values + 1, 0, values - 1);
    }
    batch.allowed = allowed;
    int32_t best[COUNT][ITEMS];
    int32_t top[COUNT][TOP][ITEMS];
    ASSERT_OK(sfit_batch_argmax(space, &batch, best[0], &test_error));
    ASSERT_OK(sfit_batch_top_k(space, &batch, TOP, top[0][0], numbers, &test_error));
    ASSERT_OK(sfit_batch_marginals(space, &batch, dirty()[0], &test_error));
    ASSERT_OK(sfit_batch_sample(space, &batch, DRAWS, 3, samples[0][0], &test_error));
    double wanted[CELLS] = {0};
    double surplus = 0; // of draws of the best output
    for (size_t e = 0; e < COUNT; e++) {
      const listing all = list(e, (int32_t[]){0, SFIT_UNKNOWN, SFIT_UNKNOWN});
      cr_assert_arr_eq(best[e], top[e][0], sizeof best[e]);
      for (size_t k = 0; k < TOP; k++) {
        const double score =
            k < all.count ? all.outputs[place_of(&all, top[e][k])].score : -INFINITY;
        size_t better = 0;
        for (size_t o = 0; o < all.count; o++) {
          better += all.outputs[o].score > score;
        }
        ASSERT_CLOSE(numbers[e * TOP + k], score, 1e-12);
        cr_assert(k < all.count ? better == k : top[e][k][0] == SFIT_UNKNOWN);
      }
      for (size_t o = 0; o < all.count; o++) {
        add_counts(&all, o, all.outputs[o].p, wanted);
      }
      const size_t likeliest = place_of(&all, best[e]);
      for (size_t d = 0; d < DRAWS; d++) {
        surplus += (place_of(&all, samples[e][d]) == likeliest) - all.outputs[likeliest].p;
      }
    }
    memcpy(found + starts[1], wanted + starts[1], (CELLS - starts[1]) * sizeof *found);
    assert_alike(found, wanted, 1e-12);
    cr_assert_lt(fabs(surplus), 4 * sqrt(COUNT * DRAWS / 4.0));
  }
}

Test(batch, a_refusal_names_the_example) {
  begin(false);
  int32_t gold[COUNT][ITEMS] = {0};
  lengths[66] = 3;
  fill();
  gold[66][1] = 1;
  ASSERT_FAILS(sfit_batch_loss(space, &batch, gold[0], numbers, NULL, &test_error), SFIT_IMPOSSIBLE,
               "examples[66]: the scores forbid");
  cr_assert(numbers[66] == INFINITY && isfinite(numbers[COUNT - 1]));
  gold[66][1] = 3;
  ASSERT_FAILS(sfit_batch_loss(space, &batch, gold[0], numbers, NULL, &test_error), SFIT_INVALID,
               "examples[66]: output[1] is 3");
  scores[(66 * ITEMS + 2) * LABELS + 1] = INFINITY;
  ASSERT_FAILS(sfit_batch_argmax(space, &batch, gold[0], &test_error), SFIT_INVALID,
               "examples[66]: the score in row 2, column 1");
  lengths[2] = 4;
  ASSERT_FAILS(sfit_batch_argmax(space, &batch, gold[0], &test_error), SFIT_INVALID,
               "examples[2]: the length is 4");
  batch.size = 0;
  ASSERT_FAILS(sfit_batch_argmax(space, &batch, gold[0], &test_error), SFIT_INVALID, "sizeof");
}
