// SPDX-License-Identifier: GPL-3.0-or-later
// Every kernel that this processor runs, against plain loops, at every width up to several runs.
#include "core/base/logspace.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"
#include "tests/support/support.h"

enum { ROWS = 11, INNER = 7, MOST_COLUMNS = 83, ROOM = 2048 };

// The 8-lane source compiled for the baseline processor, so that its logic is tested everywhere.
extern const sfit_kernels sfit_kernels_eight_lanes;

static const sfit_kernels *kernels_at(size_t index) {
  return index == 0 ? &sfit_kernels_eight_lanes : sfit_kernels_available(index - 1);
}

static double a[ROOM], b[ROOM], found[ROOM], wanted[ROOM];

static void refill(void) {
  static sfit_random random;
  for (size_t i = 0; i < ROOM; i++) {
    a[i] = 2 * sfit_random_uniform(&random) - 1;
    b[i] = sfit_random_uniform(&random) + 0.1;
    found[i] = wanted[i] = sfit_random_uniform(&random);
  }
}

// Cells that the kernel should have left alone are compared too.
static void compare(const sfit_kernels *kernels, const char *what, size_t columns) {
  size_t i = 0;
  while (i < ROOM && fabs(found[i] - wanted[i]) <= 1e-14 * fmax(1, fabs(wanted[i]))) {
    i++;
  }
  if (i < ROOM) {
    cr_assert_fail("%s %s, %zu columns, cell %zu: %.17g, wanted %.17g", kernels->name, what,
                   columns, i, found[i], wanted[i]);
  }
  refill();
}

static void for_each_width(void (*check)(const sfit_kernels *kernels, size_t columns,
                                         size_t width)) {
  refill();
  for (size_t k = 0; kernels_at(k) != NULL; k++) {
    const size_t lanes = kernels_at(k)->lanes;
    for (size_t columns = 1; columns <= MOST_COLUMNS; columns++) {
      check(kernels_at(k), columns, (columns + lanes - 1) / lanes * lanes);
    }
  }
}

static void check_product(const sfit_kernels *kernels, size_t columns, size_t width) {
  const bool transposed = columns % 2 == 0;
  const sfit_product p = {
      ROWS, INNER,     width, a,         transposed ? 1 : INNER, transposed ? ROWS : 1,
      b,    width + 1, found, width + 2, columns % 3 == 0};
  for (size_t cell = 0; cell < ROWS * width; cell++) {
    double *c = &wanted[cell / width * p.c_stride + cell % width];
    *c *= p.add;
    for (size_t k = 0; k < INNER; k++) {
      *c += a[cell / width * p.a_row_step + k * p.a_inner_step] * b[k * p.b_stride + cell % width];
    }
  }
  kernels->product(&p);
  compare(kernels, "product", columns);
}

Test(kernels, product) {
  for_each_width(check_product);
}

static void check_sums(const sfit_kernels *kernels, size_t columns, size_t width) {
  static const size_t starts[] = {1, 4, 4, 6};
  static const uint32_t ids[] = {9, 3, 0, 3, 5, 1};
  const sfit_row_sums sums = {columns, found, columns, a, width};
  for (int valued = 0; valued < 2; valued++) {
    for (size_t cell = 0; cell < 3 * columns; cell++) {
      for (size_t e = starts[cell / columns]; e < starts[cell / columns + 1]; e++) {
        wanted[cell] += (valued ? b[e] : 1) * a[ids[e] * width + cell % columns];
      }
    }
    kernels->gather(&sums, 3, starts, ids, valued ? b : NULL);
    compare(kernels, "gather", columns);
  }
}

Test(kernels, gather) {
  for_each_width(check_sums);
}

// Few different values, so that the best is often tied. The padding would win if it counted.
static void check_best_path(const sfit_kernels *kernels, size_t columns, size_t width) {
  enum { STEPS = 3 };
  static double into[MOST_COLUMNS * (MOST_COLUMNS + 8)];
  for (size_t cell = 0; cell < columns * width; cell++) {
    into[cell] = cell % width < columns ? floor(3 * b[cell % ROOM]) : 0;
  }
  for (size_t cell = 0; cell < STEPS * width; cell++) {
    a[cell] = cell % width >= columns ? 100 : a[cell] < -0.5 ? -INFINITY : floor(9 * a[cell]);
  }
  int32_t path[STEPS + 1] = {[STEPS] = (int32_t)columns - 1};
  kernels->best_path(a, into, STEPS, columns, width, path);
  for (size_t r = 0; r < STEPS; r++) {
    const double *row = a + r * width;
    const double *steps = into + (size_t)path[r + 1] * width;
    size_t best = 0;
    for (size_t i = 0; i < columns; i++) {
      best = row[i] + steps[i] > row[best] + steps[best] ? i : best;
    }
    cr_assert_eq((size_t)path[r], best, "%s, %zu columns", kernels->name, columns);
  }
  refill();
}

Test(kernels, best_path) {
  for_each_width(check_best_path);
}

static void check_lists(const sfit_kernels *kernels, size_t columns, size_t width) {
  static const uint32_t ids[2 * 4 + SFIT_LISTS_SLACK] = {2, 3, 0, 3, 0, 5, 1, 2};
  for (int way = 0; way < 4; way++) {
    const bool valued = way % 2 == 1;
    const bool add = way >= 2;
    for (size_t l = 0; l < 2; l++) {
      for (size_t j = 0; j < width; j++) {
        double *cell = &wanted[ids[4 * l] * width + j];
        *cell = add ? *cell : 0;
        for (size_t k = 0; k < 3; k++) {
          *cell += (valued ? b[3 * l + k] : 1) * a[ids[4 * l + k + 1] * width + j];
        }
      }
    }
    (add ? kernels->add_lists : kernels->sum_lists)(&(sfit_lists){2, 3, ids, valued ? b : NULL},
                                                    width, a, found);
    compare(kernels, "lists", columns);
  }
}

Test(kernels, lists) {
  for_each_width(check_lists);
}

static void check_exp_rows(const sfit_kernels *kernels, size_t columns, size_t width) {
  for (size_t j = 0; j < columns; j++) {
    a[j] = 1000 + 30 * a[j];
    a[width + j] = -INFINITY;
  }
  for (size_t r = 0; r < 3; r++) {
    double *top = &wanted[ROOM - 3 + r];
    *top = -INFINITY;
    for (size_t j = 0; j < columns; j++) {
      *top = fmax(*top, a[r * width + j]);
    }
    for (size_t j = 0; j < width; j++) {
      wanted[r * width + j] = j < columns && r != 1 ? exp(a[r * width + j] - *top) : 0;
    }
  }
  double *second = found + 3 * width;
  double shifts[3];
  memcpy(wanted + 3 * width, wanted, 3 * width * sizeof *wanted);
  kernels->exp_rows(found, a, 3, columns, width, found + ROOM - 3);
  kernels->exp_listed_rows(second, (const double *[]){a, a + width, a + 2 * width}, 3, columns,
                           width, shifts);
  cr_assert_arr_eq(shifts, found + ROOM - 3, sizeof shifts);
  cr_assert(found[ROOM - 2] == -INFINITY);
  found[ROOM - 2] = wanted[ROOM - 2] = 0;
  compare(kernels, "exp_rows", columns);
}

Test(kernels, exp_rows) {
  for_each_width(check_exp_rows);
}

static void check_log(const sfit_kernels *kernels, size_t columns, size_t width) {
  for (size_t j = 0; j < width; j++) {
    a[j] = exp(a[j] * (j % 2 == 0 ? 700 : 1));
    wanted[j] = log(a[j]);
  }
  kernels->log(found, a, width);
  compare(kernels, "log", columns);
}

Test(kernels, log) {
  for_each_width(check_log);
}

static void check_softmax_pairs(const sfit_kernels *kernels, size_t columns, size_t width) {
  for (size_t j = 0; j < width; j++) {
    const double first = found[j] = j == 1 ? -INFINITY : a[j] * (double)(j * j);
    const double second = found[width + j] = j == 2 ? first : b[j];
    const double total = wanted[2 * width + j] = sfit_log_add(first, second);
    wanted[j] = 1 / (1 + exp(second - first));
    wanted[width + j] = exp(second - total);
  }
  found[0] = found[width] = -INFINITY;
  wanted[0] = 1;
  wanted[width] = 0;
  kernels->softmax_pairs(found, found + width, width, found + 2 * width);
  cr_assert(found[2 * width] == -INFINITY);
  found[2 * width] = wanted[2 * width];
  compare(kernels, "softmax_pairs", columns);
}

Test(kernels, softmax_pairs) {
  for_each_width(check_softmax_pairs);
}

Test(kernels, exp_is_good_to_three_ulps_over_its_range) {
  for (size_t k = 0; kernels_at(k) != NULL; k++) {
    refill();
    for (size_t i = 0; i < ROOM; i++) {
      a[i] *= i % 2 == 0 ? 707 : 2;
    }
    a[0] = -INFINITY;
    a[1] = -750;
    kernels_at(k)->exp(found, a, ROOM - 1);
    double worst = 0;
    for (size_t i = 2; i < ROOM - 1; i++) {
      worst = fmax(worst, fabs(found[i] / exp(a[i]) - 1));
    }
    cr_assert(found[0] == 0 && found[1] == 0 && found[ROOM - 1] == wanted[ROOM - 1]);
    cr_assert(worst <= 3 * 0x1p-52, "%s: %g", kernels_at(k)->name, worst);
  }
}

static void check_rows(const sfit_kernels *kernels, size_t columns, size_t width) {
  for (size_t r = 0; r < 2; r++) {
    double *total = &wanted[ROOM - 2 + r];
    *total = 0;
    for (size_t j = r * width; j < (r + 1) * width; j++) {
      *total += wanted[j] *= b[j];
    }
    for (size_t j = r * width; j < (r + 1) * width; j++) {
      wanted[j] /= *total;
    }
  }
  kernels->normalize_rows(found, b, 2, width, found + ROOM - 2);
  compare(kernels, "normalize_rows", columns);

  for (size_t j = 0; j < 2 * width; j++) {
    wanted[j] =
        a[j] * b[j] * a[j / width] + a[(j + width) % (2 * width)] * b[(j + width) % (2 * width)];
  }
  kernels->multiply_rows(found, a, b, a, 2, width);
  kernels->add_products((double *[]){found + width, found}, a, b, 2, width);
  compare(kernels, "multiply_rows and add_products", columns);

  for (size_t j = 0; j < width; j++) {
    wanted[j] += fmax(b[0] + a[j], fmax(b[1] + a[width + j], b[2] + a[2 * width + j]));
  }
  kernels->best_step(found, b, a, found, 3, width);
  compare(kernels, "best_step", columns);

  for (size_t cell = 0; cell < 2 * width; cell++) {
    const double *from = wanted + cell / width * width;
    wanted[width + cell] =
        b[cell] + fmax(from[0] + a[cell % width], from[1] + a[width + cell % width]);
  }
  kernels->best_steps(found, a, b, 2, 2, width);
  compare(kernels, "best_steps", columns);

  float singles[MOST_COLUMNS];
  wanted[ROOM - 1] = 0;
  for (size_t j = 0; j < columns; j++) {
    singles[j] = (float)a[j];
    wanted[j] += 3 * (double)singles[j];
    wanted[ROOM - 1] += singles[j] * b[j];
  }
  kernels->add_scaled(found, singles, 3, columns);
  found[ROOM - 1] = kernels->dot(singles, b, columns);
  compare(kernels, "dot and add_scaled", columns);
}

Test(kernels, along_rows) {
  for_each_width(check_rows);
}

Test(kernels, an_unknown_kernel_is_refused) {
  setenv("SFIT_KERNEL", "neon9", 1);
  ASSERT_FAILS(sfit_kernels_check(&test_error), SFIT_INVALID, "neon9");
}
