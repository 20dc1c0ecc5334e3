// SPDX-License-Identifier: GPL-3.0-or-later
// An item a line, in columns, and a blank line after each sequence.
#include "core/data/tags.h"
#include "formats/guess/tokens.h"
#include "formats/items/item_columns.h"
#include "formats/items/jsonl_line.h"

typedef struct conll {
  sfit_item_reader items;
  sfit_conll_syntax syntax;
  size_t width;      // of this file: the schema's, or one less with no labels; 0 until it is known
  size_t first_line; // where that was seen
  sfit_counts counts;
  // Of a file that is scored:
  size_t labelled_items;
  size_t new_labels; // the items after the first whose label the model lacks
  sfit_buffer title; // the first item's label, while that line may be a title
  size_t title_line;
} conll;

static sfit_status keep_sample(const sfit_schema_draft *draft, const sfit_sample *sample,
                               sfit_error *error) {
  const bool header = sfit_value_flag(draft->data, "header", false);
  sfit_conll_syntax syntax;
  sfit_profile profile;
  SFIT_TRY(sfit_conll_syntax_read(draft->data, &syntax, error));
  SFIT_TRY(sfit_profile_conll(sample, &syntax, header, &profile, error));
  const bool label_given = sfit_value_get(draft->data, "label") != NULL;
  sfit_status status = sfit_entry_default_index(draft->data, "label", profile.width - 1, error);
  if (status == SFIT_OK) {
    status = sfit_item_columns_keep(draft, &profile, header, error);
  }
  if (status == SFIT_OK) {
    status = sfit_conll_check(draft->data, sample, &syntax, &profile, label_given, error);
  }
  sfit_profile_free(&profile);
  return status;
}

static sfit_status make_schema(const sfit_schema_draft *draft, sfit_error *error) {
  sfit_sample sample;
  SFIT_TRY(sfit_sample_read(draft, &sample, error));
  const sfit_status status = keep_sample(draft, &sample, error);
  sfit_sample_free(&sample);
  return status;
}

static sfit_status start(sfit_reader *reader, sfit_error *error) {
  conll *self = reader->state;
  reader->counts = &self->counts;
  SFIT_TRY(sfit_conll_syntax_read(reader->schema->kept.data, &self->syntax, error));
  return sfit_item_reader_start(&self->items, reader, error);
}

static bool fits(const sfit_reader *reader, size_t count) {
  const conll *self = reader->state;
  const size_t width = reader->schema->width;
  return self->width != 0 ? count == self->width
                          : count == width || (reader->reading.gold_optional && count + 1 == width);
}

// The key that would make a line of the wrong width right.
static const char *width_cure(const sfit_reader *reader, const char *otherwise) {
  const conll *self = reader->state;
  const sfit_conll_syntax other = {.delimiter = self->syntax.delimiter == 0 ? '\t' : 0};
  if (sfit_span_trim(reader->line).text[0] == '#' && self->syntax.comment.length == 0) {
    return "set data.comment to \"#\" if it is a comment";
  }
  if (fits(reader, sfit_conll_split(&other, reader->line, NULL, 0))) {
    return other.delimiter != 0 ? "set data.delimiter to tab if a word may be blank or hold a space"
                                : "set data.delimiter to space if spaces split columns too";
  }
  return otherwise;
}

static sfit_status refuse_width(const sfit_reader *reader, size_t count, sfit_error *error) {
  const conll *self = reader->state;
  const sfit_place place = sfit_reader_place(reader, NULL);
  const char *plural = count == 1 ? "" : "s";
  if (self->width != 0) {
    return SFIT_REFUSE(error, place, "this line has %zu column%s, but line %zu has %zu; %s", count,
                       plural, self->first_line, self->width,
                       width_cure(reader, "every item needs the same columns"));
  }
  return SFIT_REFUSE(error, place,
                     "this line has %zu column%s, but the training file has %zu; %s. If it is a "
                     "title, remove it%s",
                     count, plural, reader->schema->width,
                     width_cure(reader, reader->reading.gold_optional
                                            ? "give the same columns, with or without the label"
                                            : "give the same columns, the label too"),
                     reader->reading.gold_optional ? "; if a sentence, give --input words" : "");
}

static bool is_known_label(const sfit_reader *reader, sfit_span text) {
  return sfit_names_find(&reader->data->vocabulary->labels, text.text, text.length) != SFIT_NO_ID;
}

// A file may be laid out unlike the training file, and still have the right number of columns.
static sfit_status check_first_item(const sfit_reader *reader, size_t count, sfit_error *error) {
  const conll *self = reader->state;
  const sfit_conll_syntax commented = {self->syntax.delimiter, sfit_span_of("#")};
  const sfit_span line = sfit_span_trim(reader->line);
  const char *space = memrchr(line.text, ' ', line.length);
  const sfit_span last = sfit_span_from(line, space != NULL ? (size_t)(space - line.text) + 1 : 0);
  if (count == 1 && space != NULL && is_known_label(reader, last)) {
    return SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                       "a space stands before the label, but data.delimiter is '%s'; split the "
                       "columns as the training file does",
                       sfit_value_text(reader->schema->kept.data, "delimiter", ""));
  }
  if (sfit_value_get(reader->schema->kept.data, "comment") == NULL &&
      sfit_conll_is_comment(&commented, line, true)) {
    return sfit_conll_refuse_comment(sfit_reader_place(reader, NULL), commented.comment, error);
  }
  return SFIT_OK;
}

// Spaces may split a line of JSON into just the right number of columns.
static sfit_status check_is_no_object(const sfit_reader *reader, sfit_error *error) {
  return reader->reading.gold_optional && sfit_jsonl_looks_like_object(reader->line)
             ? SFIT_REFUSE(error, sfit_reader_place(reader, NULL),
                           "this is a JSON object, not a line of columns; give --input jsonl")
             : SFIT_OK;
}

// The training file's header, which other files need not have.
static bool is_header(const sfit_reader *reader, size_t count) {
  const conll *self = reader->state;
  const sfit_value *names = self->items.names;
  for (size_t c = 0; names != NULL && c < count; c++) {
    const size_t column = c + (count < names->count && c >= reader->schema->label_column);
    if (!sfit_span_is(self->items.cells[c], names->items[column]->text)) {
      return false;
    }
  }
  // Where the words stand alone, a later `word` is one of them.
  return names != NULL && (count > 1 || self->width == 0);
}

// A file that is scored may have a title of its own, which would count as a mistake. Its word among
// the labels is none of the model's, and does not come again.
static void watch_for_title(sfit_reader *reader, sfit_span label) {
  conll *self = reader->state;
  const bool first = self->labelled_items++ == 0;
  if ((!first && self->title.length == 0) || is_known_label(reader, label) ||
      sfit_reader_is_unknown(reader, label)) {
    return;
  }
  if (first) {
    sfit_span_append(&self->title, label);
    self->title_line = reader->line_number;
    reader->failed |= self->title.failed;
  } else if (sfit_span_is(label, self->title.bytes)) {
    sfit_buffer_clear(&self->title);
  } else {
    self->new_labels++;
  }
}

static sfit_status check_title(const sfit_reader *reader, sfit_error *error) {
  const conll *self = reader->state;
  const sfit_names *labels = &reader->data->vocabulary->labels;
  const char *word = sfit_buffer_text(&self->title);
  if (self->title.length == 0 || labels->count == 0 || sfit_label_is_typed_tag(word) ||
      !(sfit_label_is_foreign(labels, sfit_span_of(word)) ||
        sfit_rare_labels_are_few(self->new_labels, self->labelled_items))) {
    return SFIT_OK;
  }
  return SFIT_REFUSE(error, ((sfit_place){sfit_lines_name(reader->lines), self->title_line, 0}),
                     "this line may be a title, since neither the model nor any other line has the "
                     "label '%.80s'; remove it or, if it is an item, put another sequence first",
                     word);
}

static sfit_status read_item(sfit_reader *reader, size_t count, sfit_error *error) {
  conll *self = reader->state;
  sfit_span *cells = self->items.cells;
  const size_t label = reader->schema->label_column;
  const bool labelled = count == reader->schema->width;
  SFIT_TRY(self->width == 0 ? check_is_no_object(reader, error) : SFIT_OK);
  if (!fits(reader, count)) {
    return refuse_width(reader, count, error);
  }
  const bool header = is_header(reader, count);
  if (self->width == 0) {
    SFIT_TRY(check_first_item(reader, count, error));
    self->width = count;
    self->first_line = reader->line_number;
  }
  if (header) {
    if (self->first_line == reader->line_number) {
      sfit_reader_keep(reader, sfit_span_trim(reader->saved), SFIT_PIECE_HEADER);
    } else {
      self->counts.of[SFIT_COUNT_REPEATED_HEADERS]++;
    }
    return SFIT_OK;
  }
  if (labelled && reader->reading.growing == NULL && !reader->reading.gold_optional) {
    watch_for_title(reader, cells[label]);
  }
  if (!labelled && count > label) {
    memmove(cells + label + 1, cells + label, (count - label) * sizeof *cells);
  }
  // The blank before a delimiter is a cell.
  sfit_span kept = sfit_span_trim(reader->saved);
  if (self->syntax.delimiter != 0) {
    kept = (sfit_span){reader->saved.text, (size_t)(kept.text - reader->saved.text) + kept.length};
  }
  return sfit_item_reader_add(&self->items, reader, labelled, kept, error);
}

// Where the file may have one column, a wide space alone on its line is a word, as in Japanese.
static sfit_span present_line(const sfit_reader *reader) {
  const conll *self = reader->state;
  const bool single =
      reader->reading.gold_optional && reader->schema->width == 2 && self->width != 2;
  return single && reader->line.length == 0 ? reader->saved : reader->line;
}

// A line that ends in the delimiter may have an empty label there.
static size_t split_line(const sfit_reader *reader, sfit_span line) {
  const conll *self = reader->state;
  const size_t width = reader->schema->width;
  const size_t count = sfit_conll_split(&self->syntax, line, self->items.cells, width);
  if (self->syntax.delimiter != 0 && count + 1 == width && count == reader->schema->label_column &&
      self->width != count && line.text[line.length - 1] == self->syntax.delimiter) {
    self->items.cells[count] = sfit_span_from(line, line.length);
    return width;
  }
  return count;
}

static sfit_status next(sfit_reader *reader, sfit_error *error) {
  conll *self = reader->state;
  for (;;) {
    SFIT_TRY(sfit_reader_line(reader, error));
    const sfit_span line = present_line(reader);
    const size_t count = split_line(reader, line);
    if (count > 0 && self->syntax.comment.length > 0 &&
        sfit_conll_is_comment(&self->syntax, line, fits(reader, count))) {
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
    } else if (count > 0 && !sfit_conll_starts_document(self->items.cells[0])) {
      SFIT_TRY(read_item(reader, count, error));
    } else if (reader->record.items > 0 || reader->ended) {
      SFIT_TRY(reader->ended ? check_title(reader, error) : SFIT_OK);
      reader->held = count > 0;
      sfit_expander_finish(&self->items.expander, reader);
      return sfit_reader_end_sequence(reader, error);
    } else if (count > 0) {
      sfit_reader_keep(reader, reader->saved, SFIT_PIECE_TEXT);
      sfit_reader_keep(reader, sfit_span_of(""), SFIT_PIECE_TEXT);
    }
  }
}

static void stop(sfit_reader *reader) {
  conll *self = reader->state;
  sfit_item_reader_free(&self->items);
  sfit_buffer_free(&self->title);
}

static char separator_of(const sfit_reader *reader, sfit_span line) {
  const char delimiter = ((const conll *)reader->state)->syntax.delimiter;
  if (delimiter != 0) {
    return delimiter;
  }
  return sfit_span_has(line, '\t') ? '\t' : ' ';
}

static void write_item(const sfit_reader *reader, sfit_span line, const sfit_added_cells *added,
                       sfit_buffer *text) {
  const conll *self = reader->state;
  const char separator = separator_of(reader, line);
  sfit_span_append(text, line);
  if (separator == '\t' && sfit_conll_split(&self->syntax, line, NULL, 0) < self->width) {
    sfit_buffer_add_byte(text, separator); // an empty label keeps its place
  }
  sfit_buffer_add_byte(text, separator);
  sfit_added_append(added, separator, text);
}

static void write_header(const sfit_reader *reader, sfit_span header, const sfit_added_cells *added,
                         sfit_buffer *text) {
  const char separator = separator_of(reader, header);
  sfit_span_append(text, header);
  sfit_buffer_print(text, "%cpredicted", separator);
  if (added->probabilities != NULL) {
    sfit_buffer_print(text, "%cprobability", separator);
  }
}

static sfit_span word(const sfit_reader *reader, sfit_span line) {
  const conll *self = reader->state;
  const size_t words = self->items.words;
  const bool shifted = self->width < reader->schema->width && words > reader->schema->label_column;
  sfit_span cell = {"", 0};
  for (size_t c = 0; c + shifted <= words && line.length > 0; c++) {
    cell = sfit_conll_take_cell(&self->syntax, &line);
  }
  return cell;
}

static const sfit_option options[] = {
    {.name = "delimiter",
     .type = SFIT_OPTION_TEXT,
     .help = "tab or one character, so that a word may be blank or hold a space (space: any run of "
             "spaces and tabs)"},
    {.name = "comment",
     .type = SFIT_OPTION_TEXT,
     .help = "the text that starts a comment line, such as \"#\", or none"},
    {.name = "header", .type = SFIT_OPTION_FLAG, .help = "the first line names the columns"},
    {0},
};

const sfit_file_format sfit_format_conll = {
    .info = {"conll",
             "an item a line in columns, read by CRF++ templates; a blank line ends a sequence",
             options},
    .extensions = "conll iob iob2 bio",
    .extension = "txt",
    .keys = "label weight cluster fold templates preset tokens columns",
    .make_schema = make_schema,
    .load = sfit_item_columns_load,
    .describe = sfit_tokens_describe,
    .state_bytes = sizeof(conll),
    .start = start,
    .next = next,
    .stop = stop,
    .write = write_item,
    .write_header = write_header,
    .word = word,
};
