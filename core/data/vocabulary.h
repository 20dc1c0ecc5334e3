// SPDX-License-Identifier: GPL-3.0-or-later
// The names that a data set's numbers stand for: labels, and the attributes of each row source.
#ifndef SFIT_CORE_DATA_VOCABULARY_H
#define SFIT_CORE_DATA_VOCABULARY_H

#include "core/base/names.h"
#include "core/data/task.h"

typedef enum sfit_attribute_kind {
  SFIT_ATTRIBUTE_INDICATOR, // a word, a category: present or not
  SFIT_ATTRIBUTE_NUMBER,    // a measurement, which `standardize` scales
  SFIT_ATTRIBUTE_BIAS,      // `features.bias`: the constant 1 of every row, or of one candidate
  SFIT_ATTRIBUTE_DIMENSION, // of a word vector, which keeps its scale
} sfit_attribute_kind;

typedef struct sfit_attributes {
  sfit_names names;
  uint8_t *kinds; // [names.count]
  size_t kinds_capacity;
  // Both null, or [names.count]: the linear map sees (value - mean) / scale. A mean is 0 unless
  // the source has exactly one bias attribute, whose weights can then absorb the shift.
  double *means;
  double *scales;
  // As a file is read, `has_gaps` says that a value may be NAN, for a missing number. A vocabulary
  // drawn from that has `fills`, [names.count], the training means that stand in for those.
  bool has_gaps;
  double *fills;
} sfit_attributes;

// Zero-initialise to start.
typedef struct sfit_vocabulary {
  const sfit_task_type *task;
  unsigned sources;  // bit 1 << s is set if examples have rows of source s; never the constant one
  sfit_names labels; // task->labels says what they name
  sfit_attributes attributes[SFIT_SOURCES];
} sfit_vocabulary;

static inline bool sfit_vocabulary_has(const sfit_vocabulary *vocabulary, size_t source) {
  return (vocabulary->sources >> source & 1U) != 0;
}

// The attribute's number, new if need be; SFIT_NO_ID if no memory is left. `hash` is from
// sfit_names_hash. An indicator that is added again as a number becomes one.
uint32_t sfit_attributes_add_hashed(sfit_attributes *attributes, const char *name, size_t length,
                                    uint32_t hash, sfit_attribute_kind kind);
uint32_t sfit_attributes_add(sfit_attributes *attributes, const char *name, size_t length,
                             sfit_attribute_kind kind);

// The one bias attribute, or SFIT_NO_ID if there is none or there are several.
uint32_t sfit_attributes_bias(const sfit_attributes *attributes);

void sfit_vocabulary_free(sfit_vocabulary *vocabulary);

#endif
