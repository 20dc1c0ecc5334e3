// SPDX-License-Identifier: GPL-3.0-or-later
// Finds a file's format, and hands it to that format's guess.
#include "core/base/memory.h"
#include "formats/guess/table.h"
#include "formats/guess/tokens.h"
#include "formats/items/conllu_fields.h"
#include "formats/items/libsvm.h"

#include <unistd.h>

// ---- The files beside it ----

// Puts the path under the key if there is such a file.
static sfit_status offer_file(sfit_value *data, const char *key, sfit_span start,
                              const char *middle, const char *end, sfit_error *error) {
  sfit_buffer path = {0};
  sfit_span_append(&path, start);
  sfit_buffer_print(&path, "%s%s", middle, end);
  sfit_status status = sfit_buffer_status(&path, error);
  if (status == SFIT_OK && access(path.bytes, R_OK) == 0) {
    status = sfit_entry_default(data, key, path.bytes, error);
  }
  sfit_buffer_free(&path);
  return status;
}

// Beside birds-train.arff there may be birds-test.arff, and Mulan's birds.xml. Beside UCI's
// adult.data is adult.test.
static sfit_status find_neighbours(sfit_value *data, const char *path, bool mulan,
                                   sfit_error *error) {
  const char *slash = strrchr(path, '/');
  const char *name = slash != NULL ? slash + 1 : path;
  const char *train = strstr(name, "train");
  if (train != NULL) {
    const sfit_span start = {path, (size_t)(train - path)};
    SFIT_TRY(offer_file(data, "test", start, "test", train + strlen("train"), error));
  }
  const char *extension = strrchr(name, '.');
  if (extension != NULL && strcmp(extension, ".data") == 0) {
    SFIT_TRY(offer_file(data, "test", (sfit_span){path, (size_t)(extension - path)}, ".test", "",
                        error));
  }
  for (const char *end = name + strlen(name); mulan && end > name; end--) {
    if (*end == '.' || *end == '-' || *end == '_') {
      SFIT_TRY(offer_file(data, "label_set", (sfit_span){path, (size_t)(end - path)}, ".xml", "",
                          error));
    }
  }
  return SFIT_OK;
}

static sfit_status read_first_example(sfit_reading reading, sfit_error *error) {
  sfit_vocabulary vocabulary = {0};
  sfit_dataset examples = {.vocabulary = &vocabulary};
  sfit_reader *reader = NULL;
  reading.growing = &vocabulary;
  SFIT_TRY(sfit_reader_open(&reading, &reader, error));
  const sfit_status status = sfit_reader_read(reader, 1, &examples, error);
  sfit_reader_close(reader);
  sfit_dataset_free(&examples);
  sfit_vocabulary_free(&vocabulary);
  return status;
}

// A competition's test file has no labels: it is one to predict. Its other faults are for the run
// to report.
static sfit_status drop_unlabelled_test(sfit_guess *guess, const sfit_schema *schema,
                                        sfit_error *error) {
  sfit_reading reading = {.schema = schema, .path = sfit_value_text(guess->data, "test", NULL)};
  sfit_status status = reading.path != NULL ? read_first_example(reading, error) : SFIT_OK;
  if (status != SFIT_INVALID) {
    return status;
  }
  reading.gold_optional = true;
  status = read_first_example(reading, error);
  if (status == SFIT_OK) {
    sfit_warn(guess->warnings, (sfit_place){reading.path, 0, 0},
              "this file lacks labels, so it is not the test set; give it to sfit predict");
    sfit_value_remove(guess->data, "test");
  }
  return status == SFIT_INVALID ? SFIT_OK : status;
}

// ---- The format ----

static bool is_json(sfit_span line) {
  line = sfit_span_trim(line);
  const sfit_span rest = sfit_span_trim(sfit_span_from(line, 1));
  return (line.text[0] == '{' && rest.length > 3 && rest.text[0] == '"' &&
          sfit_span_has(rest, ':')) ||
         (line.text[0] == '[' && (rest.length == 0 || rest.text[0] == '{'));
}

static bool is_arff(sfit_span line) {
  const sfit_span word = sfit_span_word(&line);
  return sfit_span_is_keyword(word, "@relation") || sfit_span_is_keyword(word, "@attribute");
}

// An id, a head, and eight more fields.
static bool is_conllu(sfit_span line) {
  enum { FIELDS = 10, HEAD = 6 };
  sfit_span fields[FIELDS];
  size_t number = 0;
  return sfit_conll_split(&(sfit_conll_syntax){.delimiter = '\t'}, line, fields, FIELDS) ==
             FIELDS &&
         sfit_span_index(fields[0], &number) &&
         (sfit_span_index(fields[HEAD], &number) || sfit_span_is(fields[HEAD], "_")) &&
         (sfit_span_is(fields[FIELDS - 1], "_") || sfit_span_is(fields[FIELDS - 2], "_") ||
          sfit_span_has(fields[FIELDS - 2], ':'));
}

// All but the first word are pairs such as 7:0.5, and the first is a number if there is one pair.
static bool is_libsvm(sfit_span line) {
  sfit_span rest = sfit_span_field(&line, '#');
  const sfit_span label = sfit_span_word(&rest);
  size_t pairs = 0;
  for (sfit_span word = sfit_span_word(&rest); word.length > 0; word = sfit_span_word(&rest)) {
    const sfit_span name = sfit_span_field(&word, ':');
    size_t index = 0;
    if (word.text == NULL || (sfit_cell_of(word).kinds >> SFIT_CELL_NUMBER & 1U) == 0 ||
        !(sfit_span_index(name, &index) || sfit_span_is_keyword(name, "qid"))) {
      return false;
    }
    pairs++;
  }
  return pairs > 1 || (pairs == 1 && strspn(label.text, "+-0123456789.,:") == label.length);
}

// Ready attributes, as in `B-NP  w[0]=Owls  len:4`.
static bool is_crfsuite(sfit_span line) {
  sfit_span_field(&line, '\t');
  size_t named = 0;
  for (size_t f = 0; f < 2 && line.text != NULL; f++) {
    const sfit_span field = sfit_span_field(&line, '\t');
    named += field.length > 2 && sfit_span_has(field, '=') && !sfit_span_has(field, ' ');
  }
  return named == 2;
}

static bool most_lines(const sfit_sample *sample, bool (*test)(sfit_span line)) {
  size_t passed = 0;
  size_t tried = 0;
  for (size_t i = 0; i < sample->count; i++) {
    if (sample->lines[i].text.text[0] != '#') {
      passed += test(sample->lines[i].text);
      tried++;
    }
  }
  return 2 * passed > tried;
}

// The format whose syntax shows in the lines, or null.
static const sfit_file_format *find_syntax(const sfit_sample *sample) {
  size_t i = 0;
  while (i + 1 < sample->count && sample->lines[i].text.text[0] == '%') {
    i++;
  }
  if (is_arff(sample->lines[i].text)) {
    return &sfit_format_arff;
  }
  if (is_json(sample->lines[0].text)) {
    return &sfit_format_jsonl;
  }
  if (strncmp(sample->lines[0].text.text, "# global.columns", 16) == 0 ||
      most_lines(sample, is_conllu)) {
    return &sfit_format_conllu;
  }
  if (most_lines(sample, is_libsvm)) {
    return &sfit_format_libsvm;
  }
  return most_lines(sample, is_crfsuite) ? &sfit_format_crfsuite : NULL;
}

// Token files are published as .tsv, .csv and .txt, and treebanks as .conll, so those names settle
// nothing.
static sfit_status find_format(const sfit_sample *sample, const sfit_file_format **format,
                               sfit_error *error) {
  const sfit_file_format *named = sfit_format_of_path(sample->file);
  const bool loose = named == NULL || named == &sfit_format_csv || named == &sfit_format_conll;
  *format = loose ? find_syntax(sample) : named;
  bool tokens = named == &sfit_format_conll;
  if (*format == NULL && !tokens) {
    SFIT_TRY(sfit_sample_holds_tokens(sample, &tokens, error));
  }
  if (*format == NULL) {
    *format = tokens ? &sfit_format_conll : &sfit_format_csv;
  }
  return SFIT_OK;
}

// ---- The formats with few keys ----

static sfit_status guess_libsvm(sfit_guess *guess, const sfit_sample *sample, sfit_error *error) {
  for (size_t i = 0; i < sample->count; i++) {
    const char *line = sample->lines[i].text.text;
    const sfit_span start = {line, strcspn(line, ":#")};
    guess->grouped |=
        start.length >= 3 && sfit_span_is_keyword(sfit_span_from(start, start.length - 3), "qid");
    if (sfit_span_has(start, ',') || (i == 0 && sfit_libsvm_sizes(sample->lines[0].text, NULL))) {
      return sfit_entry_default(guess->data, "multilabel", "true", error);
    }
  }
  return SFIT_OK;
}

// Several fields of CoNLL-U are no label set, but one label: a head with its relation.
static sfit_status join_fields(sfit_value *data, sfit_error *error) {
  const sfit_value *fields = sfit_value_get(data, "label_set");
  SFIT_TRY(fields != NULL ? sfit_value_put(data, "label", sfit_value_copy(fields), error)
                          : SFIT_OK);
  sfit_value_remove(data, "label_set");
  return SFIT_OK;
}

// Words whose label is not available stay in their sentences, with an unknown one.
static sfit_status guess_conllu(sfit_guess *guess, const sfit_sample *sample, sfit_error *error) {
  const size_t label =
      sfit_conllu_field(NULL, sfit_span_of(sfit_value_text(guess->data, "label", "upos")));
  sfit_conllu_layout layout;
  sfit_conllu_standard_layout(&layout);
  for (size_t i = 0; sfit_conllu_can_be_unavailable(label) && i < sample->count; i++) {
    const sfit_span line = sfit_span_trim(sample->lines[i].text);
    const sfit_span names = sfit_conllu_column_names(line);
    const sfit_place place = {sample->file, sample->lines[i].number, 0};
    SFIT_TRY(names.text != NULL ? sfit_conllu_read_layout(names, NULL, false, place, &layout, error)
                                : SFIT_OK);
    sfit_span cells[SFIT_MAX_FIELDS];
    size_t id = 0;
    if (sfit_conllu_split(line, cells) == layout.count && layout.places[label] != SFIT_NONE &&
        sfit_span_index(cells[0], &id) && sfit_span_is(cells[layout.places[label]], "_")) {
      return sfit_entry_default(guess->data, "unknown", "_", error);
    }
  }
  return SFIT_OK;
}

// The first words of the lines are the labels, and may be measurements.
static sfit_status check_first_words(sfit_guess *guess, const sfit_sample *sample,
                                     sfit_error *error) {
  sfit_profile profile;
  SFIT_TRY(sfit_profile_start(&profile, 1, error));
  sfit_status status = SFIT_OK;
  for (size_t i = 0; status == SFIT_OK && i < sample->count; i++) {
    sfit_span rest = sample->lines[i].text;
    if (rest.text[0] != '#') {
      sfit_profile_add(&profile, 0, sfit_cell_of(sfit_span_word(&rest)), sample->lines[i].number);
      status = sfit_profile_end_row(&profile, true, error);
    }
  }
  if (status == SFIT_OK) {
    status = sfit_profile_check_classes(&profile, 0, SFIT_LABEL_GIVEN, sample->file,
                                        guess->warnings, error);
  }
  sfit_profile_free(&profile);
  return status;
}

// ---- The whole guess ----

static sfit_status guess_keys(sfit_guess *guess, sfit_schema_draft *file, const sfit_sample *sample,
                              sfit_error *error) {
  const sfit_format_info *given = NULL;
  if (sfit_value_get(guess->data, "format") != NULL) {
    SFIT_TRY(sfit_format_find(guess->data, &given, error));
    file->format = sfit_format_named(given->name);
  } else {
    SFIT_TRY(find_format(sample, &file->format, error));
  }
  const sfit_file_format *format = file->format;
  const bool mulan = format == &sfit_format_arff && sfit_value_get(guess->data, "label") == NULL;
  SFIT_TRY(sfit_entry_default(guess->data, "format", format->info.name, error));
  SFIT_TRY(find_neighbours(guess->data, file->path, mulan, error));
  guess->grouped = !format->tabular;
  if (format->sheet != NULL) {
    return sfit_table_guess(guess, file, sample, error);
  }
  if (format == &sfit_format_libsvm) {
    SFIT_TRY(guess_libsvm(guess, sample, error));
    return sfit_value_get(guess->data, "multilabel") == NULL
               ? check_first_words(guess, sample, error)
               : SFIT_OK;
  }
  if (format == &sfit_format_conllu) {
    SFIT_TRY(join_fields(guess->data, error));
    return guess_conllu(guess, sample, error);
  }
  if (format == &sfit_format_jsonl) {
    return sfit_jsonl_guess(guess, sample, error);
  }
  return format == &sfit_format_conll ? sfit_conll_guess(guess, sample, error) : SFIT_OK;
}

// Reads to the end, so that a wrong encoding shows now and not in the first run.
static sfit_status check_text(const sfit_schema_draft *file, sfit_error *error) {
  sfit_lines *lines = NULL;
  SFIT_TRY(sfit_draft_open(file, &lines, error));
  sfit_line line;
  sfit_status status = SFIT_OK;
  do {
    status = sfit_lines_next(lines, &line, error);
  } while (status == SFIT_OK && line.text != NULL);
  sfit_lines_close(lines);
  return status;
}

// Copies a default that the schema chose.
static sfit_status copy_default(const sfit_value *from, sfit_value *to, const char *key,
                                sfit_error *error) {
  const char *text = sfit_value_text(from, key, NULL);
  return text != NULL ? sfit_entry_default(to, key, text, error) : SFIT_OK;
}

// It has the same keys as a choice.
static const sfit_task_type *task_for_several_chosen(const sfit_task_type *choice) {
  const sfit_task_type *task = NULL;
  for (size_t id = 0; (task = sfit_task_at(id)) != NULL; id++) {
    if (task->roles == choice->roles && task->count_chosen != NULL) {
      return task;
    }
  }
  return choice;
}

// The schema has the last word on the task, and finds whatever is wrong with the settings.
static sfit_status try_settings(sfit_guess *guess, sfit_error *error) {
  sfit_value *data = sfit_value_copy(guess->data);
  sfit_value *features = sfit_value_copy(guess->features);
  sfit_schema *schema = NULL;
  sfit_status status = data != NULL && features != NULL
                           ? sfit_schema_create(data, features, &schema, error)
                           : SFIT_OUT_OF_MEMORY(error);
  if (status == SFIT_OK) {
    guess->task = guess->several_chosen ? task_for_several_chosen(schema->task) : schema->task;
    guess->labels = schema->labels.count;
    status = copy_default(features, guess->features, "preset", error);
  }
  if (status == SFIT_OK) {
    status = copy_default(data, guess->data, "label", error);
  }
  if (status == SFIT_OK) {
    status = drop_unlabelled_test(guess, schema, error);
  }
  sfit_schema_free(schema);
  sfit_value_free(data);
  sfit_value_free(features);
  return status;
}

sfit_status sfit_guess_settings(sfit_guess *guess, sfit_error *error) {
  sfit_schema_draft file = {.data = guess->data, .path = sfit_value_text(guess->data, "train", "")};
  sfit_sample sample;
  SFIT_TRY(check_text(&file, error));
  SFIT_TRY(sfit_sample_read(&file, &sample, error));
  const sfit_status status = guess_keys(guess, &file, &sample, error);
  sfit_sample_free(&sample);
  const bool coded = sfit_value_get(guess->data, "candidates") != NULL;
  if (status == SFIT_OK && guess->codes != NULL && !coded) {
    return SFIT_REFUSE(error, ((sfit_place){file.path, 0, 0}),
                       "--codes does not fit this file; name each candidate as its columns do, as "
                       "BUS in BUS_COST, give it a code of its own, and give --label with the "
                       "column that holds just those codes");
  }
  return status == SFIT_OK ? try_settings(guess, error) : status;
}
