// SPDX-License-Identifier: GPL-3.0-or-later
// Sums over each attribute's entries, weighted by example, on the whole team.
#ifndef SFIT_CORE_DATA_MOMENTS_H
#define SFIT_CORE_DATA_MOMENTS_H

#include "core/data/select.h"

typedef struct sfit_moments {
  double count; // of entries
  double sum;
  double squares;
  double gaps; // the part of `count` that is missing numbers, which add to neither sum
} sfit_moments;

// `moments` is [the source's attributes], for the caller to free. With `centres`, values are taken
// less their attribute's centre. `rows` receives the weighted number of rows.
sfit_status sfit_moments_measure(sfit_subset examples, sfit_source source, const double *centres,
                                 const sfit_team *team, sfit_moments **moments, double *rows,
                                 sfit_error *error);

#endif
