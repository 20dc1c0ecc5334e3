// SPDX-License-Identifier: GPL-3.0-or-later
// What a file shows of its columns, whatever its format, and the tests that every guess is made of.
#ifndef SFIT_FORMATS_GUESS_PROFILE_H
#define SFIT_FORMATS_GUESS_PROFILE_H

#include "formats/format.h"

enum { SFIT_PROFILE_ROWS = 5000, SFIT_LEAST_CLUSTERS = 5 };

// A cell may be of several kinds.
typedef enum sfit_cell_kind {
  SFIT_CELL_NUMBER,
  SFIT_CELL_FRACTION, // a number that is not whole
  SFIT_CELL_COUNTED,  // one more than the number in the row before
  SFIT_CELL_COMMA,    // no number, but it would be with a decimal comma
  SFIT_CELL_TRUTH,
  SFIT_CELL_BIT,
  SFIT_CELL_MISSING,
  SFIT_CELL_EMPTY,
  SFIT_CELL_SPAN_TAG, // such as O and B-PER
  SFIT_CELL_PHRASE,   // three words or more
  SFIT_CELL_KINDS
} sfit_cell_kind;

typedef struct sfit_cell {
  sfit_span text;
  unsigned kinds; // a bit for each that the format has found; the profile adds the others
  double number;
} sfit_cell;

typedef struct sfit_column_profile {
  char *name;
  bool taken; // a guess has given it a role
  // Of the first rows:
  sfit_names values;
  uint32_t *ids; // [rows], into `values`
  size_t runs;   // of equal cells
  // Of all rows:
  size_t counts[SFIT_CELL_KINDS];
  double least, most, last;
  char odd[64];     // the first cell that is neither a number nor missing, cut short
  size_t odd_line;  // or 0
  size_t odd_count; // of cells with that text
  char gap[8];      // the same for the first missing cell
  size_t gap_count;
} sfit_column_profile;

typedef struct sfit_profile {
  size_t width;
  sfit_column_profile *columns; // [width]
  size_t total;                 // rows
  size_t rows;                  // the first of them, whose values are kept
  size_t most_rows;
  size_t header_line; // or 0
  bool *starts;       // [rows]: it is the first of a sequence
  bool failed;        // an allocation did
} sfit_profile;

// The columns are named by their numbers until they are given names.
sfit_status sfit_profile_start(sfit_profile *profile, size_t width, sfit_error *error);
void sfit_profile_name(sfit_profile *profile, size_t column, sfit_span name);
// A cell of a format whose numbers are plain ones.
sfit_cell sfit_cell_of(sfit_span text);
void sfit_profile_add(sfit_profile *profile, size_t column, sfit_cell cell, size_t line);
sfit_status sfit_profile_end_row(sfit_profile *profile, bool starts, sfit_error *error);
void sfit_profile_free(sfit_profile *profile);

// Numbers the different combinations of some columns' values. `groups` is [rows]. False if no
// memory is left.
bool sfit_profile_group(const sfit_profile *profile, const size_t *columns, size_t count,
                        uint32_t *groups, size_t *group_count);

// Gives a column a role: puts its name under the key, or appends it to the list there.
sfit_status sfit_profile_put(sfit_profile *profile, size_t column, sfit_value *map, const char *key,
                             sfit_error *error);
sfit_status sfit_profile_list(sfit_profile *profile, size_t column, sfit_value *map,
                              const char *key, sfit_error *error);

// ---- The tests, in columns.c. Those that look for a column give SFIT_NONE if there is none ----

// `names` are in lower case, between spaces, the likeliest first. Taken columns are passed over.
size_t sfit_profile_named(const sfit_profile *profile, const char *names);
bool sfit_column_is_named(const sfit_column_profile *column, const char *names);
// Whether the name is that of an identifier: `id`, `user_id`, `subject`.
bool sfit_column_is_id(const sfit_column_profile *column);

size_t sfit_profile_sequences(const sfit_profile *profile);
// Whether a column changes within some sequence.
bool sfit_profile_varies(const sfit_profile *profile, size_t column);
bool sfit_profile_is_numeric(const sfit_profile *profile, size_t column); // gaps aside
bool sfit_profile_is_real(const sfit_profile *profile, size_t column);    // and not all are whole
bool sfit_profile_is_text(const sfit_profile *profile, size_t column);    // free text
bool sfit_profile_is_unique(const sfit_profile *profile, size_t column);  // in nearly every row
bool sfit_profile_is_spans(const sfit_profile *profile, size_t column);
// Whether it numbers the items of each sequence.
bool sfit_profile_counts_items(const sfit_profile *profile, size_t column);

// The evidence that the columns' names are a header, if positive, or a row of data, if negative.
int sfit_profile_header_score(const sfit_profile *profile);
// Whether a text is written unlike all the labels, as `data` is among NN and VB: it holds, or
// starts with, a small letter, a capital or a digit where none of them does.
bool sfit_label_is_foreign(const sfit_names *labels, sfit_span text);
// The column of span tags to predict.
size_t sfit_profile_find_spans(const sfit_profile *profile);
size_t sfit_profile_find_words(const sfit_profile *profile);
// Whether the sequences are sentences, rather than a table's rows with blank lines among them. With
// `strict`, a column of numbers or of free text speaks against that.
bool sfit_profile_holds_tokens(const sfit_profile *profile, size_t label, bool strict);
// Lists the words in features.tokens, and then the tags that a tagger may read.
sfit_status sfit_profile_list_tokens(sfit_profile *profile, size_t words, size_t label,
                                     sfit_value *features, sfit_error *error);

// Why a column is taken for the label. The surer that is, the more numbers may be its classes.
typedef enum sfit_label_origin {
  SFIT_LABEL_PLACED,
  SFIT_LABEL_GIVEN, // by the user
  SFIT_LABEL_NAMED, // `label` or `class`
} sfit_label_origin;

bool sfit_profile_is_measure(const sfit_profile *profile, size_t column, sfit_label_origin origin);
// The first column that could be a label.
size_t sfit_profile_find_classes(const sfit_profile *profile);
// Refuses a label that holds measurements, or names that never recur.
sfit_status sfit_profile_check_classes(const sfit_profile *profile, size_t label,
                                       sfit_label_origin origin, const char *file,
                                       const sfit_warnings *warnings, sfit_error *error);

#define SFIT_WORD_NAMES "tokens token words word form"

#endif
