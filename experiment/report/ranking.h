// SPDX-License-Identifier: GPL-3.0-or-later
// The few strongest of many things, kept in one pass.
#ifndef SFIT_EXPERIMENT_REPORT_RANKING_H
#define SFIT_EXPERIMENT_REPORT_RANKING_H

#include <stddef.h>

typedef struct sfit_ranked {
  double strength; // 0 in an empty place
  size_t id;
  size_t detail;
} sfit_ranked;

// `places` starts zeroed and stays sorted, strongest first. Of equals, the earlier offer leads.
static inline void sfit_ranking_offer(sfit_ranked *places, size_t count, sfit_ranked offer) {
  size_t at = count;
  for (; at > 0 && offer.strength > places[at - 1].strength; at--) {
    if (at < count) {
      places[at] = places[at - 1];
    }
  }
  if (at < count) {
    places[at] = offer;
  }
}

#endif
