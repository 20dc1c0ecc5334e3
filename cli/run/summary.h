// SPDX-License-Identifier: GPL-3.0-or-later
// What `run` and `check` print: a few labelled lines, and tables.
#ifndef SFIT_CLI_RUN_SUMMARY_H
#define SFIT_CLI_RUN_SUMMARY_H

#include "experiment/run/outcome.h"

// Starts a line with its label.
void sfit_summary_label(const char *label, sfit_buffer *text);
// Appends "1,234 weights", or "1 weight".
void sfit_summary_count(double count, const char *noun, sfit_buffer *text);
// Appends "8,936 sequences, 211,727 items".
void sfit_summary_examples(const sfit_task_type *task, double examples, double items,
                           sfit_buffer *text);
// Appends the lines on the features and the model.
void sfit_summary_model(const sfit_model *model, const sfit_fit_settings *fitting,
                        sfit_buffer *text);

sfit_status sfit_summary_print(const sfit_outcome *outcome, const char *folder, sfit_buffer *text,
                               sfit_error *error);

#endif
