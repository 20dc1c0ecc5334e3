// SPDX-License-Identifier: GPL-3.0-or-later
#include "cli/command.h"
#include "core/base/grid.h"
#include "core/base/memory.h"
#include "model/model_file.h"
#include "model/weights.h"

#include <math.h>

enum { DEFAULT_TOP = 20, MAX_TOP = 1000000, SHOWN_ITEMS = 12 };

static void print_items_left(size_t count, sfit_buffer *text) {
  if (count > SHOWN_ITEMS) {
    sfit_buffer_print(text, ", and %zu more", count - SHOWN_ITEMS);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a stored tree has a bounded depth
static void print_inline(const sfit_value *value, sfit_buffer *text) {
  if (value->kind == SFIT_VALUE_SCALAR) {
    sfit_visible_add(text, value->text);
    return;
  }
  const bool map = value->kind == SFIT_VALUE_MAP;
  const size_t shown = map ? value->count : sfit_min(value->count, SHOWN_ITEMS);
  sfit_buffer_add_text(text, map ? "{" : "[");
  for (size_t i = 0; i < shown; i++) {
    sfit_buffer_add_text(text, i > 0 ? ", " : "");
    if (map) {
      sfit_visible_add(text, value->items[i]->key);
      sfit_buffer_add_text(text, ": ");
    }
    print_inline(value->items[i], text);
  }
  print_items_left(map ? 0 : value->count, text);
  sfit_buffer_add_text(text, map ? "}" : "]");
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static void print_map(const sfit_value *map, int indent, sfit_buffer *text) {
  for (size_t i = 0; i < map->count; i++) {
    const sfit_value *entry = map->items[i];
    sfit_buffer_print(text, "%*s", indent, "");
    sfit_visible_add(text, entry->key);
    if (entry->kind == SFIT_VALUE_MAP && entry->count > 0) {
      sfit_buffer_add_text(text, ":\n");
      print_map(entry, indent + 2, text);
    } else {
      sfit_buffer_add_text(text, ": ");
      print_inline(entry, text);
      sfit_buffer_add_text(text, "\n");
    }
  }
}

static void print_summary(const sfit_model *model, sfit_buffer *text) {
  const sfit_names *labels = &model->vocabulary.labels;
  sfit_buffer_print(text, "task       %s\nstructure  ", model->vocabulary.task->name);
  print_inline(model->structure, text);
  for (size_t i = 0; i < sfit_min(labels->count, SHOWN_ITEMS); i++) {
    sfit_buffer_add_text(text, i == 0 ? "\nlabels     " : ", ");
    sfit_visible_add(text, sfit_names_text(labels, i));
  }
  print_items_left(labels->count, text);
  size_t nonzero = 0;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    nonzero += model->weights[w] != 0;
  }
  sfit_buffer_print(text, "\nweights    %zu, of which %zu are not 0\n", model->layout.weight_count,
                    nonzero);
  if (model->oracle->approximate != 0) {
    sfit_buffer_add_text(text, "inference  approximate\n");
  }
  if (model->history != NULL) {
    sfit_buffer_add_text(text, "\nHow it was trained:\n");
    print_map(model->history, 2, text);
  }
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

// A weight's standardised size. A bias depends on where the columns' zeros lie, so it is strong
// only if it is large both there and at their means.
static double strength_of(const sfit_model *model, const double *original, size_t weight) {
  if (original[weight] == model->weights[weight]) {
    return fabs(original[weight]);
  }
  const sfit_pair pair = sfit_layout_pair(&model->layout, weight);
  const uint8_t *kinds =
      model->vocabulary.attributes[model->layout.blocks[pair.table].source].kinds;
  const double size = fabs(model->weights[weight]);
  return kinds[pair.attribute] == SFIT_ATTRIBUTE_BIAS ? fmin(size, fabs(original[weight])) : size;
}

// `best` is room for 2 * top. Whenever it fills, its weaker half goes. Returns how many it holds.
static size_t find_strongest(const sfit_model *model, const double *original, size_t top,
                             ranked *best) {
  size_t count = 0;
  double bar = -1;
  for (size_t w = 0; w < model->layout.weight_count; w++) {
    const double strength = strength_of(model, original, w);
    if (strength > bar) {
      best[count++] = (ranked){strength, w};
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

static void print_strongest(const sfit_model *model, size_t top, sfit_buffer *text) {
  ranked *best = sfit_allocate(2 * top, sizeof *best);
  double *weights = sfit_weights_original(model);
  const size_t count =
      best != NULL && weights != NULL ? find_strongest(model, weights, top, best) : 0;
  sfit_grid grid = {.align = "llr"};
  sfit_grid_add(&grid, "feature");
  sfit_grid_add(&grid, "part");
  sfit_grid_add(&grid, "weight");
  for (size_t i = 0; i < count; i++) {
    sfit_buffer feature = {0};
    sfit_buffer part = {0};
    sfit_weight_names(model, best[i].weight, &feature, &part);
    sfit_grid_add(&grid, "%s", sfit_buffer_text(&feature));
    sfit_grid_add(&grid, "%s", sfit_buffer_text(&part));
    sfit_grid_add(&grid, "%.6g", weights[best[i].weight]);
    text->failed |= feature.failed || part.failed;
    sfit_buffer_free(&feature);
    sfit_buffer_free(&part);
  }
  sfit_buffer_add_text(text, "\nThe strongest weights:\n");
  sfit_grid_print(&grid, SFIT_GRID_TERMINAL, text);
  text->failed |= best == NULL || weights == NULL;
  sfit_grid_free(&grid);
  free(weights);
  free(best);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  size_t top = DEFAULT_TOP;
  sfit_model *model = NULL;
  SFIT_TRY(sfit_call_integer(call, "top", 1, MAX_TOP, &top, error));
  SFIT_TRY(sfit_model_read(call->operands[0], call->catalog, &model, error));
  sfit_buffer text = {0};
  sfit_status status = SFIT_OK;
  if (sfit_call_flag(call, "all") != NULL) {
    status = sfit_weights_stream(model, NULL, &text, sfit_output_flush, error);
  } else {
    print_summary(model, &text);
    print_strongest(model, top, &text);
  }
  sfit_model_free(model);
  return sfit_output_finish(&text, status, error);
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
