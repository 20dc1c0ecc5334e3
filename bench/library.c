// SPDX-License-Identifier: GPL-3.0-or-later
// Times small calls to libsfit, for speed.py: library MODEL TEXT
// TEXT has sequences of one length. It prints four times in seconds: a sequence parsed and
// predicted alone; its share of the whole text at once; the loss and gradient of a padded batch of
// floats; and the same examples as doubles, one call each.
#include <sfit/sfit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REPEATS = 7, CALLS = 100, COUNT = 32, ITEMS = 50, LABELS = 23, TEXT_BYTES = 1 << 24 };

static sfit_error error;

static void must(sfit_status status) {
  if (status != SFIT_OK) {
    fprintf(stderr, "%s\n", error.message);
    exit(1);
  }
}

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static size_t predict(const sfit_model *model, const char *text, size_t length) {
  sfit_data *data = NULL;
  sfit_answers *answers = NULL;
  must(sfit_data_parse(model, text, length, &data, &error));
  must(sfit_model_predict(model, data, 0, &answers, &error));
  const size_t count = sfit_data_count(data);
  sfit_answers_free(answers);
  sfit_data_free(data);
  return count;
}

static void time_prediction(const sfit_model *model, const char *text) {
  double alone = INFINITY;
  double together = INFINITY;
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    const double start = now();
    const double count = (double)predict(model, text, strlen(text));
    const double middle = now();
    for (const char *next = text, *end = NULL; (end = strstr(next, "\n\n")) != NULL;
         next = end + 2) {
      predict(model, next, (size_t)(end - next) + 1);
    }
    alone = fmin(alone, (now() - middle) / count);
    together = fmin(together, (middle - start) / count);
  }
  printf("%g %g ", alone, together);
}

static sfit_space *make_chain(void) {
  static char names[LABELS][2];
  const char *labels[LABELS];
  for (size_t label = 0; label < LABELS; label++) {
    names[label][0] = (char)('a' + label);
    labels[label] = names[label];
  }
  sfit_experiment *experiment = NULL;
  sfit_space *space = NULL;
  must(sfit_experiment_create(NULL, &experiment, &error));
  must(sfit_experiment_set(experiment, "structure", "{type: chain, boundaries: true}", &error));
  must(sfit_space_create(experiment, SFIT_TASK_SEQUENCE, labels, LABELS, 0, &space, &error));
  sfit_experiment_free(experiment);
  return space;
}

// Row 0 of each array holds scores, and the others receive a table's gradient each.
static void time_loss(const sfit_space *chain) {
  static float floats[5][COUNT * ITEMS * LABELS];
  static double doubles[5][COUNT * ITEMS * LABELS];
  static int32_t gold[COUNT * ITEMS];
  for (size_t cell = 0; cell < (size_t)COUNT * ITEMS * LABELS; cell++) {
    doubles[0][cell] = floats[0][cell] = 2 * sinf((float)cell);
    gold[cell / LABELS] = (int32_t)(cell / LABELS * 7 % LABELS);
  }
  const void *scores[] = {floats[0], floats[0], floats[0], floats[0]};
  const sfit_score_batch batch = {sizeof batch, SFIT_FLOAT, COUNT, ITEMS, .scores = scores};
  double together = INFINITY;
  double apart = INFINITY;
  for (int call = 0; call < CALLS; call++) {
    const double start = now();
    must(sfit_batch_loss(chain, &batch, gold, (float[COUNT]){0},
                         (void *[]){floats[1], floats[2], floats[3], floats[4]}, &error));
    const double middle = now();
    for (size_t e = 0; e < COUNT; e++) {
      const double *own[] = {doubles[0] + e * ITEMS * LABELS, doubles[0], doubles[0], doubles[0]};
      must(sfit_space_loss(chain, ITEMS, own, gold + e * ITEMS, &(double){0},
                           (double *[]){doubles[1], doubles[2], doubles[3], doubles[4]}, &error));
    }
    apart = fmin(apart, now() - middle);
    together = fmin(together, middle - start);
  }
  printf("%g %g\n", together, apart);
}

int main(int argc, char **argv) {
  static char text[TEXT_BYTES];
  FILE *file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (file == NULL || fread(text, 1, sizeof text - 1, file) == 0 || fclose(file) != 0) {
    fputs("usage: library MODEL TEXT\n", stderr);
    return 2;
  }
  sfit_model *model = NULL;
  must(sfit_model_load(NULL, argv[1], &model, &error));
  time_prediction(model, text);
  sfit_model_free(model);
  sfit_space *chain = make_chain();
  time_loss(chain);
  sfit_space_free(chain);
  return 0;
}
