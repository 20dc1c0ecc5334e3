// SPDX-License-Identifier: GPL-3.0-or-later
// The descriptor of `semi_markov`: its tables, its score function and its outputs.
#include "core/base/logspace.h"
#include "core/base/memory.h"
#include "structures/semi_markov/model.h"

#include <stdio.h>
#include <string.h>

enum { LENGTH_BYTES = 4, NUMBER_BYTES = 24 };

static const sfit_option options[] = {
    {.name = "max_length",
     .type = SFIT_OPTION_INTEGER,
     .minimum = 1,
     .maximum = SFIT_SEGMENT_MAX_LENGTH,
     .help = "the most items in a segment; by default those of the longest training segment"},
    {0},
};

// The state is the longest segment's length, lowest byte first, and then the data's scheme. A model
// of format 1 lacks that last byte.
static sfit_status learn(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                         size_t *learnt_bytes) {
  const sfit_scheme scheme = sfit_scheme_of(problem, outputs);
  sfit_spelling spelling;
  SFIT_TRY(sfit_spelling_create(problem, "semi_markov", scheme, &spelling));
  uint8_t *bytes = problem->allocate(problem, LENGTH_BYTES + 1, 1);
  if (bytes == NULL) {
    return SFIT_NO_MEMORY;
  }
  const size_t longest =
      sfit_min(sfit_spelling_longest(&spelling, outputs), SFIT_SEGMENT_MAX_LENGTH);
  for (size_t i = 0; i < LENGTH_BYTES; i++) {
    bytes[i] = (uint8_t)(longest >> (8 * i));
  }
  bytes[LENGTH_BYTES] = (uint8_t)scheme;
  *learnt = bytes;
  *learnt_bytes = LENGTH_BYTES + 1;
  return SFIT_OK;
}

static sfit_status read_learnt(sfit_problem *problem, sfit_segment_model *model) {
  const sfit_setting *setting = problem->setting(problem, "max_length");
  const uint8_t *bytes = problem->learnt;
  const size_t count = problem->learnt_bytes;
  model->max_length = setting != NULL ? (size_t)setting->number : 0;
  for (size_t i = 0; setting == NULL && count >= LENGTH_BYTES && i < LENGTH_BYTES; i++) {
    model->max_length |= (size_t)bytes[i] << (8 * i);
  }
  const sfit_scheme scheme =
      count > LENGTH_BYTES ? bytes[LENGTH_BYTES] : sfit_scheme_of(problem, NULL);
  if (model->max_length == 0 || model->max_length > SFIT_SEGMENT_MAX_LENGTH ||
      scheme >= SFIT_SCHEMES || count > LENGTH_BYTES + 1) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "the learnt segment length is missing or damaged; set structure.max_length, "
                     "or fit the model again");
  }
  return sfit_spelling_create(problem, "semi_markov", scheme, &model->spelling);
}

// The types' names, with a name for that of bare B and I tags. Null if no memory is left.
static const char **name_types(sfit_problem *problem, const sfit_spelling *spelling) {
  const char **names = problem->allocate(problem, spelling->type_count + 1, sizeof *names);
  for (size_t t = 0; names != NULL && t < spelling->type_count; t++) {
    const char *name = spelling->types[t].name;
    names[t] = name[0] != '\0' ? name : "(segment)";
    if (t < spelling->span_types && strcmp(name, "O") == 0) {
      names[t] = "(type O)";
    }
  }
  return names;
}

// Columns "in PER", "in O", "first PER" and "last PER".
static sfit_status add_item_table(sfit_problem *problem, const sfit_spelling *spelling,
                                  const char *const *types) {
  static const char *const places[] = {"in", "first", "last"};
  const size_t columns = sfit_segments_last_column(spelling, spelling->span_types);
  uint32_t *pairs = problem->allocate(problem, columns + 1, 2 * sizeof *pairs);
  if (pairs == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (uint32_t place = 0, *pair = pairs; place < SFIT_COUNT_OF(places); place++) {
    for (uint32_t t = 0; t < (place == 0 ? spelling->type_count : spelling->span_types); t++) {
      *pair++ = place;
      *pair++ = t;
    }
  }
  const sfit_table table = {.size = sizeof table,
                            .name = "segment",
                            .source = SFIT_SOURCE_ITEM,
                            .columns = columns,
                            .names = places,
                            .second_names = types,
                            .second_count = spelling->type_count,
                            .separator = " ",
                            .pairs = pairs};
  return problem->add_table(problem, &table);
}

static sfit_status add_length_table(sfit_problem *problem, const sfit_segment_model *model,
                                    const char *const *types) {
  const char **lengths = problem->allocate(problem, model->max_length, sizeof *lengths);
  char *text = problem->allocate(problem, model->max_length, NUMBER_BYTES);
  if (lengths == NULL || text == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t l = 0; l < model->max_length; l++, text += NUMBER_BYTES) {
    snprintf(text, NUMBER_BYTES, "%zu", l + 1);
    lengths[l] = text;
  }
  const sfit_table table = {.size = sizeof table,
                            .name = "length",
                            .source = SFIT_SOURCE_CONSTANT,
                            .columns = model->spelling.span_types * model->max_length,
                            .names = types,
                            .second_names = lengths,
                            .second_count = model->max_length,
                            .separator = " of length "};
  return problem->add_table(problem, &table);
}

// Columns "whole PER".
static sfit_status add_whole_table(sfit_problem *problem, sfit_segment_model *model,
                                   const char *const *types) {
  static const char *const whole[] = {"whole"};
  if ((problem->sources >> SFIT_SOURCE_SEGMENT & 1U) == 0 || model->spelling.span_types == 0) {
    return SFIT_OK;
  }
  model->whole_table = (size_t)SFIT_SEGMENTS_TRANSITION + model->has_transitions + model->has_steps;
  const sfit_table table = {.size = sizeof table,
                            .name = "whole",
                            .source = SFIT_SOURCE_SEGMENT,
                            .columns = model->spelling.span_types,
                            .names = whole,
                            .second_names = types,
                            .second_count = model->spelling.span_types,
                            .separator = " "};
  return problem->add_table(problem, &table);
}

static sfit_status create(sfit_problem *problem, const void **self) {
  sfit_segment_model *model = problem->allocate(problem, 1, sizeof *model);
  if (model == NULL) {
    return SFIT_NO_MEMORY;
  }
  *self = model;
  SFIT_TRY(read_learnt(problem, model));
  const size_t count = model->spelling.type_count;
  const char **types = name_types(problem, &model->spelling);
  if (types == NULL) {
    return SFIT_NO_MEMORY;
  }
  SFIT_TRY(add_item_table(problem, &model->spelling, types));
  SFIT_TRY(add_length_table(problem, model, types));
  model->has_transitions = problem->max_items > 1;
  model->has_steps = model->has_transitions && (problem->sources >> SFIT_SOURCE_STEP & 1);
  sfit_table table = {.size = sizeof table,
                      .name = "transition",
                      .source = SFIT_SOURCE_CONSTANT,
                      .columns = count * count,
                      .names = types,
                      .second_names = types,
                      .second_count = count,
                      .separator = " -> "};
  if (model->has_transitions) {
    SFIT_TRY(problem->add_table(problem, &table));
  }
  table.name = "step";
  table.source = SFIT_SOURCE_STEP;
  SFIT_TRY(model->has_steps ? problem->add_table(problem, &table) : SFIT_OK);
  return add_whole_table(problem, model, types);
}

static sfit_status check_segment(const sfit_segment_model *model, sfit_segment segment,
                                 size_t before, sfit_error *error) {
  const char *type = model->spelling.types[segment.type].name;
  if (segment.length > model->max_length) {
    return SFIT_FAIL(error, SFIT_IMPOSSIBLE,
                     "the '%s' segment at item %zu has %zu items, and max_length is %zu; raise "
                     "structure.max_length, or leave it out to admit the training data",
                     type, segment.start + 1, segment.length, model->max_length);
  }
  return sfit_spelling_check(&model->spelling, segment, before, error);
}

static void add_segment(const sfit_segment_model *model, sfit_segment segment, size_t before,
                        sfit_parts *parts) {
  const sfit_spelling *spelling = &model->spelling;
  const size_t end = segment.start + segment.length;
  const size_t pair = before * spelling->type_count + segment.type;
  if (segment.start > 0 && model->has_transitions) {
    parts->add(parts, SFIT_SEGMENTS_TRANSITION, 0, pair);
  }
  if (segment.start > 0 && model->has_steps) {
    parts->add(parts, SFIT_SEGMENTS_STEP, segment.start - 1, pair);
  }
  for (size_t i = segment.start; i < end; i++) {
    parts->add(parts, SFIT_SEGMENTS_ITEM, i, segment.type);
  }
  if (segment.type < spelling->span_types) {
    parts->add(parts, SFIT_SEGMENTS_ITEM, segment.start,
               sfit_segments_first_column(spelling, segment.type));
    parts->add(parts, SFIT_SEGMENTS_ITEM, end - 1,
               sfit_segments_last_column(spelling, segment.type));
    parts->add(parts, SFIT_SEGMENTS_LENGTH, 0,
               segment.type * model->max_length + segment.length - 1);
    if (model->whole_table != 0 && segment.length <= SFIT_SEGMENT_REACH) {
      parts->add(parts, model->whole_table, segment.start * SFIT_SEGMENT_REACH + segment.length - 1,
                 segment.type);
    }
  }
}

// With null `parts`, only checks.
static sfit_status read_segments(const sfit_segment_model *model, const int32_t *output, size_t n,
                                 sfit_parts *parts, sfit_error *error) {
  for (size_t start = 0, before = 0; start < n;) {
    const sfit_segment segment = sfit_spelling_read(&model->spelling, output, n, start);
    if (parts == NULL) {
      SFIT_TRY(check_segment(model, segment, before, error));
    } else {
      add_segment(model, segment, before, parts);
    }
    start += segment.length;
    before = segment.type;
  }
  return SFIT_OK;
}

static sfit_status list_parts(const void *self, sfit_context *context, const sfit_example *example,
                              const int32_t *output, sfit_parts *parts) {
  SFIT_TRY(read_segments(self, output, example->items, NULL, context->error));
  return read_segments(self, output, example->items, parts, context->error);
}

// The lattice's recurrence with every score 0. Without memory for it, the count is too large to
// use.
static double log_count(const void *self, const sfit_example *example) {
  const sfit_segment_model *model = self;
  const sfit_spelling *spelling = &model->spelling;
  const size_t types = spelling->type_count;
  double *enter = sfit_allocate(example->items + 2, types * sizeof *enter);
  if (enter == NULL) {
    return INFINITY;
  }
  double *leave = enter + (example->items + 1) * types;
  for (size_t end = 1; end <= example->items; end++) {
    for (size_t t = 0; t < types; t++) {
      leave[t] = -INFINITY;
      enter[end * types + t] = -INFINITY;
      for (size_t length = 1; length <= sfit_min(end, model->max_length); length++) {
        if (sfit_spelling_has(spelling, t, length)) {
          leave[t] = sfit_log_add(leave[t], enter[(end - length) * types + t]);
        }
      }
    }
    for (size_t pair = 0; pair < types * types; pair++) {
      if (sfit_spelling_may_follow(spelling, pair / types, pair % types)) {
        double *sum = &enter[end * types + pair % types];
        *sum = sfit_log_add(*sum, leave[pair / types]);
      }
    }
  }
  const double total = sfit_log_sum(leave, types);
  free(enter);
  return total;
}

// Depth first, over a stack of segments whose top runs through the lengths and then the types.
static sfit_status walk_outputs(const void *self, sfit_context *context,
                                const sfit_example *example, sfit_visitor *visitor) {
  const sfit_segment_model *model = self;
  const sfit_spelling *spelling = &model->spelling;
  const size_t n = example->items;
  int32_t *output = context->take(context, 2 * n, sizeof *output);
  sfit_segment *stack = context->take(context, n, sizeof *stack);
  if (output == NULL || stack == NULL) {
    return SFIT_NO_MEMORY;
  }
  stack[0] = (sfit_segment){0};
  for (size_t depth = 1; depth > 0;) {
    sfit_segment *top = &stack[depth - 1];
    if (++top->length > sfit_min(model->max_length, n - top->start)) {
      top->length = 1;
      top->type++;
    }
    if (top->type == spelling->type_count) {
      depth--;
    } else if (sfit_spelling_has(spelling, top->type, top->length) &&
               (depth == 1 || sfit_spelling_may_follow(spelling, top[-1].type, top->type))) {
      sfit_spelling_write(spelling, *top, output);
      if (top->start + top->length == n) {
        memcpy(output + n, output, n * sizeof *output);
        sfit_spelling_respell(spelling, output + n, n);
        SFIT_TRY(visitor->visit(visitor, output + n));
      } else {
        stack[depth++] = (sfit_segment){.start = top->start + top->length};
      }
    }
  }
  return SFIT_OK;
}

const sfit_structure sfit_semi_markov = {
    .size = sizeof(sfit_structure),
    .name = "semi_markov",
    .task = SFIT_TASK_SEQUENCE,
    .help = "labelled segments from span tags, scored by their items, ends, length and text",
    .options = options,
    .option_size = sizeof(sfit_option),
    .create = create,
    .parts = list_parts,
    .log_partition = sfit_segments_log_partition,
    .expected = sfit_segments_expected,
    .argmax = sfit_segments_argmax,
    .log_count = log_count,
    .outputs = walk_outputs,
    .learn = learn,
    .marginals = sfit_segments_marginals,
    .top_k = sfit_segments_top_k,
    .sample = sfit_segments_sample,
    .costs = SFIT_COSTS_OWN,
    .span_probabilities = sfit_segments_span_probabilities,
};
