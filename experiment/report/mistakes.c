// SPDX-License-Identifier: GPL-3.0-or-later
// The wrong predictions that the model was surest of, at most one for each example.
#include "experiment/report/gather.h"

#include "model/predict/metrics/mistakes.h"

enum { MISTAKES = 12 };

static void append_word(const void *context, size_t example, size_t item, sfit_buffer *text) {
  const sfit_outcome *outcome = context;
  if (outcome->reader != NULL) {
    sfit_reader_item_text(outcome->reader, outcome->shown->records[example].index, item, text);
  }
}

static json_t *own_mistakes(const sfit_outcome *outcome) {
  const sfit_words words = {append_word, outcome};
  return outcome->evaluation != NULL
             ? sfit_mistakes_json(outcome->shown, outcome->evaluation, &words, MISTAKES)
             : json_array();
}

static int add_bytes(const char *bytes, size_t length, void *buffer) {
  sfit_buffer_add(buffer, bytes, length);
  return 0;
}

// "mistakes" holds each member's list, which the page merges.
sfit_status sfit_gather_mistakes(sfit_gathering *self, sfit_error *error) {
  const sfit_team *team = self->outcome->fitting->team;
  json_t *own = own_mistakes(self->outcome);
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
