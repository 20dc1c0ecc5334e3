// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/report/report.h"

#include "experiment/report/gather.h"

#include <string.h>

// The files of template/, before and after the data. The build makes them.
extern const unsigned char sfit_report_head[], sfit_report_tail[];

enum { TRACE_ROWS = 600 };

static void gather_run(sfit_gathering *self) {
  const sfit_outcome *outcome = self->outcome;
  const sfit_model *model = outcome->model;
  const sfit_oracle *oracle = model->oracle;
  const sfit_penalty penalty = outcome->fitting->penalty;
  sfit_gather_put(
      self, self->page, "run",
      json_pack("{s:o, s:s, s:s, s:I, s:I, s:f, s:f, s:b, s:b, s:b, s:b}", "name",
                sfit_gather_text(outcome->name != NULL ? outcome->name : ""), "task",
                model->vocabulary.task->name, "label_noun",
                model->vocabulary.task->labels == SFIT_LABELS_CANDIDATES ? "candidate" : "label",
                "labels", (json_int_t)model->vocabulary.labels.count, "examples",
                (json_int_t)outcome->train->total, "l1", penalty.l1, "l2", penalty.l2, "held_out",
                outcome->shown != outcome->train, "pseudolikelihood",
                !outcome->fitting->loss.type->is_likelihood, "approximate_outputs",
                (oracle->approximate & SFIT_OP_ARGMAX) != 0, "approximate_probabilities",
                (oracle->approximate & (SFIT_OP_MARGINALS | SFIT_OP_LOG_PARTITION)) != 0));
  sfit_gather_put(self, self->page, "results", json_deep_copy(outcome->results));
  if (outcome->evaluation != NULL && outcome->evaluation->details != NULL) {
    sfit_gather_put(self, self->page, "details", json_incref(outcome->evaluation->details));
  }
}

// [iteration, objective, gradient norm], evenly thinned and with the last.
static void gather_trace(sfit_gathering *self) {
  const sfit_trace *trace = &self->outcome->fit->trace;
  json_t *rows = sfit_gather_put(self, self->page, "trace", json_array());
  const size_t step = trace->count / TRACE_ROWS + 1;
  for (size_t i = 0; i < trace->count; i++) {
    const sfit_progress *row = &trace->rows[i];
    if (i % step == 0 || i + 1 == trace->count) {
      sfit_gather_append(self, rows,
                         json_pack("[I, o, o]", (json_int_t)row->iteration,
                                   sfit_gather_number(row->objective),
                                   sfit_gather_number(row->gradient_norm)));
    }
  }
}

// In JSON a `<` can stand only in a string. Without one, no name can end the script element or
// open a comment in it.
static int add_escaped(const char *bytes, size_t length, void *html) {
  for (const char *bracket; (bracket = memchr(bytes, '<', length)) != NULL;) {
    const size_t before = (size_t)(bracket - bytes);
    sfit_buffer_add(html, bytes, before);
    sfit_buffer_add_text(html, "\\u003c");
    bytes += before + 1;
    length -= before + 1;
  }
  sfit_buffer_add(html, bytes, length);
  return 0;
}

static sfit_status print_page(sfit_gathering *self, sfit_buffer *html, sfit_error *error) {
  sfit_main_weights chosen = {0};
  gather_run(self);
  gather_trace(self);
  SFIT_TRY(sfit_gather_weights(self, &chosen, error));
  SFIT_TRY(sfit_gather_bowl(self, &chosen, error));
  SFIT_TRY(sfit_gather_shares(self, error));
  SFIT_TRY(sfit_gather_mistakes(self, error));
  sfit_buffer_add_text(html, (const char *)sfit_report_head);
  if (self->failed || json_dump_callback(self->page, add_escaped, html,
                                         JSON_COMPACT | JSON_REAL_PRECISION(12)) != 0) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_buffer_add_text(html, (const char *)sfit_report_tail);
  return sfit_buffer_status(html, error);
}

sfit_status sfit_report_print(const sfit_outcome *outcome, sfit_buffer *html, sfit_error *error) {
  sfit_gathering self = {.outcome = outcome, .page = json_object()};
  const sfit_status status = print_page(&self, html, error);
  json_decref(self.page);
  return sfit_team_agree(outcome->fitting->team, status, error);
}
