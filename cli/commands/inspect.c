// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"
#include "core/base/grid.h"
#include "core/base/memory.h"
#include "core/base/number.h"

#include <jansson.h>
#include <string.h>

enum { DEFAULT_TOP = 20, MAX_TOP = 1000000, SHOWN_ITEMS = 12 };

static void print_inline(json_t *value, sfit_buffer *text);

// NOLINTNEXTLINE(misc-no-recursion): a stored tree has a bounded depth
static void print_items(const json_t *list, sfit_buffer *text) {
  const size_t count = json_array_size(list);
  for (size_t i = 0; i < sfit_min(count, SHOWN_ITEMS); i++) {
    sfit_buffer_add_text(text, i > 0 ? ", " : "");
    print_inline(json_array_get(list, i), text);
  }
  if (count > SHOWN_ITEMS) {
    sfit_buffer_print(text, ", and %zu more", count - SHOWN_ITEMS);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static void print_inline(json_t *value, sfit_buffer *text) {
  if (!json_is_object(value) && !json_is_array(value)) {
    sfit_visible_add(text, json_is_string(value) ? json_string_value(value) : "");
    return;
  }
  sfit_buffer_add_text(text, json_is_object(value) ? "{" : "[");
  print_items(value, text);
  const char *separator = "";
  const char *key = NULL;
  json_t *entry = NULL;
  json_object_foreach(value, key, entry) {
    sfit_buffer_add_text(text, separator);
    sfit_visible_add(text, key);
    sfit_buffer_add_text(text, ": ");
    print_inline(entry, text);
    separator = ", ";
  }
  sfit_buffer_add_text(text, json_is_object(value) ? "}" : "]");
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static void print_map(json_t *map, int indent, sfit_buffer *text) {
  const char *key = NULL;
  json_t *entry = NULL;
  json_object_foreach(map, key, entry) {
    sfit_buffer_print(text, "%*s", indent, "");
    sfit_visible_add(text, key);
    if (json_object_size(entry) > 0) {
      sfit_buffer_add_text(text, ":\n");
      print_map(entry, indent + 2, text);
    } else {
      sfit_buffer_add_text(text, ": ");
      print_inline(entry, text);
      sfit_buffer_add_text(text, "\n");
    }
  }
}

static void print_summary(const char *description, sfit_buffer *text) {
  json_t *model = json_loads(description, 0, NULL);
  text->failed |= model == NULL;
  sfit_buffer_add_text(text, "task       ");
  print_inline(json_object_get(model, "task"), text);
  sfit_buffer_add_text(text, "\nstructure  ");
  print_inline(json_object_get(model, "structure"), text);
  const json_t *labels = json_object_get(model, "labels");
  sfit_buffer_add_text(text, json_array_size(labels) > 0 ? "\nlabels     " : "");
  print_items(labels, text);
  sfit_buffer_print(text, "\nweights    %.0f, of which %.0f are not 0\n",
                    json_number_value(json_object_get(model, "weights")),
                    json_number_value(json_object_get(model, "nonzero")));
  if (json_is_true(json_object_get(model, "approximate"))) {
    sfit_buffer_add_text(text, "inference  approximate\n");
  }
  if (json_object_get(model, "training") != NULL) {
    sfit_buffer_add_text(text, "\nHow it was trained:\n");
    print_map(json_object_get(model, "training"), 2, text);
  }
  json_decref(model);
}

typedef struct ranked {
  double strength;
  size_t weight;
} ranked;

static int by_strength(const void *left, const void *right) {
  const ranked *a = left;
  const ranked *b = right;
  if (a->strength != b->strength) {
    return a->strength > b->strength ? -1 : 1;
  }
  return (a->weight > b->weight) - (a->weight < b->weight);
}

// The weights that --label and --attribute let through.
typedef struct filter {
  const sfit_weights *weights;
  const char *attribute; // text in the feature's name, or null
  uint8_t *groups;       // [part_count]: which list the part's weights are in
} filter;

enum { LEFT_OUT, ATTRIBUTES, TRANSITIONS };

static bool column_has_label(const sfit_table *table, size_t column, const char *label) {
  if (table->second_names == NULL) {
    return strcmp(table->names[column], label) == 0;
  }
  const uint32_t *pairs = table->pairs;
  const size_t first = pairs != NULL ? pairs[2 * column] : column / table->second_count;
  const size_t second = pairs != NULL ? pairs[2 * column + 1] : column % table->second_count;
  return strcmp(table->names[first], label) == 0 || strcmp(table->second_names[second], label) == 0;
}

static sfit_status group_parts(const sfit_model *model, const char *label, filter *chosen,
                               sfit_error *error) {
  uint8_t *group = chosen->groups = sfit_allocate(chosen->weights->part_count, 1);
  if (group == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  bool found = label == NULL;
  const sfit_table *table = NULL;
  for (size_t t = 0; (table = sfit_model_table(model, t)) != NULL; t++) {
    const bool apart = table->source == SFIT_SOURCE_CONSTANT || table->source == SFIT_SOURCE_STEP;
    for (size_t column = 0; column < table->columns; column++, group++) {
      if (label == NULL || column_has_label(table, column, label)) {
        *group = apart ? TRANSITIONS : ATTRIBUTES;
        found = true;
      }
    }
  }
  return found ? SFIT_OK
               : SFIT_FAIL(error, SFIT_INVALID,
                           "--label: no weight is for '%.80s'; give a whole label, as sfit inspect "
                           "lists them, or a name from the column `part`",
                           label);
}

static uint8_t group_of(const filter *chosen, size_t w) {
  const sfit_weights *weights = chosen->weights;
  const bool named = chosen->attribute == NULL ||
                     strstr(weights->features[weights->feature_of[w]], chosen->attribute) != NULL;
  return named ? chosen->groups[weights->part_of[w]] : LEFT_OUT;
}

// `best` is room for 2 * top. Whenever it fills, its weaker half goes. Returns how many it holds.
static size_t find_strongest(const filter *chosen, uint8_t group, size_t top, ranked *best) {
  const sfit_weights *weights = chosen->weights;
  size_t count = 0;
  double bar = -1;
  for (size_t w = 0; w < weights->count; w++) {
    if (weights->strengths[w] > bar && group_of(chosen, w) == group) {
      best[count++] = (ranked){weights->strengths[w], w};
    }
    if (count == 2 * top) {
      qsort(best, count, sizeof *best, by_strength);
      count = top;
      bar = best[top - 1].strength;
    }
  }
  qsort(best, count, sizeof *best, by_strength);
  return sfit_min(count, top);
}

// Returns how many it printed.
static size_t print_strongest(const filter *chosen, uint8_t group, size_t top, sfit_buffer *text) {
  const sfit_weights *weights = chosen->weights;
  ranked *best = sfit_allocate(2 * top, sizeof *best);
  const size_t count = best != NULL ? find_strongest(chosen, group, top, best) : 0;
  sfit_grid grid = {.align = "llr"};
  sfit_grid_add(&grid, "feature");
  sfit_grid_add(&grid, "part");
  sfit_grid_add(&grid, "weight");
  for (size_t i = 0; i < count; i++) {
    const size_t w = best[i].weight;
    sfit_grid_add(&grid, "%s", weights->features[weights->feature_of[w]]);
    sfit_grid_add(&grid, "%s", weights->parts[weights->part_of[w]]);
    sfit_grid_add(&grid, "%.6g", weights->values[w]);
  }
  if (count > 0) {
    sfit_buffer_add_text(text,
                         group == ATTRIBUTES
                             ? "\nThe strongest weights:\n"
                             : "\nThe strongest transitions and other weights of the structure:\n");
    sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  }
  text->failed |= best == NULL;
  sfit_grid_free(&grid);
  free(best);
  return count;
}

static sfit_status print_overview(const sfit_model *model, const filter *chosen, size_t top,
                                  sfit_buffer *text, sfit_error *error) {
  char *description = NULL;
  SFIT_TRY(sfit_model_describe(model, &description, error));
  print_summary(description, text);
  sfit_free(description);
  const size_t shown = print_strongest(chosen, ATTRIBUTES, top, text);
  if (shown + print_strongest(chosen, TRANSITIONS, top, text) == 0) {
    sfit_buffer_add_text(text, "\nThere is no weight to show.\n");
  }
  return SFIT_OK;
}

static void print_rows(const filter *chosen, sfit_buffer *text) {
  const sfit_weights *weights = chosen->weights;
  sfit_buffer_add_text(text, "feature\tpart\tweight\n");
  for (size_t w = 0; w < weights->count; w++) {
    if (group_of(chosen, w) != LEFT_OUT) {
      sfit_tsv_escape(text, weights->features[weights->feature_of[w]]);
      sfit_buffer_add_text(text, "\t");
      sfit_tsv_escape(text, weights->parts[weights->part_of[w]]);
      sfit_buffer_print(text, "\t%s\n", sfit_number_format(weights->values[w]).text);
    }
  }
}

static sfit_status show(const sfit_call *call, const sfit_model *model, size_t top,
                        sfit_error *error) {
  const bool all = sfit_call_flag(call, "all") != NULL;
  const char *label = sfit_call_flag(call, "label");
  filter chosen = {.attribute = sfit_call_flag(call, "attribute")};
  if (all && label == NULL && chosen.attribute == NULL) {
    return sfit_model_write_weights(model, sfit_output_write, NULL, error);
  }
  sfit_weights *weights = NULL;
  sfit_buffer text = {0};
  SFIT_TRY(sfit_model_weights(model, &weights, error));
  chosen.weights = weights;
  sfit_status status = group_parts(model, label, &chosen, error);
  if (status == SFIT_OK && all) {
    print_rows(&chosen, &text);
  } else if (status == SFIT_OK) {
    status = print_overview(model, &chosen, top, &text, error);
  }
  free(chosen.groups);
  sfit_weights_free(weights);
  return sfit_output_finish(&text, status, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  size_t top = DEFAULT_TOP;
  sfit_model *model = NULL;
  SFIT_TRY(sfit_call_integer(call, "top", 1, MAX_TOP, &top, error));
  SFIT_TRY(sfit_call_model(call, call->operands[0], &model, error));
  const sfit_status status = show(call, model, top, error);
  sfit_model_free(model);
  return status;
}

static const sfit_flag flags[] = {
    {"top", "K", "how many weights to show, and how many transitions (20)"},
    {"label", "NAME", "only the weights for this label, and the transitions to or from it"},
    {"attribute", "TEXT", "only the weights whose attribute has this text in its name"},
    {"all", NULL, "print every such weight and nothing else, as weights.tsv does"},
    {0},
};

const sfit_command sfit_command_inspect = {
    .name = "inspect",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "show how a model was trained, and its strongest weights",
    .example = "sfit inspect runs/chain/model.sfit --top 50",
    .flags = flags,
    .run = run,
};
