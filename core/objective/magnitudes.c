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

// Leaves sums of squares and of exponents in place of the two means.
static void add_values(const sfit_loss_setup *setup, sfit_source source, sfit_magnitude *sums) {
  const sfit_dataset *data = setup->data;
  for (size_t i = 0; i < data->count; i++) {
    const sfit_rows rows = sfit_dataset_rows(data, i, source);
    const double weight = data->records[i].weight;
    for (size_t e = rows.starts[0]; weight != 0 && e < rows.starts[rows.count]; e++) {
      const uint32_t a = sfit_layout_attribute(setup, source, rows.ids[e]);
      const double value = sfit_rows_value(&rows, e);
      if (a != SFIT_NO_ID && value != 0) {
        sums[a].count += weight;
        sums[a].mean_square += weight * value * value;
        sums[a].typical_square += weight * exponent_of(value);
      }
    }
  }
}

sfit_status sfit_magnitudes_measure(const sfit_loss_setup *setup, sfit_source source,
                                    sfit_magnitudes *magnitudes, sfit_error *error) {
  const sfit_dataset *data = setup->data;
  enum { VALUED, ROWS, ENTRIES, TOTALS };
  double totals[TOTALS] = {data->rows[source].values != NULL};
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
  const sfit_status status = sfit_team_allocated(setup->team, all != NULL, error);
  if (status != SFIT_OK) {
    free(all);
    return status;
  }
  add_values(setup, source, all);
  sfit_team_sum(setup->team, (double *)all, count * (sizeof *all / sizeof(double)));
  for (sfit_magnitude *own = all; own < all + count; own++) {
    magnitudes->row_square += own->mean_square / totals[ROWS];
    const double mean = own->mean_square / own->count;
    own->mean_square = isnormal(mean) ? mean : 1;
    own->typical_square = isnormal(mean) ? exp2(2 * own->typical_square / own->count + 1) : 1;
  }
  magnitudes->attributes = all;
  return SFIT_OK;
}
