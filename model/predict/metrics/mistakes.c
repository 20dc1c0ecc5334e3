// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/mistakes.h"

#include "core/base/json.h"
#include "core/base/memory.h"
#include "formats/known_names.h"

#include <math.h>

typedef struct mistake {
  double confidence;
  size_t example;
  size_t variable;
} mistake;

static int surest_first(const void *left, const void *right) {
  const mistake *a = left;
  const mistake *b = right;
  if (a->confidence != b->confidence) {
    return a->confidence > b->confidence ? -1 : 1;
  }
  return (a->example > b->example) - (a->example < b->example);
}

// Its confidence is 0 if the example has none.
static mistake surest_mistake(const sfit_dataset *data, const sfit_evaluation *evaluation,
                              size_t e) {
  const sfit_record *record = &data->records[e];
  mistake surest = {.example = e};
  for (size_t v = 0; record->weight > 0 && v < record->variables; v++) {
    const size_t at = record->first_gold + v;
    if (data->gold[at] != SFIT_UNKNOWN && data->gold[at] != evaluation->outputs[at] &&
        evaluation->confidence[at] > surest.confidence) {
      surest = (mistake){evaluation->confidence[at], e, v};
    }
  }
  return surest;
}

json_t *sfit_mistakes_json(const sfit_dataset *data, const sfit_evaluation *evaluation,
                           const sfit_words *words, size_t count) {
  mistake *all = sfit_allocate(data->count, sizeof *all);
  if (all == NULL) {
    return NULL;
  }
  size_t wrong = 0;
  for (size_t e = 0; evaluation->confidence != NULL && e < data->count; e++) {
    all[wrong] = surest_mistake(data, evaluation, e);
    wrong += all[wrong].confidence > 0;
  }
  qsort(all, wrong, sizeof *all, surest_first);
  json_t *list = json_array();
  for (size_t i = 0; i < sfit_min(wrong, count); i++) {
    const sfit_record *record = &data->records[all[i].example];
    const sfit_output found = {data, all[i].example, evaluation->outputs + record->first_gold};
    json_t *entry = data->vocabulary->task->mistake_json(found, all[i].variable, words);
    sfit_json_put(&entry, "example", json_integer((json_int_t)record->index + 1));
    sfit_json_put(&entry, "line", json_integer((json_int_t)record->line));
    sfit_json_put(&entry, "confidence", sfit_json_number(all[i].confidence));
    sfit_json_append(&list, entry);
  }
  free(all);
  return list;
}

// ---- Unseen words ----

typedef struct word_tally {
  double count;
  double right;
} word_tally;

// A word is right if all its known variables are. `tallies` is [seen, unseen].
static void count_words(const sfit_dataset *data, size_t e, const bool *is_word,
                        const int32_t *outputs, word_tally tallies[2]) {
  const sfit_record *record = &data->records[e];
  const sfit_rows rows = sfit_dataset_rows(data, e, SFIT_SOURCE_ITEM);
  const size_t per_word = record->variables / record->items;
  for (size_t i = 0; i < record->items; i++) {
    bool unseen = true;
    for (size_t entry = rows.starts[i]; entry < rows.starts[i + 1]; entry++) {
      unseen &= !is_word[rows.ids[entry]];
    }
    bool known = false;
    bool right = true;
    for (size_t v = 0, at = record->first_gold + i * per_word; v < per_word; v++, at++) {
      known |= data->gold[at] != SFIT_UNKNOWN;
      right &= data->gold[at] == SFIT_UNKNOWN || data->gold[at] == outputs[at];
    }
    tallies[unseen].count += known ? record->weight : 0;
    tallies[unseen].right += known && right ? record->weight : 0;
  }
}

bool sfit_unseen_words_add(const sfit_model *model, const sfit_dataset *data,
                           sfit_evaluation *evaluation) {
  const sfit_vocabulary *vocabulary = &model->vocabulary;
  if (model->schema == NULL || !sfit_vocabulary_has(vocabulary, SFIT_SOURCE_ITEM)) {
    return true;
  }
  bool *is_word = sfit_allocate(vocabulary->attributes[SFIT_SOURCE_ITEM].names.count, 1);
  if (is_word == NULL) {
    return false;
  }
  if (sfit_schema_mark_words(model->schema, vocabulary, is_word)) {
    word_tally tallies[2] = {{0}};
    for (size_t e = 0; e < data->count; e++) {
      count_words(data, e, is_word, evaluation->outputs, tallies);
    }
    json_t *rows = json_array();
    for (size_t unseen = 0; unseen < 2; unseen++) {
      const word_tally tally = tallies[unseen];
      json_t *row = json_object();
      sfit_json_put(&row, "words", json_string(unseen ? "unseen" : "seen"));
      sfit_json_put(&row, "count", sfit_json_count(tally.count));
      sfit_json_put(&row, "accuracy", sfit_json_number(sfit_ratio(tally.right, tally.count, NAN)));
      sfit_json_append(&rows, row);
    }
    sfit_json_put(&evaluation->details, "words", rows);
  }
  free(is_word);
  return evaluation->details != NULL;
}
