// SPDX-License-Identifier: GPL-3.0-or-later
// The oracle contract: all that a structure has to bring, whether built in or a plug-in.
//
// An output is a vector of small integers, one per variable. It switches on some parts, and its
// score is the sum of their scores. Part scores come in tables: the structure names each table's
// columns and the source of its rows, and the host fills it in. A structure never sees a weight,
// an attribute, a file or a thread. A score of -INFINITY forbids its part.
//
// A plug-in needs this header and links to nothing. Every struct starts with its own size, so
// later versions can add fields at the end.
#ifndef SFIT_STRUCTURE_H
#define SFIT_STRUCTURE_H

#include "status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SFIT_CONTRACT_VERSION 1

// The data decides the task, and the task decides what an output's variables mean.
typedef enum sfit_task {
  SFIT_TASK_SEQUENCE,  // a variable per item; its value is a label
  SFIT_TASK_LABEL_SET, // a variable per label; its value is 0 or 1
  SFIT_TASK_CHOICE,    // one variable; its value is the chosen item, a candidate
  SFIT_TASK_TREE,      // a variable per item; its value is the head: 0 the root, i + 1 item i
  SFIT_TASK_SUBSET,    // a variable per candidate; its value is 1 for just `chosen` of them, else 0
  SFIT_TASK_LABELLED_TREE, // two variables per item: its head, as in a tree, and then its label
  SFIT_TASK_ORDINAL, // as a sequence, but the labels are levels, from the lowest to the highest
  SFIT_TASK_RANKING, // a variable per candidate; its value is its place, from 0 for the best
} sfit_task;

// Where a table's rows come from, for an example of n items.
typedef enum sfit_source {
  SFIT_SOURCE_CONSTANT,  // one row, the same for all examples
  SFIT_SOURCE_EXAMPLE,   // one row
  SFIT_SOURCE_ITEM,      // n rows
  SFIT_SOURCE_STEP,      // n - 1 rows: row i joins items i and i + 1
  SFIT_SOURCE_ARC,       // n (n + 1) rows: row i (n + 1) + h gives item i the head h
  SFIT_SOURCE_CANDIDATE, // n rows
  SFIT_SOURCE_SEGMENT,   // n R rows: row i R + l is items i to i + l, and is empty past the end
} sfit_source;

#define SFIT_SEGMENT_REACH 6 // R, the most items in a segment that has a row

// ---- Options ----

typedef enum sfit_option_type {
  SFIT_OPTION_FLAG,    // true or false
  SFIT_OPTION_INTEGER, // within minimum..maximum
  SFIT_OPTION_REAL,    // finite, within minimum..maximum
  SFIT_OPTION_TEXT,    // any scalar, or one of `choices`
  SFIT_OPTION_PATH,    // a file, relative to the config that names it
  SFIT_OPTION_ANY,     // a scalar, list or map, which its user checks
} sfit_option_type;

// A row of an option table, which ends with a null name.
typedef struct sfit_option {
  const char *name;
  sfit_option_type type;
  const char *fallback; // the default, as a user would type it; null if there is none
  double minimum;       // with maximum; both 0 means no bounds
  double maximum;
  const char *choices; // "full|chain|tree", or null
  const char *help;
} sfit_option;

// The checked value of an option: a scalar or a list.
typedef struct sfit_setting {
  size_t size;
  const char *text; // a scalar as typed; null for a list
  double number;    // its value as a number or as a flag's 0 or 1; NAN if it is neither
  size_t count;
  const struct sfit_setting *const *items; // [count]
} sfit_setting;

// ---- Creating an instance ----

// Names are borrowed, and must live as long as the instance. A column is named in one of 3 ways:
//   names alone           column c is names[c]
//   with second_names     column i * second_count + j is names[i], separator, second_names[j]
//   with pairs as well    the same, with (i, j) = (pairs[2c], pairs[2c + 1])
// Tables with the same source must not share a column name, unless the source is constant.
typedef struct sfit_table {
  size_t size;
  const char *name; // "transition"
  sfit_source source;
  size_t columns; // may be 0
  const char *const *names;
  const char *const *second_names;
  size_t second_count;
  const char *separator;
  const uint32_t *pairs;
} sfit_table;

// Operations that an instance can declare approximate or absent.
enum {
  SFIT_OP_LOG_PARTITION = 1 << 0, // with `expected`
  SFIT_OP_ARGMAX = 1 << 1,
  SFIT_OP_MARGINALS = 1 << 2,
  SFIT_OP_TOP_K = 1 << 3,
  SFIT_OP_SAMPLE = 1 << 4,
  SFIT_OP_COVARIANCE = 1 << 5,
  SFIT_OP_PSEUDOLIKELIHOOD = 1 << 6,
};

// What `create` and `learn` are told. Label names and the learnt state outlive the instance.
typedef struct sfit_problem sfit_problem;
struct sfit_problem {
  size_t size;
  sfit_task task;
  size_t label_count; // 0 for a tree or a choice
  const char *const *labels;
  unsigned sources; // bit 1 << s is set if the data has rows of source s
  size_t max_items; // of a training example. With 1, a sequence has no steps to learn from
  const void *learnt;
  size_t learnt_bytes;
  sfit_error *error; // say here why a call failed

  // Null for an option that is unset and has no default. Valid until the call returns.
  const sfit_setting *(*setting)(const sfit_problem *problem, const char *name);
  // Zeroed memory that the host frees with the instance; null, with the error set, if none is left.
  void *(*allocate)(sfit_problem *problem, size_t count, size_t item_bytes);
  // `create` only. Tables are numbered from 0 in the order of these calls.
  sfit_status (*add_table)(sfit_problem *problem, const sfit_table *table);

  // Set by `create` where they apply: SFIT_OP_* bits.
  unsigned approximate;
  unsigned absent;

  // `learn` only: 1 if the parts of constant tables that no training output has will get no weight.
  // The structure may then leave their columns out.
  int seen_only;
};

#define SFIT_UNKNOWN (-1) // a variable of a training output whose value is not known

// The training outputs, for `learn`. Example e's is values[starts[e]] up to values[starts[e + 1]].
typedef struct sfit_outputs {
  size_t size;
  size_t count;
  const size_t *starts;  // [count + 1]
  const int32_t *values; // may hold SFIT_UNKNOWN
  const double *weights; // [count]
} sfit_outputs;

// ---- Calling an instance ----

// One example, as part scores. Table t's part (row, column) is scores[t][row * strides[t] + column]
// and has the same place in `marginals` and `directions`. The cells between a row's last column
// and its stride hold 0, and must keep it.
typedef struct sfit_example {
  size_t size;
  size_t items; // at least 1; always 1 for a label set
  size_t variables;
  size_t values;          // that each variable can take
  const uint8_t *allowed; // [variables][values], 0 where a value is ruled out; null allows all
  const size_t *strides;
  const double *const *scores;
  const double *const *directions; // for `covariance_product`
  double *const *marginals; // results are added here. A batch shares those of constant tables
  double coefficient;       // multiplies whatever is added to `marginals`
  double log_z;             // the result of `log_partition` and `expected`

  // Under objective.cost, for a structure with SFIT_COSTS_OWN. Any other sees 0 and null.
  double cost;
  const int32_t *gold; // [variables], which may hold SFIT_UNKNOWN
  size_t chosen;       // how many of the items an output takes, where the example says; else 0
} sfit_example;

// What the cost adds to the score of an output in which the variable has that value.
static inline double sfit_example_cost(const sfit_example *example, size_t variable, size_t value) {
  if (example->cost == 0 || example->gold[variable] == SFIT_UNKNOWN) {
    return 0;
  }
  return (size_t)example->gold[variable] != value ? example->cost : 0;
}

// How objective.cost gets into a structure's sums. All three are exact.
typedef enum sfit_costs {
  // The host finds a way, which can take long for examples of many variables.
  SFIT_COSTS_DERIVED,
  // Row after row, table 0 has a part for each value of variable 0, then of variable 1, and so on,
  // which an output has once if the variable has that value. Every value 0 may be left out.
  SFIT_COSTS_IN_TABLE,
  // `log_partition`, `expected` and `covariance_product` add sfit_example_cost for each variable.
  SFIT_COSTS_OWN,
} sfit_costs;

typedef struct sfit_used_columns {
  size_t count;
  const uint32_t *columns;
} sfit_used_columns;

// What one thread may use during one call.
typedef struct sfit_context sfit_context;
struct sfit_context {
  size_t size;
  const void *prepared; // what `prepare` returned for the present constant tables
  sfit_error *error;    // say here why a call failed
  // Scratch memory, not zeroed, aligned to 64 bytes, taken back when the call returns. Null, with
  // the error set, if none is left.
  void *(*take)(sfit_context *context, size_t count, size_t item_bytes);
  // The next seeded random number in [0, 1).
  double (*uniform)(sfit_context *context);
  // For `prepare`. If used[t] is there for a constant table, the calls that follow may leave out
  // the marginals of its other columns, which have no weight. It, or any entry, may be null.
  const sfit_used_columns *const *used;
};

// Receives the parts of an output. A part that is added twice counts twice.
typedef struct sfit_parts sfit_parts;
struct sfit_parts {
  size_t size;
  void (*add)(sfit_parts *parts, size_t table, size_t row, size_t column);
};

// Receives each output of a walk. Any status but SFIT_OK ends the walk, and is its result.
typedef struct sfit_visitor sfit_visitor;
struct sfit_visitor {
  size_t size;
  sfit_status (*visit)(sfit_visitor *visitor, const int32_t *output);
};

// Items `start` to `end` - 1, which span tags such as B-PER and I-PER mark as one span.
typedef struct sfit_tagged_span {
  size_t start;
  size_t end;
  const char *type; // "PER"; empty for bare tags
  double probability;
} sfit_tagged_span;

// A structure: one constant descriptor per name and task. `self` is what `create` made. It is
// read-only from then on, and many threads use it at once.
//
// `create` and `parts` are required. Give `log_partition`, `expected` and `argmax`, or leave all
// three null and give `log_count` and `outputs`: the host then sums over the outputs itself.
typedef struct sfit_structure {
  size_t size;
  const char *name;
  sfit_task task;
  const char *help;
  const sfit_option *options; // or null
  size_t option_size;         // sizeof(sfit_option)

  sfit_status (*create)(sfit_problem *problem, const void **self);

  // The score function. Reads only the example's sizes. SFIT_IMPOSSIBLE, with the reason in the
  // error, if `output` is not one of this structure's outputs.
  sfit_status (*parts)(const void *self, sfit_context *context, const sfit_example *example,
                       const int32_t *output, sfit_parts *parts);

  // Sets each example's log_z, over its allowed outputs. With none, that is -INFINITY: the other
  // examples are still done, and the call succeeds.
  sfit_status (*log_partition)(const void *self, sfit_context *context, sfit_example *const *batch,
                               size_t count);
  // The same, and adds coefficient * each part's expected count to `marginals`.
  sfit_status (*expected)(const void *self, sfit_context *context, sfit_example *const *batch,
                          size_t count);
  // The best allowed output, or SFIT_IMPOSSIBLE.
  sfit_status (*argmax)(const void *self, sfit_context *context, const sfit_example *example,
                        int32_t *output);

  // The log of the number of outputs, and a walk that visits each once. Both read only the
  // example's sizes: the host filters by `allowed`. The conformance suite needs them.
  double (*log_count)(const void *self, const sfit_example *example);
  sfit_status (*outputs)(const void *self, sfit_context *context, const sfit_example *example,
                         sfit_visitor *visitor);

  // ---- Optional ----

  // State drawn from the training outputs, in memory from `allocate`, which `create` then gets.
  // It is stored in the model: write it in one byte order, and check it when reading it back.
  sfit_status (*learn)(sfit_problem *problem, const sfit_outputs *outputs, const void **learnt,
                       size_t *learnt_bytes);
  // Work on the constant tables (the other entries of `scores` are null), once per set of
  // weights. Memory from `take` lasts until the next `prepare`.
  sfit_status (*prepare)(const void *self, sfit_context *context, const double *const *scores,
                         const void **prepared);

  // Faster or exact forms of what the host otherwise derives. The first three give
  // SFIT_IMPOSSIBLE if no output is allowed.
  // The probability of each value of each variable: [variables][values].
  sfit_status (*marginals)(const void *self, sfit_context *context, const sfit_example *example,
                           double *probabilities);
  // Up to k distinct outputs, best first: [k][variables].
  sfit_status (*top_k)(const void *self, sfit_context *context, const sfit_example *example,
                       size_t k, int32_t *outputs, size_t *found);
  // Independent draws: [count][variables].
  sfit_status (*sample)(const void *self, sfit_context *context, const sfit_example *example,
                        size_t count, int32_t *outputs);
  // Adds coefficient * Cov[part counts] * directions to `marginals`.
  sfit_status (*covariance_product)(const void *self, sfit_context *context,
                                    sfit_example *const *batch, size_t count);

  // -sum_v log p(output[v] | the other variables), and coefficient * its gradient in the part
  // scores added to `marginals`.
  sfit_status (*pseudolikelihood)(const void *self, sfit_context *context,
                                  const sfit_example *example, const int32_t *output, double *loss);

  sfit_costs costs;
  // If not null, `learn` is needed only where the option of this name is set.
  const char *learn_option;

  // Changes a training output that the structure cannot express into a near one that it can, and
  // leaves any other alone. Values may be SFIT_UNKNOWN. Test data is never changed.
  sfit_status (*adjust)(const void *self, sfit_context *context, const sfit_example *example,
                        int32_t *output);
  const char *adjustment; // for the summary, after "12 values in 9 examples": "lifted"

  // Both or neither, for a model that is not one softmax of summed part scores. The first gives
  // log p(output), which then stands for the output's score. So log Z is the log-probability of the
  // allowed outputs, and `expected` adds its gradient in the part scores.
  sfit_status (*log_probability)(const void *self, sfit_context *context,
                                 const sfit_example *example, const int32_t *output,
                                 double *result);
  // In nats, given that the output is an allowed one.
  sfit_status (*entropy)(const void *self, sfit_context *context, const sfit_example *example,
                         double *nats);

  // For a sequence of span tags, a faster form of what the host derives: sets the probability that
  // an allowed output has each of these spans. They are in order, and do not overlap.
  sfit_status (*span_probabilities)(const void *self, sfit_context *context,
                                    const sfit_example *example, sfit_tagged_span *spans,
                                    size_t count);
} sfit_structure;

// ---- Plug-ins ----

typedef struct sfit_plugin {
  size_t size;
  unsigned contract_version;               // SFIT_CONTRACT_VERSION
  const sfit_structure *const *structures; // ends with null
} sfit_plugin;

// The one function that a plug-in defines. It may return null to refuse the host's version.
__attribute__((visibility("default"))) const sfit_plugin *sfit_plugin_entry(unsigned host_version);

#ifdef __cplusplus
}
#endif

#endif
