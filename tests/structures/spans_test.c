// SPDX-License-Identifier: GPL-3.0-or-later
// Structures over span tags: every pair of schemes, and the probabilities of spans by brute force.
#include "core/base/memory.h"
#include "core/oracle/spans.h"
#include "tests/support/oracle_fixture.h"
#include "tests/support/tag_schemes.h"

enum { ITEMS = 4, MOST_LABELS = 9, SEEN = 16 };

// The labels of some sentences in a scheme, and those sentences as training outputs.
typedef struct training {
  const char *labels[MOST_LABELS];
  int32_t values[SEEN];
  size_t starts[2];
  double weight;
  sfit_outputs outputs;
} training;

static test_structure trained_on(const char *scheme, const char *name, const char *options,
                                 training *t) {
  static const char marks[SEEN + 1] = "XxxX.Y.XXx.Y.Xx.";
  size_t count = 0;
  *t = (training){.starts = {0, SEEN}, .weight = 1};
  for (size_t i = 0; i < SEEN; i++) {
    const char *tag = test_tag(scheme, marks, i);
    size_t label = 0;
    while (label < count && strcmp(t->labels[label], tag) != 0) {
      label++;
    }
    t->labels[label] = tag;
    count += label == count;
    t->values[i] = (int32_t)label;
  }
  t->outputs = (sfit_outputs){sizeof t->outputs, 1, t->starts, t->values, &t->weight};
  return (test_structure){name,
                          SFIT_TASK_SEQUENCE,
                          options,
                          .label_count = count,
                          .labels = t->labels,
                          .seen = &t->outputs,
                          .seen_only = true};
}

Test(spans, a_chain_conforms_in_every_pair_of_schemes) {
  static const char *const options[] = {"scheme=iob2", "scheme=iobes boundaries=true"};
  for (size_t s = 0; s < 5; s++) {
    training t;
    for (size_t o = 0; o < SFIT_COUNT_OF(options); o++) {
      test_structure structure = trained_on(test_schemes[s], "chain", options[o], &t);
      structure.sources = 1U << SFIT_SOURCE_ITEM | (s % 2 == o ? 0 : 1U << SFIT_SOURCE_STEP);
      structure.max_items = 3;
      test_conformance(structure);
    }
  }
  training t;
  test_conformance(trained_on("iob1", "chain", "scheme=iobes order=2", &t));
}

typedef struct tally {
  sfit_visitor visitor;
  test_oracle *fixture;
  const sfit_example *example;
  const sfit_tag *tags;
  double z;
  double sums[ITEMS][ITEMS + 1][2]; // by start, end and type
} tally;

static sfit_status add_output(sfit_visitor *visitor, const int32_t *output) {
  tally *t = (tally *)visitor;
  double score = 0;
  ASSERT_OK(sfit_oracle_score(t->fixture->oracle, &t->fixture->work, t->example, output, &score));
  const double weight = sfit_example_allows(t->example, output) ? exp(score) : 0;
  t->z += weight;
  for (sfit_item_range span = {0}; sfit_tags_next_span(t->tags, output, ITEMS, &span);) {
    t->sums[span.start][span.end][t->tags[output[span.start]].type[0] - 'X'] += weight;
  }
  return SFIT_OK;
}

static void compare_spans(test_oracle *fixture, const sfit_example *example, const sfit_tag *tags) {
  const sfit_oracle *oracle = fixture->oracle;
  tally t = {{sizeof(sfit_visitor), add_output}, fixture, example, tags, .z = 0};
  ASSERT_OK(oracle->structure.outputs(oracle->self, &fixture->work.context, example, &t.visitor));
  for (unsigned seed = 0; seed < 25; seed++) {
    const char *marks = test_marks(seed, ITEMS);
    sfit_tagged_span spans[ITEMS];
    size_t count = 0;
    for (size_t i = 0; i < ITEMS; i++) {
      if (marks[i] == 'X' || marks[i] == 'Y') {
        spans[count++] = (sfit_tagged_span){i, i + 1 + strspn(marks + i + 1, "xy"),
                                            marks[i] == 'X' ? "X" : "Y", NAN};
      }
    }
    ASSERT_OK(sfit_oracle_span_probabilities(oracle, &fixture->work, example, tags, spans, count));
    for (size_t s = 0; s < count; s++) {
      ASSERT_CLOSE(spans[s].probability,
                   t.sums[spans[s].start][spans[s].end][spans[s].type[0] - 'X'] / t.z, 1e-10);
    }
  }
}

static void check_spans(test_structure structure) {
  test_oracle fixture;
  ASSERT_OK(test_oracle_open(&fixture, structure));
  sfit_example example = test_oracle_example(&fixture, ITEMS);
  sfit_random random = sfit_random_start(7, 0);
  for (size_t t = 0; t < fixture.oracle->table_count; t++) {
    const sfit_table *table = &fixture.oracle->tables[t];
    for (size_t cell = 0; cell < sfit_source_rows(table->source, ITEMS) * table->columns; cell++) {
      *test_oracle_score(&example, t, cell / table->columns, cell % table->columns) =
          3 * sfit_random_uniform(&random);
    }
  }
  test_oracle_prepare(&fixture, &example);
  sfit_tag tags[MOST_LABELS];
  for (size_t label = 0; label < structure.label_count; label++) {
    tags[label] = sfit_tag_parse(structure.labels[label]);
  }
  compare_spans(&fixture, &example, tags);
  example.allowed = sfit_oracle_clamp(&fixture.work, &example, (int32_t[ITEMS]){-1, 0, -1, -1});
  compare_spans(&fixture, &example, tags);
  test_oracle_close(&fixture);
}

// `enumerate` takes the way of a plug-in that has no operation for it.
Test(spans, have_the_probability_of_all_the_outputs_that_hold_them) {
  static const char *const structures[][2] = {
      {"independent", NULL},    {"chain", "boundaries=true"},      {"chain", "order=2"},
      {"chain", "scheme=iob2"}, {"chain", "scheme=iobes order=2"}, {"semi_markov", NULL},
      {"enumerate", NULL}};
  for (size_t s = 0; s < 4; s++) {
    for (size_t i = 0; i < SFIT_COUNT_OF(structures); i++) {
      training t;
      test_structure structure =
          trained_on(test_schemes[s], structures[i][0], structures[i][1], &t);
      structure.sources = 1U << SFIT_SOURCE_ITEM | (s % 2 == 0 ? 0 : 1U << SFIT_SOURCE_STEP);
      check_spans(structure);
    }
  }
}
