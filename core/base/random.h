// SPDX-License-Identifier: GPL-3.0-or-later
// Seeded random numbers (SplitMix64). Unlike GSL's generators it keeps all 64 bits of a seed and
// costs nothing to start, so each example can have a stream of its own, whichever thread runs it.
#ifndef SFIT_CORE_BASE_RANDOM_H
#define SFIT_CORE_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct sfit_random {
  uint64_t state;
} sfit_random;

static inline uint64_t sfit_random_next(sfit_random *random) {
  uint64_t z = random->state += 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

static inline sfit_random sfit_random_start(uint64_t seed, uint64_t stream) {
  sfit_random random = {seed};
  random.state = sfit_random_next(&random) ^ stream;
  random.state = sfit_random_next(&random);
  return random;
}

// In [0, 1).
static inline double sfit_random_uniform(sfit_random *random) {
  return (double)(sfit_random_next(random) >> 11) * 0x1p-53;
}

// In [0, bound).
static inline size_t sfit_random_below(sfit_random *random, size_t bound) {
  return (size_t)(sfit_random_next(random) % bound);
}

// The index at which the running sum of `weights` passes `mark`, a uniform number times their sum.
// Rounding never makes it one whose weight is 0.
static inline size_t sfit_draw(const double *weights, size_t count, double mark) {
  size_t drawn = 0;
  for (size_t i = 0; i < count && mark >= 0; i++) {
    drawn = weights[i] > 0 ? i : drawn;
    mark -= weights[i];
  }
  return drawn;
}

#endif
