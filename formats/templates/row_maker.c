// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/templates/row_maker.h"

#include "formats/templates/vector_rows.h"

enum { BLOCK_ROWS = 128, OFFSETS = 2 * SFIT_MAX_TREE_ITEMS + 1 };

bool sfit_row_maker_start(sfit_row_maker *maker, sfit_reader *reader, const sfit_tracks *tracks) {
  if (tracks->templates->arcs) {
    maker->geometry = sfit_allocate(OFFSETS, 2 * sizeof *maker->geometry);
    if (maker->geometry == NULL) {
      return false;
    }
    for (ptrdiff_t i = 0; i < OFFSETS; i++) {
      maker->geometry[i] = sfit_arc_direction(i - SFIT_MAX_TREE_ITEMS);
      maker->geometry[OFFSETS + i] = sfit_arc_distance(i - SFIT_MAX_TREE_ITEMS);
    }
  }
  return sfit_memo_start(&maker->memo, reader, tracks);
}

void sfit_row_maker_free(sfit_row_maker *maker) {
  sfit_memo_free(&maker->memo);
  sfit_rows_free(&maker->numbers);
  free(maker->grid);
  free(maker->geometry);
  *maker = (sfit_row_maker){0};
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

static bool start_grid(sfit_row_maker *maker, size_t rows, size_t width, uint32_t bias) {
  if (!SFIT_RESERVE(maker->grid, maker->grid_capacity, rows * width)) {
    maker->memo.reader->failed = true;
    return false;
  }
  for (size_t r = 0; r < rows; r++) {
    maker->grid[r * width] = bias;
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
static void add_rows(sfit_row_maker *maker, sfit_source source, size_t first, size_t count,
                     size_t width) {
  const bool numbers = source == SFIT_SOURCE_ITEM && maker->numbers.entries > 0;
  sfit_reader *reader = maker->memo.reader;
  sfit_rows *rows = &reader->data->rows[source];
  sfit_memo_resolve(&maker->memo);
  if (!numbers && !maker->memo.tracks->templates->numeric && rows->values == NULL) {
    reader->failed = reader->failed || !sfit_rows_add_grid(rows, maker->grid, count, width);
    return;
  }
  for (size_t r = 0; r < count && !reader->failed; r++) {
    uint32_t *row = maker->grid + r * width;
    if (maker->memo.tracks->templates->numeric &&
        !add_values(maker->memo.tracks, source, first + r, row, rows)) {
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
                     (numbers && !add_numbers(&maker->numbers, first + r, rows)) ||
                     !sfit_rows_end(rows);
  }
}

// A step's offsets count from its later item, so its rows start at item 1.
static void expand_items(sfit_row_maker *maker, sfit_source source, uint32_t bias) {
  const sfit_tracks *tracks = maker->memo.tracks;
  const sfit_templates *templates = tracks->templates;
  const size_t width = grid_width(templates, source);
  sfit_reader *reader = maker->memo.reader;
  if (templates->numeric) {
    sfit_vector_rows_start(reader, source);
  }
  for (size_t first = source == SFIT_SOURCE_STEP; first < tracks->items; first += BLOCK_ROWS) {
    const size_t rows = sfit_min(BLOCK_ROWS, tracks->items - first);
    if (!start_grid(maker, rows, width, bias)) {
      return;
    }
    uint32_t *found = maker->grid + 1;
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
      sfit_memo_ask(&maker->memo, t, operands, rows, found++, width);
    }
    add_rows(maker, source, first, rows, width);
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

static sfit_operand arc_operand(const sfit_row_maker *maker, const sfit_macro *macro, arcs run) {
  const sfit_tracks *tracks = maker->memo.tracks;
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
  return (sfit_operand){maker->geometry + table + offset, stride};
}

// `found` is the template's cell in the root's row.
static void ask_arcs(sfit_row_maker *maker, arcs run, uint32_t *found, size_t width) {
  const sfit_template *template = &maker->memo.tracks->templates->items[run.template];
  if (run.count == 0) {
    return;
  }
  sfit_operand operands[SFIT_MAX_MACROS];
  for (size_t m = 0; m < template->macro_count; m++) {
    operands[m] = arc_operand(maker, &template->macros[m], run);
  }
  sfit_memo_ask(&maker->memo, run.template, operands, run.count, found + run.head * width,
                run.between != NULL ? 1 : width);
}

// Walks away from the dependent, gathering the distinct values that it passes.
static void ask_between(sfit_row_maker *maker, size_t t, size_t dependent, bool rightward,
                        uint32_t *found, size_t width) {
  const sfit_tracks *tracks = maker->memo.tracks;
  const sfit_macro *macro = sfit_template_between(&tracks->templates->items[t]);
  const size_t steps = rightward ? tracks->items - 1 - dependent : dependent;
  uint32_t passed[SFIT_MAX_BETWEEN];
  size_t count = 0;
  for (size_t step = 1; step <= steps; step++) {
    const size_t item = rightward ? dependent + step : dependent - step;
    ask_arcs(maker, (arcs){t, dependent, item + 1, count, passed}, found, width);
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

static void expand_arcs(sfit_row_maker *maker, uint32_t bias) {
  const sfit_templates *templates = maker->memo.tracks->templates;
  const size_t items = maker->memo.tracks->items;
  const size_t width = grid_width(templates, SFIT_SOURCE_ARC);
  for (size_t d = 0; d < items && start_grid(maker, items + 1, width, bias); d++) {
    for (size_t head = 0; head <= items; head++) {
      memset(maker->grid + head * width + 1, 0xff, (width - 1) * sizeof *maker->grid); // SFIT_NO_ID
    }
    maker->grid[(d + 1) * width] = SFIT_NO_ID; // no word is its own head
    uint32_t *found = maker->grid + 1;
    for (size_t t = 0; t < templates->count; t++) {
      if (templates->items[t].source != SFIT_SOURCE_ARC) {
        continue;
      }
      if (sfit_template_between(&templates->items[t]) != NULL) {
        ask_between(maker, t, d, false, found, width);
        ask_between(maker, t, d, true, found, width);
      } else {
        ask_arcs(maker, (arcs){t, d, 0, 1, NULL}, found, width);
        ask_arcs(maker, (arcs){t, d, 1, d, NULL}, found, width);
        ask_arcs(maker, (arcs){t, d, d + 2, items - 1 - d, NULL}, found, width);
      }
      found += template_width(&templates->items[t], SFIT_SOURCE_ARC);
    }
    add_rows(maker, SFIT_SOURCE_ARC, 0, items + 1, width);
    if (maker->memo.reader->failed) {
      return;
    }
  }
}

bool sfit_row_maker_makes(const sfit_templates *templates, sfit_source source) {
  if (source == SFIT_SOURCE_ITEM) {
    return !templates->arcs || templates->relations;
  }
  return source == SFIT_SOURCE_ARC
             ? templates->arcs
             : source == SFIT_SOURCE_STEP && (templates->sources >> source & 1U) != 0;
}

void sfit_row_maker_add(sfit_row_maker *maker) {
  const sfit_templates *templates = maker->memo.tracks->templates;
  const uint32_t bias = maker->memo.reader->bias;
  if (sfit_row_maker_makes(templates, SFIT_SOURCE_ARC)) {
    expand_arcs(maker, bias);
  }
  if (sfit_row_maker_makes(templates, SFIT_SOURCE_ITEM)) {
    expand_items(maker, SFIT_SOURCE_ITEM, templates->arcs ? SFIT_NO_ID : bias);
  }
  if (sfit_row_maker_makes(templates, SFIT_SOURCE_STEP)) {
    expand_items(maker, SFIT_SOURCE_STEP, SFIT_NO_ID);
  }
}
