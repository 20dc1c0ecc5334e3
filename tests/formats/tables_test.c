// SPDX-License-Identifier: GPL-3.0-or-later
// Tables as people publish them: gaps, groups, lists, text and tokens.
#include "core/base/memory.h"
#include "tests/support/listing.h"
#include "tests/support/runs.h"

#define CLASSES "format: csv, label: y"
#define PLAIN "bias: false"
#define HUE "categorical: hue, bias: false"
#define CHOICE "format: csv, group: trip, chosen: taken"

Test(tables, the_label_is_the_last_column_by_default) {
  ASSERT_LISTS("a [x:2]\n", "format: csv", PLAIN, "A survey\nx,y\n2,a\n");
  ASSERT_LISTS("a [0:2]\n", "format: csv, header: false", PLAIN, "2,a\n");
  ASSERT_REFUSES("train:1: this row holds numbers", "format: csv", PLAIN, "2.5,7,a\n1,3,b\n");
}

Test(tables, a_row_of_text_does_not_pass_for_the_header) {
  const char *text = "red,round,apple\ngreen,long,pear\ngreen,round,apple\n";
  ASSERT_REFUSES("train:1: this row is read as the header, but", "format: csv",
                 "categorical: [red, round]", text);
  ASSERT_LISTS("pear [red=green]\napple [red=green]\n", "format: csv, header: true",
               "categorical: red, columns: [], " PLAIN, text);
  ASSERT_LISTS("spam [x:2]\nham [x:3]\n", "format: csv", PLAIN, "x,spam\n2,spam\n3,ham\n");
}

Test(tables, a_row_of_totals_needs_its_key) {
  const char *text = "name,x,y\na,2,1\nb,3,0\nTotal,5,1\n,,\n";
  const char *x = "columns: x, " PLAIN;
  ASSERT_REFUSES("train:4: this looks like a row of totals; set data.totals", CLASSES, x, text);
  ASSERT_LISTS("1 [x:2]\n0 [x:3]\n", CLASSES ", totals: skip", x, text);
  ASSERT_LISTS("1 [x:2]\n0 [x:3]\n1 [x:5]\n", CLASSES ", totals: keep", x, text);
  ASSERT_HOLDS(test_listing(TEST_FILES(CLASSES, x, "name,x,y\na,2,1\nTotal,2,\n")), "data.totals");
  ASSERT_REFUSES("train:7: this row holds the sums", CLASSES, x,
                 "name,x,y\na,2,1\nb,3,0\nc,4,1\nd,1,0\ne,7,1\nGesamt,17,3\n");
  ASSERT_LISTS("sum [x:2]\nsum [x:3]\n", CLASSES, PLAIN, "y,x\nsum,2\nsum,3\n");
}

Test(tables, a_point_between_thousands_is_not_read_as_a_fraction) {
  const char *text = "x;y\n980;a\n1.200;b\n";
  ASSERT_REFUSES("train:3: the point in column 'x' seems to stand between thousands", CLASSES,
                 PLAIN, text);
  ASSERT_LISTS("a [x:980]\nb [x:1.2]\n", CLASSES ", decimal: .", PLAIN, text);
  ASSERT_LISTS("a [x:0.98]\nb [x:1.2]\n", CLASSES, PLAIN, "x;y\n0.980;a\n1.200;b\n");
}

Test(tables, a_token_file_is_not_read_as_unrelated_rows) {
  const char *text = "hue\ty\nthe\tO\nowl\tB\n\na\tO\nwren\tB\n\nit\tO\nsang\tO\n";
  ASSERT_REFUSES("train:4: blank lines split this table", CLASSES, HUE, text);
  ASSERT_LISTS("O B [hue=the] [hue=owl]\nO B [hue=a] [hue=wren]\nO O [hue=it] [hue=sang]\n",
               CLASSES ", grouping: blank_lines", HUE, text);
  cr_assert_eq(test_count(test_listing(TEST_FILES(CLASSES ", grouping: none", HUE, text)), "\n"),
               6);
}

Test(tables, groups_may_restart_or_be_named_once) {
  const char *restarts = "d,g,x,y\nA,1,2,a\nA,1,3,b\nA,2,4,a\nA,2,5,b\nB,1,6,a\nB,1.0,7,b\n";
  const char *wanted = "a b [x:2] [x:3]\na b [x:4] [x:5]\na b [x:6] [x:7]\n";
  const char *x = "columns: x, " PLAIN;
  ASSERT_REFUSES("train:6: group '1' returns here", CLASSES ", group: g", x, restarts);
  ASSERT_LISTS(wanted, CLASSES ", group: g, grouping: adjacent", x, restarts);
  ASSERT_LISTS(wanted, CLASSES ", group: [d, g], cluster: [d, g]", x, restarts);
  ASSERT_LISTS("a b a b [x:2] [x:3] [x:6] [x:7]\na b [x:4] [x:5]\n",
               CLASSES ", group: g, grouping: value", x, restarts);
  const char *once = "g,x,y\n1,2,a\n,3,b\n1,4,a\nNA,5,b\n2,6,a\n,7,b\n";
  ASSERT_HOLDS(test_listing(TEST_FILES(CLASSES ", group: g", x, once)), "data.grouping");
  ASSERT_LISTS(wanted, CLASSES ", group: g, cluster: g, grouping: first_row", x, once);
  ASSERT_REFUSES("train:2:1: column 'g' is empty", CLASSES ", group: g, grouping: first_row", x,
                 "g,x,y\n,2,a\n");
}

Test(tables, rows_with_no_group_are_not_made_one) {
  const char *text = "g,x,y\nNA,2,a\nNA,3,b\n";
  ASSERT_REFUSES("train:2:1: 'NA' in column 'g' marks a missing group", CLASSES ", group: g", PLAIN,
                 text);
  ASSERT_REFUSES("train:2:1: 'NA' in column 'g' marks a missing cluster", CLASSES ", cluster: g",
                 PLAIN, text);
  ASSERT_LISTS("a b [x:2] [x:3]\n", CLASSES ", group: g, missing: []", PLAIN, text);
}

Test(tables, tokens_in_a_table_give_what_they_give_in_conll) {
  const char *table = "s,word,pos,y\n1,Ada,N,B\n2,NA,N,O\n1,ran,V,O\n2,.,.,.\n";
  const char *conll = "s Ada N B\ns ran V O\n\ns NA N O\ns . . .\n";
  const char *templates = "templates: ['U:%x[-1,1]/%lower[0,2]', 'B:%x[0,2]']";
  ASSERT_LISTS(test_listing(TEST_FILES("format: conll", templates, conll)), CLASSES ", group: s",
               templates, table);
  ASSERT_LISTS(test_listing(TEST_FILES("format: conll, cluster: 0", "", conll)),
               CLASSES ", group: s", "tokens: [word, pos]", table);
  ASSERT_LISTS("? [U:ran x:5]\n", CLASSES ", group: s", "tokens: word, templates: ['U:%x[0,1]']",
               "s,word,x,y\n1,ran,2,B\n", "x,word,s\n5,ran,1\n");
  ASSERT_REFUSES("a template reads column 0", CLASSES ", group: s", "templates: ['U:%x[0,0]']",
                 table);
}

Test(tables, a_column_of_lists_is_a_label_set) {
  const char *lists = "format: csv, label_set: y, label_separator: ','";
  const char *text = "x\ty\n2\tjoy\n3\tfear, joy\n4\t\n5\t['fear']\n";
  ASSERT_LISTS("1 0 [x:2]\n1 1 [x:3]\n0 0 [x:4]\n0 1 [x:5]\n", lists, PLAIN, text);
  ASSERT_LISTS("warning: other:2: the label 'awe' is not in the training file; such labels count "
               "as missed\n0 1 [x:6]\n",
               lists, PLAIN, text, "x\ty\n6\tawe,fear\n");
  text = "x\ty\n2\tjoy\n3\tfear,joy\n4\tfear\n";
  ASSERT_REFUSES("train: the label 'fear,joy' is a list of others", CLASSES, PLAIN, text);
  ASSERT_LISTS("joy [x:2]\nfear,joy [x:3]\nfear [x:4]\n", CLASSES ", label_separator: none", PLAIN,
               text);
}

Test(tables, free_text_gives_each_word_once) {
  ASSERT_LISTS("a [t=it's t=très t=bon t=好 t=吃 t=🙂 t=2]\nb []\n", CLASSES,
               "text: t, " PLAIN, "t,y\n\"'It’s TRÈS, très bon!' 好吃🙂 2\",a\n,b\n");
}

Test(tables, a_missing_label_is_never_silently_a_class) {
  const char *text = "x,y\n2,u\n3,NA\n";
  ASSERT_REFUSES("train:3:2: 'NA' in column 'y' marks a missing label; set data.unknown", CLASSES,
                 PLAIN, text);
  ASSERT_LISTS("u [x:2]\n? [x:3]\n", CLASSES ", unknown: NA", PLAIN, text);
  ASSERT_LISTS("? [x:2]\n? [x:3]\nu [x:4]\n", CLASSES ", missing: [NA, '']", PLAIN,
               "x,y\n2,\n3,NA\n4,u\n");
  ASSERT_LISTS("u [x:2]\nNA [x:3]\n", CLASSES ", missing: []", PLAIN, text);
  ASSERT_LISTS("? [x:3]\n", CLASSES, PLAIN, "x,y\n2,u\n", "x,y\n3,NA\n");
}

Test(tables, a_missing_number_drops_its_whole_example) {
  const char *drop = "missing: drop, " PLAIN;
  const char *text = "x,y\n2,u\nNA,w\n,v\n-999.0,v\n";
  ASSERT_LISTS("u [x:2]\nv [x:-999]\n", CLASSES, drop, text);
  ASSERT_LISTS("u [x:2]\n", CLASSES ", missing: [NA, '', -999]", drop, text);
  ASSERT_TEXT(test_written(TEST_FILES(CLASSES, drop, text)),
              "x,y,predicted\n2,u,u\nNA,w,\n,v,\n-999.0,v,v\n");
  text = "trip,x,taken\n1,2,1\n2,4,0\n1,?,0\n2,5,1\n";
  ASSERT_LISTS("1 [x:4] [x:5]\n", CHOICE, drop, text);
  ASSERT_TEXT(test_written(TEST_FILES(CHOICE, drop, text)),
              "trip,x,taken,predicted\n1,2,1,\n2,4,0,0\n1,?,0,\n2,5,1,1\n");
  ASSERT_LISTS("1 [x:4] [x:5]\n", CHOICE ", grouping: adjacent", drop,
               "trip,x,taken\n1,2,1\n1,?,0\n2,4,0\n2,5,1\n");
}

Test(tables, two_spellings_need_their_key) {
  static const char *const slips[] = {"RED", "red.", "ｒｅｄ"};
  for (size_t s = 0; s < SFIT_COUNT_OF(slips); s++) {
    const char *text = test_format("hue,y\nred,red\n%s,%s\n", slips[s], slips[s]);
    ASSERT_REFUSES(test_format("train:3: '%s' and 'red' differ only", slips[s]), CLASSES, HUE,
                   text);
    ASSERT_LISTS("red [hue=red]\nred [hue=red]\n", CLASSES ", spellings: merge", HUE, text);
    ASSERT_LISTS(test_format("red [hue=red]\n%s [hue=%s]\n", slips[s], slips[s]),
                 CLASSES ", spellings: distinct", HUE, text);
  }
  const char *groups = "g,x,y\nAb,2,a\nab,3,a\n";
  ASSERT_REFUSES("train:3: 'ab' and 'Ab' differ only", CLASSES ", group: g", PLAIN, groups);
  ASSERT_LISTS("a a [x:2] [x:3]\n", CLASSES ", group: g, spellings: merge", PLAIN, groups);

  test_write("train.csv", "x,y\n1,>50K\n-1,<=50K\n");
  test_write("test.csv", "x,y\n2,>50K.\n-2,<=50K.\n");
  test_write("e.yaml", "data: {train: train.csv, test: test.csv}\nstructure: independent\n");
  MUST_FAIL(2, "test.csv:2: '>50K.' and '>50K'", "sfit run e.yaml");
  MUST_RUN("sfit run e.yaml --set data.spellings=merge --output run");
  cr_assert_eq(test_number("run", "metrics.test.accuracy"), 1);
}

// The twin has the mean of the other fold in each gap of a fold's training rows: 3 in a and 20 in
// b.
Test(tables, a_gap_gets_the_mean_of_the_training_rows_alone) {
  test_write("gaps.csv", "x,w,f,y\n1,2,a,u\n7,1,a,v\nNA,1,a,v\n10,1,b,u\n30,1,b,v\nNA,1,b,u\n");
  test_write("a.csv", "x,gap,w,y\n1,0,2,u\n7,0,1,v\n3,1,1,v\n");
  test_write("a-test.csv", "x,gap,w,y\n10,0,1,u\n30,0,1,v\n3,1,1,u\n");
  test_write("b.csv", "x,gap,w,y\n10,0,1,u\n30,0,1,v\n20,1,1,u\n");
  test_write("b-test.csv", "x,gap,w,y\n1,0,2,u\n7,0,1,v\n20,1,1,v\n");
  test_write("e.yaml", "data: {train: gaps.csv, weight: w}\nfeatures: {missing: indicator}\n"
                       "structure: independent\noptimizer: {tolerance: 1e-14}\n");
  const test_result run = MUST_RUN("sfit run e.yaml --set data.fold=f --output folds && for f in a "
                                   "b; do sfit run e.yaml --set data.train=$f.csv --set "
                                   "data.test=$f-test.csv --output $f; done");
  ASSERT_HOLDS(run.out, "2 missing numbers given the training mean");
  cr_assert_eq(test_number("folds", "data.train.missing.numbers"), 2);
  const double twins =
      (test_number("a", "metrics.test.log_loss") + test_number("b", "metrics.test.log_loss")) / 2;
  ASSERT_CLOSE(test_number("folds", "metrics.validation.log_loss"), twins, 1e-6);

  // A stored model fills a gap in a column that had none, standardised or not.
  test_write("new.csv", "x,gap\nNA,0\n3,0\n");
  for (int scaled = 0; scaled <= 1; scaled++) {
    const char *out = MUST_RUN("sfit run e.yaml --quiet --set data.train=a.csv --output m --set "
                               "features.standardize=%s && sfit predict m/model.sfit new.csv "
                               "--marginals | tail -2 | cut -d, -f3- | uniq",
                               scaled ? "true" : "false")
                          .out;
    cr_assert_eq(test_count(out, "\n"), 1, "%s", out);
  }
}

Test(tables, what_is_left_out_is_counted) {
  test_write("train.csv",
             "A title\nn,x,hue,y\na,1,red,u\nb,NA,red,v\nn,x,hue,y\nc,3,,v\nd,4,red,?\n"
             "e,9,red,u\nTotal,17,,\n");
  test_write("e.yaml", "data: {train: train.csv, totals: skip, unknown: '?', where: 'n != \"e\"'}\n"
                       "features: {columns: x, categorical: hue, missing: drop}\n"
                       "structure: independent\n");
  ASSERT_HOLDS(MUST_RUN("sfit run e.yaml --output run").out, "1 row left out by data.where");
  static const char *const keys[] = {
      "left_out.titles",     "left_out.repeated_headers", "left_out.totals", "left_out.where",
      "left_out.incomplete", "missing.categories",        "missing.labels"};
  for (size_t k = 0; k < SFIT_COUNT_OF(keys); k++) {
    cr_assert_eq(test_number("run", test_format("data.train.%s", keys[k])), 1, "%s", keys[k]);
  }
  cr_assert_eq(test_number("run", "data.train.examples"), 3);
}
