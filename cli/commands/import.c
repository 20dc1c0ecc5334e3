// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/import.h"
#include "cli/command.h"
#include "core/base/memory.h"
#include "model/model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// Creates an empty file, so that publishing replaces nothing but that. Unlike a hard link or a
// rename that refuses to replace, this works on every file system.
static sfit_status reserve_name(const char *path, sfit_error *error) {
  const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor >= 0) {
    close(descriptor);
    return SFIT_OK;
  }
  if (errno == EEXIST) {
    return SFIT_REFUSE(error, (sfit_place){.file = path},
                       "is already there, and import replaces nothing; give another name");
  }
  sfit_error_write(error, (sfit_place){.file = path}, "cannot be written: %s; check the folder",
                   strerror(errno));
  return SFIT_FAILED;
}

static sfit_status save_as_new(const sfit_model *model, const char *path, sfit_error *error) {
  SFIT_TRY(reserve_name(path, error));
  const sfit_status status = sfit_model_save(model, path, error);
  if (status != SFIT_OK) {
    unlink(path);
  }
  return status;
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  sfit_buffer bytes = {0};
  sfit_model *model = NULL;
  sfit_status status = sfit_file_load(call->operands[0], sfit_memory_limit() / 2, &bytes, error);
  if (status == SFIT_OK) {
    status = sfit_model_import(&bytes, call->operands[0], &model, error);
  }
  sfit_buffer_free(&bytes);
  SFIT_TRY(status);
  sfit_buffer text = {0};
  sfit_buffer_print(&text, "Imported a chain. Labels: %zu, attributes: %zu, weights: %zu.\n",
                    model->vocabulary.labels.count,
                    model->vocabulary.attributes[SFIT_SOURCE_ITEM].names.count,
                    model->layout.weight_count);
  status = save_as_new(model, call->operands[1], error);
  sfit_model_free(model);
  return sfit_output_finish(&text, status, error);
}

const sfit_command sfit_command_import = {
    .name = "import",
    .operands = "CRFSUITE-MODEL MODEL",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "turn a model of CRFsuite's into a new file of sfit's",
    .example = "sfit import ner.crfsuite ner.sfit",
    .run = run,
};
