// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/model_input.h"
#include "core/base/grid.h"
#include "core/base/memory.h"

#include <jansson.h>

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

// `best` is room for 2 * top. Whenever it fills, its weaker half goes. Returns how many it holds.
static size_t find_strongest(const sfit_weights *weights, size_t top, ranked *best) {
  size_t count = 0;
  double bar = -1;
  for (size_t w = 0; w < weights->count; w++) {
    if (weights->strengths[w] > bar) {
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

static void print_strongest(const sfit_weights *weights, size_t top, sfit_buffer *text) {
  ranked *best = sfit_allocate(2 * top, sizeof *best);
  const size_t count = best != NULL ? find_strongest(weights, top, best) : 0;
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
  sfit_buffer_add_text(text, "\nThe strongest weights:\n");
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  text->failed |= best == NULL;
  sfit_grid_free(&grid);
  free(best);
}

static sfit_status show(const sfit_model *model, size_t top, sfit_error *error) {
  char *description = NULL;
  sfit_weights *weights = NULL;
  sfit_buffer text = {0};
  SFIT_TRY(sfit_model_describe(model, &description, error));
  print_summary(description, &text);
  sfit_free(description);
  const sfit_status status = sfit_model_weights(model, &weights, error);
  if (status == SFIT_OK) {
    print_strongest(weights, top, &text);
  }
  sfit_weights_free(weights);
  return sfit_output_finish(&text, status, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  size_t top = DEFAULT_TOP;
  sfit_model *model = NULL;
  SFIT_TRY(sfit_call_integer(call, "top", 1, MAX_TOP, &top, error));
  SFIT_TRY(sfit_call_model(call, call->operands[0], &model, error));
  const sfit_status status = sfit_call_flag(call, "all") != NULL
                                 ? sfit_model_write_weights(model, sfit_output_write, NULL, error)
                                 : show(model, top, error);
  sfit_model_free(model);
  return status;
}

static const sfit_flag flags[] = {
    {"top", "K", "how many weights to show (20)"},
    {"all", NULL, "print every weight and nothing else, as weights.tsv does"},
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
