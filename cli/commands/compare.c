// SPDX-License-Identifier: GPL-3.0-or-later
#include "model/predict/metrics/compare.h"
#include "analysis/nested.h"
#include "cli/command.h"
#include "core/base/grid.h"
#include "core/base/json.h"

#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_RESAMPLES = 10000, MIN_RESAMPLES = 100, MAX_RESAMPLES = 10000000 };

typedef struct session {
  const sfit_call *call;
  sfit_comparing how;
  sfit_scores runs[2];
  bool scored; // both runs have test scores
  bool nested;
  sfit_nested_test test;
  size_t clusters;
  sfit_grid grid;
  json_t *metrics;
  sfit_buffer text;
} session;

// Reads the run's test scores, or clears `scored` if it has none.
static sfit_status read_run(const char *folder, sfit_scores *scores, bool *scored,
                            sfit_error *error) {
  struct stat facts;
  if (stat(folder, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
    return SFIT_REFUSE(error, (sfit_place){.file = folder}, "is not a folder; give a run's folder");
  }
  sfit_buffer path = {0};
  sfit_buffer_print(&path, "%s/scores.tsv", folder);
  sfit_status status = sfit_buffer_status(&path, error);
  if (status == SFIT_OK && access(path.bytes, F_OK) != 0) {
    *scored = false;
  } else if (status == SFIT_OK) {
    status = sfit_scores_read(path.bytes, scores, error);
  }
  sfit_buffer_free(&path);
  return status;
}

// The runs need not be nested if they have test scores to compare.
static sfit_status test_nested(session *s, sfit_error *error) {
  sfit_error cause;
  const sfit_status status = sfit_nested_test_runs(
      (const char *[]){s->call->operands[0], s->call->operands[1]}, &s->test, &cause);
  s->nested = status == SFIT_OK;
  if (s->nested || (s->scored && status != SFIT_NO_MEMORY)) {
    return SFIT_OK;
  }
  return SFIT_FAIL(error, status,
                   "%s. To compare predictions instead, run both with data.test or "
                   "data.test_fraction: one has no scores.tsv",
                   cause.message);
}

static void print_nested(const sfit_nested_test *test, sfit_buffer *text) {
  sfit_buffer_print(text, "%s test of the weights that %c adds: ",
                    test->wald ? "Wald's" : "Likelihood-ratio", "AB"[test->larger]);
  if (test->denominator_freedom > 0) {
    sfit_buffer_print(text, "F %.4f on %zu and %zu degrees", test->statistic, test->freedom,
                      test->denominator_freedom);
  } else {
    sfit_buffer_print(text, "chi-squared %.4f on %zu degree%s", test->statistic, test->freedom,
                      test->freedom == 1 ? "" : "s");
  }
  sfit_buffer_print(text, " of freedom, p %.4g\n", test->p);
}

static sfit_status refuse_metric(session *s, const char *name, sfit_error *error) {
  for (size_t m = 0; sfit_metric_at(m) != NULL; m++) {
    if (sfit_scores_have_metric(s->runs, sfit_metric_at(m))) {
      sfit_buffer_print(&s->text, "%s%s", s->text.length > 0 ? ", " : "", sfit_metric_at(m)->name);
    }
  }
  return SFIT_FAIL(error, SFIT_INVALID,
                   "--metric: these runs have no metric '%.80s'; use one of %s", name,
                   sfit_buffer_text(&s->text));
}

static sfit_status add_metric(session *s, const sfit_metric *metric, sfit_error *error) {
  sfit_comparison c;
  s->how.metric = metric;
  SFIT_TRY(sfit_scores_compare(s->runs, &s->how, &c, error));
  s->clusters = c.clusters;
  const char *better = (c.difference > 0) == metric->higher_is_better ? "B" : "A";
  sfit_grid_add(&s->grid, "%s", metric->name);
  sfit_grid_add(&s->grid, "%.4f", c.values[0]);
  sfit_grid_add(&s->grid, "%.4f", c.values[1]);
  sfit_grid_add(&s->grid, "%+.4f", c.difference);
  sfit_grid_add(&s->grid, "%+.4f to %+.4f", c.low, c.high);
  sfit_grid_add(&s->grid, "%.2g", c.p);
  sfit_grid_add(&s->grid, "%s", c.p < 0.05 ? better : "unclear");
  sfit_json_put(&s->metrics, metric->name,
                json_pack("{sf sf sf sf sf sf}", "a", c.values[0], "b", c.values[1], "difference",
                          c.difference, "low", c.low, "high", c.high, "p", c.p));
  return SFIT_OK;
}

static sfit_status add_metrics(session *s, sfit_error *error) {
  const char *name = sfit_call_flag(s->call, "metric");
  if (name != NULL) {
    const sfit_metric *metric = sfit_metric_named(name);
    if (metric == NULL || !sfit_scores_have_metric(s->runs, metric)) {
      return refuse_metric(s, name, error);
    }
    SFIT_TRY(sfit_scores_check_metric(s->runs, metric, error));
    return add_metric(s, metric, error);
  }
  for (size_t m = 0; sfit_metric_at(m) != NULL; m++) {
    sfit_error why;
    if (sfit_scores_check_metric(s->runs, sfit_metric_at(m), &why) == SFIT_OK) {
      SFIT_TRY(add_metric(s, sfit_metric_at(m), error));
    } else if (sfit_scores_have_metric(s->runs, sfit_metric_at(m))) {
      sfit_warn(s->call->warnings, (sfit_place){0}, "%s", why.message);
    }
  }
  return SFIT_OK;
}

static void print_result(session *s) {
  if (sfit_call_flag(s->call, "json") != NULL) {
    json_t *all = !s->scored ? json_object()
                             : json_pack("{sI sI sI sO}", "examples", (json_int_t)s->runs[0].count,
                                         "clusters", (json_int_t)s->clusters, "resamples",
                                         (json_int_t)s->how.resamples, "metrics", s->metrics);
    if (s->runs[0].approximate || s->runs[1].approximate) {
      sfit_json_put(&all, "approximate", json_true());
    }
    if (s->nested) {
      sfit_json_put(&all, "nested", sfit_nested_test_json(&s->test));
    }
    sfit_json_print(all, JSON_INDENT(2), &s->text);
    json_decref(all);
    return;
  }
  for (size_t r = 0; r < 2; r++) {
    sfit_buffer_print(&s->text, "%c: ", "AB"[r]);
    sfit_visible_add(&s->text, s->call->operands[r]);
    sfit_buffer_add_text(&s->text,
                         s->runs[r].approximate ? " (its predictions are approximate)\n" : "\n");
  }
  if (s->nested) {
    print_nested(&s->test, &s->text);
  }
  if (!s->scored) {
    return;
  }
  sfit_buffer_print(&s->text, "%zu paired resamples of %zu test examples", s->how.resamples,
                    s->runs[0].count);
  if (s->clusters > 0) {
    sfit_buffer_print(&s->text, ", in %zu whole clusters", s->clusters);
  }
  sfit_buffer_add_text(&s->text, "\n\n");
  sfit_grid_print(&s->grid, SFIT_GRID_TERMINAL, &s->text);
}

static sfit_status compare(session *s, sfit_error *error) {
  static const char *const titles[] = {"metric", "A", "B", "B - A", "95% interval", "p", "better"};
  size_t seed = 0;
  SFIT_TRY(sfit_call_integer(s->call, "seed", 0, SIZE_MAX, &seed, error));
  SFIT_TRY(sfit_call_integer(s->call, "resamples", MIN_RESAMPLES, MAX_RESAMPLES, &s->how.resamples,
                             error));
  s->how.seed = seed;
  SFIT_TRY(read_run(s->call->operands[0], &s->runs[0], &s->scored, error));
  SFIT_TRY(read_run(s->call->operands[1], &s->runs[1], &s->scored, error));
  SFIT_TRY(test_nested(s, error));
  SFIT_TRY(s->scored ? sfit_scores_check_pair(s->runs, error) : SFIT_OK);
  for (size_t i = 0; s->grid.align[i] != '\0'; i++) {
    sfit_grid_add(&s->grid, "%s", titles[i]);
  }
  SFIT_TRY(s->scored ? add_metrics(s, error) : SFIT_OK);
  print_result(s);
  return sfit_output_flush(&s->text, error);
}

static sfit_status run(const sfit_call *call, sfit_error *error) {
  session s = {.call = call,
               .scored = true,
               .how = {.resamples = DEFAULT_RESAMPLES, .threads = call->threads},
               .grid = {.align = "lrrrrrl"},
               .metrics = json_object()};
  const sfit_status status = compare(&s, error);
  sfit_scores_free(&s.runs[0]);
  sfit_scores_free(&s.runs[1]);
  sfit_grid_free(&s.grid);
  json_decref(s.metrics);
  sfit_buffer_free(&s.text);
  return status;
}

static const sfit_flag flags[] = {
    {"metric", "NAME", "compare by this metric alone (all that both runs have)"},
    {"resamples", "N", "how often to resample the test set (10000)"},
    {"seed", "N", "of the resampling (0)"},
    {"json", NULL, "print one JSON object"},
    {0},
};

const sfit_command sfit_command_compare = {
    .name = "compare",
    .operands = "RUN_A RUN_B",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "test the difference between two runs, on their test set or as nested models",
    .example = "sfit compare runs/independent runs/chain --metric exact_match",
    .flags = flags,
    .run = run,
};
