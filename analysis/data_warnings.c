// SPDX-License-Identifier: GPL-3.0-or-later
#include "analysis/data_warnings.h"

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/threads.h"

#include <math.h>
#include <string.h>

enum {
  NAMED = 5,            // columns in a warning
  SHORTEST_COUNTER = 8, // rows; fewer may count by chance
};

// Sums over the rows that hold a column, where d is a value less the column's mean, and t is the
// example's index less its mean. Only sums can be shared by a team.
enum { PRESENT, FRACTIONS, SUM, D, D_SQUARED, D_CUBED, D_TIMES_T, MOMENTS };

typedef struct columns {
  const sfit_dataset *data;
  sfit_source source;
  const sfit_team *team;
  double rows;
  double mean_index;
  double t_squared;
  double *moments; // [MOMENTS][attributes]
  size_t count;    // of attributes
} columns;

static double *moment(const columns *self, size_t which, size_t attribute) {
  return &self->moments[which * self->count + attribute];
}

static void count_rows(columns *self) {
  const sfit_dataset *data = self->data;
  double sums[3] = {0};
  for (size_t e = 0; e < data->count; e++) {
    const double rows = (double)sfit_source_rows(self->source, data->records[e].items);
    const double index = (double)data->records[e].index;
    sums[0] += rows;
    sums[1] += rows * index;
    sums[2] += rows * index * index;
  }
  sfit_team_sum(self->team, sums, SFIT_COUNT_OF(sums));
  self->rows = sums[0];
  self->mean_index = sums[1] / sums[0];
  self->t_squared = sums[2] - sums[1] * self->mean_index;
}

// A counter may pass through 0, which a sparse row leaves out. Nothing else may be missing.
static bool nearly_full(const columns *self, size_t attribute) {
  return *moment(self, PRESENT, attribute) >= self->rows * 0.8;
}

static void sum_deviations(columns *self) {
  const sfit_dataset *data = self->data;
  for (size_t e = 0; e < data->count; e++) {
    const sfit_record *record = &data->records[e];
    const sfit_rows rows = sfit_dataset_rows(data, e, self->source);
    for (size_t i = rows.starts[0]; i < rows.starts[rows.count]; i++) {
      const size_t a = rows.ids[i];
      const double value = sfit_rows_value(&rows, i);
      if (value != 0 && nearly_full(self, a)) {
        const double d = value - *moment(self, SUM, a) / self->rows;
        *moment(self, D, a) += d;
        *moment(self, D_SQUARED, a) += d * d;
        *moment(self, D_CUBED, a) += d * d * d;
        *moment(self, D_TIMES_T, a) += value * ((double)record->index - self->mean_index);
      }
    }
  }
}

static void sum_moments(columns *self) {
  const sfit_rows *rows = &self->data->rows[self->source];
  for (size_t i = 0; i < rows->entries; i++) {
    const double value = sfit_rows_value(rows, i);
    *moment(self, PRESENT, rows->ids[i]) += value != 0;
    *moment(self, FRACTIONS, rows->ids[i]) += value != floor(value);
    *moment(self, SUM, rows->ids[i]) += value;
  }
  sfit_team_sum(self->team, self->moments, D * self->count);
  sum_deviations(self);
  sfit_team_sum(self->team, moment(self, D, 0), (MOMENTS - D) * self->count);
}

static bool is_constant(const columns *self, size_t a) {
  const double mean = *moment(self, SUM, a) / self->rows;
  const double drift = *moment(self, D, a); // from the rounding of the mean
  const double spread = *moment(self, D_SQUARED, a) - drift * drift / self->rows;
  const double present = *moment(self, PRESENT, a);
  return present == 0 || (present == self->rows && spread <= 1e-26 * self->rows * mean * mean);
}

// Whole numbers with the moments of n consecutive ones, in any order; or that rise in step with
// the examples, about once for each or faster.
static bool is_counter(const columns *self, size_t a) {
  const double n = self->rows;
  if (n < SHORTEST_COUNTER || *moment(self, FRACTIONS, a) > 0 || !nearly_full(self, a)) {
    return false;
  }
  const double mean = *moment(self, SUM, a) / n;
  const double zeros = n - *moment(self, PRESENT, a);
  const double squares = *moment(self, D_SQUARED, a) + zeros * mean * mean;
  const double cubes = *moment(self, D_CUBED, a) - zeros * mean * mean * mean;
  const double consecutive = n * (n * n - 1) / 12;
  if (fabs(squares - consecutive) <= 1e-9 * consecutive && fabs(cubes) <= 1e-9 * n * consecutive) {
    return true;
  }
  const double correlation = *moment(self, D_TIMES_T, a) / sqrt(squares * self->t_squared);
  return self->data->total >= SHORTEST_COUNTER && squares >= 0.9 * self->t_squared &&
         correlation > 0.999;
}

static void warn_where(const columns *self, bool (*holds)(const columns *, size_t),
                       const char *fault, const sfit_warnings *warnings) {
  const sfit_attributes *attributes = &self->data->vocabulary->attributes[self->source];
  sfit_buffer names = {0};
  size_t found = 0;
  for (size_t a = 0; a < self->count; a++) {
    if (attributes->kinds[a] == SFIT_ATTRIBUTE_NUMBER && holds(self, a) && found++ < NAMED) {
      sfit_buffer_print(&names, "%s'%s'", found > 1 ? ", " : "",
                        sfit_names_text(&attributes->names, a));
    }
  }
  if (found > NAMED) {
    sfit_buffer_print(&names, " and %zu more", found - NAMED);
  }
  if (found > 0) {
    sfit_warn(warnings, (sfit_place){self->data->path, 0, 0},
              "%s %s %s %s; leave %s out of the data (in csv and arff, features.ignore does that)",
              found > 1 ? "columns" : "column", sfit_buffer_text(&names), found > 1 ? "are" : "is",
              fault, found > 1 ? "them" : "it");
  }
  sfit_buffer_free(&names);
}

sfit_status sfit_warn_of_columns(const sfit_dataset *data, const sfit_team *team,
                                 const sfit_warnings *warnings, sfit_error *error) {
  for (size_t source = 0; source < SFIT_SOURCES; source++) {
    const sfit_attributes *attributes = &data->vocabulary->attributes[source];
    const size_t count = attributes->names.count;
    if (count == 0 || memchr(attributes->kinds, SFIT_ATTRIBUTE_NUMBER, count) == NULL) {
      continue;
    }
    columns self = {.data = data, .source = (sfit_source)source, .team = team, .count = count};
    count_rows(&self);
    if (self.rows < 2) {
      continue;
    }
    self.moments = sfit_allocate(count, MOMENTS * sizeof *self.moments);
    const sfit_status status = sfit_team_allocated(team, self.moments != NULL, error);
    if (status == SFIT_OK) {
      sum_moments(&self);
      warn_where(&self, is_counter, "like a row counter, which tells nothing of new data",
                 warnings);
      warn_where(&self, is_constant, "constant", warnings);
    }
    free(self.moments);
    SFIT_TRY(status);
  }
  return SFIT_OK;
}

// ---- Overlap ----

static uint64_t mix(uint64_t a, uint64_t b) {
  sfit_random random = {a ^ b};
  return sfit_random_next(&random);
}

// Of the rows and the gold output. The order within a row, and entries of 0, make no difference.
static uint64_t fingerprint(const sfit_dataset *data, size_t example) {
  const sfit_record *record = &data->records[example];
  uint64_t hash = mix(0, record->items);
  for (size_t source = 0; source < SFIT_SOURCES; source++) {
    const sfit_rows *rows = &data->rows[source];
    const size_t count = rows->count > 0 ? sfit_source_rows((sfit_source)source, record->items) : 0;
    for (size_t r = record->first_row[source]; r < record->first_row[source] + count; r++) {
      uint64_t sum = 0;
      for (size_t i = rows->starts[r]; i < rows->starts[r + 1]; i++) {
        const double value = sfit_rows_value(rows, i);
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        sum += value != 0 ? mix(bits, rows->ids[i] * 0x9e3779b97f4a7c15U) : 0;
      }
      for (size_t u = 0; u < rows->use_count; u++) {
        sum = mix(sum, rows->words[r * rows->use_count + u]);
      }
      hash = mix(hash, sum);
    }
  }
  const int32_t *gold = sfit_dataset_gold(data, example);
  for (size_t v = 0; v < sfit_dataset_variables(data, example); v++) {
    hash = mix(hash, (uint32_t)gold[v]);
  }
  return hash;
}

enum { HASH_BYTES = sizeof(uint64_t) };

typedef struct hashing {
  const sfit_dataset *data;
  char *hashes; // [data->count][HASH_BYTES], little-endian
} hashing;

static void hash_examples(void *context, size_t first, size_t end) {
  const hashing *self = context;
  for (size_t e = first; e < end; e++) {
    const uint64_t hash = fingerprint(self->data, e);
    for (size_t i = 0; i < HASH_BYTES; i++) {
      self->hashes[e * HASH_BYTES + i] = (char)(hash >> 8 * i);
    }
  }
}

static sfit_status gather_fingerprints(const sfit_dataset *data, int threads, const sfit_team *team,
                                       sfit_buffer *hashes, sfit_error *error) {
  hashing self = {data, sfit_buffer_extend(hashes, data->count * HASH_BYTES)};
  if (self.hashes != NULL) {
    sfit_threads_split(data->count, sfit_threads_for(data->item_count * 16, threads), hash_examples,
                       &self);
  }
  SFIT_TRY(sfit_team_agree(team, sfit_buffer_status(hashes, error), error));
  return sfit_team_join(team, hashes, error);
}

static int compare_hashes(const void *a, const void *b) {
  return memcmp(a, b, HASH_BYTES);
}

// Where few different examples are possible they recur by chance, as often in training as between
// the two sets. Only an overlap well beyond that is a mistake.
static void warn_of_shared(sfit_buffer *train, const sfit_buffer *test, const char *path,
                           const sfit_warnings *warnings) {
  const size_t trained = train->length / HASH_BYTES;
  const size_t tested = test->length / HASH_BYTES;
  qsort(train->bytes, trained, HASH_BYTES, compare_hashes);
  size_t repeated = 0;
  for (size_t i = 0; i < trained; i++) {
    const char *hash = train->bytes + i * HASH_BYTES;
    repeated += (i > 0 && compare_hashes(hash - HASH_BYTES, hash) == 0) ||
                (i + 1 < trained && compare_hashes(hash, hash + HASH_BYTES) == 0);
  }
  size_t shared = 0;
  for (size_t i = 0; i < tested; i++) {
    shared += bsearch(test->bytes + i * HASH_BYTES, train->bytes, trained, HASH_BYTES,
                      compare_hashes) != NULL;
  }
  const double by_chance = (double)tested * (double)repeated / (double)trained;
  if ((double)shared > 1.5 * by_chance + 3 * sqrt(by_chance)) {
    sfit_warn(warnings, (sfit_place){path, 0, 0},
              "%zu of %zu test examples are also in the training data, so test metrics will "
              "flatter the model; remove them from one of the two",
              shared, tested);
  }
}

sfit_status sfit_warn_of_overlap(const sfit_dataset *train, const sfit_dataset *test, int threads,
                                 const sfit_team *team, const sfit_warnings *warnings,
                                 sfit_error *error) {
  sfit_buffer trained = {0};
  sfit_buffer tested = {0};
  sfit_status status = gather_fingerprints(train, threads, team, &trained, error);
  if (status == SFIT_OK) {
    status = gather_fingerprints(test, threads, team, &tested, error);
  }
  if (status == SFIT_OK && trained.length > 0) {
    warn_of_shared(&trained, &tested, test->path, warnings);
  }
  sfit_buffer_free(&trained);
  sfit_buffer_free(&tested);
  return status;
}
