// SPDX-License-Identifier: GPL-3.0-or-later
// libsfit: run experiments, fit and use models, and call a structure on your own scores.
//
// The library never prints or exits. A call that can fail returns a status and explains it in
// `error`, which may be null; a handle that it was to make is then null. Arguments are copied
// unless a comment says otherwise. Every function that frees takes null. Many threads may use a
// handle at once through calls that take it as const.
#ifndef SFIT_SFIT_H
#define SFIT_SFIT_H

#include "structure.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SFIT_API __attribute__((visibility("default")))

typedef struct sfit_experiment sfit_experiment; // settings, and added structures
typedef struct sfit_data sfit_data;             // examples in memory
typedef struct sfit_model sfit_model;           // all that prediction needs
typedef struct sfit_answers sfit_answers;       // a model's predictions for some examples
typedef struct sfit_space sfit_space;           // a structure alone, with no weights

// "MAJOR.MINOR.PATCH", of the library in use.
SFIT_API const char *sfit_version(void);

// ---- Experiments ----

// Starts with the settings of an experiment file or, if `path` is null, with the defaults.
SFIT_API sfit_status sfit_experiment_create(const char *path, sfit_experiment **experiment,
                                            sfit_error *error);
// Models and spaces may outlive their experiment.
SFIT_API void sfit_experiment_free(sfit_experiment *experiment);

// As `sfit run --set key=value`: ("objective.l2", "0.1"). The value is YAML, or null to unset the
// key. Keys and values are checked by the call that uses them.
SFIT_API sfit_status sfit_experiment_set(sfit_experiment *experiment, const char *key,
                                         const char *value, sfit_error *error);

// Each makes more names known to the key `structure`. A plug-in stays loaded until the process
// ends. A descriptor is borrowed, and must outlive all that is made from it.
SFIT_API sfit_status sfit_experiment_load_plugin(sfit_experiment *experiment, const char *path,
                                                 sfit_error *error);
SFIT_API sfit_status sfit_experiment_add_structure(sfit_experiment *experiment,
                                                   const sfit_structure *structure,
                                                   sfit_error *error);

// Both are called on the thread that called the library, and null turns them off. `progress`
// follows each iteration; a result other than 0 ends the run or fit with SFIT_INTERRUPTED.
SFIT_API void sfit_experiment_on_warning(sfit_experiment *experiment,
                                         void (*warning)(void *context, const char *message),
                                         void *context);
SFIT_API void sfit_experiment_on_progress(sfit_experiment *experiment,
                                          int (*progress)(void *context, size_t iteration,
                                                          double objective),
                                          void *context);

// As `sfit run`: fits, evaluates and writes the folder named by `output`, less report.html.
SFIT_API sfit_status sfit_experiment_run(sfit_experiment *experiment, sfit_error *error);
// One fit to examples built in memory. It writes no file.
SFIT_API sfit_status sfit_experiment_fit(sfit_experiment *experiment, const sfit_data *data,
                                         sfit_model **model, sfit_error *error);
// The text of results.json for the last run, or its "model" and "fit" for the last fit; null unless
// that succeeded. It lasts until the next run or fit.
SFIT_API const char *sfit_experiment_results(const sfit_experiment *experiment);

// ---- Examples ----

// An empty data set, to fill row by row. A sequence or a label set has labels; the others have 0.
// Rows come from the task's own source: ITEM for a sequence, EXAMPLE for a label set, CANDIDATE for
// a choice, ARC for a tree. `more_sources` is 0, or has the bit 1 << s set for each further one.
SFIT_API sfit_status sfit_data_create(sfit_task task, const char *const *labels, size_t label_count,
                                      unsigned more_sources, sfit_data **data, sfit_error *error);
// Adds the next row of that source to the open example, which needs as many as `sfit_source` gives
// for its items. Names are UTF-8. Null `values` are all 1.
SFIT_API sfit_status sfit_data_add_row(sfit_data *data, sfit_source source,
                                       const char *const *names, const double *values, size_t count,
                                       sfit_error *error);
// Closes the open example. `output` has a value per variable (see `sfit_task`), or SFIT_UNKNOWN;
// null means that none is known. If this call or the one above fails, the open example is dropped.
SFIT_API sfit_status sfit_data_end_example(sfit_data *data, size_t items, const int32_t *output,
                                           double weight, sfit_error *error);

// Examples for this model to predict, from a file or from text, in the format it was trained on.
// Labels may be absent. They take no more rows, and serve that model alone.
SFIT_API sfit_status sfit_data_read(const sfit_model *model, const char *path, sfit_data **data,
                                    sfit_error *error);
SFIT_API sfit_status sfit_data_parse(const sfit_model *model, const char *text, size_t length,
                                     sfit_data **data, sfit_error *error);
SFIT_API void sfit_data_free(sfit_data *data);

// ---- Models ----

// `experiment` brings added structures, and may be null.
SFIT_API sfit_status sfit_model_load(const sfit_experiment *experiment, const char *path,
                                     sfit_model **model, sfit_error *error);
// Replaces the file whole or not at all.
SFIT_API sfit_status sfit_model_save(const sfit_model *model, const char *path, sfit_error *error);
SFIT_API void sfit_model_free(sfit_model *model);

// The labels by number, then null. A sequence model keeps those that occurred in training, so its
// numbers can differ from the data's.
SFIT_API const char *sfit_model_label(const sfit_model *model, size_t label);

// Bits of the `flags` of sfit_model_predict.
enum {
  SFIT_PREDICT_MARGINALS = 1 << 0,  // fill in `marginals`
  SFIT_PREDICT_KEEP_KNOWN = 1 << 1, // hold the known values of each example's output fixed
};

// One example's prediction. Later versions may add fields at the end.
typedef struct sfit_answer {
  size_t size;
  size_t variables;
  size_t values;           // that each variable can take
  const int32_t *output;   // [variables]: the best output
  double probability;      // of that output; NAN if the structure has no exact log Z
  const double *marginals; // [variables][values], or null
  unsigned approximate;    // SFIT_OP_ARGMAX, SFIT_OP_MARGINALS: the results that are not exact
} sfit_answer;

// Predicts every example, on the calling thread.
SFIT_API sfit_status sfit_model_predict(const sfit_model *model, const sfit_data *data,
                                        unsigned flags, sfit_answers **answers, sfit_error *error);
// The answers in the examples' order, then null. They last until `answers` is freed.
SFIT_API const sfit_answer *sfit_answers_at(const sfit_answers *answers, size_t example);
SFIT_API void sfit_answers_free(sfit_answers *answers);

// ---- A structure on your own scores ----

// The experiment's `structure`, for data of this shape (see sfit_data_create).
SFIT_API sfit_status sfit_space_create(sfit_experiment *experiment, sfit_task task,
                                       const char *const *labels, size_t label_count,
                                       unsigned more_sources, sfit_space **space,
                                       sfit_error *error);
SFIT_API void sfit_space_free(sfit_space *space);

// The tables of part scores, then null. Below, scores[t] is table t's rows, each of `columns`
// numbers with no padding, or null for zeros. A score of -INFINITY forbids its part. `marginals`
// and `gradients` have the same shapes and are overwritten; they, or any entry, may be null.
// `allowed` is as in `sfit_example`. With no output allowed, the status is SFIT_IMPOSSIBLE.
SFIT_API const sfit_table *sfit_space_table(const sfit_space *space, size_t table);

// log Z, and each part's expected count.
SFIT_API sfit_status sfit_space_log_partition(const sfit_space *space, size_t items,
                                              const double *const *scores, const uint8_t *allowed,
                                              double *log_z, double *const *marginals,
                                              sfit_error *error);
// The best output.
SFIT_API sfit_status sfit_space_argmax(const sfit_space *space, size_t items,
                                       const double *const *scores, const uint8_t *allowed,
                                       int32_t *output, sfit_error *error);
// -log p(output), and its gradient in the scores. SFIT_UNKNOWN values are summed out.
SFIT_API sfit_status sfit_space_loss(const sfit_space *space, size_t items,
                                     const double *const *scores, const int32_t *output,
                                     double *loss, double *const *gradients, sfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
