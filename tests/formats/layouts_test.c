// SPDX-License-Identifier: GPL-3.0-or-later
// One random data set, written in each layout that people publish, gives the same counts and the
// same objective through `sfit new` and `sfit run` as its clean file does with keys written by
// hand.
#include "core/base/memory.h"
#include "tests/support/support.h"

#include <jansson.h>

enum { SEED = 20240607 };

typedef struct layout {
  const char *name;      // of the file
  const char *awk;       // makes it from the source, whose fields are split at tabs
  const char *arguments; // of `sfit new`; may be null
} layout;

typedef struct outcome {
  double examples, items, parameters, objective;
} outcome;

static double number_at(const json_t *parent, const char *key) {
  cr_assert(json_is_number(json_object_get(parent, key)), "no %s", key);
  return json_number_value(json_object_get(parent, key));
}

static outcome run(const char *before, const char *settings, const char *name) {
  const test_result result =
      test_shell("%s sfit run e.yaml --quiet --threads 1 --output run --set data.test_fraction= "
                 "--set standard_errors=none --set optimizer.tolerance=1e-9 %s",
                 before, settings);
  cr_assert_eq(result.status, 0, "seed %d, %s: %s", SEED, name, result.err);
  json_t *results = json_load_file(test_path("run/results.json"), 0, NULL);
  const json_t *train = json_object_get(json_object_get(results, "data"), "train");
  const outcome found = {number_at(train, "examples"), number_at(train, "items"),
                         number_at(json_object_get(results, "model"), "parameters"),
                         number_at(json_object_get(results, "fit"), "objective")};
  json_decref(results);
  return found;
}

// `source` is an awk program, with pick("a b c") for a random word. The first layout is the clean
// one, which `experiment` reads.
static void assert_alike(const char *source, const char *experiment, const char *settings,
                         const layout *layouts, size_t count) {
  test_write(
      "source.awk",
      test_format("function pick(list, words, n) {n = split(list, words, \" \"); "
                  "return words[draw(n) + 1]}\n"
                  "function draw(n) {state = state * 16807 %% 2147483647; return state %% n}\n"
                  "BEGIN {state = %d; OFS = \"\\t\"; %s}",
                  SEED, source));
  cr_assert_eq(test_shell("awk -f source.awk > source").status, 0);
  outcome clean = {0};
  for (size_t i = 0; i < count; i++) {
    const layout *own = &layouts[i];
    test_write(
        "layout.awk",
        test_format("function csv(s) {if (s !~ /[\",]/) return s; gsub(/\"/, \"\\\"\\\"\", s); "
                    "return \"\\\"\" s \"\\\"\"}\n%s",
                    own->awk));
    cr_assert_eq(test_shell("awk -F '\\t' -f layout.awk source > %s", own->name).status, 0);
    if (i == 0) {
      test_write("e.yaml", experiment);
      clean = run("", settings, own->name);
    }
    const outcome found = run(test_format("sfit new %s %s > e.yaml &&", own->name,
                                          own->arguments != NULL ? own->arguments : ""),
                              settings, own->name);
    cr_expect(
        found.examples == clean.examples && found.items == clean.items &&
            found.parameters == clean.parameters &&
            fabs(found.objective - clean.objective) < 1e-6 * clean.objective,
        "seed %d, %s: %g examples, %g items, %g weights and %.9g, for %g, %g, %g and %.9g\n%s",
        SEED, own->name, found.examples, found.items, found.parameters, found.objective,
        clean.examples, clean.items, clean.parameters, clean.objective,
        test_read(test_path("e.yaml")));
  }
}

#define BLANK "$2 == 1 && NR > 1 {print \"\"} "

// The source has the sentence, the token's number, its word and its tag.
Test(layouts, of_tokens) {
  static const layout layouts[] = {
      {"clean.conll", BLANK "{print $3, $4}", NULL},
      {"plain.txt", BLANK "{print $3, $4}", NULL},
      {"spaced.tsv", BLANK "{sub(/~/, \" \", $3); print $3 \"\\t\" $4}", NULL},
      {"commas.csv", BLANK "{print csv($3) \",\" $4}", NULL},
      {"quoted.tsv",
       BLANK "{gsub(/\"/, \"\\\"\\\"\", $3); print \"\\\"\" $3 \"\\\"\\t\\\"\" $4 \"\\\"\"}", NULL},
      {"header.tsv", "NR == 1 {print \"word\\ttag\"} " BLANK "{print $3 \"\\t\" $4}", NULL},
      {"comments.conll", BLANK "$2 == 1 {print \"# sent_id =\", $1} {print $3, \"_ _\", $4}", NULL},
      {"numbered.tsv",
       BLANK "$2 == 1 {print \"#\\tsource\\t[2010]\\t\"} "
             "{print $2 \"\\t\" $3 \"\\t\" $4 \"\\t\" (NR % 9 ? \"O\" : $4)}",
       NULL},
      {"first.bio", BLANK "{print $4 \"\\t\" $3}", NULL},
      {"first-row.csv",
       "NR == 1 {print \"Sentence #,Word,Tag\"} "
       "{print ($2 == 1 ? \"Sentence: \" $1 : \"\") \",\" csv($3) \",\" $4}",
       NULL},
      {"restarting.csv",
       "NR == 1 {print \"doc,sentence,n,w,ne\"} "
       "{print int($1 / 3) \",\" $1 % 3 \",\" $2 \",\" csv($3) \",\" $4}",
       NULL},
      {"lines.json",
       "function end() {print \"{\\\"id\\\": 1, \\\"ner\\\": [\" t \"], \\\"tokens\\\": [\" w "
       "\"]}\"; "
       "t = w = c = \"\"} $2 == 1 && NR > 1 {end()} END {end()} "
       "{gsub(/\"/, \"\\\\\\\"\", $3); w = w c \"\\\"\" $3 \"\\\"\"; t = t c \"\\\"\" $4 \"\\\"\"; "
       "c = \",\"}",
       NULL},
      {"plus.txt",
       "NR == 1 {print \"# global.columns = ID NE FORM\"} " BLANK
       "{print $2 \"\\t\" $4 \"\\t\" $3}",
       "--label NE"},
  };
  assert_alike("for (s = 0; s < 18; s++) for (n = 3 + draw(4) + (t = 0); t++ < n;) print s, t, "
               "pick(\"the owl Wren saw \\\" , # #tag NA . word New~York 1984 a of ran Rome in\"), "
               "pick(\"O O O B-X I-X B-Y\")",
               "{data: {train: clean.conll}, structure: chain, objective: {l2: 1}}",
               "--set features.bias=false --set features.combinations=seen", layouts,
               SFIT_COUNT_OF(layouts));
}

#define HEAD(text) "NR == 1 {print \"" text "\"} "
#define ROW "{print $1 \",\" $2 \",\" $3}"
#define GAP(text) HEAD("x,hue,y") "$1 == \"NA\" {$1 = \"" text "\"} " ROW

// The source has a number with gaps, a category and the class.
Test(layouts, of_a_table) {
  static const layout layouts[] = {
      {"clean.csv", HEAD("x,hue,y") ROW, NULL},
      {"bare.data", ROW, NULL},
      {"spaces.txt", "{print $1, $2, $3}", NULL},
      {"r.csv", HEAD("x,hue,y") "{print \"\\\"\" NR \"\\\",\" $1 \",\" $2 \",\" $3}", NULL},
      {"quotes.tsv", HEAD("x\\thue\\ty") "{print $1 \"\\t\\\"\" $2 \"\\t\" $3}", NULL},
      {"totals.csv",
       HEAD("id,x,hue,y") "{print \"r\" NR \",\" $1 \",\" $2 \",\" $3} END {print \"Total,99,,\"}",
       NULL},
      {"european.csv", HEAD("class;x;hue") "{sub(/\\./, \",\", $1); print $3 \";\" $1 \";\" $2}",
       NULL},
      {"spaced-out.csv", HEAD("x,hue,y") "NR % 7 == 0 {print \"\"} " ROW, NULL},
      {"question.csv", GAP("?"), NULL},
      {"empty.csv", GAP(""), NULL},
      {"point.csv", GAP("."), NULL},
      {"dash.csv", GAP("-"), NULL},
  };
  assert_alike("for (r = 0; r < 60; r++) print (r % 11 == 5 ? \"NA\" : draw(900) / 100 + 0.001), "
               "pick(\"red green blue\"), pick(\"u v w\")",
               "{data: {train: clean.csv, label: y}, structure: independent, objective: {l2: 1}, "
               "features: {categorical: hue, missing: indicator}}",
               "", layouts, SFIT_COUNT_OF(layouts));
}

// The source has the person, the task, the candidate, its price and whether it was chosen.
Test(layouts, of_choices) {
#define CHOICE "$3 \",\" $4 \",\" $5"
#define SET "$1 * 4 + $2 \",\" "
  static const layout layouts[] = {
      {"clean.csv", HEAD("set,alt,price,y") "{print " SET CHOICE "}", NULL},
      {"two-ids.csv", HEAD("person,task,alt,price,y") "{print $1 \",\" $2 \",\" " CHOICE "}", NULL},
      {"panel.csv", HEAD("who,set,alt,price,y") "{print $1 * 7 \",\" " SET CHOICE "}", NULL},
      {"available.csv",
       HEAD("set,alt,price,y,avail") "{print " SET CHOICE " \",1\"} "
                                     "$3 == \"car\" {print " SET "\"air,1,0,0\"}",
       NULL},
      {"by-candidate.csv",
       HEAD("set,alt,price,y") "{rows[$3] = rows[$3] " SET CHOICE " \"\\n\"} "
                               "END {printf \"%s\", rows[\"bus\"] rows[\"rail\"] rows[\"car\"]}",
       NULL},
  };
  assert_alike("split(\"bus rail car\", alts); for (s = 0; s < 32; s++) "
               "for (y = 1 + draw(3) + (a = 0); a++ < 3;) "
               "print int(s / 4), s % 4, alts[a], draw(500) / 100, a == y",
               "{data: {train: clean.csv, group: set, candidate: alt, chosen: y}, "
               "structure: enumerate}",
               "", layouts, SFIT_COUNT_OF(layouts));
}

// The source has a number and three 0/1 labels, of which some is on.
Test(layouts, of_label_sets) {
#define LIST(separator)                                                                            \
  "{s = ($2 ? \"" separator "awe\" : \"\") ($3 ? \"" separator "fear\" : \"\") "                   \
  "($4 ? \"" separator "joy\" : \"\"); s = substr(s, 2)} "
  static const layout layouts[] = {
      {"clean.csv", HEAD("x,a,b,c") "{print $1 \",\" $2 \",\" $3 \",\" $4}",
       "--label a --label b --label c"},
      {"commas.tsv", HEAD("x\\tmoods") LIST(",") "{print $1 \"\\t\" s}", NULL},
      {"bars.csv", HEAD("labels,x") LIST("|") "{print s \",\" $1}", NULL},
      {"sizes.txt",
       "NR == 1 {print 40, 1, 3} " LIST(",") "{sub(/awe/, 0, s); sub(/fear/, 1, s); "
                                             "sub(/joy/, 2, s); print s, \"0:\" $1}",
       NULL},
  };
  assert_alike("for (r = 0; r < 40; r++) {y = 1 + draw(7); "
               "print draw(900) / 100, y % 2, int(y / 2) % 2, int(y / 4)}",
               "{data: {train: clean.csv, label_set: [a, b, c]}, structure: pairwise, "
               "objective: {l2: 1}}",
               "--set features.standardize=false", layouts, SFIT_COUNT_OF(layouts));
}
