// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/objective/magnitudes.h"

#include "core/base/memory.h"

#include <math.h>
#include <string.h>

// Like ilogb, which as a call would be most of the work here.
static double exponent_of(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return (double)(bits >> 52 & 0x7ffU) - 1023;
}

// Leaves sums of squares and of exponents in place of the two means. With `all`, such sums of all
// values, it takes only those whose exponent is not well above the mean.
static void add_values(const sfit_loss_setup *setup, sfit_source source, const sfit_magnitude *all,
                       sfit_magnitude *sums, size_t count) {
  const sfit_dataset *data = setup->data;
  for (size_t i = 0; i < data->count; i++) {
    const sfit_rows rows = sfit_dataset_rows(data, i, source);
    const double weight = data->records[i].weight;
    for (sfit_row_entry e = sfit_row_entries(&rows, 0, weight != 0 ? rows.count : 0);
         sfit_row_entry_next(&e);) {
      const uint32_t a = sfit_layout_attribute(setup, source, e.id);
      const double value = e.value;
      if (a != SFIT_NO_ID && value != 0 &&
          (all == NULL || (exponent_of(value) - 1) * all[a].count <= all[a].typical_square)) {
        sums[a].count += weight;
        sums[a].mean_square += weight * value * value;
        sums[a].typical_square += weight * exponent_of(value);
      }
    }
  }
  sfit_team_sum(setup->team, (double *)sums, count * (sizeof *sums / sizeof(double)));
}

sfit_status sfit_magnitudes_measure(const sfit_loss_setup *setup, sfit_source source,
                                    sfit_magnitudes *magnitudes, sfit_error *error) {
  const sfit_dataset *data = setup->data;
  enum { VALUED, ROWS, ENTRIES, TOTALS };
  double totals[TOTALS] = {data->rows[source].values != NULL || data->rows[source].use_count > 0};
  for (size_t i = 0; data->rows[source].count > 0 && i < data->count; i++) {
    const sfit_rows rows = sfit_dataset_rows(data, i, source);
    totals[ROWS] += data->records[i].weight * (double)rows.count;
    totals[ENTRIES] += data->records[i].weight * (double)(rows.starts[rows.count] - rows.starts[0]);
  }
  sfit_team_sum(setup->team, totals, TOTALS);
  *magnitudes = (sfit_magnitudes){.rows = totals[ROWS]};
  if (totals[ROWS] == 0) {
    return SFIT_OK;
  }
  if (totals[VALUED] == 0) {
    magnitudes->row_square = totals[ENTRIES] / totals[ROWS];
    return SFIT_OK;
  }
  const size_t count = data->vocabulary->attributes[source].names.count;
  sfit_magnitude *all = sfit_allocate(count, sizeof *all);
  sfit_magnitude *small = sfit_allocate(count, sizeof *small);
  const sfit_status status = sfit_team_allocated(setup->team, all != NULL && small != NULL, error);
  if (status == SFIT_OK) {
    add_values(setup, source, NULL, all, count);
    add_values(setup, source, all, small, count);
    for (size_t a = 0; a < count; a++) {
      magnitudes->row_square += all[a].mean_square / totals[ROWS];
      const double mean = all[a].mean_square / all[a].count;
      all[a].mean_square = isnormal(mean) ? mean : 1;
      all[a].typical_square =
          isnormal(mean) ? exp2(2 * small[a].typical_square / small[a].count + 1) : 1;
    }
    magnitudes->attributes = all;
  } else {
    free(all);
  }
  free(small);
  return status;
}
