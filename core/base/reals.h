// SPDX-License-Identifier: GPL-3.0-or-later
// A caller's arrays of floats or doubles.
#ifndef SFIT_CORE_BASE_REALS_H
#define SFIT_CORE_BASE_REALS_H

#include <sfit/handles.h>

static inline double sfit_real_get(const void *array, sfit_precision precision, size_t i) {
  return precision == SFIT_FLOAT ? ((const float *)array)[i] : ((const double *)array)[i];
}

static inline void sfit_real_set(void *array, sfit_precision precision, size_t i, double number) {
  if (precision == SFIT_FLOAT) {
    ((float *)array)[i] = (float)number;
  } else {
    ((double *)array)[i] = number;
  }
}

#endif
