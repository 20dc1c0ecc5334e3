// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/evaluate.h"

#include "core/base/memory.h"
#include "core/data/tags.h"
#include "model/predict/json.h"
#include "model/predict/metrics/details.h"

#include <math.h>

typedef struct span_tag {
  bool inside;    // of a span
  bool may_go_on; // B or I
  bool may_join;  // I or E
  uint32_t type;
} span_tag;

typedef struct counter {
  const sfit_dataset *data;
  const double *losses;
  sfit_evaluation *evaluation;
  span_tag *tags; // per label, new ones included; null unless the labels are chunk tags
  sfit_classes classes;
  double sums[SFIT_TALLIES];
  double without_spans; // sequences whose spans are not counted
} counter;

static unsigned tally_bits(sfit_tally first, sfit_tally last) {
  return (2U << last) - (1U << first);
}

// A label that the model lacks has no say: it counts as an error and stops nothing.
static bool has_chunk_tags(const sfit_vocabulary *vocabulary) {
  bool has_spans = false;
  for (size_t label = 0; label < vocabulary->labels.count; label++) {
    const sfit_tag tag = sfit_tag_parse(sfit_names_text(&vocabulary->labels, label));
    if (tag.prefix == 0) {
      return false;
    }
    has_spans |= tag.prefix == 'B' || tag.prefix == 'I' || tag.type[0] != '\0';
  }
  return has_spans && vocabulary->task == SFIT_TASK_SEQUENCE;
}

static bool parse_tags(counter *c, size_t label_count) {
  c->tags = sfit_allocate(label_count, sizeof *c->tags);
  for (size_t label = 0; c->tags != NULL && label < label_count; label++) {
    const sfit_tag tag = sfit_tag_parse(sfit_dataset_label(c->data, label));
    if (tag.prefix == 0 || tag.prefix == 'O') {
      continue;
    }
    c->tags[label] =
        (span_tag){.inside = true,
                   .may_go_on = tag.prefix == 'B' || tag.prefix == 'I',
                   .may_join = tag.prefix == 'I' || tag.prefix == 'E',
                   .type = sfit_names_add(&c->classes.span_types, tag.type, strlen(tag.type))};
    if (c->tags[label].type == SFIT_NO_ID) {
      return false;
    }
  }
  return c->tags != NULL;
}

static sfit_status start_counting(counter *c, sfit_error *error) {
  const sfit_vocabulary *vocabulary = c->data->vocabulary;
  sfit_evaluation *evaluation = c->evaluation;
  evaluation->kept =
      tally_bits(SFIT_TALLY_EXAMPLES, c->losses != NULL ? SFIT_TALLY_LOSS : SFIT_TALLY_CORRECT);
  c->classes.count = vocabulary->labels.count + c->data->new_labels.count;
  if (has_chunk_tags(vocabulary)) {
    if (!parse_tags(c, c->classes.count)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
    c->classes.count = c->classes.span_types.count;
    evaluation->kept |= tally_bits(SFIT_TALLY_GOLD_SPANS, SFIT_TALLY_RIGHT_SPANS);
  } else if (vocabulary->task == SFIT_TASK_LABEL_SET) {
    c->classes.count = vocabulary->labels.count;
    evaluation->kept |= tally_bits(SFIT_TALLY_GOLD_LABELS, SFIT_TALLY_FLIPPED);
  } else if (vocabulary->task == SFIT_TASK_TREE) {
    evaluation->kept |= 1U << SFIT_TALLY_ATTACHED;
  }
  c->classes.matches = sfit_allocate(c->classes.count, sizeof *c->classes.matches);
  evaluation->tallies = sfit_allocate(c->data->count, SFIT_TALLIES * sizeof(double));
  if (c->classes.matches == NULL || evaluation->tallies == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  return SFIT_OK;
}

static bool joins(span_tag before, span_tag tag) {
  return before.may_go_on && tag.may_join && before.type == tag.type;
}

// A span is right if both sides open it at one item, with one type, and leave it at one item.
static void count_spans(counter *c, size_t e, const int32_t *found, double *tallies) {
  const sfit_record *record = &c->data->records[e];
  const int32_t *gold = sfit_dataset_gold(c->data, e);
  span_tag gold_before = {0};
  span_tag found_before = {0};
  bool agreeing = false;
  for (size_t i = 0; i <= record->items; i++) {
    const span_tag gold_tag = i < record->items ? c->tags[gold[i]] : (span_tag){0};
    const span_tag found_tag = i < record->items ? c->tags[found[i]] : (span_tag){0};
    const bool gold_joins = joins(gold_before, gold_tag);
    const bool found_joins = joins(found_before, found_tag);
    if (agreeing && !gold_joins && !found_joins) {
      tallies[SFIT_TALLY_RIGHT_SPANS]++;
      c->classes.matches[gold_before.type].right += record->weight;
    }
    const bool gold_opens = gold_tag.inside && !gold_joins;
    const bool found_opens = found_tag.inside && !found_joins;
    if (gold_opens) {
      tallies[SFIT_TALLY_GOLD_SPANS]++;
      c->classes.matches[gold_tag.type].gold += record->weight;
    }
    if (found_opens) {
      tallies[SFIT_TALLY_FOUND_SPANS]++;
      c->classes.matches[found_tag.type].found += record->weight;
    }
    agreeing = (agreeing && gold_joins && found_joins) ||
               (gold_opens && found_opens && gold_tag.type == found_tag.type);
    gold_before = gold_tag;
    found_before = found_tag;
  }
}

static void count_label_set(counter *c, size_t e, const int32_t *found, double *tallies) {
  const int32_t *gold = sfit_dataset_gold(c->data, e);
  const double weight = c->data->records[e].weight;
  for (size_t label = 0; label < c->classes.count; label++) {
    if (gold[label] != SFIT_UNKNOWN) {
      tallies[SFIT_TALLY_GOLD_LABELS] += gold[label];
      tallies[SFIT_TALLY_FOUND_LABELS] += found[label];
      tallies[SFIT_TALLY_RIGHT_LABELS] += gold[label] & found[label];
      c->classes.matches[label].gold += weight * gold[label];
      c->classes.matches[label].found += weight * found[label];
      c->classes.matches[label].right += weight * (gold[label] & found[label]);
    }
  }
}

static void count_example(counter *c, size_t e, double *tallies) {
  const int32_t *gold = sfit_dataset_gold(c->data, e);
  const int32_t *found = c->evaluation->outputs + c->data->records[e].first_gold;
  const size_t variables = sfit_dataset_variables(c->data, e);
  const size_t known = variables - sfit_dataset_unknowns(c->data, e);
  size_t correct = 0;
  for (size_t v = 0; v < variables; v++) {
    correct += gold[v] == found[v];
  }
  if (known == 0) {
    return;
  }
  tallies[SFIT_TALLY_EXAMPLES] = 1;
  tallies[SFIT_TALLY_EXACT] = correct == known;
  tallies[SFIT_TALLY_VARIABLES] = (double)known;
  tallies[SFIT_TALLY_CORRECT] = tallies[SFIT_TALLY_ATTACHED] = (double)correct;
  tallies[SFIT_TALLY_FLIPPED] = (double)(known - correct);
  if (c->losses != NULL && c->losses[e] == INFINITY) {
    tallies[SFIT_TALLY_UNSCORED] = 1;
  } else if (c->losses != NULL) {
    tallies[SFIT_TALLY_SCORED] = 1;
    tallies[SFIT_TALLY_LOSS] = c->losses[e];
  }
  // With a tag missing, where the gold spans start and end is not known.
  if (c->tags != NULL && known == variables) {
    count_spans(c, e, found, tallies);
  } else if (c->tags != NULL) {
    c->without_spans++;
  } else if (c->data->vocabulary->task == SFIT_TASK_LABEL_SET) {
    count_label_set(c, e, found, tallies);
  }
}

// If what is left has no span, a score of 0 would say nothing of the model.
static void tell_of_missing_spans(counter *c, const sfit_evaluating *how) {
  sfit_team_sum(how->team, &c->without_spans, 1);
  if (c->without_spans == 0) {
    return;
  }
  sfit_warn(how->warnings, (sfit_place){.file = c->data->path},
            "the span scores leave out the sequences with an unknown tag, %.0f of them; judge by "
            "log_loss or accuracy, or on data that is wholly labelled",
            c->without_spans);
  if (c->sums[SFIT_TALLY_GOLD_SPANS] > 0) {
    return;
  }
  for (size_t m = 0; sfit_metric_at(m) != NULL; m++) {
    const sfit_metric *metric = sfit_metric_at(m);
    if (metric->above == SFIT_TALLY_RIGHT_SPANS) {
      sfit_json_put(&c->evaluation->metrics, metric->name, json_null());
    }
  }
}

static sfit_status count_all(counter *c, const sfit_evaluating *how, sfit_error *error) {
  sfit_evaluation *evaluation = c->evaluation;
  SFIT_TRY(sfit_team_agree(how->team, start_counting(c, error), error));
  for (size_t e = 0; e < c->data->count; e++) {
    double *tallies = evaluation->tallies + e * SFIT_TALLIES;
    count_example(c, e, tallies);
    for (size_t t = 0; t < SFIT_TALLIES; t++) {
      tallies[t] *= c->data->records[e].weight;
      c->sums[t] += tallies[t];
    }
  }
  sfit_team_sum(how->team, c->sums, SFIT_TALLIES);
  sfit_team_sum(how->team, (double *)c->classes.matches,
                c->classes.count * (sizeof(sfit_matches) / sizeof(double)));
  evaluation->metrics =
      sfit_metrics_json(c->sums, evaluation->kept, c->classes.matches, c->classes.count);
  tell_of_missing_spans(c, how);
  return how->detailed ? sfit_details_add(c->data, &c->classes, how->team, evaluation, error)
                       : SFIT_OK;
}

sfit_status sfit_evaluate_predictions(const sfit_dataset *data, sfit_predictions *predictions,
                                      const sfit_evaluating *how, sfit_evaluation *evaluation,
                                      sfit_error *error) {
  *evaluation =
      (sfit_evaluation){.outputs = predictions->outputs, .confidence = predictions->confidence};
  predictions->outputs = NULL;
  predictions->confidence = NULL;
  counter c = {.data = data, .losses = predictions->losses, .evaluation = evaluation};
  sfit_status status = count_all(&c, how, error);
  if (predictions->approximate != 0) {
    sfit_json_put(&evaluation->metrics, "approximate", json_true());
  }
  if (status == SFIT_OK && evaluation->metrics == NULL) {
    status = SFIT_OUT_OF_MEMORY(error);
  }
  free(c.tags);
  free(c.classes.matches);
  sfit_names_free(&c.classes.span_types);
  return sfit_team_agree(how->team, status, error);
}

sfit_status sfit_evaluate(const sfit_model *model, const sfit_dataset *data,
                          const sfit_evaluating *how, sfit_evaluation *evaluation,
                          sfit_error *error) {
  const sfit_predicting wanted = {.decode = how->decode,
                                  .losses = true,
                                  .confidence = how->detailed &&
                                                (model->oracle->absent & SFIT_OP_MARGINALS) == 0,
                                  .seed = how->seed,
                                  .threads = how->threads};
  sfit_predictor predictor;
  sfit_predictions predictions = {0};
  *evaluation = (sfit_evaluation){0};
  sfit_status status = sfit_predictor_init(&predictor, model, error);
  if (status == SFIT_OK) {
    status = sfit_predict(&predictor, data, &wanted, &predictions, error);
  }
  sfit_predictor_free(&predictor);
  status = sfit_team_agree(how->team, status, error);
  if (status == SFIT_OK) {
    status = sfit_evaluate_predictions(data, &predictions, how, evaluation, error);
  }
  sfit_predictions_free(&predictions);
  if (status != SFIT_OK) {
    sfit_evaluation_free(evaluation);
  }
  return status;
}

void sfit_evaluation_free(sfit_evaluation *evaluation) {
  json_decref(evaluation->metrics);
  json_decref(evaluation->details);
  free(evaluation->outputs);
  free(evaluation->confidence);
  free(evaluation->tallies);
  *evaluation = (sfit_evaluation){0};
}
