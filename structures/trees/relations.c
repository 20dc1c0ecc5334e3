// SPDX-License-Identifier: GPL-3.0-or-later
#include "structures/trees/relations.h"

#include "core/base/logspace.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/kernels/kernels.h"

#include <string.h>

// Below this a dot product may have lost terms to underflow, and the arc is done in logs.
#define SMALLEST_MASS 1e-250

enum { DEPENDENT, HEAD, TERMS };
enum { BEFORE, AFTER, ROOT, SIDES };

// The table has a column for each role and relation. A term is the sum of two of them: one for all
// sides, which pools their evidence, and one for its own side.
static const char *const roles[] = {"dependent", "dependent after", "dependent before", "root",
                                    "head",      "head before",     "head after"};

static size_t role_of_term(size_t term) {
  return term * (1 + SIDES);
}

static size_t role_of_side(size_t term, size_t side) {
  return role_of_term(term) + 1 + side;
}

// A word that is a head is never the root.
static size_t side_count(size_t term) {
  return term == DEPENDENT ? SIDES : ROOT;
}

static size_t side_of(size_t word, size_t head) {
  if (head == 0) {
    return ROOT;
  }
  return head <= word ? BEFORE : AFTER;
}

static size_t row_of(size_t term, size_t position, size_t side) {
  return (position * TERMS + term) * SIDES + side;
}

static size_t row_count(size_t words) {
  return row_of(0, words + 1, 0);
}

// Where an arc's two rows start.
typedef struct arc_rows {
  size_t dependent;
  size_t head;
} arc_rows;

static arc_rows rows_of(size_t word, size_t head, size_t width) {
  const size_t side = side_of(word, head);
  return (arc_rows){row_of(DEPENDENT, word + 1, side) * width, row_of(HEAD, head, side) * width};
}

sfit_status sfit_relations_add_table(sfit_problem *problem) {
  return problem->add_table(problem,
                            &(sfit_table){.size = sizeof(sfit_table),
                                          .name = "relation",
                                          .source = SFIT_SOURCE_ITEM,
                                          .columns = SFIT_COUNT_OF(roles) * problem->label_count,
                                          .names = roles,
                                          .second_names = problem->labels,
                                          .second_count = problem->label_count,
                                          .separator = ": "});
}

void sfit_relations_add_parts(size_t count, size_t word, size_t head, size_t relation,
                              sfit_parts *parts) {
  const size_t rows[TERMS] = {word, head - 1};
  for (size_t term = 0; term < (head > 0 ? TERMS : HEAD); term++) {
    parts->add(parts, 1, rows[term], role_of_term(term) * count + relation);
    parts->add(parts, 1, rows[term], role_of_side(term, side_of(word, head)) * count + relation);
  }
}

sfit_status sfit_relations_reserve(size_t count, size_t words, sfit_context *context,
                                   sfit_relations *relations) {
  const size_t width = sfit_kernels_width(count);
  const size_t cells = row_count(words) * width;
  double *rows = context->take(context, 3 * cells + width, sizeof *rows);
  const size_t heads = sfit_kernels_width(words + 1);
  double *masses =
      context->take(context, (3 * words + count) * heads + row_count(words), sizeof *masses);
  if (rows == NULL || masses == NULL) {
    return SFIT_NO_MEMORY;
  }
  *relations = (sfit_relations){.count = count,
                                .width = width,
                                .scores = rows,
                                .weights = rows + cells,
                                .marginals = rows + 2 * cells,
                                .row = rows + 3 * cells,
                                .masses = masses,
                                .by_side = masses + words * heads,
                                .transposed = masses + 3 * words * heads,
                                .shifts = masses + (3 * words + count) * heads};
  return SFIT_OK;
}

void sfit_relations_load(sfit_relations *relations, const sfit_example *example) {
  const size_t count = relations->count;
  relations->words = example->items;
  relations->heads = sfit_kernels_width(example->items + 1);
  memset(relations->scores, 0, row_count(example->items) * relations->width * sizeof(double));
  for (size_t word = 0; word < example->items; word++) {
    const double *table = example->scores[1] + word * example->strides[1];
    for (size_t term = 0; term < TERMS; term++) {
      for (size_t side = 0; side < side_count(term); side++) {
        const double *shared = table + role_of_term(term) * count;
        const double *own = table + role_of_side(term, side) * count;
        double *row = relations->scores + row_of(term, word + 1, side) * relations->width;
        for (size_t r = 0; r < count; r++) {
          row[r] = shared[r] + own[r];
        }
        if (term == DEPENDENT) {
          sfit_arcs_restrict(example, 2 * word + 1, count, row);
        }
      }
    }
  }
}

void sfit_relations_score(const sfit_relations *relations, size_t word, size_t head,
                          double *scores) {
  const arc_rows rows = rows_of(word, head, relations->width);
  for (size_t r = 0; r < relations->count; r++) {
    scores[r] = relations->scores[rows.dependent + r] + relations->scores[rows.head + r];
  }
}

// Leaves the arc's scores in `row`.
static double log_sum_in_logs(const sfit_relations *relations, size_t word, size_t head) {
  sfit_relations_score(relations, word, head, relations->row);
  return sfit_log_sum(relations->row, relations->count);
}

// The matrix of arcs for the side BEFORE or AFTER.
static double *side_matrix(const sfit_relations *relations, size_t side) {
  return relations->by_side + side * relations->words * relations->heads;
}

// The dot products of every word's row with every head's, as if the head were on that side.
static void multiply_side(const sfit_relations *relations, size_t side) {
  const size_t heads = relations->heads;
  for (size_t head = 0; head <= relations->words; head++) {
    const double *row = relations->weights + row_of(HEAD, head, side) * relations->width;
    for (size_t r = 0; r < relations->count; r++) {
      relations->transposed[r * heads + head] = row[r];
    }
  }
  sfit_kernels_active()->product(
      &(sfit_product){.rows = relations->words,
                      .inner = relations->count,
                      .width = heads,
                      .a = relations->weights + row_of(DEPENDENT, 1, side) * relations->width,
                      .a_row_step = row_of(0, 1, 0) * relations->width,
                      .a_inner_step = 1,
                      .b = relations->transposed,
                      .b_stride = heads,
                      .c = side_matrix(relations, side),
                      .c_stride = heads});
}

static void find_masses(const sfit_relations *relations) {
  const size_t heads = relations->heads;
  memset(relations->transposed, 0, relations->count * heads * sizeof(double));
  multiply_side(relations, BEFORE);
  multiply_side(relations, AFTER);
  memcpy(relations->masses, side_matrix(relations, AFTER),
         relations->words * heads * sizeof(double));
  for (size_t word = 0; word < relations->words; word++) {
    double *masses =
        memcpy(relations->masses + word * heads, side_matrix(relations, BEFORE) + word * heads,
               (word + 1) * sizeof *masses);
    const double *row = relations->weights + row_of(DEPENDENT, word + 1, ROOT) * relations->width;
    double mass = 0; // the root's own weights are all 1
    for (size_t r = 0; r < relations->count; r++) {
      mass += row[r];
    }
    masses[0] = mass;
  }
}

static double mass_of(const sfit_relations *relations, size_t word, size_t head) {
  return relations->masses[word * relations->heads + head];
}

void sfit_relations_sum_out(sfit_relations *relations, sfit_arcs *arcs) {
  const sfit_kernels *kernels = sfit_kernels_active();
  kernels->exp_rows(relations->weights, relations->scores, row_count(arcs->words), relations->count,
                    relations->width, relations->shifts);
  find_masses(relations);
  double *logs = relations->by_side;
  kernels->log(logs, relations->masses, arcs->words * relations->heads);
  double *score = arcs->scores;
  for (size_t word = 0; word < arcs->words; word++, logs += relations->heads) {
    for (size_t head = 0; head <= arcs->words; head++, score++) {
      const arc_rows rows = rows_of(word, head, 1);
      if (mass_of(relations, word, head) > SMALLEST_MASS) {
        *score += logs[head] + relations->shifts[rows.dependent] + relations->shifts[rows.head];
      } else if (*score > -INFINITY) {
        *score += log_sum_in_logs(relations, word, head);
      }
    }
  }
}

void sfit_relations_maximize_out(sfit_relations *relations, sfit_arcs *arcs) {
  double *score = arcs->scores;
  for (size_t word = 0; word < arcs->words; word++) {
    for (size_t head = 0; head <= arcs->words; head++, score++) {
      if (*score == -INFINITY) {
        continue;
      }
      sfit_relations_score(relations, word, head, relations->row);
      double top = -INFINITY;
      for (size_t r = 0; r < relations->count; r++) {
        top = relations->row[r] > top ? relations->row[r] : top;
      }
      *score += top;
    }
  }
}

size_t sfit_relations_draw(const sfit_relations *relations, size_t word, size_t head,
                           double uniform) {
  const arc_rows rows = rows_of(word, head, relations->width);
  const double mass = mass_of(relations, word, head);
  if (mass > SMALLEST_MASS) {
    sfit_kernels_active()->multiply_rows(relations->row, relations->weights + rows.dependent,
                                         relations->weights + rows.head, &(double){1 / mass}, 1,
                                         relations->width);
  } else {
    const double whole = log_sum_in_logs(relations, word, head);
    for (size_t r = 0; r < relations->count; r++) {
      relations->row[r] = exp(relations->row[r] - whole);
    }
  }
  return sfit_draw(relations->row, relations->count, uniform);
}

// ---- Marginals ----
// p(arc, relation) = p(arc) p(relation | arc), which both of the arc's rows gain. So a row's
// marginals are its weights times the sum, over its arcs, of the other row's times p(arc) / mass.

// Those sums for the rows of one term and side, from the side's matrix of p(arc) / mass.
static void sum_other_rows(const sfit_relations *relations, size_t term, size_t side) {
  const size_t width = relations->width;
  const size_t other = term == HEAD ? DEPENDENT : HEAD;
  sfit_kernels_active()->product(
      &(sfit_product){.rows = relations->words,
                      .inner = relations->words,
                      .width = width,
                      .a = side_matrix(relations, side) + 1,
                      .a_row_step = term == HEAD ? 1 : relations->heads,
                      .a_inner_step = term == HEAD ? relations->heads : 1,
                      .b = relations->weights + row_of(other, 1, side) * width,
                      .b_stride = row_of(0, 1, 0) * width,
                      .c = relations->marginals + row_of(term, 1, side) * width,
                      .c_stride = row_of(0, 1, 0) * width});
}

// For the arcs whose mass can be trusted.
static void share_out(const sfit_relations *relations, const sfit_arcs *arcs) {
  const size_t cells = row_count(arcs->words) * relations->width;
  memset(relations->marginals, 0, cells * sizeof(double));
  memset(relations->by_side, 0, 2 * arcs->words * relations->heads * sizeof(double));
  const double *marginal = arcs->marginals;
  for (size_t word = 0; word < arcs->words; word++) {
    for (size_t head = 0; head <= arcs->words; head++, marginal++) {
      const double mass = mass_of(relations, word, head);
      side_matrix(relations, head <= word ? BEFORE : AFTER)[word * relations->heads + head] =
          mass > SMALLEST_MASS ? *marginal / mass : 0;
    }
    double *row = relations->marginals + row_of(DEPENDENT, word + 1, ROOT) * relations->width;
    const double from_root = side_matrix(relations, BEFORE)[word * relations->heads];
    for (size_t r = 0; r < relations->count; r++) {
      row[r] = from_root;
    }
  }
  for (size_t side = BEFORE; side <= AFTER; side++) {
    sum_other_rows(relations, DEPENDENT, side);
    sum_other_rows(relations, HEAD, side);
  }
  sfit_kernels_active()->multiply_rows(relations->marginals, relations->marginals,
                                       relations->weights, &(double){1}, 1, cells);
}

static void share_out_in_logs(const sfit_relations *relations, size_t word, size_t head,
                              double marginal) {
  const arc_rows rows = rows_of(word, head, relations->width);
  const double whole = log_sum_in_logs(relations, word, head);
  for (size_t r = 0; r < relations->count; r++) {
    const double share = marginal * exp(relations->row[r] - whole);
    relations->marginals[rows.dependent + r] += share;
    relations->marginals[rows.head + r] += share;
  }
}

void sfit_relations_find_marginals(sfit_relations *relations, const sfit_arcs *arcs) {
  share_out(relations, arcs);
  const double *marginal = arcs->marginals;
  for (size_t word = 0; word < arcs->words; word++) {
    for (size_t head = 0; head <= arcs->words; head++, marginal++) {
      if (!(mass_of(relations, word, head) > SMALLEST_MASS) && *marginal > 0) {
        share_out_in_logs(relations, word, head, *marginal);
      }
    }
  }
}

void sfit_relations_add_expected(const sfit_relations *relations, const sfit_example *example) {
  const size_t count = relations->count;
  const double coefficient = example->coefficient;
  for (size_t word = 0; word < example->items; word++) {
    double *table = example->marginals[1] + word * example->strides[1];
    for (size_t term = 0; term < TERMS; term++) {
      for (size_t side = 0; side < side_count(term); side++) {
        double *restrict shared = table + role_of_term(term) * count;
        double *restrict own = table + role_of_side(term, side) * count;
        const double *row = relations->marginals + row_of(term, word + 1, side) * relations->width;
        for (size_t r = 0; r < count; r++) {
          shared[r] += coefficient * row[r];
          own[r] += coefficient * row[r];
        }
      }
    }
  }
}

void sfit_relations_of_word(const sfit_relations *relations, size_t word, double *probabilities) {
  const double *rows = relations->marginals + row_of(DEPENDENT, word + 1, 0) * relations->width;
  for (size_t r = 0; r < relations->count; r++) {
    probabilities[r] = 0;
    for (size_t side = 0; side < SIDES; side++) {
      probabilities[r] += rows[side * relations->width + r];
    }
  }
}
