// SPDX-License-Identifier: GPL-3.0-or-later
// The wrong predictions that the model was surest of, at most one for each example.
#include "cli/report/gather.h"

#include "cli/report/ranking.h"

enum { MISTAKES = 12, CONTEXT = 4 /* items on each side */ };

static json_t *items_text(const sfit_outcome *outcome, size_t example, size_t first, size_t end) {
  const sfit_record *record = &outcome->shown->records[example];
  sfit_buffer text = {0};
  for (size_t item = first; outcome->reader != NULL && item < end && item < record->items; item++) {
    sfit_buffer_add_text(&text, text.length > 0 ? " " : "");
    sfit_reader_item_text(outcome->reader, record->index, item, &text);
  }
  return sfit_gather_buffer(&text);
}

static json_t *value_name(const sfit_outcome *outcome, size_t example, size_t value) {
  const sfit_dataset *data = outcome->shown;
  const sfit_record *record = &data->records[example];
  sfit_buffer text = {0};
  switch (data->vocabulary->task) {
  case SFIT_TASK_SEQUENCE:
    return sfit_gather_text(sfit_dataset_label(data, value));
  case SFIT_TASK_LABEL_SET:
    return json_string(value != 0 ? "on" : "off");
  case SFIT_TASK_CHOICE:
    if (data->candidates != NULL) {
      return sfit_gather_text(
          sfit_dataset_label(data, data->candidates[record->first_item + value]));
    }
    return json_sprintf("candidate %zu", value + 1);
  case SFIT_TASK_TREE:
    if (value == 0) {
      return json_string("the root");
    }
    sfit_buffer_print(&text, "%zu ", value);
    if (outcome->reader != NULL) {
      sfit_reader_item_text(outcome->reader, record->index, value - 1, &text);
    }
  }
  return sfit_gather_buffer(&text);
}

static void gather_mistake(sfit_gathering *self, sfit_ranked mistake, json_t *list) {
  const sfit_outcome *outcome = self->outcome;
  const sfit_dataset *data = outcome->shown;
  const size_t example = mistake.id;
  const size_t variable = mistake.detail;
  const sfit_record *record = &data->records[example];
  const size_t at = record->first_gold + variable;
  json_t *entry = sfit_gather_append(
      self, list,
      json_pack("{s:I, s:I, s:o, s:o, s:o}", "example", (json_int_t)record->index + 1, "line",
                (json_int_t)record->line, "confidence", sfit_gather_number(mistake.strength),
                "gold", value_name(outcome, example, (size_t)data->gold[at]), "predicted",
                value_name(outcome, example, (size_t)outcome->evaluation->outputs[at])));
  const sfit_task task = data->vocabulary->task;
  if (task == SFIT_TASK_LABEL_SET) {
    sfit_gather_put(self, entry, "label", sfit_gather_text(sfit_dataset_label(data, variable)));
  } else if (task != SFIT_TASK_CHOICE) {
    const size_t first = variable > CONTEXT ? variable - CONTEXT : 0;
    const size_t next = variable + 1;
    sfit_gather_put(self, entry, "position", json_integer((json_int_t)next));
    sfit_gather_put(self, entry, "before", items_text(outcome, example, first, variable));
    sfit_gather_put(self, entry, "item", items_text(outcome, example, variable, next));
    sfit_gather_put(self, entry, "after", items_text(outcome, example, next, next + CONTEXT));
  }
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
