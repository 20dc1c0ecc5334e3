// SPDX-License-Identifier: GPL-3.0-or-later
#include "experiment/config/keys.h"

#include <math.h>

const sfit_option sfit_experiment_options[] = {
    {"version", SFIT_OPTION_INTEGER, "1", 1, 1, NULL, "of this file's format; it changes nothing"},
    {"name", SFIT_OPTION_TEXT, .help = "of the run (the file's stem)"},
    {"seed", SFIT_OPTION_INTEGER, "0", 0, HUGE_VAL, NULL, "for splits, folds and samples"},
    {"threads", SFIT_OPTION_INTEGER, "0", 0, 4096, NULL, "0 takes the cores this process may use"},
    {"output", SFIT_OPTION_PATH, .help = "the run's folder (runs/NAME, then runs/NAME-2, ...)"},
    {"init", SFIT_OPTION_PATH, .help = "starting weights, by name: a model or a weights.tsv"},
    {"plugins", SFIT_OPTION_ANY, .help = "shared libraries with more structures"},
    {"data", SFIT_OPTION_ANY, .help = "the files, and the role of each column"},
    {"features", SFIT_OPTION_ANY, .help = "what the model reads of the data"},
    {"structure", SFIT_OPTION_ANY, .help = "the output space: a name, or a map with 'type'"},
    {"objective", SFIT_OPTION_ANY, .help = "the loss and the penalty"},
    {"optimizer", SFIT_OPTION_ANY, .help = "a name, or a map with 'type'"},
    {"decode", SFIT_OPTION_TEXT, "joint", .choices = "joint|marginal",
     .help = "predict the best whole output, or each variable's likeliest value"},
    {"standard_errors", SFIT_OPTION_TEXT, .choices = "none|auto|classical|robust|clustered",
     .help = "auto picks the kind that suits the data (auto for an unpenalised choice, else none)"},
    {"estimates", SFIT_OPTION_ANY, .help = "names, each with an expression of weights to report"},
    {"validation", SFIT_OPTION_ANY, .help = "folds, and the metric that ranks a sweep"},
    {"sweep", SFIT_OPTION_ANY, .help = "keys with lists of values; every combination is fitted"},
    {0}};

const sfit_option sfit_data_file_options[] = {
    {"train", SFIT_OPTION_ANY, .help = "the examples to fit: a file, or a list"},
    {"dev", SFIT_OPTION_ANY, .help = "examples that rank a sweep: a file, or a list"},
    {"test", SFIT_OPTION_ANY,
     .help = "examples that are scored once, at the end: a file, or a list"},
    {"test_fraction", SFIT_OPTION_REAL, NULL, 0, 1, NULL,
     "the share of 'train' to hold out as the test set"},
    {"weight_type", SFIT_OPTION_TEXT, .choices = "frequency|sampling",
     .help = "what data.weight is, for standard errors (frequency if all are whole numbers)"},
    {0}};

const sfit_option sfit_design_options[] = {
    {"combinations", SFIT_OPTION_TEXT, .choices = "all|seen",
     .help = "a weight for every attribute and part, or for those of gold outputs"},
    {"transitions", SFIT_OPTION_TEXT, .choices = "all|seen",
     .help = "the same for the weights between labels, which read no attribute (as combinations)"},
    {"min_frequency", SFIT_OPTION_REAL, NULL, 0, HUGE_VAL, NULL,
     "drop weights that gold outputs switch on fewer times, as CRFsuite's feature.minfreq"},
    {"min_count", SFIT_OPTION_INTEGER, "1", 1, HUGE_VAL, NULL,
     "drop attributes that occur fewer times"},
    {"standardize", SFIT_OPTION_FLAG, "false",
     .help = "scale numbers by their training mean and deviation"},
    {0}};

const sfit_option sfit_objective_options[] = {
    {"loss", SFIT_OPTION_TEXT, "likelihood", .choices = "likelihood|pseudolikelihood",
     .help = "pseudolikelihood needs no log Z"},
    {"cost", SFIT_OPTION_REAL, NULL, 0, 1e6, NULL,
     "added to an output's score inside log Z for each wrong variable, in training (0)"},
    {"l1", SFIT_OPTION_REAL, "0", 0, HUGE_VAL, NULL, "times the sum of absolute weights"},
    {"l2", SFIT_OPTION_REAL, NULL, 0, HUGE_VAL, NULL,
     "times the sum of squared weights (1; but 0 for a choice, with l1 or with standard errors)"},
    {"toward", SFIT_OPTION_TEXT, .choices = "zero|init",
     .help = "what the penalty pulls to; init adapts that model, and keeps all it knows (zero)"},
    {"penalize_bias", SFIT_OPTION_FLAG,
     .help = "whether features.bias is penalised (true; but false under ebic)"},
    {0}};

const sfit_option sfit_validation_options[] = {
    {"folds", SFIT_OPTION_INTEGER, NULL, 2, 1e6, NULL, "k-fold validation on the training data"},
    {"metric", SFIT_OPTION_TEXT, "auto",
     .help = "what ranks a sweep: a metric, aic, bic or ebic; auto is log_loss where it compares"},
    {"gamma", SFIT_OPTION_REAL, NULL, 0, 1, NULL, "how much ebic favours few weights (0.25)"},
    {0}};
