// SPDX-License-Identifier: GPL-3.0-or-later
// The list of formats, and the keys that they share.
#include "formats/format.h"

#include "core/base/memory.h"

static const sfit_file_format *const formats[] = {
    &sfit_format_conll, &sfit_format_conllu, &sfit_format_jsonl,  &sfit_format_crfsuite,
    &sfit_format_csv,   &sfit_format_arff,   &sfit_format_libsvm,
};

#define FORMAT_NAMES "conll|conllu|jsonl|crfsuite|csv|arff|libsvm"
#define TEXT_KEY(key, words)                                                                       \
  { .name = (key), .type = SFIT_OPTION_TEXT, .help = (words) }
#define LIST_KEY(key, words)                                                                       \
  { .name = (key), .type = SFIT_OPTION_ANY, .help = (words) }

const sfit_option sfit_data_options[] = {
    {.name = "format",
     .type = SFIT_OPTION_TEXT,
     .choices = FORMAT_NAMES,
     .help = "the files' format, if their extension does not settle it"},
    {.name = "encoding",
     .type = SFIT_OPTION_TEXT,
     .fallback = "UTF-8",
     .help = "the files' encoding, as iconv names it"},
    LIST_KEY("label",
             "the column with each item's label; in conllu, head or [head, deprel] gives trees"),
    LIST_KEY("labels", "the labels in order, for ordinal from the lowest; any other is an error"),
    LIST_KEY("label_set", "the 0/1 columns of a label set, or a Mulan .xml file that lists them"),
    TEXT_KEY("label_separator",
             "the character between labels, if label_set is one column of lists"),
    TEXT_KEY("chosen",
             "for a choice: the 0/1 column of the chosen row or, in a wide file, its name"),
    TEXT_KEY("rank", "for a ranking: the column of each candidate's rank, 1 best or empty"),
    TEXT_KEY("candidate", "for a choice: the column with each candidate's name"),
    TEXT_KEY("available", "for a choice: a 0/1 column; rows with 0 are no candidates"),
    LIST_KEY("varying", "for a row per choice: the attributes in columns such as cost.bus"),
    LIST_KEY("candidates", "for a row per choice: each candidate's code, available and attributes"),
    LIST_KEY("group", "the columns that the rows of one sequence or choice share"),
    {.name = "grouping",
     .type = SFIT_OPTION_TEXT,
     .choices = "value|adjacent|first_row|blank_lines|none",
     .help = "which rows of a table form a group (value, with data.group)"},
    TEXT_KEY("where", "an expression; a table's rows where it is 0 are left out"),
    TEXT_KEY("weight", "the column with each example's weight; 2 equals a duplicate"),
    LIST_KEY("cluster", "the columns with the unit for clustered errors, which splits keep whole"),
    TEXT_KEY("fold", "the column with each example's fold"),
    TEXT_KEY("unknown", "the label text that means \"not known\""),
    LIST_KEY("missing", "the texts of a table's missing cells (empty, NA, NaN, ? and the like)"),
    {.name = "spellings",
     .type = SFIT_OPTION_TEXT,
     .choices = "merge|distinct",
     .help = "for names that differ only in case, width or a final period (a table stops)"},
    {0},
};

const sfit_option sfit_feature_options[] = {
    LIST_KEY("templates", "a CRF++ or Wapiti template file, or a list of its lines"),
    {.name = "preset",
     .type = SFIT_OPTION_TEXT,
     .choices = "words|arcs",
     .help = "ready templates, added to those (the fitting one, if there are no templates)"},
    LIST_KEY("vectors", "a map from a name to a word2vec or GloVe text file, for %vector"),
    LIST_KEY("maps", "a map from a name to a file of words and their entries, for %map"),
    LIST_KEY("lexicons", "a map from a name to a file with a phrase on each line, for %lexicon"),
    LIST_KEY("columns", "the columns read as numbers (all that have no other role)"),
    LIST_KEY("categorical", "the columns read as categories"),
    LIST_KEY("tokens", "the columns that templates read: the words, then any tags"),
    LIST_KEY("text", "the columns of free text, which give an attribute per word"),
    LIST_KEY("derived", "a map from a new column's name to its expression"),
    {.name = "missing",
     .type = SFIT_OPTION_TEXT,
     .choices = "error|drop|indicator",
     .help = "for a missing number: stop (error), drop the example, or use the training mean and "
             "mark the gap"},
    LIST_KEY("ignore", "the columns left out"),
    LIST_KEY("per_candidate",
             "for a choice: columns with a weight per candidate, each a name or {column, only}"),
    TEXT_KEY("reference",
             "the label with no weights, or the candidate with no constant (the first)"),
    {.name = "bias",
     .type = SFIT_OPTION_FLAG,
     .help = "a constant per label or named candidate (true for csv, arff and libsvm)"},
    {0},
};

static bool is_listed(const char *words, sfit_span word) {
  sfit_span rest = sfit_span_of(words);
  for (sfit_span next = sfit_span_word(&rest); next.length > 0; next = sfit_span_word(&rest)) {
    char keyword[16] = "";
    memcpy(keyword, next.text, sfit_min(next.length, sizeof keyword - 1));
    if (sfit_span_is_keyword(word, keyword)) {
      return true;
    }
  }
  return false;
}

const sfit_format_info *sfit_format_at(size_t index) {
  return index < SFIT_COUNT_OF(formats) ? &formats[index]->info : NULL;
}

const sfit_file_format *sfit_format_named(const char *name) {
  for (size_t i = 0; i < SFIT_COUNT_OF(formats); i++) {
    if (strcmp(formats[i]->info.name, name) == 0) {
      return formats[i];
    }
  }
  return NULL;
}

// Takes the last extension off the path.
static sfit_span take_extension(sfit_span *path) {
  const char *dot = memrchr(path->text, '.', path->length);
  const size_t stem = dot != NULL ? (size_t)(dot - path->text) : path->length;
  const sfit_span extension = sfit_span_from(*path, stem + (dot != NULL));
  path->length = stem;
  return extension;
}

const sfit_file_format *sfit_format_of_path(const char *path) {
  sfit_span rest = sfit_span_of(path);
  sfit_span extension = take_extension(&rest);
  if (sfit_span_is_keyword(extension, "gz")) {
    extension = take_extension(&rest);
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(formats); i++) {
    if (is_listed(formats[i]->extensions, extension)) {
      return formats[i];
    }
  }
  return NULL;
}

sfit_status sfit_format_find(const sfit_value *data, const sfit_format_info **format,
                             sfit_error *error) {
  const char *name = sfit_value_text(data, "format", NULL);
  const char *first = sfit_first_file(sfit_value_get(data, "train"));
  const char *path = first != NULL ? first : "";
  const sfit_file_format *found =
      name != NULL ? sfit_format_named(name) : sfit_format_of_path(path);
  if (found != NULL) {
    *format = &found->info;
    return SFIT_OK;
  }
  if (name != NULL) {
    return SFIT_REFUSE(error, sfit_value_place(data, "format"),
                       "data.format cannot be '%s'; use one of " FORMAT_NAMES, name);
  }
  return SFIT_REFUSE(error, sfit_value_place(data, "train"),
                     "the name '%s' does not tell its format; set data.format to one of "
                     "" FORMAT_NAMES,
                     path);
}

static sfit_status check_section(const sfit_file_format *format, const sfit_option *options,
                                 const char *section, const sfit_value *map, sfit_error *error) {
  for (; options->name != NULL; options++) {
    const bool for_templates = is_listed("vectors maps lexicons", sfit_span_of(options->name));
    const sfit_span key = sfit_span_of(for_templates ? "templates" : options->name);
    const sfit_value *entry = sfit_value_get(map, options->name);
    if (entry != NULL &&
        !is_listed("format encoding labels unknown spellings bias reference", key) &&
        !is_listed(format->keys, key)) {
      return SFIT_REFUSE(error, entry->key_place,
                         "%s.%s has no meaning for the %s format; remove it", section,
                         options->name, format->info.name);
    }
  }
  return SFIT_OK;
}

sfit_status sfit_format_check_keys(const sfit_file_format *format, const sfit_value *data,
                                   const sfit_value *features, sfit_error *error) {
  const sfit_value *label = sfit_value_get(data, "label");
  if (label != NULL && label->text == NULL &&
      !is_listed(format->keys, sfit_span_of("several_labels"))) {
    return SFIT_REFUSE(error, label->place,
                       "data.label takes one column in the %s format; for several 0/1 columns, use "
                       "data.label_set",
                       format->info.name);
  }
  SFIT_TRY(check_section(format, sfit_data_options, "data", data, error));
  return check_section(format, sfit_feature_options, "features", features, error);
}
