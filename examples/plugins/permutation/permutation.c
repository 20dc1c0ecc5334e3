// SPDX-License-Identifier: GPL-3.0-or-later
// A plug-in with no oracle of its own: sequences in which no two items share a label. With as many
// labels as items that is a ranking, and with more a matching. It says what an output scores and
// how to list them all, and sfit does the sums.
#include <sfit/structure.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static sfit_status create(sfit_problem *problem, const void **self) {
  *self = NULL; // an example's sizes are all that the other operations need
  // Table 0 has a row per item, and its column j is the part "this item has label j".
  return problem->add_table(problem, &(sfit_table){.size = sizeof(sfit_table),
                                                   .name = "label",
                                                   .source = SFIT_SOURCE_ITEM,
                                                   .columns = problem->label_count,
                                                   .names = problem->labels});
}

static char *no_label_used(sfit_context *context, const sfit_example *example) {
  char *used = context->take(context, example->values, 1);
  return used != NULL ? memset(used, 0, example->values) : NULL;
}

static sfit_status parts(const void *self, sfit_context *context, const sfit_example *example,
                         const int32_t *output, sfit_parts *receiver) {
  (void)self;
  char *used = no_label_used(context, example);
  if (used == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < example->items; i++) {
    if (used[output[i]]) {
      snprintf(context->error->message, sizeof context->error->message,
               "item %zu has the label of an earlier item", i + 1);
      return SFIT_IMPOSSIBLE;
    }
    used[output[i]] = 1;
    receiver->add(receiver, 0, i, (size_t)output[i]);
  }
  return SFIT_OK;
}

// L labels go to n items in L (L - 1) ... (L - n + 1) ways.
static double log_count(const void *self, const sfit_example *example) {
  (void)self;
  if (example->items > example->values) {
    return -INFINITY;
  }
  double sum = 0;
  for (size_t i = 0; i < example->items; i++) {
    sum += log((double)(example->values - i));
  }
  return sum;
}

// Backtracking: item i gives up its label and takes the next free one, or hands back to item i - 1.
static sfit_status outputs(const void *self, sfit_context *context, const sfit_example *example,
                           sfit_visitor *visitor) {
  (void)self;
  const int32_t labels = (int32_t)example->values;
  char *used = no_label_used(context, example);
  int32_t *output = context->take(context, example->items, sizeof(int32_t));
  if (used == NULL || output == NULL) {
    return SFIT_NO_MEMORY;
  }
  sfit_status status = SFIT_OK;
  output[0] = -1;
  for (size_t i = 0; status == SFIT_OK && example->items <= example->values;) {
    if (output[i] >= 0) {
      used[output[i]] = 0;
    }
    do {
      output[i]++;
    } while (output[i] < labels && used[output[i]]);
    if (output[i] == labels) {
      if (i-- == 0) {
        break;
      }
    } else if (i + 1 == example->items) {
      status = visitor->visit(visitor, output);
    } else {
      used[output[i]] = 1;
      output[++i] = -1;
    }
  }
  return status;
}

static const sfit_structure structure = {
    .size = sizeof(sfit_structure),
    .name = "permutation",
    .task = SFIT_TASK_SEQUENCE,
    .help = "each item has a label of its own: a ranking or a matching",
    .create = create,
    .parts = parts,
    .log_count = log_count,
    .outputs = outputs,
};

const sfit_plugin *sfit_plugin_entry(unsigned host_version) {
  static const sfit_structure *const structures[] = {&structure, NULL};
  static const sfit_plugin plugin = {sizeof plugin, SFIT_CONTRACT_VERSION, structures};
  (void)host_version;
  return &plugin;
}
