// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/references.h"

#include "core/base/memory.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

// ---- The reference label ----

// log Z less the sum of the shifts, when each row of table t has all its scores shifted by an
// amount of its own, in proportion to `size`.
static sfit_status shifted_log_z(const sfit_model *model, size_t t, double size,
                                 sfit_workspace *work, double *rest) {
  const sfit_oracle *oracle = model->oracle;
  sfit_example example = sfit_oracle_example(oracle, model->max_items);
  sfit_arena_rewind(&work->scratch, (sfit_arena_mark){0});
  double **scores = sfit_oracle_tables(oracle, work, example.items);
  if (scores == NULL) {
    return SFIT_NO_MEMORY;
  }
  *rest = 0;
  for (size_t row = 0; row < sfit_source_rows(oracle->tables[t].source, example.items); row++) {
    const double shift = size * (1 + sin((double)row));
    for (size_t column = 0; column < oracle->tables[t].columns; column++) {
      scores[t][row * oracle->strides[t] + column] = shift;
    }
    *rest -= shift;
  }
  example.scores = (const double *const *)scores;
  SFIT_TRY(sfit_oracle_prepare(oracle, work, example.scores));
  SFIT_TRY(sfit_oracle_log_partition(oracle, work, &(sfit_example *){&example}, 1));
  *rest += example.log_z;
  return SFIT_OK;
}

// Whether every output has exactly one part in each row of the table. Then, and only then, shifting
// a row's scores up or down shifts log Z by as much. Asking log Z serves plug-ins too.
static sfit_status is_softmax(const sfit_model *model, size_t t, bool *softmax, sfit_error *error) {
  const sfit_table *table = &model->oracle->tables[t];
  *softmax = false;
  if (table->columns < 2 || table->second_names != NULL ||
      (model->oracle->absent & SFIT_OP_LOG_PARTITION) != 0) {
    return SFIT_OK;
  }
  sfit_workspace work;
  sfit_workspace_init(&work);
  double rests[3] = {0};
  sfit_status status = SFIT_OK;
  for (int i = 0; status == SFIT_OK && i < 3; i++) {
    status = shifted_log_z(model, t, i - 1, &work, &rests[i]);
  }
  sfit_workspace_free(&work);
  *softmax = status == SFIT_OK && fabs(rests[0] - rests[1]) + fabs(rests[2] - rests[1]) <
                                      1e-10 * (fabs(rests[1]) + (double)model->max_items);
  // The fit will report any other failure, with its example.
  return status == SFIT_NO_MEMORY ? SFIT_OUT_OF_MEMORY(error) : SFIT_OK;
}

static uint32_t reference_column(const sfit_table *table, const char *named, bool in_order) {
  uint32_t first = 0;
  for (uint32_t column = 0; column < table->columns; column++) {
    const char *name = table->names[column];
    if (named != NULL && strcmp(name, named) == 0) {
      return column;
    }
    if (!in_order &&
        sfit_level_precedes(name, strlen(name), table->names[first], strlen(table->names[first]))) {
      first = column;
    }
  }
  return first;
}

static sfit_status choose_columns(sfit_model *model, const sfit_reference_choice *choice,
                                  const sfit_vocabulary *known, sfit_error *error) {
  const sfit_oracle *oracle = model->oracle;
  // Where it names a candidate, the reader has seen to features.reference.
  const bool candidates = sfit_vocabulary_has(&model->vocabulary, SFIT_SOURCE_CANDIDATE);
  const char *named = choice->label != NULL && !candidates ? choice->label->text : NULL;
  uint32_t *columns = sfit_allocate(oracle->table_count, sizeof *columns);
  model->references.columns = columns;
  if (columns == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  bool applies = false;
  for (size_t t = 0; t < oracle->table_count; t++) {
    const sfit_table *table = &oracle->tables[t];
    bool softmax = false;
    SFIT_TRY(choice->wanted || named != NULL ? is_softmax(model, t, &softmax, error) : SFIT_OK);
    const bool in_order = sfit_schema_lists_labels(model->schema) && table->names == model->labels;
    columns[t] = softmax ? reference_column(table, named, in_order) : SFIT_NO_ID;
    if (softmax && named != NULL && strcmp(table->names[columns[t]], named) == 0) {
      known = NULL;
    }
    applies |= softmax && table->names == model->labels;
  }
  if (named == NULL || known == NULL) {
    return SFIT_OK;
  }
  if (!applies && oracle->label_count != 1) {
    return SFIT_REFUSE(error, choice->label->place,
                       "features.reference is for a softmax over the labels, which '%s' does not "
                       "have here; remove it",
                       oracle->structure.name);
  }
  if (sfit_names_find(&known->labels, named, strlen(named)) == SFIT_NO_ID) {
    return SFIT_REFUSE(error, choice->label->place, "no label is named '%s'; use one such as '%s'",
                       named, model->labels[0]);
  }
  return SFIT_OK;
}

// ---- Leaving weights out ----

static void add_to_intercepts(const sfit_layout *layout, double amount, double *weights) {
  for (const sfit_block *block = layout->blocks; block < layout->blocks + layout->block_count;
       block++) {
    for (size_t w = 0; block->source == SFIT_SOURCE_CONSTANT && w < block->count; w++) {
      weights[block->first + w] += amount;
    }
  }
}

// Moves the weight of a base level to the attributes that add up to it, if they all have one in
// this column. `terms` are those after the base's first.
static bool move_base(const sfit_layout *layout, sfit_pair base, const sfit_base_term *terms,
                      size_t count, double *weights) {
  for (size_t i = 0; i < count; i++) {
    if (terms[i].attribute != SFIT_INTERCEPTS &&
        sfit_layout_find(layout, (sfit_pair){base.table, terms[i].attribute, base.column}) ==
            SIZE_MAX) {
      return false;
    }
  }
  const double weight = weights[sfit_layout_find(layout, base)];
  for (size_t i = 0; i < count; i++) {
    if (terms[i].attribute == SFIT_INTERCEPTS) {
      add_to_intercepts(layout, terms[i].sign * weight, weights);
      continue;
    }
    weights[sfit_layout_find(layout, (sfit_pair){base.table, terms[i].attribute, base.column})] +=
        terms[i].sign * weight;
  }
  return true;
}

static void move_bases(const sfit_references *self, size_t t, double *weights, bool *left_out) {
  const sfit_block *block = &self->whole.blocks[t];
  for (size_t first = 0, end = 0; first < self->term_count; first = end) {
    const sfit_base_term *term = &self->terms[first];
    end = first + 1;
    while (end < self->term_count && self->terms[end].attribute != SFIT_NO_ID) {
      end++;
    }
    if (term->source != block->source) {
      continue;
    }
    for (size_t w = sfit_block_start(block, term->base);
         w < sfit_block_start(block, (size_t)term->base + 1); w++) {
      const sfit_pair base = {t, term->base, sfit_block_column(block, w)};
      left_out[block->first + w] =
          move_base(&self->whole, base, term + 1, end - first - 1, weights);
    }
  }
}

// An attribute that lacks a column, as under `combinations: seen`, has its zero there already.
static void move_reference(const sfit_block *block, size_t column, double *weights,
                           bool *left_out) {
  for (size_t a = 0; a < block->attributes; a++) {
    const size_t first = block->first + sfit_block_start(block, a);
    if (sfit_block_start(block, a + 1) - sfit_block_start(block, a) == block->columns &&
        memchr(left_out + first, true, block->columns) == NULL) {
      const double shift = weights[first + column];
      for (size_t c = 0; c < block->columns; c++) {
        weights[first + c] -= shift;
      }
      left_out[first + column] = true;
    }
  }
}

// Rewrites `weights` in place, from the whole layout to the model's. Returns which are left out,
// for the caller to free, or null if no memory is left.
static bool *leave_out(const sfit_references *self, double *weights) {
  bool *left_out = sfit_allocate(self->whole.weight_count, sizeof *left_out);
  for (size_t t = 0; left_out != NULL && t < self->whole.block_count; t++) {
    move_bases(self, t, weights, left_out);
    if (self->columns[t] != SFIT_NO_ID) {
      move_reference(&self->whole.blocks[t], self->columns[t], weights, left_out);
    }
  }
  for (size_t w = 0, kept = 0; left_out != NULL && w < self->whole.weight_count; w++) {
    if (!left_out[w]) {
      weights[kept++] = weights[w];
    }
  }
  return left_out;
}

bool sfit_references_reduce(sfit_model *model, double *whole) {
  bool *left_out = leave_out(&model->references, whole);
  const bool done = left_out != NULL;
  if (done) {
    memcpy(model->weights, whole, model->layout.weight_count * sizeof *whole);
  }
  free(left_out);
  return done;
}

bool sfit_references_accept(const sfit_model *model, size_t count) {
  return count == model->layout.weight_count ||
         (count > 0 && count == model->references.whole.weight_count);
}

sfit_status sfit_references_read_weights(sfit_model *model, sfit_cursor *cursor, size_t count,
                                         sfit_error *error) {
  if (count == model->layout.weight_count) {
    sfit_cursor_words(cursor, model->weights, count, sizeof(double));
    return SFIT_OK;
  }
  double *whole = sfit_allocate(count, sizeof *whole);
  sfit_cursor_words(cursor, whole, whole != NULL ? count : 0, sizeof *whole);
  const bool done = whole != NULL && sfit_references_reduce(model, whole);
  free(whole);
  return done ? SFIT_OK : SFIT_OUT_OF_MEMORY(error);
}

static sfit_status shrink_layout(sfit_model *model, sfit_error *error) {
  sfit_references *self = &model->references;
  self->whole = model->layout;
  model->layout = (sfit_layout){0};
  bool *left_out = leave_out(self, model->weights);
  const sfit_status status =
      left_out != NULL ? sfit_layout_without(&self->whole, left_out, &model->layout, error)
                       : SFIT_OUT_OF_MEMORY(error);
  free(left_out);
  return status;
}

sfit_status sfit_references_choose(sfit_model *model, const sfit_reference_choice *choice,
                                   const sfit_dataset *data, const sfit_vocabulary *known,
                                   const sfit_team *team, sfit_error *error) {
  sfit_references *self = &model->references;
  if (self->whole.blocks != NULL) {
    return SFIT_OK;
  }
  sfit_references_free(self);
  SFIT_TRY(sfit_team_agree(team, choose_columns(model, choice, known, error), error));
  bool any = false;
  for (size_t t = 0; t < model->layout.block_count; t++) {
    any |= self->columns[t] != SFIT_NO_ID;
  }
  for (sfit_source s = 0; s < (sfit_source)SFIT_SOURCES; s++) {
    SFIT_TRY(sfit_base_levels_choose(model, s, choice, data, known, team, error));
  }
  return any || self->term_count > 0 ? sfit_team_agree(team, shrink_layout(model, error), error)
                                     : SFIT_OK;
}

void sfit_references_describe(const sfit_model *model, sfit_buffer *text) {
  enum { SHOWN = 8 };
  const sfit_references *self = &model->references;
  const size_t start = text->length;
  for (size_t t = 0; t < self->whole.block_count && text->length == start; t++) {
    if (self->columns[t] != SFIT_NO_ID) {
      sfit_buffer_print(text, "reference %s '%s'", model->oracle->tables[t].name,
                        model->oracle->tables[t].names[self->columns[t]]);
    }
  }
  size_t bases = 0;
  for (size_t i = 0; i < self->term_count; i++) {
    const sfit_base_term *term = &self->terms[i];
    if (term->attribute == SFIT_NO_ID && bases++ < SHOWN) {
      sfit_buffer_add_text(text, bases > 1 ? ", " : text->length > start ? "; base " : "base ");
      sfit_buffer_add_text(
          text, sfit_names_text(&model->vocabulary.attributes[term->source].names, term->base));
    }
  }
  if (bases > SHOWN) {
    sfit_buffer_print(text, " and %zu more", bases - SHOWN);
  }
}

void sfit_references_free(sfit_references *references) {
  sfit_layout_free(&references->whole);
  free(references->columns);
  free(references->terms);
  *references = (sfit_references){0};
}
