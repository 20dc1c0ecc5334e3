// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/grid.h"

#include "core/base/memory.h"
#include "core/base/number.h"

#include <string.h>
#include <utf8proc.h>

static const char escaped[] = "\\\t\n\r";
static const char escape_letters[] = "\\tnr";

static bool is_one_of(char character, const char *set) {
  return character != '\0' && strchr(set, character) != NULL;
}

// A spreadsheet runs a cell that starts like a formula, and lets one that starts with a quote
// swallow its neighbours. Such a cell behind apostrophes of its own is guarded too, so that taking
// one away always gives the name back.
bool sfit_cell_needs_guard(const char *cell, size_t length) {
  size_t first = 0;
  while (first < length && cell[first] == '\'') {
    first++;
  }
  while (first < length && is_one_of(cell[first], " \t\r\n")) {
    first++;
  }
  if (first == length || !is_one_of(cell[first], "=+-@\"")) {
    return false;
  }
  const bool bare_sign = first + 1 == length && (cell[first] == '+' || cell[first] == '-');
  double number = 0;
  return !bare_sign && !sfit_number_parse(cell + first, length - first, &number);
}

void sfit_tsv_escape(sfit_buffer *text, const char *field) {
  if (sfit_cell_needs_guard(field, strlen(field))) {
    sfit_buffer_add_text(text, "'");
  }
  for (;;) {
    const size_t plain = strcspn(field, escaped);
    sfit_buffer_add(text, field, plain);
    if (field[plain] == '\0') {
      return;
    }
    const char pair[] = {'\\', escape_letters[strchr(escaped, field[plain]) - escaped]};
    sfit_buffer_add(text, pair, sizeof pair);
    field += plain + 1;
  }
}

size_t sfit_tsv_unescape(char *field) {
  size_t length = 0;
  for (const char *from = field; *from != '\0'; from++) {
    const char *letter =
        from[0] == '\\' && from[1] != '\0' ? strchr(escape_letters, from[1]) : NULL;
    if (letter != NULL) {
      field[length++] = escaped[letter - escape_letters];
      from++;
    } else {
      field[length++] = *from;
    }
  }
  field[length] = '\0';
  if (field[0] == '\'' && sfit_cell_needs_guard(field, length)) {
    memmove(field, field + 1, length--);
  }
  return length;
}

size_t sfit_tsv_split(char *line, char **fields, size_t room) {
  size_t count = 0;
  for (; line != NULL; count++) {
    char *field = strsep(&line, "\t");
    if (count < room) {
      sfit_tsv_unescape(field);
      fields[count] = field;
    }
  }
  return count;
}

size_t sfit_visible_add(sfit_buffer *text, const char *name) {
  size_t width = 0;
  while (*name != '\0') {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)name, -1, &code);
    if (bytes >= 1 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
      sfit_buffer_add(text, name, (size_t)bytes);
      width += (size_t)utf8proc_charwidth(code);
      name += bytes;
      continue;
    }
    const char *known = strchr(escaped, *name);
    if (known != NULL) {
      sfit_buffer_print(text, "\\%c", escape_letters[known - escaped]);
    } else {
      sfit_buffer_print(text, "\\x%02x", (unsigned char)*name);
    }
    width += known != NULL ? 2 : 4;
    name++;
  }
  return width;
}

void sfit_grid_add(sfit_grid *grid, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const size_t bytes = (size_t)sfit_vformat(NULL, 0, pattern, arguments) + 1;
  va_end(arguments);
  char *room = sfit_buffer_extend(&grid->cells, bytes);
  if (room != NULL) {
    va_start(arguments, pattern);
    sfit_vformat(room, bytes, pattern, arguments);
    va_end(arguments);
    grid->count++;
  }
}

static void add_markdown_character(sfit_buffer *text, char character) {
  if (strchr("\\`*_[]<>|&~$", character) != NULL) {
    sfit_buffer_add_text(text, "\\");
  }
  sfit_buffer_add(text, &character, 1);
}

static void add_latex_character(sfit_buffer *text, char character) {
  static const char named[] = "\\~^<>|";
  static const char *const names[] = {"backslash", "asciitilde", "asciicircum",
                                      "less",      "greater",    "bar"};
  const char *found = strchr(named, character);
  if (found != NULL) {
    sfit_buffer_print(text, "\\text%s{}", names[found - named]);
  } else if (strchr("&%$#_{}", character) != NULL) {
    sfit_buffer_print(text, "\\%c", character);
  } else if (character == '[' || character == '*') {
    sfit_buffer_print(text, "{%c}", character); // or the \\ before it would take it as its own
  } else {
    sfit_buffer_add(text, &character, 1);
  }
}

typedef struct printer {
  const sfit_grid *grid;
  sfit_grid_form form;
  size_t columns;
  size_t *widths; // [columns]
  sfit_buffer visible;
  sfit_buffer *text;
} printer;

static size_t make_visible(printer *p, const char *cell) {
  sfit_buffer_clear(&p->visible);
  return sfit_visible_add(&p->visible, cell);
}

static void add_spaces(sfit_buffer *text, size_t count) {
  char *room = sfit_buffer_extend(text, count);
  if (room != NULL) {
    memset(room, ' ', count);
  }
}

static void add_cell(printer *p, const char *cell, size_t column) {
  if (p->form == SFIT_GRID_TSV) {
    sfit_tsv_escape(p->text, cell);
    return;
  }
  const size_t padding = p->widths[column] - make_visible(p, cell);
  const char *visible = sfit_buffer_text(&p->visible);
  if (p->form == SFIT_GRID_TERMINAL) {
    const bool right = p->grid->align[column] == 'r';
    add_spaces(p->text, right ? padding : 0);
    sfit_buffer_add_text(p->text, visible);
    add_spaces(p->text, right ? 0 : padding);
    return;
  }
  for (; *visible != '\0'; visible++) {
    (p->form == SFIT_GRID_LATEX ? add_latex_character : add_markdown_character)(p->text, *visible);
  }
}

static void end_row(printer *p, bool header) {
  static const char *const ends[] = {"\n", "\n", " |\n", " \\\\\n"};
  sfit_buffer *text = p->text;
  while (p->form == SFIT_GRID_TERMINAL && text->length > 0 &&
         text->bytes[text->length - 1] == ' ') {
    text->length--;
  }
  sfit_buffer_add_text(text, ends[p->form]);
  if (header && p->form == SFIT_GRID_LATEX) {
    sfit_buffer_add_text(text, "\\hline\n");
  } else if (header && p->form == SFIT_GRID_MARKDOWN) {
    for (size_t column = 0; column < p->columns; column++) {
      sfit_buffer_add_text(text, p->grid->align[column] == 'r' ? "| ---: " : "| :--- ");
    }
    sfit_buffer_add_text(text, "|\n");
  }
}

static void print_rows(printer *p) {
  static const char *const starts[] = {"", "", "| ", ""};
  static const char *const separators[] = {"  ", "\t", " | ", " & "};
  const char *cell = p->grid->cells.bytes;
  for (size_t i = 0; i < p->grid->count; i++, cell += strlen(cell) + 1) {
    p->widths[i % p->columns] = sfit_max(p->widths[i % p->columns], make_visible(p, cell));
  }
  cell = p->grid->cells.bytes;
  for (size_t i = 0; i < p->grid->count; i++, cell += strlen(cell) + 1) {
    const size_t column = i % p->columns;
    sfit_buffer_add_text(p->text, column == 0 ? starts[p->form] : separators[p->form]);
    add_cell(p, cell, column);
    if (column + 1 == p->columns || i + 1 == p->grid->count) {
      end_row(p, i < p->columns);
    }
  }
}

void sfit_grid_print(const sfit_grid *grid, sfit_grid_form form, sfit_buffer *text) {
  printer p = {.grid = grid, .form = form, .columns = strlen(grid->align), .text = text};
  p.widths = sfit_allocate(p.columns, sizeof *p.widths);
  if (form == SFIT_GRID_LATEX) {
    sfit_buffer_print(text, "\\begin{tabular}{%s}\n\\hline\n", grid->align);
  }
  if (p.widths != NULL) {
    print_rows(&p);
  }
  if (form == SFIT_GRID_LATEX) {
    sfit_buffer_add_text(text, "\\hline\n\\end{tabular}\n");
  }
  text->failed |= p.widths == NULL || p.visible.failed || grid->cells.failed;
  sfit_buffer_free(&p.visible);
  free(p.widths);
}

void sfit_grid_print_notes(const char *lines, sfit_grid_form form, sfit_buffer *text) {
  const bool markup = form == SFIT_GRID_MARKDOWN || form == SFIT_GRID_LATEX;
  while (*lines != '\0') {
    sfit_buffer_add_text(text, markup ? "\n" : ""); // a paragraph each
    for (; *lines != '\0' && *lines != '\n'; lines++) {
      if (markup) {
        (form == SFIT_GRID_LATEX ? add_latex_character : add_markdown_character)(text, *lines);
      } else {
        sfit_buffer_add(text, lines, 1);
      }
    }
    sfit_buffer_add_text(text, "\n");
    lines += *lines != '\0';
  }
}

void sfit_grid_free(sfit_grid *grid) {
  sfit_buffer_free(&grid->cells);
  grid->count = 0;
}
