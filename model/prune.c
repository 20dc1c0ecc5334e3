// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/prune.h"

#include "core/base/memory.h"
#include "formats/known_names.h"
#include "model/weights.h"

#include <string.h>

// For each source, both null if it loses nothing; else [attributes].
typedef struct selection {
  bool *weighted[SFIT_SOURCES]; // has a weight that is not 0, or that is not identified
  bool *kept[SFIT_SOURCES];     // that, or is needed by name
} selection;

static void mark_weighted(const sfit_model *model, sfit_source source, bool *weighted) {
  for (size_t t = 0; t < model->layout.block_count; t++) {
    const sfit_block *block = &model->layout.blocks[t];
    for (size_t a = 0; block->source == source && a < block->attributes; a++) {
      const size_t end = block->first + sfit_block_start(block, a + 1);
      for (size_t w = block->first + sfit_block_start(block, a); !weighted[a] && w < end; w++) {
        weighted[a] = model->weights[w] != 0 || sfit_weight_is_unidentified(model, w);
      }
    }
  }
}

// A bias takes up the means of standardised numbers. Numbers from memory are a caller's columns,
// whose coefficients are read by name.
static bool may_go(const sfit_model *model, sfit_attribute_kind kind) {
  return kind == SFIT_ATTRIBUTE_INDICATOR ||
         (kind == SFIT_ATTRIBUTE_NUMBER && model->schema != NULL);
}

static bool select_source(const sfit_model *model, sfit_source source, selection *chosen) {
  const sfit_attributes *attributes = &model->vocabulary.attributes[source];
  const size_t count = attributes->names.count;
  bool *weighted = chosen->weighted[source] = sfit_allocate(count, sizeof *weighted);
  bool *kept = chosen->kept[source] = sfit_allocate(count, sizeof *kept);
  if (weighted == NULL || kept == NULL) {
    return false;
  }
  mark_weighted(model, source, weighted);
  for (size_t a = 0; a < count; a++) {
    kept[a] = weighted[a] |= !may_go(model, attributes->kinds[a]);
  }
  if (model->schema != NULL && memchr(kept, false, count) != NULL &&
      !sfit_schema_mark_needed(model->schema, &model->vocabulary, source, kept)) {
    return false;
  }
  if (memchr(kept, false, count) == NULL) {
    free(weighted);
    free(kept);
    chosen->weighted[source] = chosen->kept[source] = NULL;
  }
  return true;
}

static bool copy_numbers(const double *from, const bool *kept, size_t count, double **to) {
  *to = from != NULL ? sfit_allocate(count, sizeof **to) : NULL;
  for (size_t a = 0, next = 0; *to != NULL && a < count; a++) {
    if (kept[a]) {
      (*to)[next++] = from[a];
    }
  }
  return from == NULL || *to != NULL;
}

static bool copy_attributes(const sfit_attributes *from, const bool *kept, sfit_attributes *to) {
  const sfit_names *names = &from->names;
  for (size_t a = 0; a < names->count; a++) {
    if (kept[a] && sfit_attributes_add(to, sfit_names_text(names, a), sfit_names_length(names, a),
                                       from->kinds[a]) == SFIT_NO_ID) {
      return false;
    }
  }
  return copy_numbers(from->means, kept, names->count, &to->means) &&
         copy_numbers(from->scales, kept, names->count, &to->scales) &&
         copy_numbers(from->fills, kept, names->count, &to->fills);
}

// Appends the next block and its weights. A dense block stays dense, so there an attribute that is
// kept for its name keeps its zeros.
static bool copy_block(const sfit_model *whole, const selection *chosen, sfit_model *model) {
  const sfit_block *from = &whole->layout.blocks[model->layout.block_count];
  sfit_block *to = &model->layout.blocks[model->layout.block_count++];
  const bool *kept = chosen->kept[from->source];
  const bool sparse = from->starts != NULL;
  *to = (sfit_block){
      .source = from->source, .columns = from->columns, .first = model->layout.weight_count};
  to->starts = sparse ? sfit_allocate(from->attributes + 1, sizeof *to->starts) : NULL;
  to->kept = sparse ? sfit_allocate(from->count, sizeof *to->kept) : NULL;
  if (sparse && (to->starts == NULL || to->kept == NULL)) {
    return false;
  }
  for (size_t a = 0; a < from->attributes; a++) {
    if (kept != NULL && !kept[a]) {
      continue;
    }
    const bool bare = sparse && kept != NULL && !chosen->weighted[from->source][a];
    for (size_t w = sfit_block_start(from, a); !bare && w < sfit_block_start(from, a + 1); w++) {
      model->weights[to->first + to->count] = whole->weights[from->first + w];
      model->unidentified[to->first + to->count] =
          sfit_weight_is_unidentified(whole, from->first + w);
      if (sparse) {
        to->kept[to->count] = from->kept[w];
      }
      to->count++;
    }
    to->attributes++;
    if (sparse) {
      to->starts[to->attributes] = to->count;
    }
  }
  model->layout.weight_count += to->count;
  return true;
}

static bool copy_selected(const sfit_model *whole, const selection *chosen, sfit_pruned *pruned) {
  sfit_model *model = &pruned->model;
  bool copied = true;
  for (size_t s = 0; copied && s < SFIT_SOURCES; s++) {
    if (chosen->kept[s] != NULL) {
      pruned->sources |= 1U << s;
      model->vocabulary.attributes[s] = (sfit_attributes){0};
      copied = copy_attributes(&whole->vocabulary.attributes[s], chosen->kept[s],
                               &model->vocabulary.attributes[s]);
    }
  }
  if (pruned->sources == 0) {
    return true;
  }
  model->layout =
      (sfit_layout){.blocks = sfit_allocate(whole->layout.block_count, sizeof(sfit_block))};
  model->weights = sfit_allocate(whole->layout.weight_count, sizeof *model->weights);
  model->unidentified = sfit_allocate(whole->layout.weight_count, sizeof *model->unidentified);
  copied &= model->layout.blocks != NULL && model->weights != NULL && model->unidentified != NULL;
  while (copied && model->layout.block_count < whole->layout.block_count) {
    copied = copy_block(whole, chosen, model);
  }
  return copied;
}

sfit_status sfit_pruned_create(const sfit_model *whole, sfit_pruned *pruned, sfit_error *error) {
  *pruned = (sfit_pruned){.model = *whole};
  selection chosen = {0};
  bool made = true;
  for (sfit_source s = 0; made && s < (sfit_source)SFIT_SOURCES; s++) {
    made = !sfit_vocabulary_has(&whole->vocabulary, s) || select_source(whole, s, &chosen);
  }
  made = made && copy_selected(whole, &chosen, pruned);
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    free(chosen.weighted[s]);
    free(chosen.kept[s]);
  }
  if (!made) {
    sfit_pruned_free(pruned);
  }
  return made ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

void sfit_pruned_free(sfit_pruned *pruned) {
  if (pruned == NULL || pruned->sources == 0) {
    return;
  }
  sfit_vocabulary own = {0};
  for (size_t s = 0; s < SFIT_SOURCES; s++) {
    if ((pruned->sources >> s & 1U) != 0) {
      own.attributes[s] = pruned->model.vocabulary.attributes[s];
    }
  }
  sfit_vocabulary_free(&own);
  sfit_layout_free(&pruned->model.layout);
  free(pruned->model.weights);
  free(pruned->model.unidentified);
  *pruned = (sfit_pruned){0};
}
