// SPDX-License-Identifier: GPL-3.0-or-later
// Scores any tagger's output. It is a conll file with two columns of labels, so the conll reader
// reads it twice: once for the predicted labels, and once for the gold ones.
#include "formats/format.h"
#include "model/predict/evaluate.h"

// Loads the text, which may come from a pipe, and counts the columns of its first item. To
// conlleval, a line that starts with -X- is a blank one.
static sfit_status load(sfit_lines *lines, sfit_buffer *text, size_t *width, sfit_error *error) {
  for (;;) {
    sfit_line line;
    SFIT_TRY(sfit_lines_next(lines, &line, error));
    if (line.text == NULL) {
      break;
    }
    sfit_span rest = line.composed;
    const sfit_span first = sfit_span_word(&rest);
    if (!sfit_span_is(first, "-X-") && !sfit_span_is_keyword(first, "-docstart-")) {
      sfit_span_append(text, line.composed);
      for (rest = *width == 0 ? line.composed : sfit_span_of("");
           sfit_span_word(&rest).length > 0;) {
        ++*width;
      }
    }
    sfit_buffer_add(text, "\n", 1);
  }
  if (*width < 2) {
    return SFIT_REFUSE(
        error, (sfit_place){.file = sfit_lines_name(lines)},
        "has no items; give a line per item, ending with the gold and the predicted label");
  }
  return sfit_buffer_status(text, error);
}

static sfit_status fill_settings(sfit_value *settings, size_t width, size_t label,
                                 sfit_error *error) {
  sfit_value *map = NULL;
  SFIT_TRY(sfit_entry_open(settings, "features", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_open(settings, "found", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_default_index(map, "width", width, error));
  SFIT_TRY(sfit_entry_open(settings, "data", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_default(map, "format", "conll", error));
  SFIT_TRY(sfit_entry_default(map, "comment", "none", error));
  return sfit_entry_default_index(map, "label", label, error);
}

static sfit_status read_column(sfit_reading reading, size_t width, size_t label, sfit_dataset *data,
                               sfit_error *error) {
  sfit_value *settings = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_schema *schema = NULL;
  sfit_reader *reader = NULL;
  sfit_status status =
      settings != NULL ? fill_settings(settings, width, label, error) : SFIT_OUT_OF_MEMORY(error);
  status = status == SFIT_OK ? sfit_schema_restore(settings, &schema, error) : status;
  reading.schema = schema;
  status = status == SFIT_OK ? sfit_reader_open(&reading, &reader, error) : status;
  status = status == SFIT_OK ? sfit_reader_read(reader, SIZE_MAX, data, error) : status;
  sfit_reader_close(reader);
  sfit_schema_free(schema);
  sfit_value_free(settings);
  return status;
}

// The reader is given no labels, so it takes each as new, and just as it is spelt.
static sfit_status score(sfit_reading reading, size_t width, const sfit_evaluating *how,
                         sfit_evaluation *evaluation, sfit_error *error) {
  sfit_vocabulary vocabulary = {.task = sfit_task_for(SFIT_GOLD_LABEL)};
  sfit_dataset data = {.vocabulary = &vocabulary};
  sfit_status status = read_column(reading, width, width - 1, &data, error);
  sfit_answers predicted = {.outputs = data.gold};
  data.gold = NULL;
  data.gold_capacity = 0;
  status = status == SFIT_OK ? read_column(reading, width, width - 2, &data, error) : status;
  vocabulary.labels = data.new_labels;
  data.new_labels = (sfit_names){0};
  if (status == SFIT_OK) {
    status = sfit_evaluate_predictions(&data, &predicted, how, evaluation, error);
  }
  sfit_answers_release(&predicted);
  sfit_dataset_free(&data);
  sfit_vocabulary_free(&vocabulary);
  return status;
}

sfit_status sfit_evaluate_file(const char *path, const char *encoding, const sfit_evaluating *how,
                               sfit_evaluation *evaluation, sfit_error *error) {
  sfit_lines *lines = NULL;
  sfit_buffer text = {0};
  size_t width = 0;
  *evaluation = (sfit_evaluation){0};
  if (sfit_format_of_path(path) == &sfit_format_conllu) {
    return SFIT_REFUSE(error, (sfit_place){.file = path},
                       "CoNLL-U has no column of gold labels beside the predicted ones; name the "
                       "gold file with --gold");
  }
  SFIT_TRY(sfit_lines_open(path, encoding, &lines, error));
  sfit_status status = load(lines, &text, &width, error);
  if (status == SFIT_OK) {
    const sfit_reading reading = {.path = sfit_lines_name(lines),
                                  .memory = {text.bytes, text.length},
                                  .warnings = how->warnings};
    status = score(reading, width, how, evaluation, error);
  }
  sfit_buffer_free(&text);
  sfit_lines_close(lines);
  return status;
}
