// SPDX-License-Identifier: GPL-3.0-or-later
// One softmax over the label sets seen in training, with a column of weights for each.
//
// A set is written as a string with '0' or '1' for each label. The learnt state is these strings,
// each with its NUL, in rising order.
#include "core/base/memory.h"
#include "structures/softmax/softmax.h"

#include <math.h>
#include <string.h>

typedef struct powerset {
  sfit_softmax softmax;
  size_t labels;
  size_t count;
  const char *sets;
} powerset;

static const char *set_at(const powerset *self, size_t s) {
  return self->sets + s * (self->labels + 1);
}

// ---- Learning ----

static int by_text(const void *a, const void *b) {
  return strcmp(a, b);
}

static size_t sort_distinct(char *sets, size_t count, size_t bytes) {
  qsort(sets, count, bytes, by_text);
  size_t kept = 0;
  for (size_t s = 0; s < count; s++) {
    if (kept == 0 || strcmp(sets + (kept - 1) * bytes, sets + s * bytes) != 0) {
      memmove(sets + kept++ * bytes, sets + s * bytes, bytes);
    }
  }
  return kept;
}

// An unknown label is written as off. Says whether all were known.
static bool write_set(const int32_t *output, size_t labels, char *set) {
  bool known = true;
  for (size_t j = 0; j < labels; j++) {
    set[j] = output[j] == 1 ? '1' : '0';
    known = known && output[j] != SFIT_UNKNOWN;
  }
  set[labels] = '\0';
  return known;
}

static bool fits_a_set(const powerset *self, const int32_t *output) {
  for (size_t s = 0; s < self->count; s++) {
    const char *set = set_at(self, s);
    size_t j = 0;
    while (j < self->labels && (output[j] == SFIT_UNKNOWN || output[j] == set[j] - '0')) {
      j++;
    }
    if (j == self->labels) {
      return true;
    }
  }
  return false;
}

// A partly known output adds a set only if no wholly known one fits it, so that every training
// example stays possible and the order of the examples does not matter.
static sfit_status learn(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                         size_t *learnt_bytes) {
  const size_t labels = problem->label_count;
  const size_t bytes = labels + 1;
  char *sets = problem->allocate(problem, outputs->count + 1, bytes);
  if (sets == NULL) {
    return SFIT_NO_MEMORY;
  }
  size_t count = 0;
  for (size_t e = 0; e < outputs->count; e++) {
    count += write_set(outputs->values + outputs->starts[e], labels, sets + count * bytes);
  }
  count = sort_distinct(sets, count, bytes);
  const powerset known = {.labels = labels, .count = count, .sets = sets};
  for (size_t e = 0; e < outputs->count; e++) {
    const int32_t *output = outputs->values + outputs->starts[e];
    count += !write_set(output, labels, sets + count * bytes) && !fits_a_set(&known, output);
  }
  *learnt = sets;
  *learnt_bytes = sort_distinct(sets, count, bytes) * bytes;
  return SFIT_OK;
}

// ---- The instance ----

static sfit_status shape_of(const void *instance, sfit_context *context,
                            const sfit_example *example, sfit_softmax_shape *shape) {
  const powerset *self = instance;
  *shape = (sfit_softmax_shape){.rows = 1, .options = self->count, .step = example->strides[0]};
  if (example->allowed == NULL) {
    return SFIT_OK;
  }
  uint8_t *allowed = context->take(context, self->count, 1);
  if (allowed == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t s = 0; s < self->count; s++) {
    const char *set = set_at(self, s);
    allowed[s] = 1;
    for (size_t j = 0; allowed[s] && j < self->labels; j++) {
      allowed[s] = example->allowed[2 * j + (set[j] == '1')];
    }
  }
  shape->allowed = allowed;
  return SFIT_OK;
}

static bool is_sound(const powerset *self, size_t bytes) {
  bool sound = self->labels > 0 && self->count > 0 && self->count <= INT32_MAX &&
               bytes % (self->labels + 1) == 0;
  for (size_t s = 0; sound && s < self->count; s++) {
    const char *set = set_at(self, s);
    sound = set[self->labels] == '\0' && strspn(set, "01") == self->labels &&
            (s == 0 || strcmp(set_at(self, s - 1), set) < 0);
  }
  return sound;
}

// "{a, b}". A comma or backslash within a label gets a backslash, so no two sets share a name.
static const char *name_set(sfit_problem *problem, const char *set) {
  size_t room = sizeof "{}";
  for (size_t j = 0; j < problem->label_count; j++) {
    room += set[j] == '1' ? 2 * strlen(problem->labels[j]) + 2 : 0;
  }
  char *name = problem->allocate(problem, room, 1);
  if (name == NULL) {
    return NULL;
  }
  char *end = stpcpy(name, "{");
  const char *separator = "";
  for (const char *on = strchr(set, '1'); on != NULL; on = strchr(on + 1, '1')) {
    end = stpcpy(end, separator);
    separator = ", ";
    for (const char *letter = problem->labels[on - set]; *letter != '\0'; letter++) {
      end = stpcpy(end, *letter == ',' || *letter == '\\' ? "\\" : "");
      *end++ = *letter;
    }
  }
  *end = '}';
  return name;
}

static sfit_status create(sfit_problem *problem, const void **instance) {
  const size_t labels = problem->label_count;
  const powerset read = {{shape_of}, labels, problem->learnt_bytes / (labels + 1), problem->learnt};
  if (!is_sound(&read, problem->learnt_bytes)) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "the label sets that 'powerset' learnt are missing or damaged; fit the model "
                     "again");
  }
  powerset *self = problem->allocate(problem, 1, sizeof *self);
  const char **names = problem->allocate(problem, read.count, sizeof(char *));
  if (self == NULL || names == NULL) {
    return SFIT_NO_MEMORY;
  }
  *self = read;
  *instance = self;
  for (size_t s = 0; s < self->count; s++) {
    names[s] = name_set(problem, set_at(self, s));
    if (names[s] == NULL) {
      return SFIT_NO_MEMORY;
    }
  }
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "set",
                                                   .source = SFIT_SOURCE_EXAMPLE,
                                                   .columns = self->count,
                                                   .names = names});
}

static sfit_status parts_of(const void *instance, sfit_context *context,
                            const sfit_example *example, const int32_t *output, sfit_parts *parts) {
  (void)example;
  const powerset *self = instance;
  const size_t bytes = self->labels + 1;
  char *wanted = context->take(context, bytes, 1);
  if (wanted == NULL) {
    return SFIT_NO_MEMORY;
  }
  write_set(output, self->labels, wanted);
  const char *set = bsearch(wanted, self->sets, self->count, bytes, by_text);
  if (set == NULL) {
    return SFIT_FAIL(context->error, SFIT_IMPOSSIBLE,
                     "this set of labels does not occur in the training data");
  }
  parts->add(parts, 0, 0, (size_t)(set - self->sets) / bytes);
  return SFIT_OK;
}

// ---- From the softmax's options to outputs ----

// `outputs` starts with `count` set numbers. From the last backwards, each becomes its set.
static void expand(const powerset *self, int32_t *outputs, size_t count) {
  for (size_t i = count; i-- > 0;) {
    const char *set = set_at(self, (size_t)outputs[i]);
    for (size_t j = 0; j < self->labels; j++) {
      outputs[i * self->labels + j] = set[j] == '1';
    }
  }
}

static sfit_status argmax(const void *self, sfit_context *context, const sfit_example *example,
                          int32_t *output) {
  SFIT_TRY(sfit_softmax_argmax(self, context, example, output));
  expand(self, output, 1);
  return SFIT_OK;
}

static sfit_status top_k(const void *self, sfit_context *context, const sfit_example *example,
                         size_t k, int32_t *outputs, size_t *found) {
  SFIT_TRY(sfit_softmax_top_k(self, context, example, k, outputs, found));
  expand(self, outputs, *found);
  return SFIT_OK;
}

static sfit_status sample(const void *self, sfit_context *context, const sfit_example *example,
                          size_t count, int32_t *outputs) {
  SFIT_TRY(sfit_softmax_sample(self, context, example, count, outputs));
  expand(self, outputs, count);
  return SFIT_OK;
}

static sfit_status marginals(const void *instance, sfit_context *context,
                             const sfit_example *example, double *probabilities) {
  const powerset *self = instance;
  double *of_sets = context->take(context, self->count, sizeof(double));
  if (of_sets == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(sfit_softmax_marginals(self, context, example, of_sets));
  memset(probabilities, 0, 2 * self->labels * sizeof(double));
  for (size_t s = 0; s < self->count; s++) {
    const char *set = set_at(self, s);
    for (size_t j = 0; j < self->labels; j++) {
      probabilities[2 * j + (set[j] == '1')] += of_sets[s];
    }
  }
  return SFIT_OK;
}

static double log_count(const void *self, const sfit_example *example) {
  (void)example;
  return log((double)((const powerset *)self)->count);
}

static sfit_status walk(const void *instance, sfit_context *context, const sfit_example *example,
                        sfit_visitor *visitor) {
  const powerset *self = instance;
  int32_t *output = context->take(context, example->variables, sizeof(int32_t));
  if (output == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t s = 0; s < self->count; s++) {
    output[0] = (int32_t)s;
    expand(self, output, 1);
    SFIT_TRY(visitor->visit(visitor, output));
  }
  return SFIT_OK;
}

const sfit_structure sfit_powerset = {
    .size = sizeof(sfit_structure),
    .name = "powerset",
    .task = SFIT_TASK_LABEL_SET,
    .help = "a softmax over the label sets seen in training, with weights for each",
    .learn = learn,
    .create = create,
    .parts = parts_of,
    .log_partition = sfit_softmax_log_partition,
    .expected = sfit_softmax_expected,
    .covariance_product = sfit_softmax_covariance_product,
    .argmax = argmax,
    .marginals = marginals,
    .top_k = top_k,
    .sample = sample,
    .log_count = log_count,
    .outputs = walk,
};
