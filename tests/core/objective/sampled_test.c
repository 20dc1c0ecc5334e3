// SPDX-License-Identifier: GPL-3.0-or-later
// The sampled Hessian against brute force, and the preconditioner that is made from it.
#include "core/base/memory.h"
#include "core/loss/differences.h"
#include "core/loss/word_columns.h"
#include "core/objective/sampled.h"
#include "tests/support/sequences.h"

static double *random_vector(size_t count, uint64_t seed) {
  double *vector = sfit_allocate(count, sizeof *vector);
  sfit_random random = sfit_random_start(seed, 0);
  for (size_t i = 0; i < count; i++) {
    vector[i] = 2 * sfit_random_uniform(&random) - 1;
  }
  return vector;
}

static double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  return sum;
}

static sfit_buffer sample_hessian(const test_problem *problem, const double *weights, int threads) {
  const sfit_loss_setup setup =
      sfit_fitting_loss(&(sfit_fit_settings){.threads = threads}, problem->model, &problem->data);
  double *diagonal = sfit_allocate(setup.layout->weight_count, sizeof *diagonal);
  sfit_loss *loss = NULL;
  sfit_buffer g = {0};
  ASSERT_OK(sfit_loss_create(&setup, &loss, &test_error));
  cr_assert(sfit_loss_can_sample(loss));
  ASSERT_OK(sfit_loss_curvature(loss, weights, diagonal, &test_error));
  ASSERT_OK(sfit_loss_sample_hessian(loss, weights, &g, &test_error));
  sfit_loss_free(loss);
  free(diagonal);
  return g;
}

// (G a) . (G b)
static double through(const sfit_buffer *g, const double *a, const double *b) {
  const sfit_entry32 *entries = (const sfit_entry32 *)g->bytes;
  double sum = 0;
  double row[2] = {0};
  for (const sfit_entry32 *e = entries; e < entries + g->length / sizeof *e; e++) {
    if (e->column == SFIT_END_OF_ROW) {
      sum += row[0] * row[1];
      row[0] = row[1] = 0;
    } else {
      row[0] += e->value * a[e->column];
      row[1] += e->value * b[e->column];
    }
  }
  return sum;
}

static double second_difference(const test_problem *problem, double *weights, const double *along) {
  static const double step = 1e-3;
  static const double moves[] = {1, -2, 1};
  static const double factors[] = {1, 1, -2};
  double sum = 0;
  for (size_t k = 0; k < 3; k++) {
    for (size_t w = 0; w < problem->model->layout.weight_count; w++) {
      weights[w] += moves[k] * step * along[w];
    }
    sum += factors[k] * test_problem_brute_force(problem, weights, NULL);
  }
  return sum / (step * step);
}

// Small weights make rows so plentiful that only some are kept. Large ones get several pairs each.
Test(sampled, hessian_is_right_on_average_for_any_number_of_threads) {
  const test_sequences cases[] = {
      {.examples = 9000, .labels = 2, .attributes = 40, .per_item = 4, .seen = true},
      {.examples = 4000, .labels = 3, .attributes = 40, .per_item = 3, .steps = true}};
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    test_problem problem = test_problem_create(cases[c]);
    const size_t count = problem.model->layout.weight_count;
    double *weights = random_vector(count, 1);
    double *along = random_vector(count, 2);
    for (size_t w = 0; w < count; w++) {
      weights[w] *= c == 0 ? 0.2 : 8;
    }
    sfit_buffer g = sample_hessian(&problem, weights, 1);
    sfit_buffer threaded = sample_hessian(&problem, weights, 3);
    const double found = through(&g, along, along);
    ASSERT_CLOSE(through(&threaded, along, along), found, 1e-12);
    ASSERT_CLOSE(found / second_difference(&problem, weights, along), 1, 0.15);
    sfit_buffer_free(&threaded);
    sfit_buffer_free(&g);
    free(along);
    free(weights);
    test_problem_free(&problem);
  }
}

// The few heavy examples have nearly all the curvature, and one pair each would be mostly noise.
Test(sampled, hessian_draws_more_of_heavy_examples) {
  test_problem problem = test_problem_create(
      (test_sequences){.examples = 3000, .labels = 2, .attributes = 40, .per_item = 4});
  for (size_t i = 0; i < problem.data.count; i++) {
    problem.data.records[i].weight = i % 100 == 0 ? 1000 : 0.5;
  }
  const size_t count = problem.model->layout.weight_count;
  double *weights = random_vector(count, 1);
  sfit_buffer g = sample_hessian(&problem, weights, 2);
  for (uint64_t seed = 2; seed < 6; seed++) {
    double *along = random_vector(count, seed);
    ASSERT_CLOSE(through(&g, along, along) / second_difference(&problem, weights, along), 1, 0.15);
    free(along);
  }
  sfit_buffer_free(&g);
  free(weights);
  test_problem_free(&problem);
}

// Raising all of an attribute's weights changes no probability.
Test(sampled, hessian_is_exactly_flat_where_the_loss_is) {
  test_problem problem = test_problem_create(
      (test_sequences){.examples = 300, .labels = 3, .attributes = 40, .per_item = 4});
  const sfit_layout *layout = &problem.model->layout;
  double *weights = random_vector(layout->weight_count, 1);
  double *along = sfit_allocate(layout->weight_count, sizeof *along);
  for (size_t w = 0; w < layout->weight_count; w++) {
    const sfit_pair pair = sfit_layout_pair(layout, w);
    along[w] = (double)(1 + pair.table + pair.attribute);
  }
  sfit_buffer g = sample_hessian(&problem, weights, 2);
  cr_assert(through(&g, weights, weights) > 10 && through(&g, along, along) < 1e-20);
  sfit_buffer_free(&g);
  free(along);
  free(weights);
  test_problem_free(&problem);
}

// Sentences of 5 words with 2 relations. A word's one attribute is its place in the sentence.
static test_problem labelled_trees(void) {
  enum { WORDS = 5, SENTENCES = 40 };
  static const int32_t gold[2 * WORDS] = {0, 0, 1, 1, 1, 1, 1, 0, 1, 0};
  sfit_vocabulary vocabulary = {.task = sfit_task_at(SFIT_TASK_LABELLED_TREE),
                                .sources = 1U << SFIT_SOURCE_ITEM | 1U << SFIT_SOURCE_ARC};
  sfit_names_add(&vocabulary.labels, "a", 1);
  sfit_names_add(&vocabulary.labels, "b", 1);
  for (size_t word = 0; word < WORDS; word++) {
    sfit_attributes_add(&vocabulary.attributes[SFIT_SOURCE_ITEM], &"12345"[word], 1,
                        SFIT_ATTRIBUTE_NUMBER);
  }
  sfit_dataset read = {.vocabulary = &vocabulary};
  while (read.total < SENTENCES) {
    for (uint32_t word = 0; word < WORDS; word++) {
      cr_assert(sfit_rows_add(&read.rows[SFIT_SOURCE_ITEM], &word, NULL, 1) &&
                sfit_rows_end(&read.rows[SFIT_SOURCE_ITEM]));
    }
    for (size_t arc = 0; arc < sfit_source_rows(SFIT_SOURCE_ARC, WORDS); arc++) {
      cr_assert(sfit_rows_end(&read.rows[SFIT_SOURCE_ARC]));
    }
    const sfit_record record = {.index = read.total++,
                                .items = WORDS,
                                .weight = 1,
                                .cluster = SFIT_NO_ID,
                                .fold = SFIT_NO_ID};
    ASSERT_OK(sfit_dataset_add(&read, record, gold, NULL, NULL));
  }
  sfit_value *structure = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put_text(structure, "type", "spanning_tree", &test_error));
  test_problem problem = {0};
  ASSERT_OK(sfit_model_design(&(sfit_design){.structure = structure}, (sfit_subset){&read, NULL},
                              &problem.model, &problem.data, &test_error));
  sfit_value_free(structure);
  sfit_dataset_free(&read);
  sfit_vocabulary_free(&vocabulary);
  return problem;
}

// A word has the part "head: r" once for each of its dependents with relation r. In every tree that
// count is the sum of those of "head before: r" and "head after: r", so it is in a difference too.
Test(sampled, hessian_counts_a_part_as_often_as_an_output_has_it) {
  enum { RELATION_TABLE = 1, HEAD = 4, HEAD_BEFORE, HEAD_AFTER };
  test_problem problem = labelled_trees();
  const sfit_layout *layout = &problem.model->layout;
  double *weights = random_vector(layout->weight_count, 1);
  double *sums = sfit_allocate(layout->weight_count, sizeof *sums);
  sfit_buffer g = sample_hessian(&problem, weights, 1);
  const sfit_entry32 *entries = (const sfit_entry32 *)g.bytes;
  for (const sfit_entry32 *e = entries; e < entries + g.length / sizeof *e; e++) {
    if (e->column != SFIT_END_OF_ROW) {
      sums[e->column] += e->value;
    }
  }
  cr_assert(dot(sums, sums, layout->weight_count) > 10);
  for (size_t word = 0; word < layout->blocks[RELATION_TABLE].attributes; word++) {
    for (size_t r = 0; r < 2; r++) {
      const double *roles = sums + sfit_layout_find(layout, (sfit_pair){RELATION_TABLE, word, r});
      ASSERT_CLOSE(roles[2 * HEAD], roles[2 * HEAD_BEFORE] + roles[2 * HEAD_AFTER], 1e-12);
    }
  }
  sfit_buffer_free(&g);
  free(sums);
  free(weights);
  test_problem_free(&problem);
}

typedef struct square {
  size_t size;
  double *cells;
} square;

static void copy_row(const void *context, size_t i, double *row) {
  const square *matrix = context;
  memcpy(row, matrix->cells + i * matrix->size, matrix->size * sizeof *row);
}

Test(sampled, cholesky_solves_at_any_size_under_every_kernel) {
  const size_t sizes[] = {1, 5, 32, 33, 131, 301};
  for (size_t k = 0; sfit_kernels_available(k) != NULL; k++) {
    sfit_kernels_use(sfit_kernels_available(k));
    for (const size_t *n = sizes; n < sizes + SFIT_COUNT_OF(sizes); n++) {
      double *rows = random_vector(*n * *n, *n);
      double *wanted = random_vector(*n, 1);
      double *matrix = sfit_allocate(*n * *n, sizeof *matrix);
      double *vector = sfit_allocate(*n, sizeof *vector);
      for (size_t i = 0; i < *n; i++) {
        for (size_t j = 0; j < *n; j++) {
          matrix[i * *n + j] = dot(rows + i * *n, rows + j * *n, *n) + (i == j);
        }
        vector[i] = dot(matrix + i * *n, wanted, *n);
      }
      sfit_cholesky factor;
      cr_assert(sfit_cholesky_create(*n, copy_row, &(square){*n, matrix}, 2, &factor));
      sfit_cholesky_solve(&factor, 2, vector, true);
      sfit_cholesky_solve(&factor, 2, vector, false);
      for (size_t i = 0; i < *n; i++) {
        ASSERT_CLOSE(vector[i], wanted[i], 1e-4);
      }
      free(factor.rows);
      free(vector);
      free(matrix);
      free(wanted);
      free(rows);
    }
  }
}

typedef struct fixture {
  sfit_function function;
  sfit_layout layout;
  sfit_loss_setup setup;
  sfit_buffer g;
  sfit_sampled sampled;
} fixture;

// Random rows of 1 and -1, whose later columns are ever rarer.
static void set_up(fixture *f, int threads) {
  enum { SIZE = 3000, ROWS = 4000, LENGTH = 20 };
  *f = (fixture){.function = {.size = SIZE, .threads = threads, .l2 = 1}};
  f->layout.weight_count = SIZE;
  f->setup.layout = &f->layout;
  f->function.scales = random_vector(SIZE, 3);
  sfit_random random = sfit_random_start(4, 0);
  for (size_t e = 1; e <= (size_t)ROWS * LENGTH; e++) {
    const uint32_t column = (uint32_t)pow(SIZE, sfit_random_uniform(&random));
    const sfit_entry32 entry = {e % LENGTH == 0 ? SFIT_END_OF_ROW : column, e % 2 ? 1.0F : -1.0F};
    sfit_buffer_add(&f->g, &entry, sizeof entry);
  }
  sfit_buffer copy = {0};
  sfit_buffer_add(&copy, f->g.bytes, f->g.length);
  cr_assert(sfit_sampled_create(&f->function, &f->setup, &copy, &f->sampled));
  cr_assert(f->sampled.frequent.count > 100 && f->sampled.rare.count > 100);
  sfit_sampled_scale(&f->sampled);
}

static void tear_down(fixture *f) {
  sfit_sampled_free(&f->sampled);
  sfit_buffer_free(&f->g);
  free(f->function.scales);
}

// F z, for a random z that is 0 outside the part.
static double *step_in(const fixture *f, const sfit_sampled_part *part, double *length) {
  double *z = random_vector(part->count, part->count);
  double *step = sfit_allocate(f->function.size, sizeof *step);
  for (size_t i = 0; i < part->count; i++) {
    step[part->weights[i]] = z[i];
  }
  *length = dot(z, z, part->count);
  sfit_sampled_mix(&f->sampled, step, false);
  for (size_t w = 0; w < f->function.size; w++) {
    step[w] *= f->function.scales[w];
  }
  free(z);
  return step;
}

// Here the block's diagonal gains 2 from the penalty, and 1 as an entry's square.
Test(sampled, map_evens_out_the_frequent_weights_and_parts_them_from_the_rare) {
  fixture f;
  set_up(&f, 2);
  double length = 0;
  double *rare = step_in(&f, &f.sampled.rare, &length);
  double *frequent = step_in(&f, &f.sampled.frequent, &length);
  const double scale = f.function.scales[f.sampled.frequent.weights[0]];
  const double own =
      through(&f.g, frequent, frequent) + 3 * dot(frequent, frequent, f.function.size);
  const double cross = through(&f.g, frequent, rare) + 3 * dot(frequent, rare, f.function.size);
  ASSERT_CLOSE(own, scale * scale * length, 1e-5);
  cr_assert(fabs(cross) < 1e-6 * sqrt(own * through(&f.g, rare, rare)), "%g", cross);
  free(rare);
  free(frequent);
  tear_down(&f);
}

Test(sampled, map_has_its_transpose_and_the_same_bits_on_threads_or_restored) {
  fixture one;
  fixture three;
  set_up(&one, 1);
  set_up(&three, 3);
  const size_t size = one.function.size;
  sfit_buffer bytes = {0};
  sfit_sampled_retire(&three.sampled);
  sfit_sampled_store(&three.sampled, &bytes);
  sfit_sampled_free(&three.sampled);
  sfit_cursor cursor = {bytes.bytes, bytes.length, false};
  cr_assert(sfit_sampled_load(&three.function, &three.setup, &cursor, &three.sampled));
  cr_assert(!cursor.failed && cursor.left == 0);

  double *vectors[] = {random_vector(size, 5), random_vector(size, 6), random_vector(size, 5),
                       random_vector(size, 5), random_vector(size, 6)};
  sfit_sampled_mix(&one.sampled, vectors[2], false);
  sfit_sampled_mix(&three.sampled, vectors[3], false);
  sfit_sampled_mix(&one.sampled, vectors[4], true);
  cr_assert_arr_eq(vectors[2], vectors[3], size * sizeof(double));
  ASSERT_CLOSE(dot(vectors[2], vectors[1], size), dot(vectors[0], vectors[4], size), 1e-12);

  sfit_sampled_free(&three.sampled);
  three.layout.weight_count = size / 2; // now the bytes name weights that it lacks
  cursor = (sfit_cursor){bytes.bytes, bytes.length, false};
  cr_assert(sfit_sampled_load(&three.function, &three.setup, &cursor, &three.sampled) &&
            cursor.failed);
  for (size_t v = 0; v < SFIT_COUNT_OF(vectors); v++) {
    free(vectors[v]);
  }
  sfit_buffer_free(&bytes);
  tear_down(&three);
  tear_down(&one);
}

// A table of two columns reads two sets of vectors. The second is longer than is done at once, and
// its first dimension has no attribute.
Test(sampled, a_words_column_stands_for_its_vector_times_the_weights) {
  enum { SHORT = 3, LONG = 600, WORDS = 4, COLUMNS = 2, SIZE = (SHORT + LONG - 1) * COLUMNS };
  float values[WORDS * LONG];
  uint32_t ids[SHORT + LONG];
  for (uint32_t i = 0; i < WORDS * LONG; i++) {
    values[i] = (float)(i % 7) - 3;
  }
  for (uint32_t d = 0; d < SHORT + LONG; d++) {
    ids[d] = d == SHORT ? SFIT_NO_ID : d - (d > SHORT);
  }
  sfit_vector_use uses[] = {{&(sfit_vectors){WORDS, SHORT, values}, ids},
                            {&(sfit_vectors){WORDS, LONG, values}, ids + SHORT}};
  const sfit_dataset data = {.rows[SFIT_SOURCE_ITEM] = {.uses = uses, .use_count = 2}};
  sfit_block block = {.source = SFIT_SOURCE_ITEM, .columns = COLUMNS, .count = SIZE};
  const sfit_loss_setup setup = {
      .layout = &(sfit_layout){1, &block, SIZE}, .data = &data, .threads = 2};
  double *scales = random_vector(SIZE, 1);
  double *vector = random_vector(SIZE, 2);
  enum { LISTED = COLUMNS * 2 * 2 }; // words 1 and 3 of every bundle
  uint32_t columns[LISTED];
  double wanted[LISTED] = {0};
  for (size_t i = 0; i < LISTED; i++) {
    const sfit_vector_use *use = &uses[i / 2 % 2];
    const uint32_t word = (uint32_t)(1 + 2 * (i % 2));
    columns[i] = (uint32_t)sfit_word_column(&setup, 0, i / 4, i / 2 % 2, word);
    for (size_t d = i / 2 % 2; d < use->vectors->dimensions; d++) {
      const size_t w = (size_t)use->ids[d] * COLUMNS + i / 4;
      wanted[i] += 2 * values[word * use->vectors->dimensions + d] * scales[w] * vector[w];
    }
  }
  cr_assert_eq(columns[LISTED - 1] + 1, sfit_word_columns_start(&setup, 1));
  double found[LISTED];
  double back[SIZE] = {0};
  sfit_word_values_map(&setup,
                       &(sfit_word_values){LISTED, columns, found, 2, scales, vector, false});
  sfit_word_values_map(&setup, &(sfit_word_values){LISTED, columns, found, 2, scales, back, true});
  for (size_t i = 0; i < LISTED; i++) {
    ASSERT_CLOSE(found[i], wanted[i], 1e-12);
  }
  ASSERT_CLOSE(dot(back, vector, SIZE), dot(wanted, wanted, LISTED), 1e-12);
  free(vector);
  free(scales);
}
