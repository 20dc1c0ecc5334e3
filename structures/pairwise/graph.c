// SPDX-License-Identifier: GPL-3.0-or-later
// From the `graph` option to a sorted list of edges.
#include "core/base/memory.h"
#include "core/base/names.h"
#include "structures/pairwise/pairwise.h"

#include <string.h>

#define GRAPHS "write full, chain, tree or a list of label pairs such as [[a, b], [b, c]]"

static sfit_status reserve(sfit_problem *problem, size_t edges, sfit_graph *graph) {
  if (edges > SFIT_PAIRWISE_MAX_EDGES) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "the graph has %zu edges, over the limit of %d; set structure.graph to tree "
                     "or to a list of pairs",
                     edges, SFIT_PAIRWISE_MAX_EDGES);
  }
  graph->pairs = problem->allocate(problem, edges + 1, 2 * sizeof(uint32_t));
  return graph->pairs != NULL ? SFIT_OK : SFIT_NO_MEMORY;
}

static void join(sfit_graph *graph, size_t j, size_t k) {
  graph->pairs[2 * graph->edges] = (uint32_t)sfit_min(j, k);
  graph->pairs[2 * graph->edges + 1] = (uint32_t)sfit_max(j, k);
  graph->edges++;
}

// Joins the labels that stand at most `reach` apart: 1 gives the chain.
static sfit_status read_band(sfit_problem *problem, size_t reach, sfit_graph *graph) {
  const size_t n = graph->labels;
  SFIT_TRY(reserve(problem, reach * n - reach * (reach + 1) / 2, graph));
  for (size_t j = 0; j < n; j++) {
    for (size_t k = j + 1; k < n && k <= j + reach; k++) {
      join(graph, j, k);
    }
  }
  return SFIT_OK;
}

static int compare_pairs(const void *left, const void *right) {
  const uint32_t *a = left;
  const uint32_t *b = right;
  const size_t i = a[0] == b[0];
  return (a[i] > b[i]) - (a[i] < b[i]);
}

static sfit_status sort_edges(sfit_problem *problem, sfit_graph *graph) {
  qsort(graph->pairs, graph->edges, 2 * sizeof(uint32_t), compare_pairs);
  for (size_t e = 0; e < graph->edges; e++) {
    const uint32_t *pair = graph->pairs + 2 * e;
    if (pair[0] == pair[1]) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "structure.graph joins '%s' to itself; remove that pair",
                       problem->labels[pair[0]]);
    }
    if (e > 0 && compare_pairs(pair - 2, pair) == 0) {
      return SFIT_FAIL(problem->error, SFIT_INVALID,
                       "structure.graph joins '%s' and '%s' twice; list each pair once",
                       problem->labels[pair[0]], problem->labels[pair[1]]);
    }
  }
  return SFIT_OK;
}

static sfit_status read_tree(sfit_problem *problem, sfit_graph *graph) {
  const uint8_t *bytes = problem->learnt;
  bool sound = problem->learnt_bytes == 4 * (graph->labels - 1);
  SFIT_TRY(reserve(problem, graph->labels, graph));
  for (size_t j = 1; sound && j < graph->labels; j++, bytes += 4) {
    const size_t parent =
        bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
    sound = parent < graph->labels;
    join(graph, j, parent);
  }
  if (!sound) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "the learnt tree of labels is missing or damaged; fit the model again");
  }
  return sort_edges(problem, graph);
}

static sfit_status read_pairs(sfit_problem *problem, const sfit_setting *list, sfit_names *labels,
                              sfit_graph *graph) {
  for (size_t j = 0; j < graph->labels; j++) {
    if (sfit_names_add(labels, problem->labels[j], strlen(problem->labels[j])) == SFIT_NO_ID) {
      return SFIT_OUT_OF_MEMORY(problem->error);
    }
  }
  SFIT_TRY(reserve(problem, list->count, graph));
  for (size_t e = 0; e < list->count; e++) {
    const sfit_setting *pair = list->items[e];
    uint32_t ends[2];
    for (size_t i = 0; i < 2; i++) {
      const char *name = pair->count == 2 ? pair->items[i]->text : NULL;
      if (name == NULL) {
        return SFIT_FAIL(problem->error, SFIT_INVALID,
                         "entry %zu of structure.graph is not a pair of labels; " GRAPHS, e + 1);
      }
      ends[i] = sfit_names_find(labels, name, strlen(name));
      if (ends[i] == SFIT_NO_ID) {
        return SFIT_FAIL(problem->error, SFIT_INVALID,
                         "structure.graph names '%s', which is not a label; use the names in "
                         "data.label_set, such as '%s'",
                         name, problem->labels[0]);
      }
    }
    join(graph, ends[0], ends[1]);
  }
  return sort_edges(problem, graph);
}

sfit_status sfit_graph_read(sfit_problem *problem, const sfit_setting *setting, sfit_graph *graph) {
  *graph = (sfit_graph){.labels = problem->label_count};
  if (setting != NULL && setting->text == NULL) {
    sfit_names labels = {0};
    const sfit_status status = read_pairs(problem, setting, &labels, graph);
    sfit_names_free(&labels);
    return status;
  }
  if (setting == NULL || strcmp(setting->text, "chain") == 0) {
    return read_band(problem, 1, graph);
  }
  if (strcmp(setting->text, "full") == 0) {
    return read_band(problem, graph->labels - 1, graph);
  }
  if (strcmp(setting->text, "tree") == 0) {
    return read_tree(problem, graph);
  }
  return SFIT_FAIL(problem->error, SFIT_INVALID, "structure.graph is '%s'; " GRAPHS, setting->text);
}
