// SPDX-License-Identifier: GPL-3.0-or-later
// How often each named candidate was chosen, beside the sum of its probabilities.
#include "experiment/report/gather.h"

#include "core/base/memory.h"

enum { OBSERVED, PREDICTED, SUMS, MOST_CANDIDATES = 1000 };

// Both cover the choices whose outcome is known.
static sfit_status add_up(const sfit_outcome *outcome, double (*sums)[SUMS], sfit_error *error) {
  const sfit_dataset *data = outcome->shown;
  const sfit_predict_options how = {.flags = SFIT_PREDICT_CONFIDENCE};
  sfit_answers answers;
  SFIT_TRY(sfit_predict(outcome->model, data, &how, &answers, error));
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const int32_t gold = *sfit_dataset_gold(data, e);
    for (size_t i = 0; gold != SFIT_UNKNOWN && i < record->items; i++) {
      double *sum = sums[data->candidates[record->first_item + i]];
      sum[OBSERVED] += i == (size_t)gold ? record->weight : 0;
      sum[PREDICTED] += record->weight * answers.item_probabilities[record->first_item + i];
    }
  }
  sfit_answers_release(&answers);
  return SFIT_OK;
}

static void put_rows(sfit_gathering *self, double (*sums)[SUMS], size_t count) {
  json_t *rows = sfit_gather_put(self, self->page, "shares", json_array());
  double total = 0;
  for (size_t k = 0; k < count; k++) {
    total += sums[k][OBSERVED];
  }
  for (size_t k = 0; total > 0 && k < count; k++) {
    json_t *row = sfit_gather_append(self, rows, json_object());
    sfit_gather_put(self, row, "name",
                    sfit_gather_text(sfit_dataset_label(self->outcome->shown, k)));
    sfit_gather_put(self, row, "observed", sfit_gather_number(sums[k][OBSERVED] / total));
    sfit_gather_put(self, row, "predicted", sfit_gather_number(sums[k][PREDICTED] / total));
  }
}

sfit_status sfit_gather_shares(sfit_gathering *self, sfit_error *error) {
  const sfit_outcome *outcome = self->outcome;
  const sfit_team *team = outcome->fitting->team;
  const sfit_vocabulary *vocabulary = &outcome->model->vocabulary;
  const size_t count = vocabulary->labels.count + outcome->shown->new_labels.count;
  if (vocabulary->task->labels != SFIT_LABELS_CANDIDATES || !vocabulary->task->values_are_items ||
      vocabulary->labels.count == 0 || count > MOST_CANDIDATES ||
      (outcome->model->oracle->absent & SFIT_OP_MARGINALS) != 0) {
    return SFIT_OK;
  }
  double(*sums)[SUMS] = sfit_allocate(count, sizeof *sums);
  sfit_status status = sums != NULL ? add_up(outcome, sums, error) : SFIT_OUT_OF_MEMORY(error);
  status = sfit_team_agree(team, status, error);
  if (status == SFIT_OK) {
    sfit_team_sum(team, (double *)sums, count * SUMS);
    put_rows(self, sums, count);
  }
  free(sums);
  return status;
}
