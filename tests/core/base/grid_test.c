// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/grid.h"
#include "tests/support/support.h"

static const char *printed(sfit_grid_form form, const char *name) {
  sfit_grid grid = {.align = "lr"};
  sfit_grid_add(&grid, "name");
  sfit_grid_add(&grid, "n");
  sfit_grid_add(&grid, "%s", name);
  sfit_grid_add(&grid, "%.1f", -1.5);
  sfit_buffer text = {0};
  sfit_grid_print(&grid, form, &text);
  const char *result = test_format("%s", sfit_buffer_text(&text));
  sfit_buffer_free(&text);
  sfit_grid_free(&grid);
  return result;
}

Test(grid, aligns_wide_characters_and_spells_out_controls) {
  cr_assert_str_eq(printed(SFIT_GRID_TERMINAL, "人名é"), "name      n\n人名é  -1.5\n");
  cr_assert_str_eq(printed(SFIT_GRID_TERMINAL, "\x1b\n\xff"),
                   "name           n\n\\x1b\\n\\xff  -1.5\n");
}

Test(grid, keeps_names_as_text_in_every_form) {
  cr_assert_str_eq(printed(SFIT_GRID_TSV, "=1+1\tx"), "name\tn\n'=1+1\\tx\t-1.5\n");
  cr_assert_str_eq(printed(SFIT_GRID_TSV, "\"open"), "name\tn\n'\"open\t-1.5\n");
  cr_assert_str_eq(printed(SFIT_GRID_MARKDOWN, "<b>|*"),
                   "| name | n |\n| :--- | ---: |\n| \\<b\\>\\|\\* | -1.5 |\n");
  ASSERT_HOLDS(printed(SFIT_GRID_LATEX, "[a_b]&\\x"),
               "\\hline\n{[}a\\_b]\\&\\textbackslash{}x & -1.5 \\\\\n");
}

Test(grid, reads_back_escaped_fields) {
  const char *name = "a\tb\n\\n\r\"\\";
  sfit_buffer text = {0};
  sfit_tsv_escape(&text, name);
  sfit_buffer_add_text(&text, "\tC:\\data\\\t");
  char *fields[2];
  cr_assert_eq(sfit_tsv_split(text.bytes, fields, 2), 3);
  cr_assert_str_eq(fields[0], name);
  cr_assert_str_eq(fields[1], "C:\\data\\");
  sfit_buffer_free(&text);
}

Test(grid, guards_formulas_and_reads_them_back) {
  static const char *const cases[][2] = {
      {"=1+1", "'=1+1"}, {"@a", "'@a"},     {"-x", "'-x"},      {" +a", "' +a"}, {"\t=a", "'\\t=a"},
      {"'=a", "''=a"},   {"''-a", "'''-a"}, {"'s", "'s"},       {"'", "'"},      {"-", "-"},
      {"+", "+"},        {"'-", "'-"},      {"-1e-3", "-1e-3"}, {"'-1", "'-1"},  {"", ""}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sfit_buffer text = {0};
    sfit_tsv_escape(&text, cases[i][0]);
    cr_assert_str_eq(text.bytes, cases[i][1]);
    cr_assert_eq(sfit_tsv_unescape(text.bytes), strlen(cases[i][0]));
    cr_assert_str_eq(text.bytes, cases[i][0]);
    sfit_buffer_free(&text);
  }
}
