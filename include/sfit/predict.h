// SPDX-License-Identifier: GPL-3.0-or-later
// Predictions, and how good they are.
#ifndef SFIT_PREDICT_H
#define SFIT_PREDICT_H

#include "data.h"

#ifdef __cplusplus
extern "C" {
#endif

// What to work out besides the best outputs.
enum {
  SFIT_PREDICT_MARGINALS = 1 << 0,
  SFIT_PREDICT_KEEP_KNOWN = 1 << 1, // only outputs that agree with the known values count, in Z too
  SFIT_PREDICT_PROBABILITY = 1 << 2, // with `log_z`
  SFIT_PREDICT_ENTROPY = 1 << 3,
  SFIT_PREDICT_CONFIDENCE = 1 << 4,
  SFIT_PREDICT_LOSS = 1 << 5,
  SFIT_PREDICT_SPANS = 1 << 6, // ignored unless the labels are span tags
};

typedef enum sfit_decode {
  SFIT_DECODE_AS_TRAINED, // the model's own `decode`
  SFIT_DECODE_JOINT,      // the best whole output
  SFIT_DECODE_MARGINAL,   // each variable's likeliest value, which may form no valid output
} sfit_decode;

typedef struct sfit_predict_options {
  size_t size;
  unsigned flags;
  sfit_decode decode;
  size_t top;     // how many of the best outputs to list
  size_t samples; // how many outputs to draw
  // Null for the model's own. An example's draws depend only on this and on its number.
  const uint64_t *seed;
  int threads; // 0 is 1, and -1 is every usable core. Results do not depend on it
  // Both may be null, and are called on the calling thread. `progress` comes every few hundred
  // items; a result other than 0 ends the call with SFIT_INTERRUPTED.
  int (*progress)(void *context, size_t examples_done, size_t examples);
  void (*warning)(void *context, const char *message);
  void *context;
} sfit_predict_options;

// One example's prediction. What was not asked for is null or NAN. So is a probability, `log_z`,
// `entropy` or a finite `loss` if the structure has no exact log Z.
typedef struct sfit_answer {
  size_t size;
  size_t variables;
  size_t values;           // that each variable can take
  const int32_t *output;   // [variables]: the best output
  double probability;      // of that output; 0 for a marginal decoding that is no valid output
  const double *marginals; // [variables][values]
  unsigned approximate;    // SFIT_OP_* bits: the results that are not exact
  double log_z;
  double entropy; // in nats
  double loss;    // -log p(the example's own output); INFINITY if the model cannot express it
  const double *confidence; // [variables]: the probability of each value of `output`
  size_t top_count;
  const int32_t *top;              // [top_count][variables]: distinct, and best first
  const double *top_probabilities; // [top_count]
  size_t sample_count;
  const int32_t *samples; // [sample_count][variables]
  // Those of `output`, in order; null if the labels are no span tags. The model owns their types.
  size_t span_count;
  const sfit_tagged_span *spans;
} sfit_answer;

// Predicts every example. Null options give the best outputs alone, on the calling thread.
SFIT_API sfit_status sfit_model_predict_with(const sfit_model *model, const sfit_data *data,
                                             const sfit_predict_options *options,
                                             sfit_answers **answers, sfit_error *error);
// The same with these flags and SFIT_PREDICT_PROBABILITY, and no other option.
SFIT_API sfit_status sfit_model_predict(const sfit_model *model, const sfit_data *data,
                                        unsigned flags, sfit_answers **answers, sfit_error *error);
// The answers in the examples' order, then null. They last until `answers` is freed.
SFIT_API const sfit_answer *sfit_answers_at(const sfit_answers *answers, size_t example);
SFIT_API void sfit_answers_free(sfit_answers *answers);

// Writes the answers for the examples last read, as `sfit predict` does: in the input's layout,
// with probabilities if the answers have `confidence`; or as a line of JSON each, with its tokens
// if the stream keeps its text. Text after the last example is written with the answers for the
// empty read at the end.
SFIT_API sfit_status sfit_stream_write(sfit_stream *stream, const sfit_answers *answers,
                                       sfit_sink *sink, void *context, sfit_error *error);
SFIT_API sfit_status sfit_stream_write_json(const sfit_stream *stream, const sfit_answers *answers,
                                            sfit_sink *sink, void *context, sfit_error *error);

// ---- Metrics ----
// Each gives the object that `sfit eval --json` prints, to free with sfit_free.

// Scores the model's predictions. The options may be null, and `flags` is 0. `top` is how many of
// the surest mistakes to list, and `samples` how many bootstrap resamples give the intervals.
SFIT_API sfit_status sfit_model_evaluate(const sfit_model *model, const sfit_data *data,
                                         const sfit_predict_options *options, char **json,
                                         sfit_error *error);
// Scores predictions from anywhere against the examples' own outputs. `outputs` has `count` values:
// each example's prediction in turn.
SFIT_API sfit_status sfit_data_evaluate(const sfit_data *data, const int32_t *outputs, size_t count,
                                        char **json, sfit_error *error);

typedef struct sfit_file_scoring {
  size_t size;
  const char *gold;  // if not null, both files are CoNLL-U, and this one has the gold values
  const char *label; // with `gold`: the field to score, or null for HEAD with DEPREL
  size_t resamples;  // for the intervals; 0 for none
  uint64_t seed;
} sfit_file_scoring;

// Scores a file of predictions. Without a gold file, its lines each end with a gold and a predicted
// label. Of the options it takes `path`, `encoding` and `warning`. `scoring` may be null.
SFIT_API sfit_status sfit_file_evaluate(const sfit_read_options *options,
                                        const sfit_file_scoring *scoring, char **json,
                                        sfit_error *error);

#ifdef __cplusplus
}
#endif

#endif
