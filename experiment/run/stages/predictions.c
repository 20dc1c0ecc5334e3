// SPDX-License-Identifier: GPL-3.0-or-later
// predictions.*: the test file in its own layout, with the predictions added.
#include "experiment/run/stages/stages.h"

#include "core/base/memory.h"

enum { STREAMED_ITEMS = 1 << 14 };

// Where a test set is spread over a team or is a part of a file, the member that writes gathers the
// outputs, and reads the file again piece by piece.
typedef struct restreaming {
  const sfit_final *final;
  sfit_buffer gathered; // for each example: its index, its number of variables, its output
  const char **outputs; // [total]: into `gathered`, or null for an example that is not tested
  sfit_data_file piece;
  bool *member;
  size_t member_capacity;
  sfit_buffer text;
} restreaming;

static sfit_status find_outputs(restreaming *self, size_t total, sfit_error *error) {
  self->outputs = sfit_allocate(total, sizeof *self->outputs);
  if (self->outputs == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  sfit_cursor cursor = {.bytes = self->gathered.bytes, .left = self->gathered.length};
  while (cursor.left > 0) {
    const size_t index = (size_t)sfit_cursor_u64(&cursor);
    self->outputs[index] = cursor.bytes;
    sfit_cursor_take(&cursor, sfit_cursor_count(&cursor, sizeof(int32_t)), sizeof(int32_t));
  }
  return SFIT_OK;
}

static sfit_status write_piece(restreaming *self, sfit_file *file, sfit_error *error) {
  const sfit_dataset *tested = &self->final->test.data;
  const sfit_dataset *data = &self->piece.data;
  int32_t *outputs = sfit_allocate(data->gold_count, sizeof *outputs);
  if (outputs == NULL || !SFIT_RESERVE(self->member, self->member_capacity, data->count)) {
    free(outputs);
    return SFIT_OUT_OF_MEMORY(error);
  }
  bool unchanged = data->total <= tested->total;
  for (size_t e = 0; unchanged && e < data->count; e++) {
    sfit_cursor cursor = {.bytes = self->outputs[data->records[e].index], .left = SIZE_MAX};
    const size_t variables = sfit_dataset_variables(data, e);
    self->member[e] = cursor.bytes != NULL;
    unchanged = !self->member[e] || sfit_cursor_u64(&cursor) == variables;
    if (self->member[e] && unchanged) {
      sfit_cursor_words(&cursor, outputs + data->records[e].first_gold, variables, sizeof *outputs);
    }
  }
  if (unchanged) {
    sfit_buffer_clear(&self->text);
    sfit_reader_write(self->piece.reader, data, self->member, outputs, NULL, &self->text);
    sfit_file_write(file, self->text.bytes, self->text.length);
  }
  free(outputs);
  return unchanged ? sfit_buffer_status(&self->text, error)
                   : SFIT_REFUSE(error, (sfit_place){.file = tested->path},
                                 "has changed during the run; put it back, and use --resume");
}

static bool is_tested(const void *context, size_t index) {
  const restreaming *self = context;
  return index < self->final->test.data.total && self->outputs[index] != NULL;
}

static sfit_status restream(restreaming *self, sfit_file *file, sfit_error *error) {
  const sfit_model *model = self->final->training.model;
  const sfit_dataset *tested = &self->final->test.data;
  const sfit_value *data = sfit_value_get(self->final->standing->trial->config, "data");
  const sfit_reading reading = {
      .schema = model->schema,
      .files = sfit_value_get(data, sfit_value_get(data, "test") != NULL ? "test" : "train"),
      .keep_text = true,
      .needs = is_tested,
      .context = self};
  SFIT_TRY(find_outputs(self, tested->total, error));
  SFIT_TRY(sfit_reader_open(&reading, &self->piece.reader, error));
  self->piece.data.vocabulary = &model->vocabulary;
  for (;;) {
    SFIT_TRY(sfit_reader_read(self->piece.reader, STREAMED_ITEMS, &self->piece.data, error));
    if (self->piece.data.count == 0) {
      return SFIT_OK;
    }
    SFIT_TRY(write_piece(self, file, error));
  }
}

sfit_status sfit_run_write_predictions(const sfit_run_state *run, const sfit_final *final,
                                       sfit_file *file, sfit_buffer *text, sfit_error *error) {
  const sfit_dataset *data = &final->test.data;
  const int32_t *outputs = final->on_test.outputs;
  if (final->test.reader != NULL) {
    sfit_reader_write(final->test.reader, data, NULL, outputs, NULL, text);
    return SFIT_OK;
  }
  restreaming stream = {.final = final};
  for (size_t e = 0; e < data->count; e++) {
    const size_t variables = sfit_dataset_variables(data, e);
    sfit_buffer_add_u64(&stream.gathered, data->records[e].index);
    sfit_buffer_add_u64(&stream.gathered, variables);
    sfit_buffer_add_words(&stream.gathered, outputs + data->records[e].first_gold, variables,
                          sizeof *outputs);
  }
  sfit_status status = sfit_team_join(run->team, &stream.gathered, error);
  if (status == SFIT_OK && file != NULL) {
    status = restream(&stream, file, error);
  }
  sfit_data_file_free(&stream.piece);
  sfit_buffer_free(&stream.gathered);
  sfit_buffer_free(&stream.text);
  free(stream.outputs);
  free(stream.member);
  return status;
}
