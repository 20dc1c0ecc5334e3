// SPDX-License-Identifier: GPL-3.0-or-later
// The wrong predictions that the model was surest of, at most one for each example.
#include "experiment/report/gather.h"

#include "experiment/report/ranking.h"

enum { MISTAKES = 12 };

static void append_word(const void *context, size_t example, size_t item, sfit_buffer *text) {
  const sfit_outcome *outcome = context;
  if (outcome->reader != NULL) {
    sfit_reader_item_text(outcome->reader, outcome->shown->records[example].index, item, text);
  }
}

static void gather_mistake(sfit_gathering *self, sfit_ranked mistake, json_t *list) {
  const sfit_outcome *outcome = self->outcome;
  const sfit_dataset *data = outcome->shown;
  const sfit_record *record = &data->records[mistake.id];
  const sfit_output found = {data, mistake.id, outcome->evaluation->outputs + record->first_gold};
  const sfit_words words = {append_word, outcome};
  json_t *entry = sfit_gather_append(
      self, list, data->vocabulary->task->mistake_json(found, mistake.detail, &words));
  sfit_gather_put(self, entry, "example", json_integer((json_int_t)record->index + 1));
  sfit_gather_put(self, entry, "line", json_integer((json_int_t)record->line));
  sfit_gather_put(self, entry, "confidence", sfit_gather_number(mistake.strength));
}

static void gather_own(sfit_gathering *self, json_t *list) {
  const sfit_dataset *data = self->outcome->shown;
  const sfit_evaluation *evaluation = self->outcome->evaluation;
  if (evaluation == NULL || evaluation->confidence == NULL) {
    return;
  }
  sfit_ranked surest[MISTAKES] = {0};
  for (size_t e = 0; e < data->count; e++) {
    sfit_ranked worst = {0};
    const size_t variables = data->records[e].weight > 0 ? sfit_dataset_variables(data, e) : 0;
    for (size_t v = 0; v < variables; v++) {
      const size_t at = data->records[e].first_gold + v;
      if (data->gold[at] != SFIT_UNKNOWN && data->gold[at] != evaluation->outputs[at]) {
        sfit_ranking_offer(&worst, 1, (sfit_ranked){evaluation->confidence[at], e, v});
      }
    }
    sfit_ranking_offer(surest, MISTAKES, worst);
  }
  for (size_t i = 0; i < MISTAKES && surest[i].strength > 0; i++) {
    gather_mistake(self, surest[i], list);
  }
}

static int add_bytes(const char *bytes, size_t length, void *buffer) {
  sfit_buffer_add(buffer, bytes, length);
  return 0;
}

// "mistakes" holds each member's list, which the page merges.
sfit_status sfit_gather_mistakes(sfit_gathering *self, sfit_error *error) {
  const sfit_team *team = self->outcome->fitting->team;
  json_t *own = json_array();
  gather_own(self, own);
  sfit_buffer text = {0};
  sfit_buffer_add_text(&text, sfit_team_rank(team) == 0 ? "[" : ",");
  text.failed |= json_dump_callback(own, add_bytes, &text, JSON_COMPACT) != 0;
  sfit_buffer_add_text(&text, sfit_team_rank(team) + 1 == sfit_team_size(team) ? "]" : "");
  json_decref(own);
  sfit_status status = sfit_team_agree(team, sfit_buffer_status(&text, error), error);
  if (status == SFIT_OK) {
    status = sfit_team_join(team, &text, error);
  }
  if (status == SFIT_OK) {
    sfit_gather_put(self, self->page, "mistakes", json_loadb(text.bytes, text.length, 0, NULL));
  }
  sfit_buffer_free(&text);
  return status;
}
