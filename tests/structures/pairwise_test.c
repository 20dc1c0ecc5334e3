// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "tests/support/oracle_fixture.h"

enum { UNARY, EDGE };

static test_structure pairwise(size_t labels, const char *options) {
  return (test_structure){"pairwise", SFIT_TASK_LABEL_SET, options, .label_count = labels};
}

static sfit_value *new_list(void) {
  return sfit_value_create(SFIT_VALUE_LIST, NULL, (sfit_place){0});
}

// Settings with an empty list of pairs.
static sfit_value *new_graph(void) {
  sfit_value *settings = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put(settings, "graph", new_list(), &test_error));
  return settings;
}

// By the names that the fixture gives its labels.
static void add_pair(sfit_value *settings, size_t j, size_t k) {
  sfit_value *pair = new_list();
  const size_t ends[] = {j, k};
  for (size_t i = 0; i < 2; i++) {
    const char *name =
        ends[i] < 26 ? test_format("%c", (int)('a' + ends[i])) : test_format("l%zu", ends[i]);
    ASSERT_OK(sfit_value_append(pair, sfit_value_create(SFIT_VALUE_SCALAR, name, (sfit_place){0}),
                                &test_error));
  }
  ASSERT_OK(sfit_value_append(sfit_value_get(settings, "graph"), pair, &test_error));
}

static void fill_randomly(test_oracle *fixture, const double *const *tables, uint64_t seed) {
  sfit_random random = sfit_random_start(seed, 0);
  for (size_t t = UNARY; t <= EDGE; t++) {
    for (size_t c = 0; c < fixture->oracle->tables[t].columns; c++) {
      ((double *)tables[t])[c] = 3 * sfit_random_uniform(&random) - 1.5;
    }
  }
}

// Up to 5 labels use the junction tree, and full graphs from 6 the halves.
Test(pairwise, conforms) {
  const size_t counts[] = {1, 2, 5, 6, 7};
  for (size_t i = 0; i < SFIT_COUNT_OF(counts); i++) {
    test_conformance(pairwise(counts[i], NULL));
  }
  test_conformance(pairwise(5, "graph=tree"));
  test_conformance(pairwise(4, "inference=gibbs"));
  test_conformance((test_structure){"chain", SFIT_TASK_LABEL_SET, .label_count = 5});
}

Test(pairwise, gives_the_worked_example_of_two_labels) {
  const char *const names[] = {"pairwise", "chain", "enumerate"};
  for (size_t i = 0; i < SFIT_COUNT_OF(names); i++) {
    test_oracle fixture;
    ASSERT_OK(test_oracle_open(&fixture,
                               (test_structure){names[i], SFIT_TASK_LABEL_SET, .label_count = 2}));
    sfit_example example = test_oracle_example(&fixture, 1);
    *test_oracle_score(&example, UNARY, 0, 0) = log(2);
    *test_oracle_score(&example, EDGE, 0, 0) = log(3);
    ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(10), 1e-14);
    double score = 0;
    ASSERT_OK(
        sfit_oracle_score(fixture.oracle, &fixture.work, &example, (int32_t[]){1, 1}, &score));
    ASSERT_CLOSE(example.log_z - score, log(5.0 / 3), 1e-14);
    ASSERT_CLOSE(example.marginals[UNARY][0] - 1, -1.0 / 5, 1e-14);
    ASSERT_CLOSE(example.marginals[UNARY][1] - 1, -3.0 / 10, 1e-14);
    ASSERT_CLOSE(example.marginals[EDGE][0] - 1, -2.0 / 5, 1e-14);
    test_oracle_close(&fixture);
  }
}

// A large score on one label and a larger penalty on its first edge make the halves underflow, so
// with `extreme` even a dense graph goes to the junction tree.
static void compare_with_enumeration(test_structure structure, uint64_t seed, bool extreme) {
  test_oracle fixtures[2];
  sfit_example examples[2];
  int32_t best[2][12];
  for (size_t i = 0; i < 2; i++, structure.name = "enumerate") {
    test_oracle *f = &fixtures[i];
    ASSERT_OK(test_oracle_open(f, structure));
    examples[i] = test_oracle_example(f, 1);
    fill_randomly(f, examples[i].scores, seed);
    fill_randomly(f, examples[i].directions, seed + 1000);
    if (extreme) {
      *test_oracle_score(&examples[i], UNARY, 0, f->oracle->tables[EDGE].pairs[0]) += 800;
      *test_oracle_score(&examples[i], UNARY, 0, f->oracle->tables[EDGE].pairs[1]) += 800;
      *test_oracle_score(&examples[i], EDGE, 0, 0) -= 800;
    }
    test_oracle_log_z(f, &examples[i]);
    ASSERT_OK(
        sfit_oracle_covariance_product(f->oracle, &f->work, (sfit_example *[]){&examples[i]}, 1));
    ASSERT_OK(sfit_oracle_argmax(f->oracle, &f->work, &examples[i], best[i]));
  }
  ASSERT_CLOSE(examples[0].log_z, examples[1].log_z, 1e-12);
  cr_assert_arr_eq(best[0], best[1], sizeof best[0]);
  for (size_t t = UNARY; t <= EDGE; t++) {
    for (size_t c = 0; c < fixtures[0].oracle->tables[t].columns; c++) {
      ASSERT_CLOSE(examples[0].marginals[t][c], examples[1].marginals[t][c], 1e-10);
    }
  }
  test_oracle_close(&fixtures[0]);
  test_oracle_close(&fixtures[1]);
}

Test(pairwise, equals_enumeration_on_random_graphs_of_12_labels) {
  for (uint64_t seed = 1; seed <= 12; seed++) {
    sfit_random random = sfit_random_start(seed, 1);
    sfit_value *settings = new_graph();
    for (size_t j = 0; j < 12; j++) {
      for (size_t k = 0; k < j; k++) {
        if (sfit_random_uniform(&random) < 0.05 + 0.06 * (double)seed) {
          add_pair(settings, j, k);
        }
      }
    }
    test_structure structure = pairwise(12, NULL);
    structure.settings = settings;
    compare_with_enumeration(structure, seed, false);
    compare_with_enumeration(structure, seed, true);
    sfit_value_free(settings);
  }
}

// With equal scores u and w, Z = sum_k C(n, k) exp(k u + k (k - 1) w / 2).
Test(pairwise, is_exact_on_a_full_graph_of_20_labels) {
  const double u = 0.7;
  const double w = -0.15;
  double z = 0;
  double pairs_on = 0;
  double ways = 1;
  for (int k = 0; k <= 20; ways *= (20.0 - k) / (k + 1), k++) {
    const double weight = ways * exp(k * u + k * (k - 1) * w / 2);
    z += weight;
    pairs_on += weight * k * (k - 1) / 2;
  }
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, pairwise(20, NULL)));
  sfit_example example = test_oracle_example(&fixture, 1);
  for (size_t c = 0; c < 190; c++) {
    *test_oracle_score(&example, UNARY, 0, c % 20) = u;
    *test_oracle_score(&example, EDGE, 0, c) = w;
  }
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), log(z), 1e-12);
  for (size_t c = 0; c < 190; c++) {
    ASSERT_CLOSE(example.marginals[EDGE][c], pairs_on / z / 190, 1e-12);
  }
  test_oracle_close(&fixture);
}

Test(pairwise, gives_a_large_batch_the_results_of_its_examples) {
  enum { COUNT = 150 };
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, pairwise(8, NULL)));
  sfit_example examples[COUNT];
  sfit_example *batch[COUNT];
  for (size_t e = 0; e < COUNT; e++) {
    examples[e] = test_oracle_example(&fixture, 1);
    fill_randomly(&fixture, examples[e].scores, e);
    ((const double **)examples[e].scores)[EDGE] = examples[0].scores[EDGE];
    ((double **)examples[e].marginals)[EDGE] = examples[0].marginals[EDGE];
    test_oracle_log_z(&fixture, &examples[e]);
    examples[e].coefficient = -1;
    batch[e] = &examples[e];
  }
  cr_assert_gt(examples[0].marginals[EDGE][0], 1);
  ASSERT_OK(sfit_oracle_expected(fixture.oracle, &fixture.work, batch, COUNT));
  for (size_t e = 0; e < COUNT; e++) {
    ASSERT_CLOSE(examples[e].marginals[UNARY][e % 8], 0, 1e-13);
    ASSERT_CLOSE(examples[e].marginals[EDGE][e % 28], 0, 1e-11);
  }
  test_oracle_close(&fixture);
}

// With neighbours forbidden to be on together, a ring counts its independent sets: a Lucas number.
Test(pairwise, is_exact_on_a_ring_of_500_labels) {
  sfit_value *settings = new_graph();
  for (size_t j = 0; j < 500; j++) {
    add_pair(settings, j * 7 % 500, (j + 1) * 7 % 500);
  }
  test_structure structure = pairwise(500, NULL);
  structure.settings = settings;
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, 1);
  for (size_t c = 0; c < 500; c++) {
    *test_oracle_score(&example, EDGE, 0, c) = -INFINITY;
  }
  ASSERT_CLOSE(test_oracle_log_z(&fixture, &example), 500 * log((1 + sqrt(5)) / 2), 1e-12);
  ASSERT_CLOSE(example.marginals[UNARY][123], (5 - sqrt(5)) / 10, 1e-12);
  test_oracle_close(&fixture);
  sfit_value_free(settings);
}

// Each label copies its parent four times in five.
Test(pairwise, learns_the_tree_that_made_the_data) {
  enum { LABELS = 6, COUNT = 2000 };
  static const size_t order[] = {3, 0, 5, 1, 2, 4};
  static const size_t parents[LABELS] = {[0] = 3, [5] = 3, [1] = 5, [2] = 5, [4] = 0};
  static int32_t values[COUNT][LABELS];
  static size_t starts[COUNT + 1];
  static double weights[COUNT];
  sfit_random random = sfit_random_start(5, 0);
  for (size_t e = 0; e < COUNT; e++) {
    for (size_t i = 0; i < LABELS; i++) {
      const bool flip = sfit_random_uniform(&random) < (i == 0 ? 0.5 : 0.2);
      values[e][order[i]] = (i == 0 ? 0 : values[e][parents[order[i]]]) ^ flip;
    }
    values[e][e % LABELS] = SFIT_UNKNOWN;
    starts[e + 1] = (e + 1) * LABELS;
    weights[e] = 1;
  }
  test_structure structure = pairwise(LABELS, "graph=tree");
  structure.seen = &(sfit_outputs){sizeof(sfit_outputs), COUNT, starts, values[0], weights};
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  const uint32_t wanted[] = {0, 3, 0, 4, 1, 5, 2, 5, 3, 5};
  cr_assert_eq(fixture.oracle->tables[EDGE].columns, 5);
  cr_assert_arr_eq(fixture.oracle->tables[EDGE].pairs, wanted, sizeof wanted);

  sfit_oracle *damaged = NULL;
  fixture.learnt.bytes[0] = LABELS;
  ASSERT_FAILS(sfit_oracle_create(&fixture.blueprint, &damaged, &test_error), SFIT_INVALID,
               "damaged");
  test_oracle_close(&fixture);
}

Test(pairwise, refuses_a_dense_graph_with_its_treewidth_and_the_ways_out) {
  test_oracle fixture;
  ASSERT_FAILS(test_oracle_open(&fixture, pairwise(45, NULL)), SFIT_INVALID, "treewidth of 44");
  ASSERT_HOLDS(test_error.message, "pseudolikelihood");
  ASSERT_OK(test_oracle_open(&fixture, pairwise(45, "inference=gibbs")));
  cr_assert(fixture.oracle->absent & SFIT_OP_LOG_PARTITION);
  cr_assert(fixture.oracle->approximate & SFIT_OP_ARGMAX);
  test_oracle_close(&fixture);
}

Test(pairwise, refuses_a_bad_graph) {
  static const struct {
    size_t j, k;
    const char *words;
  } cases[] = {
      {1, 0, "'a' and 'b' twice"}, {2, 2, "'c' to itself"}, {0, 9, "'j', which is not a label"}};
  test_oracle fixture;
  for (size_t i = 0; i < SFIT_COUNT_OF(cases); i++) {
    sfit_value *settings = new_graph();
    add_pair(settings, 0, 1);
    add_pair(settings, cases[i].j, cases[i].k);
    test_structure structure = pairwise(3, NULL);
    structure.settings = settings;
    ASSERT_FAILS(test_oracle_open(&fixture, structure), SFIT_INVALID, cases[i].words);
    sfit_value_free(settings);
  }
  ASSERT_FAILS(test_oracle_open(&fixture, pairwise(3, "graph=star")), SFIT_INVALID,
               "full, chain, tree");
}
