// SPDX-License-Identifier: GPL-3.0-or-later
// A CRF layer on scores from elsewhere, such as a neural network: loss, gradient and best output.
//   cc own_scores.c $(pkg-config --cflags --libs sfit)
#include <sfit/sfit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 3, LABELS = 2, MOST_TABLES = 8 };
static const char *const labels[LABELS] = {"sun", "rain"};
static sfit_error error;

static void check(sfit_status status) {
  if (status != SFIT_OK) {
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
  }
}

int main(void) {
  sfit_experiment *experiment = NULL;
  sfit_space *chain = NULL;
  check(sfit_experiment_create(NULL, &experiment, &error));
  check(sfit_experiment_set(experiment, "structure", "chain", &error));
  check(sfit_space_create(experiment, SFIT_TASK_SEQUENCE, labels, LABELS, 0, &chain, &error));

  const double emissions[ITEMS * LABELS] = {2, 0, 0, 0.5, 1, 0};
  const double transitions[LABELS * LABELS] = {1, 0, -INFINITY, 1}; // rain never turns to sun
  double emission_gradient[ITEMS * LABELS] = {0};
  double transition_gradient[LABELS * LABELS] = {0};

  // The structure says which tables it has. Those left null score 0.
  const double *scores[MOST_TABLES] = {0};
  double *gradients[MOST_TABLES] = {0};
  const sfit_table *table = NULL;
  for (size_t t = 0; t < MOST_TABLES && (table = sfit_space_table(chain, t)) != NULL; t++) {
    if (table->source == SFIT_SOURCE_ITEM && table->columns == LABELS) {
      scores[t] = emissions;
      gradients[t] = emission_gradient;
    } else if (table->source == SFIT_SOURCE_CONSTANT && table->columns == (size_t)LABELS * LABELS) {
      scores[t] = transitions;
      gradients[t] = transition_gradient;
    }
  }

  const int32_t gold[ITEMS] = {0, 1, 1};
  int32_t best[ITEMS];
  double loss = 0;
  check(sfit_space_loss(chain, ITEMS, scores, gold, &loss, gradients, &error));
  check(sfit_space_argmax(chain, ITEMS, scores, NULL, best, &error));

  printf("loss %.4f\n", loss);
  for (size_t i = 0; i < ITEMS; i++) {
    printf("item %zu: best %s, gradient %+.4f %+.4f\n", i, labels[best[i]],
           emission_gradient[i * LABELS], emission_gradient[i * LABELS + 1]);
  }
  sfit_space_free(chain);
  sfit_experiment_free(experiment);
  return 0;
}
