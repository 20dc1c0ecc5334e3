// SPDX-License-Identifier: GPL-3.0-or-later
// sfit list: what there is to choose from, and the options of each, straight from their tables.
#include "cli/command.h"
#include "core/base/grid.h"
#include "core/base/memory.h"
#include "experiment/config/keys.h"
#include "formats/schema.h"
#include "optim/optimizers.h"
#include "structures/structures.h"

#include <string.h>

static void end_table(sfit_grid *grid, sfit_buffer *text) {
  sfit_grid_print(grid, SFIT_GRID_TERMINAL, text);
  sfit_grid_free(grid);
}

static sfit_grid begin_table(const char *align, const char *first, const char *second,
                             const char *third) {
  sfit_grid grid = {.align = align};
  const char *const titles[] = {first, second, third};
  for (size_t c = 0; c < strlen(align); c++) {
    sfit_grid_add(&grid, "%s", titles[c]);
  }
  return grid;
}

static const char *or_nothing(const char *text) {
  return text != NULL ? text : "";
}

static void add_everything(const sfit_catalog *catalog, sfit_buffer *text) {
  sfit_grid grid = begin_table("lll", "structure", "for", "what it is");
  const sfit_structure *structure = NULL;
  for (size_t i = 0; (structure = sfit_catalog_at(catalog, i)) != NULL; i++) {
    sfit_grid_add(&grid, "%s", structure->name);
    sfit_grid_add(&grid, "%s", sfit_task_at(structure->task)->name);
    sfit_grid_add(&grid, "%s", or_nothing(structure->help));
  }
  end_table(&grid, text);
  sfit_buffer_add_text(text, "\n");
  grid = begin_table("ll", "optimizer", "what it is", NULL);
  for (size_t i = 0; sfit_optimizer_at(i) != NULL; i++) {
    sfit_grid_add(&grid, "%s", sfit_optimizer_at(i)->name);
    sfit_grid_add(&grid, "%s", sfit_optimizer_at(i)->help);
  }
  end_table(&grid, text);
  sfit_buffer_add_text(text, "\n");
  grid = begin_table("ll", "format", "what it is", NULL);
  for (size_t i = 0; sfit_format_at(i) != NULL; i++) {
    sfit_grid_add(&grid, "%s", sfit_format_at(i)->name);
    sfit_grid_add(&grid, "%s", sfit_format_at(i)->help);
  }
  end_table(&grid, text);
  sfit_buffer_add_text(text, "\n");
  grid = begin_table("ll", "preset", "what it is", NULL);
  for (size_t i = 0; sfit_preset_at(i) != NULL; i++) {
    sfit_grid_add(&grid, "%s", sfit_preset_at(i)->name);
    sfit_grid_add(&grid, "%s", sfit_preset_at(i)->help);
  }
  end_table(&grid, text);
  sfit_buffer_add_text(text, "\n`sfit list NAME` gives the options of one, or the keys of: "
                             "experiment, data, features, objective, optimizer, validation.\n");
}

// A plug-in's rows may be longer than ours.
static void add_rows(const char *prefix, const sfit_option *option, size_t row_bytes,
                     sfit_grid *grid) {
  for (; option != NULL && option->name != NULL;
       option = (const sfit_option *)((const char *)option + row_bytes)) {
    sfit_grid_add(grid, "%s%s", prefix, option->name);
    sfit_grid_add(grid, "%s", or_nothing(option->fallback));
    sfit_grid_add(grid, "%s%s%s", or_nothing(option->choices), option->choices != NULL ? ": " : "",
                  or_nothing(option->help));
  }
}

static void add_options(const char *prefix, const sfit_option *own, size_t row_bytes,
                        const sfit_option *common, sfit_buffer *text) {
  if (common == NULL && (own == NULL || own->name == NULL)) {
    sfit_buffer_add_text(text, "It has no options.\n");
    return;
  }
  sfit_grid grid = begin_table("lll", "key", "default", "meaning");
  add_rows(prefix, own, row_bytes, &grid);
  add_rows(prefix, common, sizeof *common, &grid);
  end_table(&grid, text);
}

static bool is_wanted(sfit_nearest *wanted, const char *name) {
  sfit_nearest_offer(wanted, name, strlen(name));
  return strcmp(wanted->typed, name) == 0;
}

static void add_section(sfit_nearest *wanted, sfit_buffer *text) {
  const struct {
    const char *name;
    const char *prefix;
    const sfit_option *tables[2];
  } sections[] = {{"experiment", "", {sfit_experiment_options}},
                  {"data", "data.", {sfit_data_file_options, sfit_data_options}},
                  {"features", "features.", {sfit_feature_options, sfit_design_options}},
                  {"objective", "objective.", {sfit_objective_options}},
                  {"optimizer", "optimizer.", {sfit_optimizer_options}},
                  {"validation", "validation.", {sfit_validation_options}}};
  for (size_t s = 0; s < SFIT_COUNT_OF(sections); s++) {
    if (is_wanted(wanted, sections[s].name)) {
      add_options(sections[s].prefix, sections[s].tables[0], sizeof(sfit_option),
                  sections[s].tables[1], text);
    }
  }
}

static void add_named(const sfit_catalog *catalog, sfit_nearest *wanted, sfit_buffer *text) {
  const sfit_structure *structure = NULL;
  for (size_t i = 0; (structure = sfit_catalog_at(catalog, i)) != NULL; i++) {
    if (is_wanted(wanted, structure->name)) {
      sfit_buffer_print(text, "%s%s, for a %s: %s\n", text->length > 0 ? "\n" : "", structure->name,
                        sfit_task_at(structure->task)->name, or_nothing(structure->help));
      add_options("structure.", structure->options, structure->option_size, NULL, text);
    }
  }
  const sfit_optimizer_info *optimizer = NULL;
  for (size_t i = 0; (optimizer = sfit_optimizer_at(i)) != NULL; i++) {
    if (is_wanted(wanted, optimizer->name)) {
      sfit_buffer_print(text, "%s: %s\n", optimizer->name, optimizer->help);
      add_options("optimizer.", optimizer->options, sizeof(sfit_option), sfit_optimizer_options,
                  text);
    }
  }
  const sfit_format_info *format = NULL;
  for (size_t i = 0; (format = sfit_format_at(i)) != NULL; i++) {
    if (is_wanted(wanted, format->name)) {
      sfit_buffer_print(text, "%s: %s\n", format->name, format->help);
      add_options("data.", format->options, sizeof(sfit_option), sfit_data_options, text);
    }
  }
  for (size_t i = 0; sfit_preset_at(i) != NULL; i++) {
    if (is_wanted(wanted, sfit_preset_at(i)->name)) {
      sfit_preset_print(sfit_preset_at(i), text);
    }
  }
  add_section(wanted, text);
}

static sfit_status list(const sfit_call *call, sfit_error *error) {
  sfit_buffer text = {0};
  if (call->operand_count == 0) {
    add_everything(call->catalog, &text);
    return sfit_output_finish(&text, SFIT_OK, error);
  }
  sfit_nearest wanted = {.typed = call->operands[0]};
  add_named(call->catalog, &wanted, &text);
  if (text.length > 0 || text.failed) {
    return sfit_output_finish(&text, SFIT_OK, error);
  }
  if (wanted.name[0] != '\0') {
    return SFIT_FAIL(error, SFIT_INVALID, "nothing is called '%s'; did you mean '%s'?",
                     wanted.typed, wanted.name);
  }
  return SFIT_FAIL(error, SFIT_INVALID, "nothing is called '%s'; `sfit list` shows the names",
                   wanted.typed);
}

const sfit_command sfit_command_list = {
    .name = "list",
    .operands = "[NAME]",
    .max_operands = 1,
    .summary = "list structures, optimizers, formats and presets, or the options of one",
    .example = "sfit list pairwise",
    .run = list};
