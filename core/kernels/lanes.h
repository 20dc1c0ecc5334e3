// SPDX-License-Identifier: GPL-3.0-or-later
// A vector of LANES doubles, in the compiler's portable notation. The build defines KERNEL (a
// name), LANES and REGISTERS (how many vectors the processor holds).
#ifndef SFIT_CORE_KERNELS_LANES_H
#define SFIT_CORE_KERNELS_LANES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if LANES == 4 && defined(__AVX2__) || LANES == 8 && defined(__AVX512F__)
#include <immintrin.h>
#endif

typedef double vector __attribute__((vector_size(LANES * sizeof(double))));
typedef double unaligned __attribute__((vector_size(LANES * sizeof(double)), aligned(8)));
typedef int64_t mask __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t bits __attribute__((vector_size(LANES * sizeof(double))));

// For loops whose bounds become constants once inlined, so that their sums stay in registers.
#define INLINE static inline __attribute__((always_inline))
#if defined(SFIT_SANITIZED) // each copy of a loop's body would get its own checks
#define UNROLL
#elif defined(__clang__) // which, given a count, unrolls before the bounds are known
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

// A run of up to this many vectors is summed in registers.
enum { RUN = 8 };

// How many of `left` vectors to take next. One alone keeps the processor waiting, so two are left.
INLINE size_t next_run(size_t left, size_t most) {
  return left <= most ? left : most - (left == most + 1);
}

// Calls `function` with `width` as its last argument, and as a constant if it is one run or less.
#define WITH_WIDTH(width, function, ...)                                                           \
  do {                                                                                             \
    UNROLL for (size_t known = LANES; known <= (size_t)RUN * LANES; known += LANES) {              \
      if (known == (width)) {                                                                      \
        function(__VA_ARGS__, known);                                                              \
      }                                                                                            \
    }                                                                                              \
    if ((width) > (size_t)RUN * LANES) {                                                           \
      function(__VA_ARGS__, width);                                                                \
    }                                                                                              \
  } while (0)

INLINE vector load(const double *from) {
  return *(const unaligned *)from;
}

INLINE vector load_singles(const float *from) {
#if LANES == 4 && defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#elif LANES == 8 && defined(__AVX512F__)
  return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#else
  float __attribute__((vector_size(LANES * sizeof(float)))) v;
  memcpy(&v, from, sizeof v);
  return __builtin_convertvector(v, vector);
#endif
}

INLINE void store(double *to, vector v) {
  *(unaligned *)to = v;
}

INLINE vector broadcast(double x) {
  return x - (vector){0};
}

INLINE vector choose(mask first, vector a, vector b) {
  return (vector)((first & (mask)a) | (~first & (mask)b));
}

INLINE vector larger(vector a, vector b) {
#if LANES == 4 && defined(__AVX2__)
  return _mm256_max_pd(a, b);
#elif LANES == 8 && defined(__AVX512F__)
  return _mm512_max_pd(a, b);
#else
  return choose(a > b, a, b);
#endif
}

// a + b, to the bit. Zen 3 runs this beside a maximum half as fast again as a plain addition.
INLINE vector add_fused(vector a, vector b) {
#if LANES == 4 && defined(__AVX2__)
  return _mm256_fmadd_pd(a, broadcast(1), b);
#else
  return a + b;
#endif
}

// Bit i is set if a[i] >= b[i].
INLINE unsigned lanes_at_least(vector a, vector b) {
#if LANES == 4 && defined(__AVX2__)
  return (unsigned)_mm256_movemask_pd((__m256d)(a >= b));
#elif LANES == 8 && defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#else
  unsigned set = 0;
  UNROLL for (size_t i = 0; i < LANES; i++) {
    set |= (unsigned)(a[i] >= b[i]) << i;
  }
  return set;
#endif
}

// True in the first `count` lanes.
INLINE mask first_lanes(size_t count) {
  mask lanes = {0};
  UNROLL for (size_t i = 0; i < LANES; i++) {
    lanes[i] = -(int64_t)(i < count);
  }
  return lanes;
}

// Exchanges each lane with the one whose index differs in the bit `distance`.
#if LANES == 2
#define EXCHANGE(v, d) __builtin_shufflevector(v, v, 0 ^ (d), 1 ^ (d))
#elif LANES == 4
#define EXCHANGE(v, d) __builtin_shufflevector(v, v, 0 ^ (d), 1 ^ (d), 2 ^ (d), 3 ^ (d))
#else
#define EXCHANGE(v, d)                                                                             \
  __builtin_shufflevector(v, v, 0 ^ (d), 1 ^ (d), 2 ^ (d), 3 ^ (d), 4 ^ (d), 5 ^ (d), 6 ^ (d),     \
                          7 ^ (d))
#endif

// The sum, and the largest, of the lanes, in every lane.
INLINE vector sum_lanes(vector v) {
#if LANES > 4
  v += EXCHANGE(v, 4);
#endif
#if LANES > 2
  v += EXCHANGE(v, 2);
#endif
  return v + EXCHANGE(v, 1);
}

INLINE vector largest_lane(vector v) {
#if LANES > 4
  v = larger(v, EXCHANGE(v, 4));
#endif
#if LANES > 2
  v = larger(v, EXCHANGE(v, 2));
#endif
  return larger(v, EXCHANGE(v, 1));
}

#endif
