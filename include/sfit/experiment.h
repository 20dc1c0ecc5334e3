// SPDX-License-Identifier: GPL-3.0-or-later
// Experiments: settings, and the runs and fits that use them.
#ifndef SFIT_EXPERIMENT_H
#define SFIT_EXPERIMENT_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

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
// `poll` is asked many times within an iteration, on the calling thread, so that a slow one can be
// given up. A result other than 0 has the same effect as from `progress`.
SFIT_API void sfit_experiment_on_poll(sfit_experiment *experiment, int (*poll)(void *context),
                                      void *context);

// As `sfit run`: fits, evaluates and writes the folder named by `output`, less report.html.
SFIT_API sfit_status sfit_experiment_run(sfit_experiment *experiment, sfit_error *error);
// The same with report.html, which takes further evaluations of the objective.
SFIT_API sfit_status sfit_experiment_run_and_report(sfit_experiment *experiment, sfit_error *error);
// The folder that the last run wrote; null unless that succeeded. It lasts until the next run or
// fit.
SFIT_API const char *sfit_experiment_folder(const sfit_experiment *experiment);
// One fit to examples built in memory. It writes no file.
SFIT_API sfit_status sfit_experiment_fit(sfit_experiment *experiment, const sfit_data *data,
                                         sfit_model **model, sfit_error *error);
// The same, from the weights of the same names in `start`, which may be null. It takes the place of
// `init`.
SFIT_API sfit_status sfit_experiment_fit_from(sfit_experiment *experiment, const sfit_data *data,
                                              const sfit_model *start, sfit_model **model,
                                              sfit_error *error);

// The regression table of a fit. NAN stands for what a weight does not have.
typedef struct sfit_coefficients {
  size_t size;
  size_t count; // of weights, in the order of `weights`
  // [count][6]: the weight, its standard error, z or t, p, and the ends of its 95% interval.
  const double *table;
  const double *covariance; // [count][count]
  // Their names. A saved model leaves out attributes whose weights are all 0, and this has them.
  const sfit_weights *weights;
} sfit_coefficients;

// Null unless the last call was a fit that succeeded with `standard_errors` set, or a run that
// found them. It lasts until the next run or fit.
SFIT_API const sfit_coefficients *sfit_experiment_coefficients(const sfit_experiment *experiment);
// The text of results.json for the last run, or its "model" and "fit" for the last fit; null unless
// that succeeded. It lasts until the next run or fit.
SFIT_API const char *sfit_experiment_results(const sfit_experiment *experiment);

#ifdef __cplusplus
}
#endif

#endif
