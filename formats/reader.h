// SPDX-License-Identifier: GPL-3.0-or-later
// Reads a file into examples, and writes it back with predictions.
#ifndef SFIT_FORMATS_READER_H
#define SFIT_FORMATS_READER_H

#include "core/base/team.h"
#include "core/data/dataset.h"
#include "formats/counts.h"
#include "formats/schema.h"
#include "formats/text/lines.h"

typedef struct sfit_reading {
  const sfit_schema *schema;
  const char *path;        // "-" is standard input
  const sfit_value *files; // in place of `path`: a setting that is a path, or a list of them
  sfit_span memory;        // if its text is not null, it is read, and `path` is only its name
  const char *encoding;    // of a model's input; null for the schema's
  // Not null for training data: the zeroed vocabulary that takes in the task, the sources and every
  // name. Else the data set's vocabulary is a model's, and attributes that it lacks are ignored.
  sfit_vocabulary *growing;
  bool gold_optional; // a file with no labels is fine, and its gold values are SFIT_UNKNOWN
  bool summed; // though labels are optional, a result depends on all the examples, as a share does
  bool keep_text; // for sfit_reader_write and sfit_reader_item_text
  bool
      warns_of_counts; // with no summary to say so, warn of examples left out and numbers filled in
  int threads;         // that may expand templates. The result is the same for any number
  // Every member reads the whole file and keeps only its share, balanced by work. No sum is made.
  const sfit_team *team;
  // If not null, says by its number whether an example is needed. A table with groups, which comes
  // in one piece, then holds no others.
  bool (*needs)(const void *context, size_t index);
  const void *context;
  // For a table, if not null: a map from columns to expressions that replace their cells, as for a
  // scenario. They apply in turn, after data.where, and derived columns follow them. In a wide file
  // a column may be an attribute. A map from candidates to expressions changes their rows alone:
  // cost: {metro: 1.2 * cost}. What was chosen may be unavailable afterwards, and becomes unknown.
  const sfit_value *changes;
  const sfit_warnings *warnings;
} sfit_reading;

typedef struct sfit_reader sfit_reader;

sfit_status sfit_reader_open(const sfit_reading *reading, sfit_reader **reader, sfit_error *error);
void sfit_reader_close(sfit_reader *reader);

// Clears `data` and reads the next examples, until they have `items` items or more; SIZE_MAX reads
// all. Short of that, it stops after any example rather than wait for a pipe. The file has ended
// when data->count is 0. A table whose groups may be scattered comes in one piece. A file with no
// example at all is refused.
sfit_status sfit_reader_read(sfit_reader *reader, size_t items, sfit_dataset *data,
                             sfit_error *error);

// XXH3 of the file's bytes after gunzip, once it has been read to its end.
uint64_t sfit_reader_hash(const sfit_reader *reader);

// What was left out of the file so far, or was missing in it.
sfit_counts sfit_reader_counts(const sfit_reader *reader);

// For a table that was read with changes: whether they went to each candidate's own row, and not to
// a row that holds a whole example.
bool sfit_reader_changes_candidates(const sfit_reader *reader);

// Appends the examples last read, in the file's own layout and order and as UTF-8, with a
// prediction added to each item, label or candidate. `outputs` is laid out like data->gold.
// `probabilities`, if not null, adds a field for each of those cells: [data->item_count][cells].
// `member`, if not null, is [data->count] and says which examples to write.
void sfit_reader_write(sfit_reader *reader, const sfit_dataset *data, const bool *member,
                       const int32_t *outputs, const double *probabilities, sfit_buffer *text);

// Appends what a person would call an item of the examples last read: its word, or nothing.
void sfit_reader_item_text(const sfit_reader *reader, size_t example, size_t item,
                           sfit_buffer *text);

#endif
