// SPDX-License-Identifier: GPL-3.0-or-later
// Times a spanning tree of 160 words, for speed.py. It prints the seconds of one sample and of
// log Z, for random scores and then with the words in couples that prefer each other by e^9 and
// e^30.
#include <sfit/sfit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WORDS = 160, REPEATS = 5 };

static sfit_error error;

static double seconds_after(sfit_status status) {
  if (status != SFIT_OK) {
    fprintf(stderr, "%s\n", error.message);
    exit(1);
  }
  return (double)clock() / CLOCKS_PER_SEC;
}

static void time_both(const sfit_space *trees, double bond) {
  static double arcs[WORDS][WORDS + 1];
  for (size_t word = 0; word < WORDS; word++) {
    for (size_t head = 0; head <= WORDS; head++) {
      arcs[word][head] = 2 * sin((double)(word * word + 7 * word * head + head * head * head));
    }
    arcs[word][(word ^ 1) + 1] += bond;
  }
  const sfit_score_batch batch = {sizeof batch, SFIT_DOUBLE, 1, WORDS,
                                  .scores = (const void *[]){arcs}};
  double sampling = 0;
  double summing = 0;
  for (uint64_t seed = 0; seed < REPEATS; seed++) {
    int32_t heads[WORDS];
    double log_z = 0;
    const double start = seconds_after(SFIT_OK);
    const double middle = seconds_after(sfit_batch_sample(trees, &batch, 1, seed, heads, &error));
    summing +=
        seconds_after(sfit_batch_log_partition(trees, &batch, &log_z, NULL, &error)) - middle;
    sampling += middle - start;
  }
  printf("%g %g\n", sampling / REPEATS, summing / REPEATS);
}

int main(void) {
  sfit_experiment *experiment = NULL;
  sfit_space *trees = NULL;
  seconds_after(sfit_experiment_create(NULL, &experiment, &error));
  seconds_after(sfit_experiment_set(experiment, "structure", "spanning_tree", &error));
  seconds_after(sfit_space_create(experiment, SFIT_TASK_TREE, NULL, 0, 0, &trees, &error));
  time_both(trees, 0);
  time_both(trees, 9);
  time_both(trees, 30);
  sfit_space_free(trees);
  sfit_experiment_free(experiment);
  return 0;
}
