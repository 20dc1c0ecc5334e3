// SPDX-License-Identifier: GPL-3.0-or-later
// report.html: the numbers in it, and what a browser makes of it.
#include "core/base/memory.h"
#include "tests/support/support.h"

#include <jansson.h>
#include <unistd.h>

// The data embedded in out/report.html.
static json_t *run_and_read(const char *config) {
  test_write("e.yaml", config);
  const test_result result = test_shell("sfit run e.yaml --quiet --threads 1 --output out");
  cr_assert_eq(result.status, 0, "%s", result.err);
  const char *opening = "id=\"data\">";
  const char *start = strstr(test_read(test_path("out/report.html")), opening);
  cr_assert_not_null(start);
  start += strlen(opening);
  const char *end = strchr(start, '<');
  cr_assert(end != NULL && strncmp(end, "</script>\n<script>", 18) == 0, "a < in the data");
  json_t *page = json_loadb(start, (size_t)(end - start), 0, NULL);
  cr_assert_not_null(page);
  return page;
}

static double number_at(const json_t *array, size_t index) {
  return json_number_value(json_array_get(array, index));
}

static double weight_of(const char *feature, const char *part) {
  const char *key = test_format("\n%s\t%s\t", feature, part);
  const char *at = strstr(test_read(test_path("out/weights.tsv")), key);
  cr_assert_not_null(at, "no weight for %s %s", feature, part);
  return strtod(at + strlen(key), NULL);
}

// Of the weights (x for a, x for b, a with b), summed over the four outputs of each example.
static double two_label_objective(const double *w) {
  static const double rows[][4] = {{2, 1, 1, 1}, {-1, 0, 0, 2}, {0, 1, 1, 1}, {3, 1, 0, 1}};
  double objective = 0;
  for (size_t i = 0; i < 3; i++) {
    objective += 0.01 * fabs(w[i]) + 0.1 * w[i] * w[i];
  }
  for (size_t e = 0; e < SFIT_COUNT_OF(rows); e++) {
    const double a = w[0] * rows[e][0];
    const double b = w[1] * rows[e][0];
    const double gold = a * rows[e][1] + b * rows[e][2] + w[2] * rows[e][1] * rows[e][2];
    objective += rows[e][3] * (log(1 + exp(a) + exp(b) + exp(a + b + w[2])) - gold);
  }
  return objective;
}

Test(report, the_bowl_is_the_objective_along_a_weight) {
  test_write("d.csv", "x,a,b,copies\n2,1,1,1\n-1,0,0,2\n0,1,1,1\n3,1,0,1\n");
  json_t *page = run_and_read("data: {train: d.csv, label_set: [a, b], weight: copies}\n"
                              "features: {bias: false}\nstructure: pairwise\n"
                              "objective: {l1: 0.01, l2: 0.1}\n");
  const json_t *bowl = json_object_get(page, "bowl");
  cr_assert_eq(json_array_size(bowl), 2); // one for x, one for the constant table
  const json_t *pair = json_array_get(json_object_get(page, "matrices"), 0);
  cr_assert_str_eq(json_string_value(json_object_get(pair, "shape")), "graph");
  const double fitted[3] = {weight_of("x", "a"), weight_of("x", "b"),
                            number_at(json_object_get(pair, "cells"), 2)};
  for (size_t s = 0; s < 2; s++) {
    const json_t *slice = json_array_get(bowl, s);
    const char *part = json_string_value(json_object_get(slice, "part"));
    const size_t which = strlen(part) > 1 ? 2 : part[0] == 'b';
    cr_assert_eq(json_integer_value(json_object_get(slice, "taken")), which == 2 ? 4 : 3);
    const json_t *points = json_object_get(slice, "points");
    cr_assert_eq(json_array_size(points), 9);
    for (size_t p = 0; p < 9; p++) {
      double moved[3] = {fitted[0], fitted[1], fitted[2]};
      moved[which] = number_at(json_array_get(points, p), 0);
      ASSERT_CLOSE(number_at(json_array_get(points, p), 1),
                   two_label_objective(moved) - two_label_objective(fitted), 1e-9);
    }
  }
  json_decref(page);
}

// A full graph of 20 labels prepares 2^20 numbers twice, for each point of a pair's curve.
Test(report, the_bowl_leaves_out_a_curve_that_needs_much_memory) {
  const char *labels = "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t";
  test_write("d.csv", test_format("%s\n1,1,1,1,1,1,1,1,1,1,0,0,0,0,0,0,0,0,0,0\n", labels));
  test_write("w.tsv", "feature\tpart\tweight\n[pair]\ta & b\t2\n");
  json_t *page =
      run_and_read(test_format("data: {train: d.csv, label_set: [%s]}\nstructure: pairwise\n"
                               "init: w.tsv\noptimizer: {max_iterations: 0}\n",
                               labels));
  const json_t *slice = json_array_get(json_object_get(page, "bowl"), 0);
  cr_assert(json_is_null(json_array_get(json_array_get(json_object_get(slice, "points"), 0), 1)));
  json_decref(page);
}

// Requests that the page made carry its file's origin, or none, as their initiator.
static void assert_no_request(const char *net_log) {
  json_t *log = json_load_file(net_log, 0, NULL);
  const json_t *events = json_object_get(log, "events");
  cr_assert_gt(json_array_size(events), 0, "the browser left no network log");
  for (size_t i = 0; i < json_array_size(events); i++) {
    const json_t *details = json_object_get(json_array_get(events, i), "params");
    const char *initiator = json_string_value(json_object_get(details, "initiator"));
    cr_assert(initiator == NULL ||
                  (strcmp(initiator, "null") != 0 && strncmp(initiator, "file:", 5) != 0),
              "the page asked for %s", json_string_value(json_object_get(details, "url")));
  }
  json_decref(log);
}

// The page after its script has run, less the scripts themselves. The console also tells of any
// request that the page's own policy stopped.
static const char *open_in_browser(void) {
  const test_result result = test_shell(
      "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
      "--disable-background-networking --disable-component-update --disable-extensions %s "
      "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --enable-logging=stderr "
      "--log-net-log=net.json --dump-dom \"file://$PWD/out/report.html\"",
      geteuid() == 0 ? "--no-sandbox" : "");
  cr_assert_eq(result.status, 0, "%s", result.err);
  cr_assert_null(strstr(result.err, ":CONSOLE"), "%s", strstr(result.err, ":CONSOLE"));
  assert_no_request(test_path("net.json"));
  const char *end = strstr(result.out, "<script type=\"application/json\"");
  cr_assert_not_null(end);
  return test_format("%.*s", (int)(end - result.out), result.out);
}

static void need_browser(void) {
  if (test_shell("command -v chromium").status != 0) {
    const char *ci = getenv("CI");
    cr_assert(ci == NULL || strcmp(ci, "true") != 0, "CI needs chromium on the PATH");
    cr_skip_test("there is no chromium on the PATH");
  }
}

static void assert_panels(const char *page, const char *const *titles, size_t count) {
  size_t found = 0;
  for (const char *at = page; (at = strstr(at + 1, "<h2>")) != NULL;) {
    found++;
  }
  for (size_t i = 0; i < count; i++) {
    ASSERT_HOLDS(page, test_format("<h2>%s", titles[i]));
  }
  cr_assert_eq(found, count);
  cr_assert(strstr(page, "NaN") == NULL && strstr(page, "undefined") == NULL, "%s", page);
  ASSERT_HOLDS(page, "are in results.json, beside this page"); // the script's last step
}

Test(report, a_chain_opens_offline_and_its_names_stay_text) {
  need_browser();
  test_write("d.txt", "<!--<script> <script>\n<img/src=a.png> </script>\n\n"
                      "<img/src=a.png> </script>\n<!--<script> <script>\n\n"
                      "<img/src=a.png> <script>\n\n<img/src=a.png> </script>\n");
  json_decref(run_and_read("name: '</title><b>'\ndata: {train: d.txt, test: d.txt, format: conll}\n"
                           "features: {templates: ['U:%x[0,0]', B]}\nstructure: chain\n"));
  const char *page = open_in_browser();
  static const char *const titles[] = {"Transition weights", "Convergence", "The bowl",
                                       "Strongest features", "Predictions", "Confident mistakes"};
  assert_panels(page, titles, SFIT_COUNT_OF(titles));
  ASSERT_HOLDS(page, ">&lt;script&gt;</h3>");
  ASSERT_HOLDS(page, ">&lt;/script&gt;</text>");
  ASSERT_HOLDS(page, "<h1>&lt;/title&gt;&lt;b&gt;</h1>");
  ASSERT_HOLDS(page, "<mark>&lt;img/src=a.png&gt;</mark>");
}

// With constants alone, each probability is the candidate's share of the training choices.
Test(report, a_choice_shows_its_shares) {
  need_browser();
  test_write("d.csv", "t.bus,t.car,c,w\n1,1,bus,1\n1,1,car,3\n");
  test_write("t.csv", "t.bus,t.car,c,w\n1,1,bus,2\n1,1,car,1\n1,1,car,2\n");
  json_decref(run_and_read("data: {train: d.csv, test: t.csv, chosen: c, varying: t, weight: w}\n"
                           "features: {ignore: t}\nstructure: enumerate\n"));
  const char *page = open_in_browser();
  ASSERT_HOLDS(page, "car</td><td class=\"number\">60.0%</td><td class=\"number\">75.0%</td>");
  ASSERT_HOLDS(page, "log-likelihood</span><b>−2.24934</b>"); // log(1/4) + 3 log(3/4)
  ASSERT_HOLDS(page, "reference candidate 'bus'");
}

Test(report, a_sweep_of_label_sets_has_its_own_panels) {
  need_browser();
  test_write("d.csv", "x,a,b\n2,1,1\n-1,0,0\n0,1,1\n3,1,1\n1,0,0\n0,0,0\n-2,1,1\n1,0,0\n");
  json_decref(run_and_read("data: {train: d.csv, label_set: [a, b]}\nstructure: pairwise\n"
                           "sweep: {objective.l2: [0.1, 1]}\nvalidation: {folds: 2}\n"
                           "standard_errors: robust\n"));
  const char *page = open_in_browser();
  static const char *const titles[] = {"Comparison",  "Coefficients",      "Pair weights",
                                       "Convergence", "The bowl",          "Strongest features",
                                       "Predictions", "Confident mistakes"};
  assert_panels(page, titles, SFIT_COUNT_OF(titles));
  ASSERT_HOLDS(page, "the mean over 2 folds");
}

Test(report, a_sweep_marks_its_approximate_and_its_separated_settings) {
  need_browser();
  test_write("d.csv", "x,a,b,f\n1,1,1,p\n0,0,0,p\n0,1,0,p\n1,0,1,q\n0,1,1,q\n0,0,0,q\n");
  json_decref(run_and_read("data: {train: d.csv, label_set: [a, b], fold: f}\n"
                           "structure: {type: pairwise, inference: gibbs}\n"
                           "objective: {loss: pseudolikelihood}\nsweep: {objective.l2: [0, 1]}\n"));
  const char *page = open_in_browser();
  ASSERT_HOLDS(page, "1<span class=\"badge\">approximate</span>");
  ASSERT_HOLDS(page, "<span class=\"badge\">no finite optimum</span>");
}
