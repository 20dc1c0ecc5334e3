// SPDX-License-Identifier: GPL-3.0-or-later
// What a command of the sfit program is, and what all commands share.
#ifndef SFIT_CLI_COMMAND_H
#define SFIT_CLI_COMMAND_H

#include "core/base/buffer.h"
#include "core/base/team.h"
#include "core/base/value.h"

// A row of a command's flag table, which ends with a null name. Every command also takes --help,
// --plugin FILE and --threads N.
typedef struct sfit_flag {
  const char *name;  // "top" for --top
  const char *value; // "K" if it takes one, else null
  const char *help;
} sfit_flag;

typedef struct sfit_call {
  char *const *operands;
  size_t operand_count;
  sfit_value *flags; // a map from each flag given to the list of its values ("true" if it has none)
  struct sfit_catalog *catalog;
  int threads; // --threads, or the cores this process may use
  const sfit_team *team;
  const double *communication_seconds; // spent in the team's calls so far; null without a team
  const sfit_warnings *warnings;       // to standard error
} sfit_call;

typedef struct sfit_command {
  const char *name;
  const char *operands; // "MODEL FILE"
  size_t min_operands;
  size_t max_operands;
  const char *summary;
  const char *example;
  const sfit_flag *flags; // may be null
  // main prints the error, and turns the status into the exit status.
  sfit_status (*run)(const sfit_call *call, sfit_error *error);
} sfit_command;

// The flag's last value, or null.
const char *sfit_call_flag(const sfit_call *call, const char *name);
// Leaves `number` alone if the flag is absent, and refuses a value outside the range.
sfit_status sfit_call_integer(const sfit_call *call, const char *name, size_t minimum,
                              size_t maximum, size_t *number, sfit_error *error);

// Reads the experiment file, and applies the call's --set flags and --threads to it.
sfit_status sfit_call_config(const sfit_call *call, const char *path, sfit_value **config,
                             sfit_error *error);
// The flags alone, for a config from elsewhere.
sfit_status sfit_call_settings(const sfit_call *call, sfit_value *config, sfit_error *error);

// A sink that writes to standard output. A closed pipe ends the program quietly.
sfit_status sfit_output_write(void *context, const char *bytes, size_t length, sfit_error *error);
// Writes the buffer there and clears it.
sfit_status sfit_output_flush(sfit_buffer *text, sfit_error *error);
// Ends a command: writes the buffer unless `status` is a failure, and frees it.
sfit_status sfit_output_finish(sfit_buffer *text, sfit_status status, sfit_error *error);

extern const sfit_command sfit_command_run, sfit_command_new, sfit_command_predict,
    sfit_command_eval, sfit_command_shares, sfit_command_compare, sfit_command_inspect,
    sfit_command_explain, sfit_command_check, sfit_command_import, sfit_command_list;

#endif
