// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/expander.h"

#include "formats/templates/segment_rows.h"

enum { BYTES_PER_VALUE = 64 }; // in a dictionary, besides its text

void sfit_expander_free(sfit_expander *expander) {
  sfit_row_maker_free(&expander->maker);
  sfit_tracks_free(&expander->tracks);
}

static sfit_status start(sfit_expander *expander, sfit_reader *reader, sfit_error *error) {
  SFIT_TRY(sfit_tracks_start(&expander->tracks, &reader->schema->templates, error));
  return sfit_row_maker_start(&expander->maker, reader, &expander->tracks)
             ? SFIT_OK
             : SFIT_OUT_OF_MEMORY(error);
}

sfit_status sfit_expander_add(sfit_expander *expander, sfit_reader *reader, const sfit_span *cells,
                              size_t line, sfit_error *error) {
  if (reader->reading.growing == NULL && sfit_blank_columns_watch(&reader->blank)) {
    reader->failed |= !sfit_blank_columns_add(&reader->blank, &reader->schema->templates, cells);
  }
  if (reader->failed) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  const sfit_status status =
      expander->maker.memo.pages == NULL ? start(expander, reader, error) : SFIT_OK;
  if (status != SFIT_OK) {
    sfit_expander_free(expander);
    return status;
  }
  const sfit_place place = {sfit_lines_name(reader->lines), line, 0};
  return sfit_tracks_add(&expander->tracks, cells, &place, error);
}

// Ends the rows of numbers of all items before `item`.
static bool end_numbers(sfit_rows *numbers, size_t item) {
  bool whole = true;
  while (whole && numbers->count < item) {
    whole = sfit_rows_end(numbers);
  }
  return whole;
}

void sfit_expander_add_number(sfit_expander *expander, sfit_reader *reader, uint32_t id,
                              double value) {
  if (!reader->failed && id != SFIT_NO_ID) {
    reader->failed = !end_numbers(&expander->maker.numbers, expander->tracks.items - 1) ||
                     !sfit_rows_add(&expander->maker.numbers, &id, &value, 1);
  }
}

static size_t remembered_bytes(const sfit_expander *expander) {
  size_t bytes = sfit_memo_bytes(&expander->maker.memo);
  for (size_t v = 0; v < expander->tracks.templates->view_count; v++) {
    const sfit_names *values = &expander->tracks.tracks[v].values;
    bytes += values->text.length + values->count * BYTES_PER_VALUE;
  }
  return bytes;
}

// Rows that are taken back again, as in a table or on a team, cannot wait. Nor can numbers.
static bool may_wait(const sfit_expander *expander, const sfit_reader *reader) {
  return reader->reading.threads > 1 && !reader->schema->format->tabular &&
         sfit_team_size(reader->reading.team) == 1 && !reader->schema->templates.numeric &&
         expander->maker.numbers.entries == 0 &&
         reader->data->rows[SFIT_SOURCE_ITEM].values == NULL && expander->tracks.items < UINT32_MAX;
}

void sfit_expander_finish(sfit_expander *expander, sfit_reader *reader) {
  const sfit_templates *templates = &reader->schema->templates;
  if (reader->failed || expander->tracks.items == 0) {
    return;
  }
  if (expander->maker.numbers.entries > 0 &&
      !end_numbers(&expander->maker.numbers, expander->tracks.items)) {
    reader->failed = true;
    return;
  }
  if (!sfit_tracks_close(&expander->tracks)) {
    reader->failed = true;
    return;
  }
  if (may_wait(expander, reader)) {
    sfit_queue_add(&reader->queue, &expander->tracks, reader);
  } else {
    sfit_queue_flush(&reader->queue, reader);
    sfit_row_maker_add(&expander->maker);
  }
  if ((templates->sources >> SFIT_SOURCE_SEGMENT & 1U) != 0) {
    sfit_segment_rows_add(&expander->tracks, reader);
  }
  expander->tracks.items = 0;
  expander->maker.numbers.count = expander->maker.numbers.entries = 0;
  if (reader->ended || remembered_bytes(expander) > SFIT_MOST_REMEMBERED_BYTES) {
    sfit_queue_flush(&reader->queue, reader);
    sfit_queue_free(&reader->queue);
    sfit_expander_free(expander);
  }
}
