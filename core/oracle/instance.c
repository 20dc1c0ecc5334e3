// SPDX-License-Identifier: GPL-3.0-or-later
// Makes an oracle from a descriptor: the host's side of `learn` and `create`.
#include "core/oracle/oracle.h"

#include "core/base/memory.h"
#include "core/base/number.h"
#include "core/kernels/kernels.h"
#include "core/oracle/enumerate/listing.h"

#include <math.h>
#include <string.h>

typedef struct host {
  sfit_problem problem; // first, so that a callback finds the rest
  sfit_oracle *oracle;
  size_t table_capacity;
  const sfit_setting **settings; // one per option
  sfit_error error;
} host;

static const char *descriptor_fault(const sfit_structure *structure) {
  const int given = (structure->log_partition != NULL) + (structure->expected != NULL) +
                    (structure->argmax != NULL);
  if (structure->options != NULL && structure->option_size != sizeof(sfit_option)) {
    return "has options of another size; set `option_size` to sizeof(sfit_option)";
  }
  if (structure->create == NULL || structure->parts == NULL) {
    return "lacks `create` or `parts`; both are required";
  }
  if (given != 0 && given != 3) {
    return "has only some of `log_partition`, `expected` and `argmax`; give all three or none";
  }
  if ((structure->log_count == NULL) != (structure->outputs == NULL)) {
    return "has only one of `log_count` and `outputs`; give both";
  }
  if (given == 0 && structure->outputs == NULL) {
    return "has no way to compute Z; give `log_partition`, `expected` and `argmax`, or "
           "`log_count` and `outputs`";
  }
  if (structure->size >= offsetof(sfit_structure, entropy) + sizeof structure->entropy &&
      structure->log_probability != NULL && (given == 0 || structure->entropy == NULL)) {
    return "has `log_probability` without its own `log_partition` or `entropy`; give both";
  }
  if (structure->size >= offsetof(sfit_structure, costs) + sizeof structure->costs &&
      (unsigned)structure->costs > SFIT_COSTS_OWN) {
    return "has unknown `costs`; set it to one of SFIT_COSTS_*";
  }
  return NULL;
}

sfit_status sfit_structure_check(const sfit_structure *structure, sfit_error *error) {
  if (structure->size < offsetof(sfit_structure, learn)) {
    return SFIT_FAIL(error, SFIT_INVALID,
                     "a structure's `size` is %zu; set it to sizeof(sfit_structure)",
                     structure->size);
  }
  if (structure->name == NULL || structure->name[0] == '\0') {
    return SFIT_FAIL(error, SFIT_INVALID, "a structure has no name; set `name`");
  }
  const char *fault = descriptor_fault(structure);
  if (fault != NULL) {
    return SFIT_FAIL(error, SFIT_INVALID, "structure '%s' %s", structure->name, fault);
  }
  return SFIT_OK;
}

static void *allocate(sfit_problem *problem, size_t count, size_t item_bytes) {
  void *memory = sfit_arena_take(&((host *)problem)->oracle->memory, count, item_bytes);
  if (memory == NULL) {
    (void)SFIT_OUT_OF_MEMORY(problem->error);
    return NULL;
  }
  return memset(memory, 0, count * item_bytes);
}

static sfit_status add_table(sfit_problem *problem, const sfit_table *given) {
  host *making = (host *)problem;
  sfit_oracle *oracle = making->oracle;
  sfit_table table = {0};
  memcpy(&table, given, sfit_min(given->size, sizeof table));
  const bool named = table.names != NULL &&
                     (table.second_names != NULL ? table.second_count > 0 || table.pairs != NULL
                                                 : table.pairs == NULL);
  if (table.name == NULL || (unsigned)table.source >= SFIT_SOURCES || table.columns > UINT32_MAX ||
      (table.columns > 0 && !named)) {
    return SFIT_FAIL(problem->error, SFIT_INVALID,
                     "structure '%s' declares a faulty table; give it a size, a name, a source, "
                     "and names for its columns, of which there may be 2^32 - 1",
                     oracle->structure.name);
  }
  if (!SFIT_RESERVE(oracle->tables, making->table_capacity, oracle->table_count + 1)) {
    return SFIT_OUT_OF_MEMORY(problem->error);
  }
  oracle->tables[oracle->table_count++] = table;
  return SFIT_OK;
}

static const sfit_setting *find_setting(const sfit_problem *problem, const char *name) {
  const host *making = (const host *)problem;
  const sfit_option *options = making->oracle->structure.options;
  for (size_t i = 0; options != NULL && options[i].name != NULL; i++) {
    if (strcmp(options[i].name, name) == 0) {
      return making->settings[i];
    }
  }
  return NULL;
}

static double setting_number(const char *text) {
  double number = NAN;
  bool flag = false;
  if (text == NULL) {
    return NAN;
  }
  if (sfit_flag_parse(text, &flag)) {
    return flag;
  }
  return sfit_number_parse(text, strlen(text), &number) ? number : NAN;
}

// NOLINTNEXTLINE(misc-no-recursion): a value's depth is bounded
static sfit_status convert(sfit_problem *problem, const sfit_value *value,
                           const sfit_setting **converted) {
  if (value->kind == SFIT_VALUE_MAP) {
    return SFIT_REFUSE(problem->error, value->place,
                       "a structure's option cannot hold a map; give a value or a list");
  }
  sfit_setting *setting = allocate(problem, 1, sizeof *setting);
  const sfit_setting **items = allocate(problem, value->count, sizeof(sfit_setting *));
  if (setting == NULL || items == NULL) {
    return SFIT_NO_MEMORY;
  }
  const char *text = value->kind == SFIT_VALUE_SCALAR ? value->text : NULL;
  *setting = (sfit_setting){sizeof *setting, text, setting_number(text), value->count, items};
  *converted = setting;
  for (size_t i = 0; i < value->count; i++) {
    SFIT_TRY(convert(problem, value->items[i], &items[i]));
  }
  return SFIT_OK;
}

static sfit_status read_settings(host *making, const sfit_value *map) {
  const sfit_option *options = making->oracle->structure.options;
  size_t count = 0;
  while (options != NULL && options[count].name != NULL) {
    count++;
  }
  making->settings = allocate(&making->problem, count, sizeof(sfit_setting *));
  if (making->settings == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t i = 0; i < count; i++) {
    const sfit_value fallback = {.kind = SFIT_VALUE_SCALAR, .text = (char *)options[i].fallback};
    const sfit_value *value = sfit_value_get(map, options[i].name);
    if (value != NULL || fallback.text != NULL) {
      SFIT_TRY(convert(&making->problem, value != NULL ? value : &fallback, &making->settings[i]));
    }
  }
  return SFIT_OK;
}

// The caller frees making->oracle, also after a failure.
static sfit_status start(host *making, const sfit_blueprint *blueprint) {
  const sfit_structure *structure = blueprint->structure;
  SFIT_TRY(sfit_structure_check(structure, &making->error));
  sfit_oracle *oracle = making->oracle = sfit_allocate(1, sizeof *oracle);
  if (oracle == NULL) {
    return SFIT_OUT_OF_MEMORY(&making->error);
  }
  memcpy(&oracle->structure, structure, sfit_min(structure->size, sizeof *structure));
  oracle->task = blueprint->task;
  oracle->label_count = blueprint->label_count;
  oracle->enumerated = blueprint->enumerate || structure->log_partition == NULL;
  making->problem = (sfit_problem){
      .size = sizeof(sfit_problem),
      .task = structure->task,
      .label_count = blueprint->label_count,
      .labels = blueprint->labels,
      .sources = blueprint->sources,
      .max_items = blueprint->max_items,
      .learnt = blueprint->learnt,
      .learnt_bytes = blueprint->learnt_bytes,
      .error = &making->error,
      .setting = find_setting,
      .allocate = allocate,
      .add_table = add_table,
      .seen_only = blueprint->seen_only,
  };
  sfit_error_write(&making->error, (sfit_place){0}, "structure '%s' failed and gave no reason",
                   structure->name);
  return read_settings(making, blueprint->options);
}

// A plug-in wrote the message, so it is passed on as any other text is.
static sfit_status finish(const host *making, sfit_status status, sfit_error *error) {
  const int longest = (int)sizeof making->error.message - 1;
  return status == SFIT_OK ? status
                           : SFIT_FAIL(error, status, "%.*s", longest, making->error.message);
}

bool sfit_oracle_learns(const sfit_blueprint *blueprint) {
  sfit_structure whole = {0};
  memcpy(&whole, blueprint->structure, sfit_min(blueprint->structure->size, sizeof whole));
  return whole.learn != NULL && (whole.learn_option == NULL ||
                                 sfit_value_get(blueprint->options, whole.learn_option) != NULL);
}

sfit_status sfit_oracle_learn(const sfit_blueprint *blueprint, const sfit_outputs *outputs,
                              sfit_buffer *learnt, sfit_error *error) {
  host making = {0};
  sfit_status status = start(&making, blueprint);
  if (status == SFIT_OK && making.oracle->structure.learn != NULL) {
    const void *bytes = NULL;
    size_t length = 0;
    status = making.oracle->structure.learn(&making.problem, outputs, &bytes, &length);
    if (status == SFIT_OK && length > 0) {
      sfit_buffer_add(learnt, bytes, length);
      status = sfit_buffer_status(learnt, &making.error);
    }
  }
  sfit_oracle_free(making.oracle);
  return finish(&making, status, error);
}

// An operation that the instance lacks is derived from `base`, and is as good as that is.
static void derive(sfit_oracle *oracle, unsigned operation, unsigned base) {
  if (oracle->absent & operation) {
    oracle->absent &= oracle->absent & base ? ~0U : ~operation;
    oracle->approximate &= ~operation;
    oracle->approximate |= oracle->approximate & base ? operation : 0;
  }
}

// Afterwards an optional operation is null in the oracle's copy unless it is to be called.
static void choose_operations(sfit_oracle *oracle, const sfit_problem *problem) {
  sfit_structure *own = &oracle->structure;
  const unsigned absent = problem->absent | (own->marginals == NULL ? SFIT_OP_MARGINALS : 0) |
                          (own->top_k == NULL ? SFIT_OP_TOP_K : 0) |
                          (own->sample == NULL ? SFIT_OP_SAMPLE : 0) |
                          (own->covariance_product == NULL ? SFIT_OP_COVARIANCE : 0) |
                          (own->pseudolikelihood == NULL ? SFIT_OP_PSEUDOLIKELIHOOD : 0);
  own->marginals = absent & SFIT_OP_MARGINALS ? NULL : own->marginals;
  own->top_k = absent & SFIT_OP_TOP_K ? NULL : own->top_k;
  own->sample = absent & SFIT_OP_SAMPLE ? NULL : own->sample;

  // Enumeration does everything else exactly.
  const unsigned inherited = oracle->enumerated ? SFIT_OP_PSEUDOLIKELIHOOD : ~0U;
  oracle->absent = absent & inherited;
  oracle->approximate = problem->approximate & inherited & ~absent;
  derive(oracle, SFIT_OP_MARGINALS, SFIT_OP_LOG_PARTITION);
  derive(oracle, SFIT_OP_SAMPLE, SFIT_OP_LOG_PARTITION);
  derive(oracle, SFIT_OP_TOP_K, SFIT_OP_ARGMAX);
}

static sfit_status create(host *making, const sfit_blueprint *blueprint) {
  SFIT_TRY(start(making, blueprint));
  sfit_oracle *oracle = making->oracle;
  if (oracle->enumerated && oracle->structure.outputs == NULL) {
    return SFIT_FAIL(&making->error, SFIT_INVALID,
                     "structure '%s' cannot list its outputs; use it without 'enumerate'",
                     oracle->structure.name);
  }
  if (oracle->enumerated && !sfit_oracle_sums_parts(oracle)) {
    return SFIT_FAIL(&making->error, SFIT_INVALID,
                     "structure '%s' is not one softmax; use it without 'enumerate'",
                     oracle->structure.name);
  }
  SFIT_TRY(oracle->structure.create(&making->problem, &oracle->self));
  oracle->strides = allocate(&making->problem, oracle->table_count, sizeof(size_t));
  if (oracle->strides == NULL) {
    return SFIT_NO_MEMORY;
  }
  for (size_t t = 0; t < oracle->table_count; t++) {
    oracle->strides[t] = sfit_kernels_stride(oracle->tables[t].columns);
  }
  choose_operations(oracle, &making->problem);
  return oracle->enumerated ? sfit_listing_start(oracle, blueprint->max_items, &making->error)
                            : SFIT_OK;
}

sfit_status sfit_oracle_create(const sfit_blueprint *blueprint, sfit_oracle **oracle,
                               sfit_error *error) {
  host making = {0};
  const sfit_status status = create(&making, blueprint);
  *oracle = status == SFIT_OK ? making.oracle : NULL;
  if (status != SFIT_OK) {
    sfit_oracle_free(making.oracle);
  }
  return finish(&making, status, error);
}

void sfit_oracle_free(sfit_oracle *oracle) {
  if (oracle != NULL) {
    sfit_listing_free(oracle->listing);
    sfit_arena_free(&oracle->memory);
    free(oracle->tables);
    free(oracle);
  }
}

void sfit_table_column_name(const sfit_table *table, size_t column, sfit_buffer *name) {
  if (table->second_names == NULL) {
    sfit_buffer_add_text(name, table->names[column]);
    return;
  }
  const uint32_t *pairs = table->pairs;
  const size_t first = pairs != NULL ? pairs[2 * column] : column / table->second_count;
  const size_t second = pairs != NULL ? pairs[2 * column + 1] : column % table->second_count;
  sfit_buffer_add_text(name, table->names[first]);
  sfit_buffer_add_text(name, table->separator != NULL ? table->separator : " ");
  sfit_buffer_add_text(name, table->second_names[second]);
}
