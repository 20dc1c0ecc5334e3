// SPDX-License-Identifier: GPL-3.0-or-later
// A stored model and a file read through it, by the public library alone.
#ifndef SFIT_CLI_MODEL_INPUT_H
#define SFIT_CLI_MODEL_INPUT_H

#include "cli/command.h"

#include <sfit/sfit.h>

// Rows for a flag table, which sfit_input_open reads.
// clang-format off
#define SFIT_INPUT_FLAGS                                                                           \
  {"decode", "HOW", "joint: the best output; marginal: each likeliest value (as in the run)"},     \
  {"seed", "N", "for samples and approximate inference (as in the run)"},                          \
  {"unknown", "TEXT", "the label that means 'not known' (as in the run)"},                         \
  {"encoding", "NAME", "of FILE, as iconv names it (UTF-8)"}
#define SFIT_WORDS_FLAG                                                                            \
  {"input", "FORM", "words: a sentence a line; jsonl: {\"tokens\": [...]} (the training format)"}
// clang-format on

// Zero-initialise to start. It must not move once it is open.
typedef struct sfit_input {
  sfit_model *model;
  sfit_stream *stream;
  sfit_predict_options how; // what the flags above and --threads ask for
  uint64_t seed;
} sfit_input;

// Loads a model with the call's plug-ins.
sfit_status sfit_call_model(const sfit_call *call, const char *path, sfit_model **model,
                            sfit_error *error);
// How the call's flags say to read a file.
sfit_read_options sfit_call_reading(const sfit_call *call, const char *path, unsigned flags);

// Opens the operands MODEL FILE. `flags` are SFIT_READ_* bits.
sfit_status sfit_input_open(const sfit_call *call, unsigned flags, sfit_input *input,
                            sfit_error *error);
void sfit_input_close(sfit_input *input);

// Prints JSON text from the library, as it is with --json and else as tables, and frees it.
sfit_status sfit_call_print_json(const sfit_call *call, char *json,
                                 void (*print_tables)(const char *json, sfit_buffer *text),
                                 sfit_error *error);

#endif
