// SPDX-License-Identifier: GPL-3.0-or-later
// A reader's state, and the steps by which a format turns lines into examples. Private to formats/.
#ifndef SFIT_FORMATS_READING_H
#define SFIT_FORMATS_READING_H

#include "core/base/memory.h"
#include "formats/format.h"
#include "formats/shifted_labels.h"
#include "formats/templates/blank.h"
#include "formats/templates/queue.h"
#include "formats/text/spellings.h"

#define SFIT_BIAS_NAME "(bias)"

typedef enum sfit_piece_kind {
  SFIT_PIECE_TEXT,     // written back as it is
  SFIT_PIECE_HEADER,   // gains the names of the added fields
  SFIT_PIECE_ITEM,     // gains a prediction
  SFIT_PIECE_LEFT_OUT, // a table's row that is in no example, and gains empty cells
} sfit_piece_kind;

// A line that is kept for writing back.
typedef struct sfit_piece {
  size_t end; // in the reader's `text`, where the next one starts
  size_t example;
  size_t item; // of other text, the next item; SFIT_NONE for a candidate that is not available
  sfit_piece_kind kind;
} sfit_piece;

// What an example may have besides its labels.
enum { SFIT_FACT_WEIGHT, SFIT_FACT_CLUSTER, SFIT_FACT_FOLD, SFIT_FACTS };
extern const char *const sfit_fact_keys[SFIT_FACTS];

// The kinds of name that are watched for second spellings.
typedef enum sfit_naming {
  SFIT_NAMING_LABEL,
  SFIT_NAMING_CATEGORY,
  SFIT_NAMING_CLUSTER,
  SFIT_NAMINGS
} sfit_naming;

struct sfit_reader {
  sfit_reading reading;
  const sfit_schema *schema;
  sfit_source source; // the task's own
  void *state;        // the format's
  sfit_dataset *data; // the one being filled

  sfit_lines *lines;
  sfit_span line;  // composed; empty at the file's end
  sfit_span saved; // the same line as the file has it, for writing back
  size_t line_number;
  bool held; // the next line is this one again
  bool started;
  bool ended;
  bool task_warned;
  bool failed; // an allocation did

  size_t total;  // examples so far, on the whole team
  size_t *loads; // [team size], the items that each member was given
  uint32_t bias; // the attribute that every row gets, or SFIT_NO_ID

  const sfit_counts *counts; // the format's; null if it leaves nothing out
  sfit_spellings spellings[SFIT_NAMINGS];
  bool misspelt[SFIT_NAMINGS]; // a warning was given
  sfit_sequence_queue queue;   // empty between two reads
  sfit_blank_columns blank;
  sfit_shifted_labels shifted;
  sfit_place *label_places; // [label_place_count]: where each label first stands, or the line 0
  size_t label_place_count;
  size_t label_places_capacity;
  bool grouped; // some example had several items

  sfit_record record;  // the open example
  size_t cell_count;   // of an item
  int32_t *item_cells; // [cell_count], room for one item's
  int32_t *cells;      // [record.items][cell_count], its gold cells
  size_t *item_lines;  // [record.items]
  int32_t *output;
  size_t cells_capacity;
  size_t item_lines_capacity;
  size_t output_capacity;

  uint32_t *ids; // the open row
  double *values;
  size_t entries;
  size_t ids_capacity;
  size_t values_capacity;

  sfit_buffer text;
  sfit_piece *pieces;
  size_t piece_count;
  size_t pieces_capacity;
};

// Moves to the next line, and sets `ended` if there is none.
sfit_status sfit_reader_line(sfit_reader *reader, sfit_error *error);
// The place of a byte of the present line or, for null, of the line.
sfit_place sfit_reader_place(const sfit_reader *reader, const char *at);

// An attribute's number, or SFIT_NO_ID if it is to be ignored. Hashing first lets lookups overlap.
uint32_t sfit_reader_attribute(sfit_reader *reader, sfit_span name, sfit_attribute_kind kind);
uint32_t sfit_reader_hashed(sfit_reader *reader, sfit_source source, sfit_span name, uint32_t hash,
                            sfit_attribute_kind kind);

static inline uint32_t sfit_reader_hash_name(const sfit_reader *reader, sfit_source source,
                                             sfit_span name) {
  const sfit_names *names = &reader->data->vocabulary->attributes[source].names;
  return sfit_names_hash(names, name.text, name.length);
}

// Adds to the open row.
static inline void sfit_reader_put(sfit_reader *reader, uint32_t id, double value) {
  if (!SFIT_RESERVE(reader->ids, reader->ids_capacity, reader->entries + 1) ||
      !SFIT_RESERVE(reader->values, reader->values_capacity, reader->entries + 1)) {
    reader->failed = true;
    return;
  }
  reader->ids[reader->entries] = id;
  reader->values[reader->entries] = value;
  reader->entries += id != SFIT_NO_ID;
}

// Moves the open row to `rows` or, if that is null, drops it.
void sfit_reader_end_row(sfit_reader *reader, sfit_rows *rows);

// Whether a gold cell says "not known": by data.unknown, or by being empty where gold is optional.
bool sfit_reader_is_unknown(const sfit_reader *reader, sfit_span cell);
// Changes a name to the spelling to use (spellings.h). If it has a rival, a table stops and any
// other file gets a warning. `known` is the same dictionary for each naming.
sfit_status sfit_reader_respell(sfit_reader *reader, sfit_naming naming, const sfit_names *known,
                                sfit_span *name, sfit_error *error);
// A label's or a candidate's number.
uint32_t sfit_reader_name_label(sfit_reader *reader, sfit_span name);
// Refuses a label that data.labels lacks, unless the file is one to predict.
sfit_status sfit_reader_check_listed(const sfit_reader *reader, sfit_span name, sfit_error *error);
// The number that a SFIT_GOLD_LABEL cell is handed over as.
sfit_status sfit_reader_label(sfit_reader *reader, sfit_span cell, int32_t *gold,
                              sfit_error *error);

// Sets a record's weight, cluster and fold from one of its rows. Those of later rows must agree. A
// null name is absent.
sfit_status sfit_reader_facts(sfit_reader *reader, double weight, sfit_span cluster, sfit_span fold,
                              bool first, sfit_record *record, sfit_error *error);

// Keeps a line, if text is kept at all. The first is for the open example's next item.
void sfit_reader_keep(sfit_reader *reader, sfit_span line, sfit_piece_kind kind);
void sfit_reader_keep_for(sfit_reader *reader, sfit_span line, sfit_piece piece);

// Adds the present line to the open example as an item, with its [cell_count] gold cells.
void sfit_reader_add_item(sfit_reader *reader, sfit_span line, const int32_t *cells);
// For a format that gathers whole examples itself: sets the cells of each item, and then adds the
// example, whose rows are in the data set. `candidates` may be null.
void sfit_reader_set_cells(sfit_reader *reader, size_t item, size_t line, const int32_t *cells);
sfit_status sfit_reader_add_example(sfit_reader *reader, sfit_record record, const char *group,
                                    const uint32_t *candidates, sfit_error *error);
// Takes the last rows out of the data set again: those of an example with so many items.
void sfit_reader_take_back_rows(sfit_reader *reader, size_t items);
// The member with the least work so far.
size_t sfit_reader_idlest(const sfit_reader *reader);
// Closes the open example, if it has items, once its rows are in the data set. Another member's is
// taken out again.
sfit_status sfit_reader_end_example(sfit_reader *reader, sfit_error *error);
// The same, in a format that puts a blank line after it.
sfit_status sfit_reader_end_sequence(sfit_reader *reader, sfit_error *error);

// Room for a value or a probability as text.
typedef struct sfit_field {
  char text[32];
} sfit_field;

sfit_span sfit_added_value(const sfit_added_cells *added, size_t index, sfit_field *room);
sfit_span sfit_added_probability(const sfit_added_cells *added, size_t index, sfit_field *room);
// Appends the first value, and after the separator any probability.
void sfit_added_append(const sfit_added_cells *added, char separator, sfit_buffer *text);

#endif
