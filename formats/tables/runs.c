// SPDX-License-Identifier: GPL-3.0-or-later
// The layer for data.grouping `adjacent` and `first_row`. It sets the groups apart as if by blank
// lines, before data.where can remove the row that tells where one starts. With `first_row` it also
// fills in the cells that only a group's first row has.
#include "core/base/memory.h"
#include "formats/tables/layers.h"
#include "formats/text/spellings.h"

typedef struct watched {
  size_t column;
  size_t role;
  sfit_buffer last; // its last cell that was not empty
} watched;

typedef struct runs_state {
  watched *items;
  size_t count;
  size_t capacity;
  bool first_row;
} runs_state;

static sfit_status watch(sfit_sheet *sheet, size_t role, const sfit_value *name,
                         sfit_error *error) {
  runs_state *self = sheet->state;
  size_t column = SFIT_NONE;
  SFIT_TRY(sfit_sheet_find(sheet, name->text != NULL ? name->text : "", &column, error));
  if (column >= sheet->width) { // the roles say so, unless it is derived
    const sfit_value *derived =
        sfit_value_get(sheet->layer->derived, name->text != NULL ? name->text : "");
    return role == SFIT_ROLE_GROUP && derived != NULL
               ? SFIT_REFUSE(error, name->place,
                             "a derived group needs data.grouping: value; set that, or name a "
                             "column of the file")
               : SFIT_OK;
  }
  if (!SFIT_RESERVE(self->items, self->capacity, self->count + 1)) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  self->items[self->count++] = (watched){.column = column, .role = role};
  return SFIT_OK;
}

static sfit_status read_header(sfit_sheet *sheet, sfit_error *error) {
  runs_state *self = sheet->state;
  self->first_row = sfit_grouping_of(sheet->data) == SFIT_GROUPING_FIRST_ROW;
  SFIT_TRY(sfit_layer_copy_header(sheet, error));
  for (size_t role = SFIT_ROLE_GROUP; role < (self->first_row ? SFIT_ROLES : SFIT_ROLE_GROUP + 1);
       role++) {
    const sfit_value *names = sfit_value_get(sheet->data, sfit_role_keys[role]);
    for (size_t i = 0; i < sfit_entry_count(names); i++) {
      SFIT_TRY(watch(sheet, role, sfit_entry_at(names, i), error));
    }
  }
  return SFIT_OK;
}

static bool starts_group(const sfit_sheet *sheet) {
  const runs_state *self = sheet->state;
  for (size_t i = 0; i < self->count && self->items[i].role == SFIT_ROLE_GROUP; i++) {
    const sfit_buffer *last = &self->items[i].last;
    const sfit_span cell = sheet->cells[self->items[i].column];
    const sfit_span now = sfit_spellings_whole(cell);
    const sfit_span before =
        sfit_spellings_whole((sfit_span){sfit_buffer_text(last), last->length});
    if (self->first_row
            ? !sfit_sheet_is_missing(sheet, self->items[i].column)
            : now.length != before.length || memcmp(now.text, before.text, now.length) != 0) {
      return true;
    }
  }
  return false;
}

static sfit_status read_row(sfit_sheet *sheet, sfit_error *error) {
  runs_state *self = sheet->state;
  SFIT_TRY(sfit_layer_copy_next(sheet, error));
  if (sheet->row.text == NULL) {
    return SFIT_OK;
  }
  sheet->after_blank = starts_group(sheet);
  for (watched *own = self->items; own < self->items + self->count; own++) {
    sfit_span *cell = &sheet->cells[own->column];
    // A document's name may hold for many groups, but each has a weight of its own.
    if (!sfit_sheet_is_missing(sheet, own->column) ||
        (own->role == SFIT_ROLE_WEIGHT && sheet->after_blank)) {
      sfit_buffer_clear(&own->last);
      sfit_span_append(&own->last, *cell);
      SFIT_TRY(sfit_buffer_status(&own->last, error));
    } else if (self->first_row) {
      *cell = (sfit_span){sfit_buffer_text(&own->last), own->last.length};
    }
  }
  return SFIT_OK;
}

static void stop(sfit_sheet *sheet) {
  runs_state *self = sheet->state;
  for (size_t i = 0; i < self->count; i++) {
    sfit_buffer_free(&self->items[i].last);
  }
  free(self->items);
}

const sfit_sheet_format sfit_sheet_runs = {.state_bytes = sizeof(runs_state),
                                           .read_header = read_header,
                                           .read_row = read_row,
                                           .stop = stop};
