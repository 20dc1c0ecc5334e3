// SPDX-License-Identifier: GPL-3.0-or-later
// Finds the factors. woodbury.c uses them.
#include "core/objective/factors.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

enum { MOST = SFIT_FACTORS_MOST, SAMPLE_ROWS = 2048, POWER_STEPS = 3, TRIANGLE_NUMBERS = 1 << 22 };
static const double DENSE_SHARE = 0.125; // of the rows, in which a dense attribute occurs
// Woodbury's identity subtracts numbers that agree to this share, so less would be lost in
// rounding.
static const double LEAST_UNIQUE = 1e-13;

// This member's share of the sampled rows, less the factors found so far.
typedef struct sample {
  const sfit_team *team;
  size_t rows;
  size_t width;   // the dense attributes
  double *values; // [rows][width]
  double *vector; // [width]
  double *image;  // [width + 1]
} sample;

static bool is_sampled(const sfit_record *record, size_t row, double share) {
  sfit_random random = sfit_random_start(record->index, row);
  return record->weight != 0 && sfit_random_uniform(&random) < share;
}

static size_t count_sampled(const sfit_dataset *data, sfit_source source, double share) {
  size_t count = 0;
  for (size_t i = 0; i < data->count; i++) {
    for (size_t r = sfit_dataset_rows(data, i, source).count; r-- > 0;) {
      count += is_sampled(&data->records[i], r, share);
    }
  }
  return count;
}

// `places` has each attribute's place in a row of the sample, plus 1; or 0 if it is not dense.
static void add_entries(const sfit_rows *rows, size_t first, size_t end, const uint32_t *places,
                        double scale, double *to) {
  for (sfit_row_entry e = sfit_row_entries(rows, first, end); sfit_row_entry_next(&e);) {
    if (places[e.id] != 0) {
      to[places[e.id] - 1] += scale * e.value;
    }
  }
}

// Leaves each attribute's sum of squares in `image`. Candidates compete with each other, so after
// that only their differences from their set's mean count.
static void fill_sample(const sfit_dataset *data, sfit_source source, const uint32_t *places,
                        double share, sample *s) {
  double *row = s->values;
  for (size_t i = 0; i < data->count; i++) {
    const sfit_rows rows = sfit_dataset_rows(data, i, source);
    for (size_t r = 0; r < rows.count; r++) {
      if (!is_sampled(&data->records[i], r, share)) {
        continue;
      }
      add_entries(&rows, r, r + 1, places, 1, row);
      for (size_t a = 0; a < s->width; a++) {
        s->image[a] += row[a] * row[a];
      }
      if (source == SFIT_SOURCE_CANDIDATE) {
        add_entries(&rows, 0, rows.count, places, -1 / (double)rows.count, row);
      }
      row += s->width;
    }
  }
  sfit_team_sum(s->team, s->image, s->width);
}

static void measure_unique(const sample *s, double *unique) {
  memset(unique, 0, s->width * sizeof *unique);
  for (const double *row = s->values; row < s->values + s->rows * s->width; row += s->width) {
    for (size_t a = 0; a < s->width; a++) {
      unique[a] += row[a] * row[a];
    }
  }
  sfit_team_sum(s->team, unique, s->width);
  for (size_t a = 0; a < s->width; a++) {
    unique[a] = fmax(unique[a], LEAST_UNIQUE);
  }
}

// Gives every attribute length 1. One that the sample lacks shares nothing with the others.
static void normalize(sample *s, double *unique) {
  for (size_t a = 0; a < s->width; a++) {
    s->vector[a] = isnormal(s->image[a]) ? 1 / sqrt(s->image[a]) : 0;
  }
  for (double *row = s->values; row < s->values + s->rows * s->width; row += s->width) {
    for (size_t a = 0; a < s->width; a++) {
      row[a] *= s->vector[a];
    }
  }
  measure_unique(s, unique);
  for (size_t a = 0; a < s->width; a++) {
    unique[a] = s->vector[a] != 0 ? unique[a] : 1;
  }
}

// The power method on the correlations of what is left of the attributes. With q = X vector, it
// leaves X'q / |q| in `image`, scales `vector` so that |q| = 1, and returns the eigenvalue.
static double strongest_factor(sample *s, const double *unique, size_t seed) {
  sfit_random random = sfit_random_start(0, seed);
  for (size_t a = 0; a < s->width; a++) {
    s->image[a] = (sfit_random_uniform(&random) - 0.5) * sqrt(unique[a]);
  }
  double eigenvalue = 0;
  for (int step = 0; step < POWER_STEPS; step++) {
    for (size_t a = 0; a < s->width; a++) {
      s->vector[a] = s->image[a] / unique[a];
    }
    memset(s->image, 0, (s->width + 1) * sizeof *s->image);
    for (const double *row = s->values; row < s->values + s->rows * s->width; row += s->width) {
      const double q = sfit_dot(row, s->vector, s->width);
      sfit_add_scaled(s->image, q, row, s->width);
      s->image[s->width] += q * q;
    }
    sfit_team_sum(s->team, s->image, s->width + 1);
    if (!isnormal(s->image[s->width])) {
      return 0;
    }
    const double scale = 1 / sqrt(s->image[s->width]);
    eigenvalue = 0;
    for (size_t a = 0; a < s->width; a++) {
      s->vector[a] *= scale;
      s->image[a] *= scale;
      eigenvalue += s->image[a] * s->image[a] / unique[a];
    }
  }
  return eigenvalue;
}

static void find_factors(sample *s, size_t most, sfit_factors *factors) {
  double rows = (double)s->rows;
  sfit_team_sum(s->team, &rows, 1);
  // Independent attributes reach (1 + sqrt(width / rows))^2 by chance.
  const double least = 1.5 * pow(1 + sqrt((double)s->width / fmax(rows, 1)), 2);
  normalize(s, factors->unique);
  while (factors->rank < most && strongest_factor(s, factors->unique, factors->rank) > least) {
    for (double *row = s->values; row < s->values + s->rows * s->width; row += s->width) {
      sfit_add_scaled(row, -sfit_dot(row, s->vector, s->width), s->image, s->width);
    }
    measure_unique(s, s->vector);
    for (size_t a = 0; a < s->width; a++) {
      factors->loadings[a * MOST + factors->rank] = s->image[a];
      factors->unique[a] = s->image[a] != 0 ? s->vector[a] : factors->unique[a];
    }
    factors->rank++;
  }
}

static bool is_dense(const sfit_block *block, const sfit_magnitudes *magnitudes, size_t a) {
  return magnitudes->attributes[a].count >= DENSE_SHARE * magnitudes->rows &&
         sfit_block_start(block, a + 1) > sfit_block_start(block, a);
}

// Lists the dense attributes, and gives their `places` by the data's numbers.
static void list_dense(const sfit_loss_setup *setup, const sfit_magnitudes *magnitudes,
                       sfit_factors *factors, uint32_t *places) {
  const sfit_block *block = &setup->layout->blocks[factors->table];
  uint32_t count = 0;
  for (uint32_t a = 0; a < setup->data->vocabulary->attributes[block->source].names.count; a++) {
    const uint32_t own = sfit_layout_attribute(setup, block->source, a);
    if (own != SFIT_NO_ID && is_dense(block, magnitudes, own)) {
      factors->attributes[count++] = own;
      places[a] = count;
    }
  }
}

sfit_status sfit_factors_create(const sfit_loss_setup *setup, size_t table,
                                const sfit_magnitudes *magnitudes, const sfit_function *function,
                                sfit_factors *factors, sfit_error *error) {
  const sfit_block *block = &setup->layout->blocks[table];
  const sfit_dataset *data = setup->data;
  size_t n = 0;
  for (size_t a = 0; magnitudes->attributes != NULL && a < block->attributes; a++) {
    n += is_dense(block, magnitudes, a);
  }
  *factors = (sfit_factors){0};
  if (n == 0) {
    return SFIT_OK;
  }
  double all_rows = (double)data->rows[block->source].count;
  sfit_team_sum(setup->team, &all_rows, 1);
  const double share = SAMPLE_ROWS / all_rows;
  const size_t rows = count_sampled(data, block->source, share);
  const size_t most = sfit_min(MOST, (size_t)sqrt(TRIANGLE_NUMBERS / (double)block->columns) + 1);
  *factors =
      (sfit_factors){.layout = setup->layout,
                     .table = table,
                     .function = function,
                     .count = n,
                     .attributes = sfit_allocate(n, sizeof(uint32_t)),
                     .loadings = sfit_allocate(n, MOST * sizeof(double)),
                     .unique = sfit_allocate(n, sizeof(double)),
                     .triangles = sfit_allocate(block->columns, most * most * sizeof(double)),
                     .terms = sfit_allocate(n, sizeof(sfit_factor_term))};
  uint32_t *places =
      sfit_allocate(data->vocabulary->attributes[block->source].names.count, sizeof *places);
  double *memory = sfit_allocate((rows + 2) * n + 1, sizeof *memory);
  const bool ready = factors->attributes != NULL && factors->loadings != NULL &&
                     factors->unique != NULL && factors->triangles != NULL &&
                     factors->terms != NULL && places != NULL && memory != NULL;
  const sfit_status status = sfit_team_allocated(setup->team, ready, error);
  if (status == SFIT_OK) {
    sample s = {setup->team, rows, n, memory, memory + rows * n, memory + (rows + 1) * n};
    list_dense(setup, magnitudes, factors, places);
    fill_sample(data, block->source, places, share, &s);
    find_factors(&s, most, factors);
  } else {
    sfit_factors_free(factors);
  }
  free(places);
  free(memory);
  return status;
}

void sfit_factors_free(sfit_factors *factors) {
  free(factors->attributes);
  free(factors->loadings);
  free(factors->unique);
  free(factors->triangles);
  free(factors->terms);
  *factors = (sfit_factors){0};
}
