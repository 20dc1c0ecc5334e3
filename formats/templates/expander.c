// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/expander.h"

#include "formats/templates/segment_rows.h"
#include "formats/templates/vector_rows.h"

enum {
  BLOCK_ROWS = 128,
  // What is remembered is dropped at this size, so a stream of any length takes bounded memory.
  MOST_REMEMBERED_BYTES = 1 << 26,
  BYTES_PER_VALUE = 64, // in a dictionary, besides its text
  OFFSETS = 2 * SFIT_MAX_TREE_ITEMS + 1,
};

void sfit_expander_free(sfit_expander *expander) {
  sfit_memo_free(&expander->memo);
  sfit_tracks_free(&expander->tracks);
  sfit_rows_free(&expander->numbers);
  free(expander->grid);
  free(expander->geometry);
  *expander = (sfit_expander){0};
}

static sfit_status start(sfit_expander *expander, sfit_reader *reader, sfit_error *error) {
  const sfit_templates *templates = &reader->schema->templates;
  if (templates->arcs) {
    expander->geometry = sfit_allocate(OFFSETS, 2 * sizeof *expander->geometry);
    if (expander->geometry == NULL) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    for (ptrdiff_t i = 0; i < OFFSETS; i++) {
      expander->geometry[i] = sfit_arc_direction(i - SFIT_MAX_TREE_ITEMS);
      expander->geometry[OFFSETS + i] = sfit_arc_distance(i - SFIT_MAX_TREE_ITEMS);
    }
  }
  SFIT_TRY(sfit_tracks_start(&expander->tracks, templates, error));
  return sfit_memo_start(&expander->memo, reader, &expander->tracks) ? SFIT_OK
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
      expander->memo.pages == NULL ? start(expander, reader, error) : SFIT_OK;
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
    reader->failed = !end_numbers(&expander->numbers, expander->tracks.items - 1) ||
                     !sfit_rows_add(&expander->numbers, &id, &value, 1);
  }
}

static bool add_numbers(const sfit_rows *numbers, size_t item, sfit_rows *rows) {
  const size_t start = numbers->starts[item];
  return sfit_rows_add(rows, numbers->ids + start,
                       numbers->values != NULL ? numbers->values + start : NULL,
                       numbers->starts[item + 1] - start);
}

// The cells that a template takes in a row of the grid.
static size_t template_width(const sfit_template *template, sfit_source source) {
  if (template->source != source || template->kind == SFIT_ATTRIBUTE_DIMENSION) {
    return 0;
  }
  return source == SFIT_SOURCE_ARC && sfit_template_between(template) != NULL ? SFIT_MAX_BETWEEN
                                                                              : 1;
}

// The first cell is for the bias.
static size_t grid_width(const sfit_templates *templates, sfit_source source) {
  size_t width = 1;
  for (size_t t = 0; t < templates->count; t++) {
    width += template_width(&templates->items[t], source);
  }
  return width;
}

static bool clear_grid(sfit_expander *expander, size_t rows, size_t width, uint32_t bias) {
  if (!SFIT_RESERVE(expander->grid, expander->grid_capacity, rows * width)) {
    expander->memo.reader->failed = true;
    return false;
  }
  memset(expander->grid, 0xff, rows * width * sizeof *expander->grid); // SFIT_NO_ID
  for (size_t r = 0; r < rows; r++) {
    expander->grid[r * width] = bias;
  }
  return true;
}

// Moves the attributes with a %value from an item's row of the grid to the open row.
static bool add_values(const sfit_tracks *tracks, sfit_source source, size_t item, uint32_t *row,
                       sfit_rows *rows) {
  const sfit_templates *templates = tracks->templates;
  uint32_t *cell = row + 1;
  for (const sfit_template *t = templates->items; t < templates->items + templates->count; t++) {
    if (t->source == source && t->kind == SFIT_ATTRIBUTE_NUMBER) {
      const double value = sfit_tracks_number(tracks, &t->numbers, item);
      if (!sfit_rows_add(rows, cell, &value, *cell != SFIT_NO_ID)) {
        return false;
      }
      *cell = SFIT_NO_ID;
    }
    cell += template_width(t, source);
  }
  return true;
}

// `first` is the item of the first row.
static void add_rows(sfit_expander *expander, sfit_source source, size_t first, size_t count,
                     size_t width) {
  const bool numbers = source == SFIT_SOURCE_ITEM && expander->numbers.entries > 0;
  sfit_reader *reader = expander->memo.reader;
  sfit_rows *rows = &reader->data->rows[source];
  sfit_memo_resolve(&expander->memo);
  if (!numbers && !expander->tracks.templates->numeric && rows->values == NULL) {
    reader->failed = reader->failed || !sfit_rows_add_grid(rows, expander->grid, count, width);
    return;
  }
  for (size_t r = 0; r < count && !reader->failed; r++) {
    uint32_t *row = expander->grid + r * width;
    if (expander->tracks.templates->numeric &&
        !add_values(&expander->tracks, source, first + r, row, rows)) {
      reader->failed = true;
      return;
    }
    size_t kept = 0;
    for (size_t c = 0; c < width; c++) {
      const uint32_t id = row[c];
      row[kept] = id;
      kept += id != SFIT_NO_ID;
    }
    reader->failed = !sfit_rows_add(rows, row, NULL, kept) ||
                     (numbers && !add_numbers(&expander->numbers, first + r, rows)) ||
                     !sfit_rows_end(rows);
  }
}

// A step's offsets count from its later item, so its rows start at item 1.
static void expand_items(sfit_expander *expander, sfit_source source, uint32_t bias) {
  const sfit_tracks *tracks = &expander->tracks;
  const sfit_templates *templates = tracks->templates;
  const size_t width = grid_width(templates, source);
  sfit_reader *reader = expander->memo.reader;
  if (templates->numeric) {
    sfit_vector_rows_start(reader, source);
  }
  for (size_t first = source == SFIT_SOURCE_STEP; first < tracks->items; first += BLOCK_ROWS) {
    const size_t rows = sfit_min(BLOCK_ROWS, tracks->items - first);
    if (!clear_grid(expander, rows, width, bias)) {
      return;
    }
    uint32_t *found = expander->grid + 1;
    for (size_t t = 0; t < templates->count; t++) {
      const sfit_template *template = &templates->items[t];
      if (template_width(template, source) == 0) {
        continue;
      }
      sfit_operand operands[SFIT_MAX_MACROS];
      for (size_t m = 0; m < template->macro_count; m++) {
        const sfit_macro *macro = &template->macros[m];
        operands[m] = (sfit_operand){sfit_tracks_at(tracks, macro, first), !macro->absolute};
      }
      sfit_memo_ask(&expander->memo, t, operands, rows, found++, width);
    }
    add_rows(expander, source, first, rows, width);
    if (templates->numeric && !reader->failed) {
      sfit_vector_rows_fill(tracks, source, first, rows, &reader->data->rows[source]);
    }
  }
}

// Arcs to one dependent, from a run of heads, for one template.
typedef struct arcs {
  size_t template;
  size_t dependent;
  size_t head; // the first, numbered as in a tree: 0 is the root, and i + 1 is item i
  size_t count;
  const uint32_t *between; // if not null, the run is over these values instead, with one head
} arcs;

static sfit_operand arc_operand(const sfit_expander *expander, const sfit_macro *macro, arcs run) {
  const sfit_tracks *tracks = &expander->tracks;
  const size_t stride = run.between == NULL;
  if (macro->kind == SFIT_MACRO_ITEM) {
    return (sfit_operand){sfit_tracks_at(tracks, macro, run.dependent), 0};
  }
  if (macro->kind == SFIT_MACRO_HEAD) {
    return (sfit_operand){run.head == 0 ? &tracks->tracks[macro->view].root
                                        : sfit_tracks_at(tracks, macro, run.head - 1),
                          stride && !macro->absolute};
  }
  if (macro->kind == SFIT_MACRO_BETWEEN) {
    return (sfit_operand){run.between, 1};
  }
  const size_t offset = SFIT_MAX_TREE_ITEMS + (run.head == 0 ? 0 : run.head - 1 - run.dependent);
  const size_t table = macro->kind == SFIT_MACRO_DISTANCE ? OFFSETS : 0;
  return (sfit_operand){expander->geometry + table + offset, stride};
}

// `found` is the template's cell in the root's row.
static void ask_arcs(sfit_expander *expander, arcs run, uint32_t *found, size_t width) {
  const sfit_template *template = &expander->tracks.templates->items[run.template];
  if (run.count == 0) {
    return;
  }
  sfit_operand operands[SFIT_MAX_MACROS];
  for (size_t m = 0; m < template->macro_count; m++) {
    operands[m] = arc_operand(expander, &template->macros[m], run);
  }
  sfit_memo_ask(&expander->memo, run.template, operands, run.count, found + run.head * width,
                run.between != NULL ? 1 : width);
}

// Walks away from the dependent, gathering the distinct values that it passes.
static void ask_between(sfit_expander *expander, size_t t, size_t dependent, bool rightward,
                        uint32_t *found, size_t width) {
  const sfit_tracks *tracks = &expander->tracks;
  const sfit_macro *macro = sfit_template_between(&tracks->templates->items[t]);
  const size_t steps = rightward ? tracks->items - 1 - dependent : dependent;
  uint32_t passed[SFIT_MAX_BETWEEN];
  size_t count = 0;
  for (size_t step = 1; step <= steps; step++) {
    const size_t item = rightward ? dependent + step : dependent - step;
    ask_arcs(expander, (arcs){t, dependent, item + 1, count, passed}, found, width);
    const uint32_t value = *sfit_tracks_at(tracks, macro, item);
    size_t i = 0;
    while (i < count && passed[i] != value) {
      i++;
    }
    if (i == count && count < SFIT_MAX_BETWEEN) {
      passed[count++] = value;
    }
  }
}

static void expand_arcs(sfit_expander *expander, uint32_t bias) {
  const sfit_templates *templates = expander->tracks.templates;
  const size_t items = expander->tracks.items;
  const size_t width = grid_width(templates, SFIT_SOURCE_ARC);
  for (size_t d = 0; d < items && clear_grid(expander, items + 1, width, bias); d++) {
    expander->grid[(d + 1) * width] = SFIT_NO_ID; // no word is its own head
    uint32_t *found = expander->grid + 1;
    for (size_t t = 0; t < templates->count; t++) {
      if (templates->items[t].source != SFIT_SOURCE_ARC) {
        continue;
      }
      if (sfit_template_between(&templates->items[t]) != NULL) {
        ask_between(expander, t, d, false, found, width);
        ask_between(expander, t, d, true, found, width);
      } else {
        ask_arcs(expander, (arcs){t, d, 0, 1, NULL}, found, width);
        ask_arcs(expander, (arcs){t, d, 1, d, NULL}, found, width);
        ask_arcs(expander, (arcs){t, d, d + 2, items - 1 - d, NULL}, found, width);
      }
      found += template_width(&templates->items[t], SFIT_SOURCE_ARC);
    }
    add_rows(expander, SFIT_SOURCE_ARC, 0, items + 1, width);
    if (expander->memo.reader->failed) {
      return;
    }
  }
}

static size_t remembered_bytes(const sfit_expander *expander) {
  size_t bytes = sfit_memo_bytes(&expander->memo);
  for (size_t v = 0; v < expander->tracks.templates->view_count; v++) {
    const sfit_names *values = &expander->tracks.tracks[v].values;
    bytes += values->text.length + values->count * BYTES_PER_VALUE;
  }
  return bytes;
}

void sfit_expander_finish(sfit_expander *expander, sfit_reader *reader) {
  const sfit_templates *templates = &reader->schema->templates;
  if (reader->failed || expander->tracks.items == 0) {
    return;
  }
  if (expander->numbers.entries > 0 && !end_numbers(&expander->numbers, expander->tracks.items)) {
    reader->failed = true;
    return;
  }
  if (!sfit_tracks_close(&expander->tracks)) {
    reader->failed = true;
    return;
  }
  if (templates->arcs) {
    expand_arcs(expander, reader->bias);
  }
  if (!templates->arcs || templates->relations) {
    expand_items(expander, SFIT_SOURCE_ITEM, templates->arcs ? SFIT_NO_ID : reader->bias);
  }
  if ((templates->sources >> SFIT_SOURCE_STEP & 1U) != 0) {
    expand_items(expander, SFIT_SOURCE_STEP, SFIT_NO_ID);
  }
  if ((templates->sources >> SFIT_SOURCE_SEGMENT & 1U) != 0) {
    sfit_segment_rows_add(&expander->tracks, reader);
  }
  expander->tracks.items = 0;
  expander->numbers.count = expander->numbers.entries = 0;
  if (reader->ended || remembered_bytes(expander) > MOST_REMEMBERED_BYTES) {
    sfit_expander_free(expander);
  }
}
