// SPDX-License-Identifier: GPL-3.0-or-later
// The sfit program: picks the command, reads its flags, and turns its status into the exit status.
#include "cli/command.h"
#include "cli/mpi/launch.h"
#include "cli/terminal.h"
#include "core/base/memory.h"
#include "core/base/options.h"
#include "core/kernels/kernels.h"
#include "experiment/config/config.h"

#include <getopt.h>
#include <gsl/gsl_errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>

enum { MAX_FLAGS = 32, FIRST_FLAG = 256 };

static const struct {
  const sfit_command *command;
  sfit_joining joining; // under an MPI launcher
} commands[] = {
    {&sfit_command_run, SFIT_JOIN_ALWAYS},
    {&sfit_command_new, SFIT_JOIN_NEVER},
    {&sfit_command_check, SFIT_JOIN_UNLESS_IN_SCRIPT},
    {&sfit_command_predict, SFIT_JOIN_NEVER},
    {&sfit_command_eval, SFIT_JOIN_NEVER},
    {&sfit_command_shares, SFIT_JOIN_NEVER},
    {&sfit_command_compare, SFIT_JOIN_NEVER},
    {&sfit_command_inspect, SFIT_JOIN_NEVER},
    {&sfit_command_explain, SFIT_JOIN_NEVER},
    {&sfit_command_import, SFIT_JOIN_NEVER},
    {&sfit_command_list, SFIT_JOIN_NEVER},
};

static const sfit_flag common_flags[] = {
    {"plugin", "FILE", "load more structures from a shared library; may be repeated"},
    {"threads", "N", "use N threads (the cores this process may use)"},
    {"help", NULL, "print this help"},
    {0}};

static void add_overview(sfit_buffer *text) {
  sfit_buffer_add_text(text, "sfit fits and applies models of structured outputs: sequences, label "
                             "sets, choices and trees.\n\nusage: sfit COMMAND [ARGUMENTS]\n\n");
  for (size_t c = 0; c < SFIT_COUNT_OF(commands); c++) {
    sfit_buffer_print(text, "  %-9s%s\n", commands[c].command->name, commands[c].command->summary);
  }
  sfit_buffer_add_text(text, "\nexample:\n  sfit new data.csv --label class > experiment.yaml\n"
                             "  sfit run experiment.yaml\n\n"
                             "`sfit COMMAND --help` tells more. `sfit --version` names the version "
                             "and the kernel.\n");
}

// Returns how many there are.
static size_t gather_flags(const sfit_command *command, sfit_flag *flags) {
  const sfit_flag *const tables[] = {command->flags, common_flags};
  size_t count = 0;
  for (size_t t = 0; t < SFIT_COUNT_OF(tables); t++) {
    for (const sfit_flag *flag = tables[t]; flag != NULL && flag->name != NULL && count < MAX_FLAGS;
         flag++) {
      flags[count++] = *flag;
    }
  }
  return count;
}

static void add_help(const sfit_command *command, sfit_buffer *text) {
  sfit_flag flags[MAX_FLAGS];
  const size_t count = gather_flags(command, flags);
  sfit_buffer_print(text, "sfit %s: %s\n\nusage: sfit %s %s [FLAGS]\n\n", command->name,
                    command->summary, command->name, command->operands);
  for (size_t f = 0; f < count; f++) {
    sfit_buffer_print(text, "  --%s %-*s %s\n", flags[f].name, 17 - (int)strlen(flags[f].name),
                      flags[f].value != NULL ? flags[f].value : "", flags[f].help);
  }
  sfit_buffer_print(text, "\nexample:\n  %s\n", command->example);
}

static sfit_status refuse_flag(const sfit_command *command, const sfit_flag *flags, size_t count,
                               const char *typed, sfit_error *error) {
  if (optopt >= FIRST_FLAG) {
    const sfit_flag *flag = &flags[optopt - FIRST_FLAG];
    return SFIT_FAIL(error, SFIT_INVALID, "--%s %s value; write --%s%s%s", flag->name,
                     flag->value != NULL ? "needs a" : "takes no", flag->name,
                     flag->value != NULL ? " " : "", flag->value != NULL ? flag->value : "");
  }
  const char letter[] = {'-', (char)optopt, '\0'};
  typed = optopt != 0 ? letter : typed;
  sfit_nearest nearest = {.typed = typed + strspn(typed, "-")};
  for (size_t f = 0; f < count; f++) {
    sfit_nearest_offer(&nearest, flags[f].name, strlen(flags[f].name));
  }
  if (nearest.name[0] != '\0') {
    return SFIT_FAIL(error, SFIT_INVALID, "unknown flag '%s'; did you mean --%s?", typed,
                     nearest.name);
  }
  return SFIT_FAIL(error, SFIT_INVALID, "unknown flag '%s'; see `sfit %s --help`", typed,
                   command->name);
}

static sfit_status note_flag(sfit_value *given, const char *name, const char *value,
                             sfit_error *error) {
  const sfit_place nowhere = {0};
  if (sfit_value_get(given, name) == NULL) {
    SFIT_TRY(sfit_value_put(given, name, sfit_value_create(SFIT_VALUE_LIST, NULL, nowhere), error));
  }
  return sfit_value_append(sfit_value_get(given, name),
                           sfit_value_create(SFIT_VALUE_SCALAR, value, nowhere), error);
}

// `argv` starts at the command's name.
static sfit_status read_arguments(const sfit_command *command, int argc, char **argv,
                                  sfit_call *call, sfit_error *error) {
  sfit_flag flags[MAX_FLAGS];
  struct option options[MAX_FLAGS + 1] = {{0}};
  const size_t count = gather_flags(command, flags);
  for (size_t f = 0; f < count; f++) {
    options[f] = (struct option){flags[f].name, flags[f].value != NULL, NULL, FIRST_FLAG + (int)f};
  }
  opterr = 0;
  for (int found = 0; (found = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
    if (found == '?') {
      return refuse_flag(command, flags, count, argv[optind - 1], error);
    }
    SFIT_TRY(note_flag(call->flags, found == 'h' ? "help" : flags[found - FIRST_FLAG].name,
                       optarg != NULL ? optarg : "true", error));
  }
  call->operands = argv + optind;
  call->operand_count = (size_t)(argc - optind);
  return SFIT_OK;
}

static sfit_status prepare_call(const sfit_command *command, sfit_call *call, sfit_error *error) {
  if (call->operand_count < command->min_operands || call->operand_count > command->max_operands) {
    return SFIT_FAIL(error, SFIT_INVALID, "too %s arguments; write `sfit %s %s`, or add --help",
                     call->operand_count < command->min_operands ? "few" : "many", command->name,
                     command->operands);
  }
  size_t threads = (size_t)call->threads;
  SFIT_TRY(sfit_call_integer(call, "threads", 1, SFIT_MAX_THREADS, &threads, error));
  call->threads = (int)threads;
  const sfit_value *plugins = sfit_value_get(call->flags, "plugin");
  for (size_t i = 0; plugins != NULL && i < plugins->count; i++) {
    SFIT_TRY(sfit_catalog_load(call->catalog, plugins->items[i]->text, error));
  }
  return sfit_kernels_check(error);
}

static sfit_status call_command(const sfit_command *command, int argc, char **argv,
                                const sfit_launch *launch, sfit_error *error) {
  const bool speaks = sfit_team_rank(launch->team) == 0;
  sfit_catalog catalog = {0};
  sfit_call call = {.flags = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0}),
                    .catalog = &catalog,
                    .threads = launch->team != NULL ? launch->threads : sfit_usable_cores(),
                    .team = launch->team,
                    .communication_seconds = launch->communication_seconds,
                    .warnings = speaks ? &sfit_terminal_warnings : NULL};
  sfit_status status = call.flags != NULL ? read_arguments(command, argc, argv, &call, error)
                                          : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK && sfit_call_flag(&call, "help") != NULL) {
    sfit_buffer text = {0};
    add_help(command, &text);
    status = sfit_output_finish(&text, SFIT_OK, error);
  } else {
    status = status == SFIT_OK ? prepare_call(command, &call, error) : status;
    status = sfit_team_agree(call.team, status, error);
    status = status == SFIT_OK ? command->run(&call, error) : status;
  }
  sfit_value_free(call.flags);
  sfit_catalog_free(&catalog);
  return status;
}

static sfit_status find_command(const char *name, size_t *index, sfit_error *error) {
  sfit_nearest nearest = {.typed = name};
  for (*index = 0; *index < SFIT_COUNT_OF(commands); ++*index) {
    const char *known = commands[*index].command->name;
    if (strcmp(name, known) == 0) {
      return SFIT_OK;
    }
    sfit_nearest_offer(&nearest, known, strlen(known));
  }
  if (nearest.name[0] != '\0') {
    return SFIT_FAIL(error, SFIT_INVALID, "unknown command '%s'; did you mean '%s'?", name,
                     nearest.name);
  }
  return SFIT_FAIL(error, SFIT_INVALID, "unknown command '%s'; see `sfit --help`", name);
}

static sfit_status dispatch(int argc, char **argv, sfit_launch *launch, sfit_error *error) {
  sfit_buffer text = {0};
  size_t index = 0;
  if (argc < 2) {
    add_overview(&text);
    sfit_terminal_say(sfit_buffer_text(&text));
    sfit_buffer_free(&text);
    return SFIT_FAIL(error, SFIT_INVALID, "no command was given; add one of those above");
  }
  if (strcmp(argv[1], "--version") == 0) {
    SFIT_TRY(sfit_kernels_check(error));
    sfit_buffer_print(&text, "sfit %s (%s kernel)\n", SFIT_VERSION, sfit_kernels_active()->name);
    return sfit_output_finish(&text, SFIT_OK, error);
  }
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
      strcmp(argv[1], "help") == 0) {
    SFIT_TRY(argc > 2 ? find_command(argv[2], &index, error) : SFIT_OK);
    if (argc > 2) {
      add_help(commands[index].command, &text);
    } else {
      add_overview(&text);
    }
    return sfit_output_finish(&text, SFIT_OK, error);
  }
  SFIT_TRY(find_command(argv[1], &index, error));
  SFIT_TRY(sfit_launch_begin(launch, commands[index].joining, error));
  return call_command(commands[index].command, argc - 1, argv + 1, launch, error);
}

static int exit_status(sfit_status status) {
  switch (status) {
  case SFIT_OK:
    return 0;
  case SFIT_INVALID:
  case SFIT_IMPOSSIBLE:
    return 2;
  case SFIT_INTERRUPTED:
    return 130;
  default:
    return 1;
  }
}

int main(int argc, char **argv) {
  gsl_set_error_handler_off();
#ifdef M_MMAP_THRESHOLD
  // Large arrays go back to the system when freed, where glibc would keep up to 32 MB each.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
  // Both then come as a failed write, and a run outlives the reader of its progress.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  sfit_launch launch = {0};
  sfit_error error = {{0}};
  const sfit_status status = dispatch(argc, argv, &launch, &error);
  const bool together = sfit_launch_meet(&launch, status != SFIT_OK);
  if (status != SFIT_OK && (sfit_team_rank(launch.team) == 0 || !together)) {
    sfit_terminal_error(error.message);
  }
  sfit_launch_end(&launch, together, exit_status(status));
  return exit_status(status);
}
