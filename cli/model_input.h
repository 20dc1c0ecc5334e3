// SPDX-License-Identifier: GPL-3.0-or-later
// A stored model and a file read through it, for `predict`, `eval` and `explain`.
#ifndef SFIT_CLI_MODEL_INPUT_H
#define SFIT_CLI_MODEL_INPUT_H

#include "cli/command.h"
#include "formats/reader.h"
#include "model/predict/predict.h"

// Rows for a flag table, which sfit_input_open reads.
// clang-format off
#define SFIT_INPUT_FLAGS                                                                           \
  {"decode", "HOW", "joint: the best output; marginal: each likeliest value (as in the run)"},     \
  {"seed", "N", "for samples and approximate inference (as in the run)"},                          \
  {"unknown", "TEXT", "the label that means 'not known' (as in the run)"},                         \
  {"encoding", "NAME", "of FILE, as iconv names it (as in the run)"}
// clang-format on

// Zero-initialise to start.
typedef struct sfit_input {
  sfit_model *model;
  sfit_decode decode;
  uint64_t seed;
  sfit_schema *schema; // the model's, with the flags' changes; null without any
  sfit_reader *reader;
  sfit_dataset data;
} sfit_input;

// `reading` gives the path, `gold_optional` and `keep_text`. Close the input after a failure too.
sfit_status sfit_input_open(const sfit_call *call, const char *model_path, sfit_reading reading,
                            sfit_input *input, sfit_error *error);
// Reads the next examples into `data` as sfit_reader_read does, and standardises them.
sfit_status sfit_input_read(sfit_input *input, size_t items, sfit_error *error);
void sfit_input_close(sfit_input *input);

#endif
