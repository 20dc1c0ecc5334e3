// SPDX-License-Identifier: GPL-3.0-or-later
// Gathers what the report shows, as JSON for the page's script to draw.
#ifndef SFIT_EXPERIMENT_REPORT_GATHER_H
#define SFIT_EXPERIMENT_REPORT_GATHER_H

#include "experiment/run/outcome.h"

// Like a buffer it remembers a failed allocation, so that the end needs one check.
typedef struct sfit_gathering {
  const sfit_outcome *outcome;
  json_t *page;
  bool failed;
} sfit_gathering;

// Each takes `value` over, which may be null after a failure, and lends it back or gives null.
json_t *sfit_gather_put(sfit_gathering *self, json_t *object, const char *key, json_t *value);
json_t *sfit_gather_append(sfit_gathering *self, json_t *array, json_t *value);

// JSON's null stands for a number that is not finite. A very long text is cut.
json_t *sfit_gather_number(double number);
json_t *sfit_gather_text(const char *text);
// Frees the buffer.
json_t *sfit_gather_buffer(sfit_buffer *text);
// {"feature", "part", "weight"}. `value` is in the data's own units.
json_t *sfit_gather_weight(const sfit_model *model, size_t weight, double value);

// What a weight is divided by to be in the data's own units, unless it is a bias.
double sfit_gather_scale(const sfit_model *model, sfit_pair pair);

enum { SFIT_MAIN_WEIGHTS = 4 };

// The weights that move scores the most, each of another attribute.
typedef struct sfit_main_weights {
  size_t count;
  size_t weights[SFIT_MAIN_WEIGHTS];
} sfit_main_weights;

// Each runs on the whole team, and adds the page's entries named beside it.
// "matrices", "strongest", "coefficients"
sfit_status sfit_gather_weights(sfit_gathering *self, sfit_main_weights *chosen, sfit_error *error);
// "bowl"
sfit_status sfit_gather_bowl(sfit_gathering *self, const sfit_main_weights *chosen,
                             sfit_error *error);
// "shares", for a choice among named candidates
sfit_status sfit_gather_shares(sfit_gathering *self, sfit_error *error);
// "mistakes"
sfit_status sfit_gather_mistakes(sfit_gathering *self, sfit_error *error);

// Adds a table with two-part column names to `matrices`, at one attribute's weights.
void sfit_gather_matrix(sfit_gathering *self, json_t *matrices, size_t table, size_t attribute);

#endif
