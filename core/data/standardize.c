// SPDX-License-Identifier: GPL-3.0-or-later
// Applies a vocabulary's fills, means and scales to examples.
#include "core/base/memory.h"
#include "core/data/select.h"

#include <math.h>

// An attribute with a mean is no longer 0 where it is absent, so it gets an entry in every row.
typedef struct centred {
  size_t count;
  uint32_t *ids;  // [count]
  double *values; // [count], for one row
  double *raw;    // [attributes], for one row
} centred;

static bool standardize_row(const sfit_rows *from, size_t r, const sfit_attributes *attributes,
                            centred *full, sfit_rows *to) {
  bool whole = true;
  for (size_t e = from->starts[r]; whole && e < from->starts[r + 1]; e++) {
    const uint32_t a = from->ids[e];
    const double value = sfit_rows_value(from, e) / attributes->scales[a];
    full->raw[a] += sfit_rows_value(from, e);
    whole = attributes->means[a] != 0 || sfit_rows_add(to, &a, &value, 1);
  }
  for (size_t i = 0; i < full->count; i++) {
    const uint32_t a = full->ids[i];
    full->values[i] = (full->raw[a] - attributes->means[a]) / attributes->scales[a];
    full->raw[a] = 0;
  }
  return whole && sfit_rows_add(to, full->ids, full->values, full->count) && sfit_rows_end(to);
}

static sfit_status standardize_rows(const sfit_rows *from, const sfit_attributes *attributes,
                                    centred *full, sfit_rows *to, sfit_error *error) {
  if (full->ids == NULL || full->values == NULL || full->raw == NULL) {
    return SFIT_OUT_OF_MEMORY(error);
  }
  for (uint32_t a = 0; a < attributes->names.count; a++) {
    full->ids[full->count] = a;
    full->count += attributes->means[a] != 0;
  }
  SFIT_TRY(sfit_memory_check(20.0 * (double)from->count * (double)full->count,
                             "standardised rows, which are no longer sparse,",
                             "set features.standardize to false", error));
  for (size_t r = 0; r < from->count; r++) {
    if (!standardize_row(from, r, attributes, full, to)) {
      return SFIT_OUT_OF_MEMORY(error);
    }
  }
  return SFIT_OK;
}

// Word vectors keep their scale, so they are handed on as they are.
static void move_vectors(sfit_rows *from, sfit_rows *to) {
  to->uses = from->uses;
  to->use_count = from->use_count;
  to->words = from->words;
  to->words_capacity = from->words_capacity;
  from->uses = NULL;
  from->use_count = 0;
  from->words = NULL;
}

static void fill_gaps(sfit_rows *rows, const double *fills) {
  for (size_t e = 0; rows->values != NULL && e < rows->entries; e++) {
    rows->values[e] = isnan(rows->values[e]) ? fills[rows->ids[e]] : rows->values[e];
  }
}

sfit_status sfit_dataset_standardize(sfit_dataset *data, sfit_error *error) {
  sfit_status status = SFIT_OK;
  for (size_t s = 0; status == SFIT_OK && s < SFIT_SOURCES; s++) {
    const sfit_attributes *attributes = &data->vocabulary->attributes[s];
    if (attributes->fills != NULL) {
      fill_gaps(&data->rows[s], attributes->fills);
    }
    if (attributes->scales == NULL) {
      continue;
    }
    const size_t count = attributes->names.count;
    centred full = {.ids = sfit_allocate(count, sizeof *full.ids),
                    .values = sfit_allocate(count, sizeof *full.values),
                    .raw = sfit_allocate(count, sizeof *full.raw)};
    sfit_rows rows = {0};
    status = standardize_rows(&data->rows[s], attributes, &full, &rows, error);
    move_vectors(&data->rows[s], &rows);
    sfit_rows_free(&data->rows[s]);
    data->rows[s] = rows;
    free(full.ids);
    free(full.values);
    free(full.raw);
  }
  return status;
}
