// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/data/moments.h"

#include "core/base/memory.h"

#include <math.h>

static void add_rows(sfit_rows rows, double weight, const double *centres, sfit_moments *moments) {
  if (rows.values == NULL && rows.use_count == 0 && centres == NULL) { // every value is 1
    for (size_t e = rows.starts[0]; e < rows.starts[rows.count]; e++) {
      sfit_moments *own = &moments[rows.ids[e]];
      own->count += weight;
      own->sum += weight;
      own->squares += weight;
    }
    return;
  }
  for (sfit_row_entry e = sfit_row_entries(&rows, 0, rows.count); sfit_row_entry_next(&e);) {
    const uint32_t a = e.id;
    const double value = e.value - (centres != NULL ? centres[a] : 0);
    moments[a].count += weight;
    if (isnan(value)) {
      moments[a].gaps += weight;
      continue;
    }
    moments[a].sum += weight * value;
    moments[a].squares += weight * value * value;
  }
}

sfit_status sfit_moments_measure(sfit_subset examples, sfit_source source, const double *centres,
                                 const sfit_team *team, sfit_moments **moments, double *rows,
                                 sfit_error *error) {
  const sfit_dataset *data = examples.data;
  const size_t attributes = data->vocabulary->attributes[source].names.count;
  *moments = sfit_allocate(attributes, sizeof **moments);
  SFIT_TRY(sfit_team_allocated(team, *moments != NULL, error));
  *rows = 0;
  for (size_t i = 0; i < data->count; i++) {
    if (sfit_subset_has(examples, i)) {
      const sfit_rows own = sfit_dataset_rows(data, i, source);
      add_rows(own, data->records[i].weight, centres, *moments);
      *rows += data->records[i].weight * (double)own.count;
    }
  }
  sfit_team_sum(team, (double *)*moments, attributes * (sizeof **moments / sizeof(double)));
  sfit_team_sum(team, rows, 1);
  return SFIT_OK;
}
