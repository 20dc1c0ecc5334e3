// SPDX-License-Identifier: GPL-3.0-or-later
// Scores any parser's or tagger's CoNLL-U against a gold file with the same words.
#include "formats/format.h"
#include "model/predict/evaluate.h"

enum { GOLD, PREDICTED, SIDES };

typedef struct scoring {
  const sfit_conllu_pair *files;
  const sfit_warnings *warnings;
  sfit_schema *schema;
  sfit_vocabulary vocabulary; // with no names, so that the readers take each label as new
  sfit_reader *readers[SIDES];
  sfit_dataset data[SIDES];
  sfit_buffer written[SIDES]; // room for a word
  sfit_buffer composed[SIDES];
} scoring;

static sfit_status fill_settings(sfit_value *settings, const char *label, sfit_error *error) {
  sfit_value *map = NULL;
  sfit_value *fields = NULL;
  SFIT_TRY(sfit_entry_open(settings, "features", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_open(settings, "found", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_default(map, "nfc", "true", error));
  SFIT_TRY(sfit_entry_open(settings, "data", SFIT_VALUE_MAP, &map, error));
  SFIT_TRY(sfit_entry_default(map, "format", "conllu", error));
  if (label != NULL) {
    return sfit_entry_default(map, "label", label, error);
  }
  SFIT_TRY(sfit_entry_open(map, "label", SFIT_VALUE_LIST, &fields, error));
  SFIT_TRY(sfit_entry_append(fields, "head", error));
  return sfit_entry_append(fields, "deprel", error);
}

static sfit_status make_schema(scoring *self, sfit_error *error) {
  sfit_value *settings = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_status status = settings != NULL ? fill_settings(settings, self->files->label, error)
                                        : SFIT_OUT_OF_MEMORY(error);
  status = status == SFIT_OK ? sfit_schema_restore(settings, &self->schema, error) : status;
  sfit_value_free(settings);
  return status;
}

// The second file goes on with the first one's numbers for the labels.
static sfit_status read_side(scoring *self, size_t side, sfit_error *error) {
  const sfit_conllu_pair *files = self->files;
  const sfit_reading reading = {.schema = self->schema,
                                .path = side == GOLD ? files->gold : files->predicted,
                                .encoding = files->encoding != NULL ? files->encoding : "UTF-8",
                                .gold_optional = true,
                                .keep_text = true,
                                .warnings = self->warnings};
  sfit_dataset *data = &self->data[side];
  data->vocabulary = &self->vocabulary;
  data->new_labels = self->vocabulary.labels;
  self->vocabulary.labels = (sfit_names){0};
  SFIT_TRY(sfit_reader_open(&reading, &self->readers[side], error));
  SFIT_TRY(sfit_reader_read(self->readers[side], SIZE_MAX, data, error));
  self->vocabulary.labels = data->new_labels;
  data->new_labels = (sfit_names){0};
  return SFIT_OK;
}

static sfit_status check_word(scoring *self, size_t e, size_t item, sfit_error *error) {
  sfit_span words[SIDES];
  for (size_t side = 0; side < SIDES; side++) {
    sfit_buffer *written = &self->written[side];
    sfit_buffer_clear(written);
    sfit_reader_item_text(self->readers[side], e, item, written);
    words[side] = sfit_span_compose((sfit_span){sfit_buffer_text(written), written->length},
                                    &self->composed[side]);
    SFIT_TRY(written->failed || self->composed[side].failed ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK);
  }
  if (words[GOLD].length == words[PREDICTED].length &&
      memcmp(words[GOLD].text, words[PREDICTED].text, words[GOLD].length) == 0) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, sfit_dataset_place(&self->data[PREDICTED], e),
                     "word %zu of this sentence is '%.*s', but '%.*s' in the gold file at line "
                     "%zu; give the parser the gold file's words",
                     item + 1, SFIT_SHOWN(words[PREDICTED]), SFIT_SHOWN(words[GOLD]),
                     self->data[GOLD].records[e].line);
}

static sfit_status check_sentence(scoring *self, size_t e, sfit_error *error) {
  const sfit_dataset *predicted = &self->data[PREDICTED];
  const sfit_record *gold = &self->data[GOLD].records[e];
  if (predicted->records[e].items != gold->items) {
    return SFIT_REFUSE(error, sfit_dataset_place(predicted, e),
                       "this sentence has %zu words, but %zu in the gold file at line %zu; give "
                       "the parser the gold file's words",
                       predicted->records[e].items, gold->items, gold->line);
  }
  for (size_t item = 0; item < gold->items; item++) {
    SFIT_TRY(check_word(self, e, item, error));
  }
  if (sfit_dataset_unknowns(predicted, e) > 0) {
    const char *label = self->files->label;
    return SFIT_REFUSE(error, sfit_dataset_place(predicted, e),
                       "a word of this sentence has no %s; fill it in, or score another field, as "
                       "with --label head or --label upos",
                       label != NULL ? label : "head or no deprel");
  }
  return SFIT_OK;
}

static sfit_status score(scoring *self, const sfit_evaluating *how, sfit_evaluation *evaluation,
                         sfit_error *error) {
  SFIT_TRY(make_schema(self, error));
  self->vocabulary.task = sfit_schema_task(self->schema);
  SFIT_TRY(read_side(self, GOLD, error));
  SFIT_TRY(read_side(self, PREDICTED, error));
  const sfit_dataset *gold = &self->data[GOLD];
  sfit_dataset *predicted = &self->data[PREDICTED];
  for (size_t e = 0; e < gold->count && e < predicted->count; e++) {
    SFIT_TRY(check_sentence(self, e, error));
  }
  if (gold->count != predicted->count) {
    return SFIT_REFUSE(error, (sfit_place){.file = predicted->path},
                       "has %zu sentences, but the gold file has %zu; give both the same ones",
                       predicted->count, gold->count);
  }
  sfit_answers answers = {.outputs = predicted->gold};
  predicted->gold = NULL;
  return sfit_evaluate_predictions(gold, &answers, how, evaluation, error);
}

sfit_status sfit_evaluate_conllu(const sfit_conllu_pair *files, const sfit_evaluating *how,
                                 sfit_evaluation *evaluation, sfit_error *error) {
  scoring self = {.files = files, .warnings = how->warnings};
  *evaluation = (sfit_evaluation){0};
  const sfit_status status = score(&self, how, evaluation, error);
  for (size_t side = 0; side < SIDES; side++) {
    sfit_reader_close(self.readers[side]);
    sfit_dataset_free(&self.data[side]);
    sfit_buffer_free(&self.written[side]);
    sfit_buffer_free(&self.composed[side]);
  }
  sfit_vocabulary_free(&self.vocabulary);
  sfit_schema_free(self.schema);
  return status;
}
