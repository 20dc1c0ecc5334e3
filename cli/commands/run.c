// SPDX-License-Identifier: GPL-3.0-or-later
// sfit run: fits an experiment, writes its folder and prints a summary.
#include "cli/command.h"
#include "cli/run/progress.h"
#include "cli/run/summary.h"
#include "cli/terminal.h"
#include "experiment/config/config.h"
#include "experiment/report/report.h"

static sfit_status present(void *context, const sfit_outcome *outcome, const char *folder,
                           sfit_error *error) {
  const sfit_display *display = context;
  if (display->silent) {
    return SFIT_OK;
  }
  sfit_buffer text = {0};
  sfit_terminal_live("");
  return sfit_output_finish(&text, sfit_summary_print(outcome, folder, &text, error), error);
}

static sfit_status load_config(const sfit_call *call, sfit_value **config, sfit_error *error) {
  const char *resume = sfit_call_flag(call, "resume");
  const char *output = sfit_call_flag(call, "output");
  if (resume != NULL && output != NULL && strcmp(resume, output) != 0) {
    return SFIT_FAIL(error, SFIT_INVALID, "a run resumes in its own folder; leave out --output");
  }
  if (call->operand_count == 0 && resume == NULL) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "no experiment was given; write `sfit run EXPERIMENT.yaml`, or add --help");
  }
  SFIT_TRY(call->operand_count > 0 ? sfit_config_read(call->operands[0], config, error)
                                   : sfit_run_stored_config(resume, config, error));
  SFIT_TRY(sfit_call_settings(call, *config, error));
  output = resume != NULL ? resume : output;
  return output != NULL ? sfit_value_put_text(*config, "output", output, error) : SFIT_OK;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  sfit_catch_interrupts();
  sfit_display display = {.silent = sfit_call_flag(call, "quiet") != NULL ||
                                    sfit_team_rank(call->team) != 0};
  const sfit_running running = {.catalog = call->catalog,
                                .threads = call->threads,
                                .resume = sfit_call_flag(call, "resume") != NULL,
                                .team = call->team,
                                .warnings = call->warnings,
                                .context = &display,
                                .begin = sfit_display_begin,
                                .observe = sfit_display_observe,
                                .interrupted = sfit_was_interrupted,
                                .report = sfit_report_print,
                                .present = present,
                                .communication_seconds = call->communication_seconds};
  sfit_value *config = NULL;
  sfit_status status = sfit_team_agree(call->team, load_config(call, &config, error), error);
  if (status == SFIT_OK) {
    status = sfit_run(config, &running, NULL, error);
  }
  sfit_value_free(config);
  return status;
}

static const sfit_flag flags[] = {
    {"set", "KEY=VALUE", "change a setting; the value is YAML. May be repeated"},
    {"output", "DIR", "the run's folder (runs/NAME)"},
    {"resume", "DIR", "go on from that folder's checkpoint; the experiment may be left out"},
    {"quiet", NULL, "print only warnings and errors"},
    {0}};

const sfit_command sfit_command_run = {
    .name = "run",
    .operands = "EXPERIMENT.yaml",
    .max_operands = 1,
    .summary = "fit an experiment, evaluate it and write the run's folder",
    .example = "sfit run experiment.yaml --set objective.l2=0.1 --output runs/weaker",
    .flags = flags,
    .run = run};
