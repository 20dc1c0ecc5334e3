// SPDX-License-Identifier: GPL-3.0-or-later
// Fits generated data from a known pairwise model, through the sfit program.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/support.h"

enum { LABELS = 6, SETS = 1 << LABELS, EXAMPLES = 4000 };
enum { WEIGHTS = 2 * LABELS + LABELS * (LABELS - 1) / 2 };

static double true_bias(int j) {
  return 0.3 * j - 1;
}

static double true_slope(int j) {
  return j % 2 == 0 ? 0.8 : -0.5;
}

static double true_edge(int j, int k) {
  return 0.5 * ((j + 2 * k) % 5 - 2);
}

// By listing all the label sets.
static int draw_set(double x, sfit_random *random) {
  double running[SETS];
  double z = 0;
  for (int set = 0; set < SETS; set++) {
    double score = 0;
    for (int k = 0; k < LABELS; k++) {
      score += (set >> k & 1) * (true_bias(k) + true_slope(k) * x);
      for (int j = 0; j < k; j++) {
        score += (set >> j & set >> k & 1) * true_edge(j, k);
      }
    }
    running[set] = z += exp(score);
  }
  const double target = z * sfit_random_uniform(random);
  int set = 0;
  while (set + 1 < SETS && running[set] <= target) {
    set++;
  }
  return set;
}

static void write_data(void) {
  sfit_random random = sfit_random_start(7, 0);
  sfit_buffer text = {0};
  sfit_buffer_print(&text, "x,a,b,c,d,e,f\n");
  for (int e = 0; e < EXAMPLES; e++) {
    const int x = (int)sfit_random_below(&random, 5) - 2;
    const int set = draw_set(x, &random);
    sfit_buffer_print(&text, "%d", x);
    for (int j = 0; j < LABELS; j++) {
      sfit_buffer_print(&text, ",%d%s", set >> j & 1, j + 1 < LABELS ? "" : "\n");
    }
  }
  test_write("generated.csv", sfit_buffer_text(&text));
  sfit_buffer_free(&text);
}

// For a line of weights.tsv: feature, part, weight, std_error.
static double errors_from_truth(const char *line) {
  const char *part = strchr(line, '\t') + 1;
  const int j = part[0] - 'a';
  double truth = strncmp(line, "x\t", 2) == 0 ? true_slope(j) : true_bias(j);
  if (part[1] != '\t') {
    truth = true_edge(j, part[strlen("a & ")] - 'a');
  }
  char *rest = NULL;
  const double weight = strtod(strchr(part, '\t'), &rest);
  const double error = strtod(rest, NULL);
  cr_assert(error > 0 && error < 0.25, "%.60s", line);
  return (weight - truth) / error;
}

// Each deviation is about standard normal. The bounds on their root mean square fail errors that
// are too wide as well as estimates that are off.
static void check_recovery(const char *settings) {
  write_data();
  test_write("experiment.yaml", "data: {train: generated.csv, label_set: [a, b, c, d, e, f]}\n"
                                "structure: pairwise\n"
                                "objective: {l2: 0}\n");
  const test_result run = test_shell("sfit run experiment.yaml --output out --quiet %s", settings);
  cr_assert_eq(run.status, 0, "%s", run.err);
  double squares = 0;
  int count = 0;
  for (const char *end = strchr(test_read(test_path("out/weights.tsv")), '\n'); end[1] != '\0';
       end = strchr(end + 1, '\n'), count++) {
    const double deviation = errors_from_truth(end + 1);
    cr_assert_lt(fabs(deviation), 3.5, "%.60s", end + 1);
    squares += deviation * deviation;
  }
  cr_assert_eq(count, WEIGHTS);
  cr_assert(sqrt(squares / count) > 0.5 && sqrt(squares / count) < 1.5, "%g",
            sqrt(squares / count));
}

Test(pairwise, recovers_known_weights_within_their_standard_errors) {
  check_recovery("--set standard_errors=classical");
}

Test(pairwise, recovers_them_by_pseudolikelihood_within_robust_errors) {
  check_recovery("--set standard_errors=robust --set objective.loss=pseudolikelihood");
}
