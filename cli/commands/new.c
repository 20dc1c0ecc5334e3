// SPDX-License-Identifier: GPL-3.0-or-later
// sfit new: a commented experiment for a data file, to run as it is and then to edit.
#include "cli/command.h"
#include "core/base/memory.h"
#include "core/base/number.h"
#include "experiment/config/yaml.h"
#include "formats/guess/guess.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { COMMENT_COLUMN = 28, MOST_FULL_LABELS = 14 };

typedef struct note {
  const char *key;
  const char *comment;
} note;

static const note data_notes[] = {
    {"format", NULL},
    {"encoding", NULL},
    {"train", NULL},
    {"test", NULL},
    {"delimiter", "between the columns"},
    {"quote", "so a quote is plain text"},
    {"comment", "starts a line that is no item"},
    {"header", "whether a first line names the columns; their numbers start at 0"},
    {"row_names", "each row starts with a name that has no heading"},
    {"decimal", "so 1,200 is 1.2; check that no comma marks thousands"},
    {"totals", "what to do with a row that starts with a word such as Total"},
    {"multilabel", "a line starts with a list of labels"},
    {"label", "the column to predict"},
    {"label_set", "the labels to predict together"},
    {"label_separator", "between the labels in a cell"},
    {"unknown", "a label that is not known; it is no class"},
    {"missing", "the cells that have no value"},
    {"where", "rows where this is 0 are left out"},
    {"chosen", "tells which candidate was chosen"},
    {"rank", "1 is the best, and an empty cell is unranked"},
    {"varying", "each has a column per candidate, as cost has in cost.bus"},
    {"group", "what the rows of one example share"},
    {"grouping", "how rows are gathered into examples"},
    {"candidate", "names each candidate"},
    {"available", "0 for a candidate that could not be chosen"},
    {"cluster", "examples that share it are not independent"},
    {0},
};

static const note feature_notes[] = {
    {"tokens", "the column of words, then any of tags"},
    {"preset", "ready templates; add your own under `templates`"},
    {"columns", "read as numbers"},
    {"text", "free text, with an attribute for each word"},
    {"categorical", "read as categories; other columns are numbers"},
    {"missing", "a missing number becomes the mean, and is marked; or drop"},
    {"ignore", "row counters, ids, names, or the same in all rows or within a choice"},
    {0},
};

static void add_scalar(const char *scalar, sfit_buffer *text) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-";
  if (scalar[0] != '\0' && scalar[strspn(scalar, plain)] == '\0' && scalar[0] != '-' &&
      !sfit_yaml_spells_null(scalar)) {
    sfit_buffer_add_text(text, scalar);
    return;
  }
  sfit_buffer_add_text(text, "\"");
  for (const unsigned char *at = (const unsigned char *)scalar; *at != '\0'; at++) {
    if (*at < ' ' || *at == 0x7f) {
      sfit_buffer_print(text, "\\x%02x", *at);
    } else if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) { // YAML forbids these controls too
      sfit_buffer_print(text, "\\x%02x", *++at);
    } else {
      sfit_buffer_print(text, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
  }
  sfit_buffer_add_text(text, "\"");
}

static void add_value(const sfit_value *value, sfit_buffer *text) {
  if (value->kind == SFIT_VALUE_SCALAR) {
    add_scalar(value->text, text);
    return;
  }
  for (size_t i = 0; i < value->count; i++) {
    sfit_buffer_add_text(text, i == 0 ? "[" : ", ");
    add_scalar(value->items[i]->text, text);
  }
  sfit_buffer_add_text(text, "]");
}

// Adds `start`, any value, and any comment, lined up with the others. The line stays open.
static void open_line(const char *start, const sfit_value *value, const char *comment,
                      sfit_buffer *text) {
  const size_t first = text->length;
  sfit_buffer_add_text(text, start);
  if (value != NULL) {
    sfit_buffer_add_text(text, ": ");
    add_value(value, text);
  }
  if (comment != NULL) {
    const size_t gap = COMMENT_COLUMN - sfit_min(text->length - first, COMMENT_COLUMN - 2);
    sfit_buffer_print(text, "%*s# %s", (int)gap, "", comment);
  }
}

static void add_line(const char *start, const sfit_value *value, const char *comment,
                     sfit_buffer *text) {
  open_line(start, value, comment, text);
  sfit_buffer_add_text(text, "\n");
}

// `special` takes the place of the note for its key.
static void add_keys(const note *notes, note special, const sfit_value *map, sfit_buffer *text) {
  for (; notes->key != NULL; notes++) {
    const sfit_value *value = sfit_value_get(map, notes->key);
    char start[32] = "  ";
    memcpy(start + 2, notes->key, strlen(notes->key));
    if (value != NULL) {
      const bool replaced = special.key != NULL && strcmp(special.key, notes->key) == 0;
      add_line(start, value, replaced ? special.comment : notes->comment, text);
    }
  }
}

static void add_candidates(const sfit_value *candidates, sfit_buffer *text) {
  add_line("  candidates:", NULL, "an attribute may be an expression, such as COST / 100", text);
  for (size_t k = 0; k < candidates->count; k++) {
    const sfit_value *candidate = candidates->items[k];
    sfit_buffer_add_text(text, "    ");
    add_scalar(candidate->key, text);
    for (size_t a = 0; a < candidate->count; a++) {
      sfit_buffer_add_text(text, a == 0 ? ": {" : ", ");
      add_scalar(candidate->items[a]->key, text);
      sfit_buffer_add_text(text, ": ");
      add_scalar(candidate->items[a]->text, text);
    }
    sfit_buffer_add_text(text, "}\n");
  }
}

static void add_data(const sfit_guess *guess, sfit_buffer *text) {
  sfit_buffer_add_text(text, "data:\n");
  const note placed = {"label", "the column to predict, guessed from its place alone; if it is "
                                "another, run sfit new with --label"};
  add_keys(data_notes, guess->label_placed ? placed : (note){0}, guess->data, text);
  if (sfit_value_get(guess->data, "candidates") != NULL) {
    add_candidates(sfit_value_get(guess->data, "candidates"), text);
  }
  if (!guess->task->estimation && sfit_value_get(guess->data, "test") == NULL) {
    add_line("  test_fraction: 0.2", NULL, "held out for the metrics; or name a file as `test`",
             text);
  }
}

static void add_features(const sfit_guess *guess, sfit_buffer *text) {
  const sfit_value *crossed = sfit_value_get(guess->suggestions, "per_candidate");
  if (guess->features->count > 0 || crossed != NULL) {
    sfit_buffer_add_text(text, "\nfeatures:\n");
    add_keys(feature_notes, (note){0}, guess->features, text);
  }
  if (crossed != NULL) {
    add_line("  # per_candidate", crossed, "some of these could get a weight per candidate", text);
  }
}

static void add_model(const sfit_guess *guess, sfit_buffer *text) {
  const sfit_task_type *task = guess->task;
  const bool rows = !guess->grouped && task->source == SFIT_SOURCE_ITEM;
  const char *row_help = strcmp(sfit_value_text(guess->data, "format", ""), "libsvm") != 0
                             ? "a softmax per row; with data.group, try chain"
                             : "a softmax per row";
  const bool many = task->labels == SFIT_LABELS_VARIABLES && guess->labels > MOST_FULL_LABELS;
  char structure[80];
  sfit_format(structure, sizeof structure,
              many ? "structure: {type: %s, graph: tree}" : "structure: %s",
              rows ? "independent" : task->structure);
  sfit_buffer_add_text(text, "\n");
  add_line(structure, NULL, rows ? row_help : task->structure_help, text);
  if (task->estimation) {
    return;
  }
  sfit_buffer_add_text(text, "\nobjective:\n");
  add_line("  l2: 1", NULL,
           "larger values shrink the weights more; remove it if you add standard_errors", text);
  sfit_buffer_add_text(text, "\n# To let cross-validation pick the penalty:\n"
                             "# sweep: {objective.l2: [0.1, 1, 10]}\n"
                             "# validation: {folds: 5}\n");
}

// The path is made absolute, since the experiment may be saved anywhere.
static sfit_status take_arguments(const sfit_call *call, sfit_value *data, sfit_error *error) {
  static const char *const keys[] = {"format", "encoding", "header"};
  struct stat file;
  if (strcmp(call->operands[0], "-") == 0 ||
      (stat(call->operands[0], &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode)))) {
    return SFIT_REFUSE(error, (sfit_place){.file = call->operands[0]},
                       "this is a pipe or device, but an experiment reads its data again; save the "
                       "data as a file");
  }
  char *path = realpath(call->operands[0], NULL);
  if (path == NULL) {
    return SFIT_REFUSE(error, (sfit_place){.file = call->operands[0]},
                       "cannot open it: %s; check the path", strerror(errno));
  }
  const sfit_status status = sfit_value_put_text(data, "train", path, error);
  free(path);
  SFIT_TRY(status);
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    const char *text = sfit_call_flag(call, keys[k]);
    SFIT_TRY(text != NULL ? sfit_value_put_text(data, keys[k], text, error) : SFIT_OK);
  }
  bool header = false;
  if (!sfit_flag_parse(sfit_value_text(data, "header", "true"), &header)) {
    return SFIT_FAIL(error, SFIT_INVALID, "--header: give true or false");
  }
  const sfit_value *labels = sfit_value_get(call->flags, "label");
  if (labels == NULL) {
    return SFIT_OK;
  }
  return labels->count > 1 ? sfit_value_put(data, "label_set", sfit_value_copy(labels), error)
                           : sfit_value_put_text(data, "label", labels->items[0]->text, error);
}

// From BUS=1,CAR=2.
static sfit_status take_codes(const char *text, sfit_value **codes, sfit_error *error) {
  char *copy = strdup(text);
  *codes = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  sfit_status status = copy != NULL && *codes != NULL ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
  for (char *rest = copy; status == SFIT_OK && rest != NULL;) {
    char *code = strsep(&rest, ",");
    const char *name = strsep(&code, "=");
    status = code != NULL && code[0] != '\0'
                 ? sfit_value_put_text(*codes, name + strspn(name, " "), code, error)
                 : SFIT_FAIL(error, SFIT_INVALID,
                             "--codes: '%.80s' has no code; write them as BUS=1,CAR=2", name);
  }
  free(copy);
  return status;
}

// The library's messages name keys of an experiment file, and there is none yet.
static sfit_status name_flags(sfit_status status, sfit_error *error) {
  static const char *const keys[][2] = {{"set data.format to ", "give --format "},
                                        {"set data.encoding to ", "give --encoding with "},
                                        {"set data.header to ", "give --header "}};
  for (size_t k = 0; status != SFIT_OK && k < SFIT_COUNT_OF(keys); k++) {
    const char *at = strstr(error->message, keys[k][0]);
    if (at != NULL) {
      sfit_error_write(error, (sfit_place){0}, "%.*s%s%s", (int)(at - error->message),
                       error->message, keys[k][1], at + strlen(keys[k][0]));
    }
  }
  return status;
}

static sfit_status write_experiment(const sfit_call *call, sfit_guess *guess, sfit_buffer *text,
                                    sfit_error *error) {
  SFIT_TRY(take_arguments(call, guess->data, error));
  const char *codes = sfit_call_flag(call, "codes");
  SFIT_TRY(codes != NULL ? take_codes(codes, &guess->codes, error) : SFIT_OK);
  SFIT_TRY(name_flags(sfit_guess_settings(guess, error), error));
  sfit_buffer_add_text(text, "# Check these guesses, then: sfit run THIS_FILE\n"
                             "# `sfit list data` and `sfit list features` show every key.\n\n");
  add_data(guess, text);
  add_features(guess, text);
  add_model(guess, text);
  SFIT_TRY(sfit_buffer_status(text, error));
  return sfit_output_flush(text, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  sfit_guess guess = {.data = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0}),
                      .features = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0}),
                      .suggestions = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0}),
                      .warnings = call->warnings};
  sfit_buffer text = {0};
  const sfit_status status =
      guess.data != NULL && guess.features != NULL && guess.suggestions != NULL
          ? write_experiment(call, &guess, &text, error)
          : SFIT_OUT_OF_MEMORY(error);
  sfit_value_free(guess.data);
  sfit_value_free(guess.features);
  sfit_value_free(guess.suggestions);
  sfit_value_free(guess.codes);
  sfit_buffer_free(&text);
  return status;
}

static const sfit_flag flags[] = {
    {"label", "COLUMN", "the column to predict; repeat it for a label set, or for head and deprel"},
    {"format", "NAME", "the file's format, if the guess from its contents is wrong"},
    {"header", "true|false", "whether the first line is a header or title, if the guess is wrong"},
    {"codes", "NAME=CODE,...", "what stands for each candidate in a file with a row per choice"},
    {"encoding", "NAME", "the file's encoding, as iconv names it (UTF-8)"},
    {0},
};

const sfit_command sfit_command_new = {
    .name = "new",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "print a commented experiment for a data file",
    .example = "sfit new flowers.csv --label species > flowers.yaml",
    .flags = flags,
    .run = run,
};
