// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "model/model_file.h"
#include "model/weights.h"
#include "tests/support/support.h"

#include <locale.h>
#include <xxhash.h>

// A label-set model with no weights but 0. With `scale`, attribute a > 0 has the mean a and that
// scale, and the first is the bias.
static sfit_model *make_model(const char *const *labels, const char *const *features,
                              double scale) {
  sfit_model *model = sfit_allocate(1, sizeof *model);
  sfit_vocabulary *vocabulary = &model->vocabulary;
  sfit_attributes *attributes = &vocabulary->attributes[SFIT_SOURCE_EXAMPLE];
  vocabulary->task = sfit_task_at(SFIT_TASK_LABEL_SET);
  vocabulary->sources = 1U << SFIT_SOURCE_EXAMPLE;
  for (; *labels != NULL; labels++) {
    sfit_names_add(&vocabulary->labels, *labels, strlen(*labels));
  }
  for (size_t a = 0; features[a] != NULL; a++) {
    sfit_attributes_add(attributes, features[a], strlen(features[a]),
                        a == 0 ? SFIT_ATTRIBUTE_BIAS : SFIT_ATTRIBUTE_NUMBER);
  }
  if (scale != 0) {
    attributes->means = sfit_allocate(attributes->names.count, sizeof(double));
    attributes->scales = sfit_allocate(attributes->names.count, sizeof(double));
    for (size_t a = 0; a < attributes->names.count; a++) {
      attributes->means[a] = (double)a;
      attributes->scales[a] = a > 0 ? scale : 1;
    }
  }
  model->max_items = 1;
  model->structure = sfit_value_create(SFIT_VALUE_MAP, NULL, (sfit_place){0});
  ASSERT_OK(sfit_value_put_text(model->structure, "type", "pairwise", &test_error));
  sfit_blueprint blueprint;
  ASSERT_OK(sfit_model_blueprint(model, NULL, &blueprint, &test_error));
  ASSERT_OK(sfit_oracle_create(&blueprint, &model->oracle, &test_error));
  ASSERT_OK(sfit_layout_all(model->oracle, vocabulary, &model->layout, &test_error));
  model->weights = sfit_allocate(model->layout.weight_count, sizeof(double));
  return model;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *save(const sfit_model *model) {
  sfit_file *file = NULL;
  ASSERT_OK(sfit_file_begin(test_path("mödel 1.sfit"), &file, &test_error));
  ASSERT_OK(sfit_model_write(model, file, &test_error));
  ASSERT_OK(sfit_file_publish(file, &test_error));
  sfit_file_free(file);
  return test_path("mödel 1.sfit");
}

static const char *table_of(const sfit_model *model, const sfit_weight_columns *columns) {
  sfit_buffer text = {0};
  ASSERT_OK(sfit_weights_print(model, columns, &text, &test_error));
  const char *table = test_format("%s", text.bytes);
  sfit_buffer_free(&text);
  return table;
}

static sfit_status load_table(sfit_model *model, const char *table) {
  return sfit_weights_start(model, &(sfit_weight_origin){.path = test_write("w.tsv", table)},
                            &test_error);
}

static void draw_names(sfit_random *random, const char *names[6]) {
  static const char *const pieces[] = {"",   "a",   "\t", "\n", "\r",     "\\", "\\t",
                                       "\"", " & ", "人", "=",  "[pair]", " "};
  const size_t count = 1 + sfit_random_below(random, 5);
  for (size_t i = 0; i < count; i++) {
    const char *first = pieces[sfit_random_below(random, SFIT_COUNT_OF(pieces))];
    names[i] = test_format("%s%s", first, pieces[sfit_random_below(random, SFIT_COUNT_OF(pieces))]);
  }
  names[count] = NULL;
}

Test(model, reads_back_what_it_wrote_whatever_the_names) {
  for (uint64_t seed = 0; seed < 40; seed++) {
    sfit_random random = sfit_random_start(seed, 0);
    const char *labels[6];
    const char *features[6];
    draw_names(&random, labels);
    draw_names(&random, features);
    sfit_model *model = make_model(labels, features, seed % 2 == 0 ? 0 : 0.3);
    const size_t bytes = model->layout.weight_count * sizeof(double);
    for (size_t w = 0; w < model->layout.weight_count; w++) {
      model->weights[w] =
          ldexp(sfit_random_uniform(&random) - 0.5, (int)sfit_random_below(&random, 200) - 100);
    }
    sfit_model *back = NULL;
    ASSERT_OK(sfit_model_read(save(model), NULL, &back, &test_error));
    cr_assert_arr_eq(back->weights, model->weights, bytes, "seed %d", (int)seed);
    cr_assert_str_eq(table_of(back, NULL), table_of(model, NULL), "seed %d", (int)seed);
    if (seed % 2 == 0) {
      memset(back->weights, 0, bytes);
      ASSERT_OK(load_table(back, table_of(model, NULL)));
      cr_assert_arr_eq(back->weights, model->weights, bytes, "seed %d", (int)seed);
    }
    sfit_model_free(back);
    sfit_model_free(model);
  }
}

static sfit_status parse(const sfit_buffer *bytes) {
  sfit_model *model = NULL;
  const sfit_status status = sfit_model_parse(bytes, "m", NULL, &model, &test_error);
  sfit_model_free(model);
  return status;
}

static sfit_buffer stored_bytes(const char *name) {
  sfit_buffer bytes = {0};
  ASSERT_OK(sfit_file_load(test_format("%s/tests/stored/%s/model.sfit", SFIT_SOURCE_DIR, name),
                           SIZE_MAX, &bytes, &test_error));
  return bytes;
}

Test(model, refuses_every_truncation_and_flipped_byte) {
  sfit_buffer bytes = stored_bytes("chain");
  size_t refused = 0;
  ASSERT_OK(parse(&bytes));
  for (size_t i = 0; i < bytes.length; i++) {
    refused += parse(&(sfit_buffer){.bytes = bytes.bytes, .length = i}) == SFIT_INVALID &&
               strstr(test_error.message, "damaged") != NULL;
    ((unsigned char *)bytes.bytes)[i] ^= (unsigned char)(1U << i % 8);
    refused += parse(&bytes) == SFIT_INVALID && strstr(test_error.message, "damaged") != NULL;
    ((unsigned char *)bytes.bytes)[i] ^= (unsigned char)(1U << i % 8);
  }
  cr_assert_eq(refused, 2 * bytes.length);
  sfit_buffer_free(&bytes);
}

// Parses the stored chain with one byte changed, and the checksum mended.
static sfit_status parse_changed(const char *section, size_t offset, char byte) {
  enum { SECTION_HEADER = 32 };
  sfit_buffer bytes = stored_bytes("chain");
  char *start = memmem(bytes.bytes, bytes.length, section, strlen(section) + 1);
  cr_assert_not_null(start);
  start[SECTION_HEADER + offset] = byte;
  bytes.length -= sizeof(uint64_t);
  sfit_buffer_add_u64(&bytes, XXH3_64bits(bytes.bytes, bytes.length));
  const sfit_status status = parse(&bytes);
  sfit_buffer_free(&bytes);
  return status;
}

Test(model, checks_what_is_behind_a_right_checksum) {
  ASSERT_OK(parse_changed("weights", 0, 1));
  ASSERT_FAILS(parse_changed("names", 0, 99), SFIT_INVALID, "'names'");   // no such task
  ASSERT_FAILS(parse_changed("names", 21, 1), SFIT_INVALID, "'names'");   // 2^40 labels
  ASSERT_FAILS(parse_changed("layout", 24, 9), SFIT_INVALID, "'layout'"); // the wrong columns
  ASSERT_FAILS(parse_changed("layout", 43, 1), SFIT_INVALID, "'layout'"); // 2^24 weights
  ASSERT_FAILS(parse_changed("layout", 48, 2), SFIT_INVALID, "'layout'"); // a third label's weight
}

Test(model, refuses_a_weight_that_is_not_finite_and_an_absent_plugin) {
  sfit_model *model = make_model(NAMES("a"), NAMES("x"), 0);
  sfit_model *back = NULL;
  model->weights[0] = NAN;
  ASSERT_FAILS(sfit_model_read(save(model), NULL, &back, &test_error), SFIT_INVALID, "'weights'");
  ASSERT_OK(sfit_value_put_text(model->structure, "type", "ranking", &test_error));
  ASSERT_FAILS(sfit_model_read(save(model), NULL, &back, &test_error), SFIT_INVALID,
               "'ranking' is neither built in nor loaded; give its library with --plugin");
  sfit_model_free(model);
}

Test(weights, are_printed_in_the_original_units_with_z_and_p) {
  sfit_model *model = make_model(NAMES("a"), NAMES("bias", "x\ty"), 4);
  model->weights[0] = 1; // 1 + 2 (x - 1) / 4 = 0.5 + 0.5 x
  model->weights[1] = 2;
  const char *table =
      table_of(model, &(sfit_weight_columns){"\tstd_error", 1, (double[]){NAN, 0.25}, false});
  cr_assert_str_eq(table,
                   "feature\tpart\tweight\tstd_error\nbias\ta\t0.5\t\nx\\ty\ta\t0.5\t0.25\n");
  double features[] = {3, 1.5}; // three rows whose x add up to 9: (9 - 3) / 4
  sfit_features_to_original(model, features);
  cr_assert(features[0] == 3 && features[1] == 9);
  sfit_model_free(model);
}

Test(weights, start_a_model_with_other_names_and_scales) {
  sfit_model *from = make_model(NAMES("a", "b", "gone"), NAMES("bias", "x", "lost"), 4);
  ASSERT_OK(load_table(from, "\xef\xbb\xbfWeight\tfeature\tpart\r\n3\tx\tb\r\n\r\n5\tbias\tb\r\n"
                             "7\t[pair]\ta & b\r\n9\tlost\tb\r\n1\tx\tgone\r\n"));
  for (int way = 0; way < 3; way++) {
    sfit_model *model = make_model(NAMES("new", "a", "b"), NAMES("bias", "fresh", "x"), 2);
    sfit_model *loaded = NULL;
    ASSERT_OK(way == 1 ? sfit_init_model_read(save(from), NULL, &loaded, &test_error) : SFIT_OK);
    const sfit_weight_origin origin = {.model = way == 0 ? from : loaded};
    ASSERT_OK(way < 2 ? sfit_weights_start(model, &origin, &test_error)
                      : load_table(model, table_of(from, NULL)));
    sfit_model_free(loaded);
    // 5 + 3 x = 11 + 6 (x - 2) / 2
    const double wanted[] = {0, 0, 11, 0, 0, 0, 0, 0, 6, 0, 0, 7};
    cr_assert_eq(model->layout.weight_count, SFIT_COUNT_OF(wanted));
    cr_assert_arr_eq(model->weights, wanted, sizeof wanted);
    sfit_model_free(model);
  }
  sfit_model_free(from);
}

Test(weights, refuse_a_bad_table_with_its_line) {
  sfit_model *model = make_model(NAMES("a"), NAMES("x"), 0);
  ASSERT_FAILS(load_table(model, ""), SFIT_INVALID, "has no column 'feature'");
  ASSERT_FAILS(load_table(model, "feature\tpart\tweight\nx a 1\n"), SFIT_INVALID,
               ":2: has too few");
  ASSERT_FAILS(load_table(model, "feature\tpart\tweight\nx\ta\t1,5\n"), SFIT_INVALID,
               ":2: the weight '1,5'");
  ASSERT_FAILS(load_table(model, "feature\tpart\tweight\nx\ta\t1\nx\ta\t2\n"), SFIT_INVALID,
               ":3: 'x' for 'a' already");
  sfit_model_free(model);
}

Test(weights, ignore_a_decimal_comma_locale) {
  // The other categories are missing, which localedef forgives with a warning and exit status 1.
  test_write(
      "comma.def",
      "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  test_shell("localedef -c -i ./comma.def ./comma");
  setenv("LOCPATH", test_path("."), 1);
  cr_assert_not_null(setlocale(LC_NUMERIC, "comma"));
  cr_assert_str_eq(localeconv()->decimal_point, ",");
  sfit_model *model = make_model(NAMES("a"), NAMES("x"), 0);
  const char *table = "feature\tpart\tweight\nx\ta\t1.25e-30\n";
  ASSERT_OK(load_table(model, table));
  cr_assert_eq(model->weights[0], 1.25e-30);
  cr_assert_str_eq(table_of(model, NULL), table);
  sfit_model_free(model);
  setlocale(LC_NUMERIC, "C");
}
