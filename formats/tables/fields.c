// SPDX-License-Identifier: GPL-3.0-or-later
// The columns that predictions add to a table.
#include "core/base/number.h"
#include "formats/tables/table.h"

// Null unless the file is wide.
static const sfit_value *wide_candidates(const sfit_reader *reader) {
  return sfit_value_get(reader->schema->kept.data, "candidates");
}

size_t sfit_table_field_count(const sfit_reader *reader, const sfit_added_cells *added) {
  const sfit_value *candidates = wide_candidates(reader);
  const size_t probabilities = candidates != NULL ? candidates->count : added->count;
  return added->count + (added->probabilities != NULL ? probabilities : 0);
}

sfit_span sfit_table_field_name(const sfit_reader *reader, const sfit_added_cells *added,
                                size_t field, sfit_buffer *room) {
  sfit_sheet *file = &((sfit_table_state *)reader->state)->file;
  const sfit_value *candidates = wide_candidates(reader);
  sfit_buffer_clear(room);
  sfit_buffer_add_text(room, field < added->count ? "predicted" : "probability");
  if (reader->schema->task->labels == SFIT_LABELS_VARIABLES) {
    sfit_buffer_print(room, "_%s", sfit_dataset_label(added->data, field % added->count));
  } else if (candidates != NULL && field >= added->count) {
    sfit_buffer_print(room, "_%s", candidates->items[field - added->count]->key);
  }
  const size_t length = room->length;
  for (size_t copy = 2; !room->failed; copy++) {
    size_t column = SFIT_NONE;
    room->failed = sfit_sheet_find(file, sfit_buffer_text(room), &column, NULL) != SFIT_OK;
    if (column == SFIT_NONE) {
      break;
    }
    room->length = length;
    sfit_buffer_print(room, "_%zu", copy);
  }
  return sfit_span_of(sfit_buffer_text(room));
}

static const char *candidate_name(sfit_output output, size_t item) {
  const sfit_dataset *data = output.data;
  return sfit_dataset_label(data, data->candidates[sfit_output_record(output)->first_item + item]);
}

// A wide file's line is kept as its example's first item, and stands for all of them.
static sfit_span wide_value(const sfit_value *candidates, const sfit_added_cells *added,
                            size_t field, sfit_field *room) {
  const sfit_output output = added->output;
  if (field == 0) {
    const char *name =
        output.values[0] >= 0 ? candidate_name(output, (size_t)output.values[0]) : "";
    const sfit_value *chosen = sfit_value_get(candidates, name);
    return sfit_span_of(chosen != NULL ? sfit_wide_code(chosen) : sfit_sheet_gap);
  }
  for (size_t item = 0; item < sfit_output_record(output)->items; item++) {
    if (strcmp(candidate_name(output, item), candidates->items[field - 1]->key) == 0) {
      return sfit_added_probability(added, item, room);
    }
  }
  *room = (sfit_field){"0"}; // not available
  return sfit_span_of(room->text);
}

sfit_span sfit_table_field_value(const sfit_reader *reader, const sfit_added_cells *added,
                                 size_t field, sfit_field *room) {
  const sfit_value *candidates = wide_candidates(reader);
  if (added->values == NULL) {
    return (sfit_span){sfit_sheet_gap, 0};
  }
  if (candidates != NULL) {
    return wide_value(candidates, added, field, room);
  }
  if (field >= added->count) {
    return sfit_added_probability(added, field - added->count, room);
  }
  return added->values[field] >= 0 ? sfit_added_value(added, field, room)
                                   : sfit_span_of(sfit_sheet_gap);
}
