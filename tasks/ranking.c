// SPDX-License-Identifier: GPL-3.0-or-later
// An order of an example's candidates: each is a variable, whose value is its place from 0. Where
// only the top few are ranked, the places of the rest are unknown.
#include "core/data/scoring.h"
#include "tasks/writing.h"

#include <math.h>

static sfit_shape shape(size_t labels, size_t items) {
  (void)labels;
  return (sfit_shape){.variables = items, .values = items};
}

// Until the end, `output` holds the candidate of each rank.
static sfit_status read_gold(const sfit_gold_cells *gold, int32_t *output, sfit_error *error) {
  size_t ranked = 0;
  for (size_t i = 0; i < gold->items; i++) {
    output[i] = SFIT_UNKNOWN;
    ranked += gold->cells[i] != SFIT_UNKNOWN;
  }
  for (size_t i = 0; i < gold->items; i++) {
    const int32_t rank = gold->cells[i];
    if (rank < 1 || (size_t)rank > gold->items) {
      continue;
    }
    if (output[rank - 1] != SFIT_UNKNOWN) {
      return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[i], 0}),
                         "group '%.80s' has the rank %d on line %zu already, and ties are not "
                         "modelled; check data.group, break the tie, or leave these and all later "
                         "ranks empty",
                         gold->group, rank, gold->lines[output[rank - 1]]);
    }
    output[rank - 1] = (int32_t)i;
  }
  size_t gap = 0;
  while (gap < ranked && output[gap] != SFIT_UNKNOWN) {
    gap++;
  }
  for (size_t i = 0; i < gold->items; i++) {
    if (gold->cells[i] > (int32_t)gap) {
      return SFIT_REFUSE(error, ((sfit_place){gold->file, gold->lines[i], 0}),
                         "group '%.80s' has the rank %d but no rank %zu; number its ranks 1, 2, "
                         "... without a gap, and leave the unranked empty",
                         gold->group, gold->cells[i], gap + 1);
    }
    output[i] = gold->cells[i] != SFIT_UNKNOWN ? gold->cells[i] - 1 : SFIT_UNKNOWN;
  }
  return SFIT_OK;
}

static void write_cells(sfit_output output, size_t item, int32_t *cells) {
  cells[0] = output.values[item] != SFIT_UNKNOWN ? output.values[item] + 1 : SFIT_UNKNOWN;
}

// The ranked candidates, best first. Under `decode: marginal` several may share a place.
static json_t *output_json(sfit_output output) {
  const size_t items = sfit_output_record(output)->items;
  json_t *list = json_array();
  for (size_t place = 0; place < items; place++) {
    for (size_t i = 0; i < items; i++) {
      if (output.values[i] == (int32_t)place) {
        sfit_json_append(&list, sfit_candidate_json(output, i));
      }
    }
  }
  return list;
}

static json_t *marginals_json(sfit_output output, const double *marginals) {
  const size_t items = sfit_output_record(output)->items;
  json_t *list = json_array();
  for (size_t i = 0; i < items; i++) {
    json_t *ranks = json_array();
    for (size_t place = 0; place < items; place++) {
      sfit_json_append(&ranks, sfit_json_number(marginals[i * items + place]));
    }
    json_t *entry = json_object();
    sfit_json_put(&entry, "output", sfit_candidate_json(output, i));
    sfit_json_put(&entry, "ranks", ranks);
    sfit_json_append(&list, entry);
  }
  return list;
}

static json_t *mistake_json(sfit_output found, size_t item, const sfit_words *words) {
  (void)words;
  json_t *mistake = sfit_mistake_json(json_sprintf("rank %d", sfit_output_gold(found)[item] + 1),
                                      json_sprintf("rank %d", found.values[item] + 1), NULL);
  sfit_json_put(&mistake, "label", sfit_candidate_title(found, item));
  return mistake;
}

enum { TAU, COMPARED, FIRST_RIGHT };

// Kendall's tau is over the pairs whose order is known: a ranked candidate is before an unranked.
static void count(sfit_counter *counter, sfit_output found, double *tallies) {
  (void)counter;
  const int32_t *gold = sfit_output_gold(found);
  const int32_t *values = found.values;
  const size_t items = sfit_output_record(found)->items;
  double pairs = 0;
  double agreement = 0;
  double firsts = 0; // several under `decode: marginal`, which share the credit
  for (size_t i = 0; i < items; i++) {
    for (size_t j = 0; gold[i] != SFIT_UNKNOWN && j < items; j++) {
      if (gold[j] == SFIT_UNKNOWN || gold[j] > gold[i]) {
        pairs++;
        agreement += (values[j] > values[i]) - (values[j] < values[i]);
      }
    }
    tallies[FIRST_RIGHT] += gold[i] == 0 && values[i] == 0;
    firsts += values[i] == 0;
  }
  tallies[FIRST_RIGHT] /= fmax(firsts, 1);
  tallies[TAU] = pairs > 0 ? agreement / pairs : 0;
  tallies[COMPARED] = pairs > 0;
}

static const sfit_metric metrics[] = {
    {"kendall_tau", "tau", {"compared"}, .if_empty = NAN, .higher_is_better = true},
    {"first_accuracy", "first_right", {"examples"}, .if_empty = NAN, .higher_is_better = true},
    {0},
};

static const sfit_scoring scoring = {
    .tallies = {"tau", "compared", "first_right"}, .metrics = metrics, .count = count};

const sfit_task_type sfit_task_ranking = {
    .id = SFIT_TASK_RANKING,
    .name = "ranking",
    .example_noun = "ranking",
    .item_noun = "candidate",
    .source = SFIT_SOURCE_CANDIDATE,
    .labels = SFIT_LABELS_CANDIDATES,
    .shape = shape,
    .structure = "plackett_luce",
    .structure_help = "the rank-ordered logit, with standard errors",
    .estimation = true,
    .roles = SFIT_GOLD_RANK,
    .read_gold = read_gold,
    .write_cells = write_cells,
    .output_json = output_json,
    .marginals_json = marginals_json,
    .mistake_json = mistake_json,
    .headline = "kendall_tau",
    .scoring = &scoring,
};
