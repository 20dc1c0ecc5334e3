// SPDX-License-Identifier: GPL-3.0-or-later
// What the handles of <sfit/sfit.h> hold, where several files of the API need to know.
#ifndef SFIT_API_HANDLES_H
#define SFIT_API_HANDLES_H

#include "analysis/estimates.h"
#include "formats/reader.h"
#include "model/model.h"

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

struct sfit_experiment {
  sfit_value *config; // as typed
  sfit_catalog catalog;
  sfit_warnings warnings;
  int (*progress)(void *context, size_t iteration, double objective);
  void *progress_context;
  int (*poll)(void *context);
  void *poll_context;
  pthread_t caller;    // of the run or fit under way
  atomic_bool stopped; // by `poll`, which the other threads learn from this
  char *results;
  char *folder;                   // of the last run
  sfit_estimates estimates;       // of the last fit
  sfit_weights *weights;          // their names
  sfit_coefficients coefficients; // which point into those
};

struct sfit_data {
  sfit_dataset examples;
  sfit_vocabulary own; // of examples built by rows; those read for a model borrow its vocabulary
  const sfit_reader *reader; // which has their words; null unless their stream keeps its text
};

struct sfit_stream {
  sfit_schema *schema; // the model's, with another data.unknown or input; else null
  sfit_warnings warnings;
  bool keeps_text;
  bool failed; // a read did
  sfit_reader *reader;
  sfit_data data;
};

static inline bool sfit_data_is_built(const sfit_data *data) {
  return data->examples.vocabulary == &data->own;
}

// A copy of the experiment's config, resolved for data in memory, with its plug-ins loaded.
sfit_status sfit_experiment_resolve(sfit_experiment *experiment, const sfit_task_type *task,
                                    sfit_value **config, sfit_error *error);

// Checks the shape that a caller gave, and writes it to a zeroed vocabulary.
sfit_status sfit_check_shape(sfit_task task, const char *const *labels, size_t label_count,
                             unsigned more_sources, sfit_vocabulary *vocabulary, sfit_error *error);
// Checks the size of one example of that shape and, unless it is null, its output.
sfit_status sfit_check_example(const sfit_vocabulary *vocabulary, size_t items,
                               const int32_t *output, sfit_error *error);
// Checks a name that will be stored in a model and printed.
sfit_status sfit_check_name(const char *name, const char *what, sfit_error *error);

// Refuses bits above `highest`.
sfit_status sfit_check_flags(unsigned flags, unsigned highest, sfit_error *error);
sfit_status sfit_check_threads(int threads, sfit_error *error);
sfit_status sfit_check_precision(sfit_precision precision, sfit_error *error);

// Copies a caller's struct that starts with its size. Fields that the caller's header lacked are 0,
// and any that this library lacks must be 0.
sfit_status sfit_copy_struct(const char *type, void *to, size_t size, const void *from,
                             sfit_error *error);
#define SFIT_COPY_STRUCT(type, to, from, error)                                                    \
  sfit_copy_struct(#type, to, sizeof(type), from, error)

// Puts the example's index before the message of a failure, and returns `status`.
static inline sfit_status sfit_name_example(sfit_status status, size_t index, sfit_error *error) {
  return status != SFIT_OK && error != NULL
             ? SFIT_FAIL(error, status, "examples[%zu]: %s", index, error->message)
             : status;
}

// How to read a model's input. The reading borrows `warnings`, which this call fills in.
sfit_status sfit_reading_for(const sfit_model *model, const sfit_read_options *how,
                             sfit_warnings *warnings, sfit_reading *reading, sfit_error *error);

// Gives the caller the text of `json`, which it takes over. A null `json` means no memory was left.
sfit_status sfit_give_json(json_t *json, char **text, sfit_error *error);

// Refuses a null argument, for callers in other languages that expect a status for every mistake.
#define SFIT_NEED(argument)                                                                        \
  do {                                                                                             \
    if ((argument) == NULL) {                                                                      \
      return SFIT_FAIL(error, SFIT_INVALID, "%s: `%s` is null", __func__, #argument);              \
    }                                                                                              \
  } while (0)

// The same for where a new handle goes, which is null until the call succeeds.
#define SFIT_NEED_ROOM(handle)                                                                     \
  do {                                                                                             \
    SFIT_NEED(handle);                                                                             \
    *(handle) = NULL;                                                                              \
  } while (0)

#endif
