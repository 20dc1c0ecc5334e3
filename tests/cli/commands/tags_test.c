// SPDX-License-Identifier: GPL-3.0-or-later
// Span tags in every scheme, from the file to the scores and the predictions.
#include "core/base/memory.h"
#include "core/data/tags.h"
#include "tests/support/support.h"
#include "tests/support/tag_schemes.h"

#include <jansson.h>

static const char *output_of(const char *command) {
  const test_result result = test_shell("%s", command);
  cr_assert_eq(result.status, 0, "%s: %s", command, result.err);
  return result.out;
}

static double number_in(const char *text, const char *section, const char *key) {
  json_t *json = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
  const json_t *part = json_object_get(json, section);
  const json_t *test = json_object_get(part, "test");
  const json_t *number = json_object_get(test != NULL ? test : part != NULL ? part : json, key);
  cr_assert(json_is_number(number), "no %s in %s", key, text);
  const double value = json_number_value(number);
  json_decref(json);
  return value;
}

// Gold has 6 spans and the tagger 5, of which X at 0, Y at 5 and the last Y are right.
Test(tags, spans_are_scored_alike_in_every_scheme) {
  static const char gold[] = "XxX..YYyy.XxxY";
  static const char found[] = "Xx...YYy..YyyY";
  for (size_t s = 0; s < TEST_SCHEMES; s++) {
    const char *text = "";
    for (size_t i = 0; gold[i] != '\0'; i++) {
      text = test_format("%sw %s %s\n", text, test_tag(test_schemes[s], gold, i),
                         test_tag(test_schemes[s], found, i));
    }
    test_write("p.txt", text);
    const char *json = output_of("sfit eval --predictions p.txt --json 2>&1");
    ASSERT_CLOSE(number_in(json, "metrics", "span_precision"), 3.0 / 5, 1e-12);
    ASSERT_CLOSE(number_in(json, "metrics", "span_recall"), 3.0 / 6, 1e-12);
  }
}

static bool are_tags(const char *list) {
  sfit_names labels = {0};
  for (size_t length = 0; *list != '\0'; list += length + (list[length] == ' ')) {
    length = strcspn(list, " ");
    cr_assert_neq(sfit_names_add(&labels, list, length), SFIT_NO_ID);
  }
  const bool tags = sfit_labels_are_tags(&labels);
  sfit_names_free(&labels);
  return tags;
}

Test(tags, labels_that_only_look_like_tags_are_left_alone) {
  static const char *const tags[] = {"B I",           "B M E S",     "B I L O U",
                                     "B I O 0",       "U-LOC O",     "B-PER 0",
                                     "B_X I_X [SEP]", "I-X E-X O o", "B-X I-X O X [CLS]"};
  static const char *const others[] = {"S M L",
                                       "B M",
                                       "O",
                                       "A B C",
                                       "S-NOM S-GEN",
                                       "S_NOM M_SG V_PRES",
                                       "I_EXCL B_ADV N V",
                                       "N O S V L M A R U E",
                                       "I-X O NN VB JJ"};
  for (size_t i = 0; i < SFIT_COUNT_OF(tags); i++) {
    cr_assert(are_tags(tags[i]), "%s", tags[i]);
  }
  for (size_t i = 0; i < SFIT_COUNT_OF(others); i++) {
    cr_assert_not(are_tags(others[i]), "%s", others[i]);
  }
}

Test(tags, a_misprinted_o_is_named_with_its_line_and_spans_are_still_scored) {
  test_write("d.txt", "a B-X\nb I-X\nc O\n\nc O\nd 0\na B-X\n");
  test_write("t.txt", "a B-X\nb I-X\nc o\n");
  test_write("e.yaml", "data: {train: d.txt, test: t.txt, format: conll}\nstructure: chain\n"
                       "objective: {l2: 0.01}\n");
  test_result result = test_shell("sfit run e.yaml --output r");
  ASSERT_HOLDS(result.err, "d.txt:6: the label '0' is no span tag");
  ASSERT_HOLDS(result.err, "t.txt:3: the label 'o' is no span tag");
  cr_assert_eq(number_in(test_read(test_path("r/results.json")), "metrics", "span_f1"), 1);
  ASSERT_HOLDS(test_shell("sfit eval r/model.sfit d.txt").err, "d.txt:6: the label '0'");
  test_write("p.txt", "a B-X B-X\nb O O\nc 0 O\n");
  result = test_shell("sfit eval --predictions p.txt");
  ASSERT_HOLDS(result.err, "p.txt:3: the label '0'");
  ASSERT_HOLDS(result.out, "span_f1");
  result = test_shell("sfit run e.yaml --output s --set structure=semi_markov");
  cr_assert_eq(result.status, 2);
  ASSERT_HOLDS(result.err, "d.txt:6: the label '0'");
}

// Read as O, the X would cut one gold name in two, and PER would hide one.
Test(tags, spans_are_not_scored_where_a_label_is_no_tag) {
  static const char *const files[][2] = {
      {"a B-P B-P\nb X I-P\nc I-P I-P\nd O O\n", "p.txt:2: "},
      {"a B-P B-P\nb O O\nc PER B-P\n", "p.txt:3: "},
      {"a B-P B-P\nb O X\n", "a predicted label is no span tag"}};
  for (size_t f = 0; f < SFIT_COUNT_OF(files); f++) {
    test_write("p.txt", files[f][0]);
    const test_result result = test_shell("sfit eval --predictions p.txt");
    ASSERT_HOLDS(result.err, files[f][1]);
    ASSERT_HOLDS(result.out, "accuracy");
    cr_assert_null(strstr(result.out, "span"), "%s", result.out);
  }
  // The test file has no such label, and none is predicted there: of its 2 names, 1 is found.
  test_write("d.txt", "a B-P\nb I-P\nc O\n\nc O\nd PER\na B-P\n");
  test_write("t.txt", "a B-P\nb I-P\nc B-P\n");
  test_write("e.yaml", "data: {train: d.txt, test: t.txt, format: conll}\nstructure: chain\n"
                       "objective: {l2: 0.01}\n");
  output_of("sfit run e.yaml --output r");
  const char *results = test_read(test_path("r/results.json"));
  cr_assert_eq(number_in(results, "metrics", "span_recall"), 0.5);
  cr_assert_null(strstr(output_of("sfit eval r/model.sfit d.txt"), "span"));
  ASSERT_HOLDS(output_of("sfit run e.yaml --output s --set data.test=d.txt --set data.unknown=PER"),
               "span_f1");
  const test_result swept =
      test_shell("sfit run e.yaml --output w --set data.dev=d.txt --set validation.metric=span_f1 "
                 "--set 'sweep={objective.l2: [1, 2]}'");
  cr_assert_eq(swept.status, 2, "%s", swept.err);
}

// Runs on the same sentences in that scheme, and returns results.json.
static const char *run_in(const char *scheme, const char *structure) {
  test_write("d.txt", test_tagged_text(scheme, 0, 150));
  test_write("t.txt", test_tagged_text(scheme, 500, 30));
  test_write("e.yaml", test_format("data: {train: d.txt, test: t.txt, format: conll}\nthreads: 1\n"
                                   "features: {templates: ['U:%%x[0,0]']}\nstructure: %s\n"
                                   "optimizer: {tolerance: 1e-10}\n",
                                   structure));
  output_of("sfit run e.yaml --quiet --output r");
  return test_read(test_path("r/results.json"));
}

static void assert_same_fit(const char *results, const char *wanted) {
  ASSERT_CLOSE(number_in(results, "fit", "objective"), number_in(wanted, "fit", "objective"), 1e-8);
  ASSERT_CLOSE(number_in(results, "metrics", "log_loss"), number_in(wanted, "metrics", "log_loss"),
               1e-4);
  cr_assert_eq(number_in(results, "metrics", "span_f1"), number_in(wanted, "metrics", "span_f1"));
  // A sentence is wholly right only if it is written back in the data's scheme.
  cr_assert_eq(number_in(results, "metrics", "exact_match"),
               number_in(wanted, "metrics", "exact_match"));
}

Test(tags, semi_markov_fits_and_answers_alike_in_every_scheme) {
  const char *wanted = run_in("iob2", "semi_markov");
  for (size_t s = 1; s < TEST_SCHEMES; s++) {
    assert_same_fit(run_in(test_schemes[s], "semi_markov"), wanted);
  }
}

Test(tags, a_chain_fits_as_if_the_data_were_written_in_its_scheme) {
  for (size_t asked = 0; asked < 2; asked++) {
    const char *structure = test_format("{type: chain, scheme: %s}", test_schemes[asked]);
    const char *wanted = run_in(test_schemes[asked], structure);
    for (size_t s = 0; s < TEST_SCHEMES; s++) {
      assert_same_fit(s != asked ? run_in(test_schemes[s], structure) : wanted, wanted);
    }
  }
}

// The training data has an I tag that continues nothing, as published corpora do.
Test(tags, schemes_are_swept_and_compared_on_the_same_examples) {
  test_write("d.txt", test_format("%swX I-X\nwx I-X\n", test_tagged_text("iob2", 0, 60)));
  test_write("e.yaml", "data: {train: d.txt, dev: d.txt, test: d.txt, format: conll}\n"
                       "features: {templates: ['U:%x[0,0]']}\nstructure: chain\n");
  output_of(
      "sfit run e.yaml --quiet --output s --set 'sweep={structure.scheme: [none, iob2, iobes]}'");
  output_of("sfit run e.yaml --quiet --output a");
  output_of("sfit run e.yaml --quiet --output b --set structure.scheme=iobes");
  cr_assert_eq(number_in(test_read(test_path("b/results.json")), "metrics", "unscored"), 0);
  const char *table = output_of("sfit compare a b --resamples 100");
  ASSERT_HOLDS(table, "span_f1");
  ASSERT_HOLDS(table, "log_loss");
}

// Among the outputs that agree with the known tags, a span's probability is that of those with it.
Test(tags, a_saved_model_gives_tokens_and_spans_in_the_scheme_of_its_data) {
  run_in("iob1", "{type: chain, scheme: iobes}");
  test_write("q.txt", "wX ?\nwX B-X\nwx ?\n");
  json_t *line = json_loads(
      output_of("sfit predict r/model.sfit q.txt --unknown '?' --keep-known --top 99"), 0, NULL);
  cr_assert_str_eq(json_string_value(json_array_get(json_object_get(line, "tokens"), 2)), "wx");
  const json_t *top = json_object_get(line, "top");
  cr_assert_eq(json_array_size(top), 4); // the last tag is O, I-X, B-X or I-Y
  const json_t *best = json_array_get(top, 0);
  char *tags = json_dumps(json_object_get(best, "output"), JSON_COMPACT);
  cr_assert_str_eq(tags, "[\"I-X\",\"B-X\",\"I-X\"]");
  const json_t *spans = json_object_get(line, "spans");
  cr_assert_eq(json_array_size(spans), 2);
  const double wanted[] = {1, json_real_value(json_object_get(best, "probability"))};
  for (size_t s = 0; s < 2; s++) {
    const json_t *span = json_array_get(spans, s);
    cr_assert_eq(json_integer_value(json_object_get(span, "start")), (json_int_t)s);
    cr_assert_eq(json_integer_value(json_object_get(span, "end")), (json_int_t)(2 * s + 1));
    cr_assert_str_eq(json_string_value(json_object_get(span, "type")), "X");
    ASSERT_CLOSE(json_number_value(json_object_get(span, "probability")), wanted[s], 1e-9);
  }
  free(tags);
  json_decref(line);
}

// Under `seen`, the weights are those of the gold spans' attributes, which are listed here by hand.
// The span of 7 items is too long to have any.
Test(tags, semi_markov_weighs_the_text_shape_and_entry_of_a_whole_segment) {
  test_write("d.txt", "in O\nNew B-X\nYork I-X\n\nNew B-Y\nHope I-Y\nwon O\n\n"
                      "a B-Y\na I-Y\na I-Y\na I-Y\na I-Y\na I-Y\na I-Y\n");
  test_write("places.txt", "new york\nnew delhi\nhope\n");
  test_write("e.yaml", "data: {train: d.txt, format: conll}\nstructure: semi_markov\n"
                       "features:\n  lexicons: {places: places.txt}\n"
                       "  templates: ['Ub', 'St:%x[0,0]', 'Sc:%x[-1,0]/%shape[0,0]/%x[1,0]',\n"
                       "              'Sl:%lexicon[0,0,places]']\n");
  output_of("sfit run e.yaml --quiet --output r && rm places.txt");
  cr_assert_str_eq(output_of("grep whole r/weights.tsv | cut -f 1,2 | LC_ALL=C sort"),
                   "Sc:_B-1/Xx Xx/won\twhole Y\nSc:in/Xx Xx/_B+1\twhole X\nSl:false\twhole Y\n"
                   "Sl:true\twhole X\nSt:New Hope\twhole Y\nSt:New York\twhole X\n");
  // Only the lexicon tells these two apart.
  const char *listed = output_of("printf 'New\\nDelhi\\n' | sfit predict r/model.sfit - --json");
  const char *other = output_of("printf 'New\\nTown\\n' | sfit predict r/model.sfit - --json");
  cr_assert_neq(number_in(listed, "", "log_z"), number_in(other, "", "log_z"));
}
