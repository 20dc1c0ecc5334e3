// SPDX-License-Identifier: GPL-3.0-or-later
// Expressions, and files with a row per choice.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "tests/support/listing.h"
#include "tests/support/runs.h"

#define CLASSES "format: csv, label: y"
#define PLAIN "bias: false"
#define VARYING "format: csv, chosen: c, varying: [t]"
#define CODES "format: csv, chosen: c, candidates: {bus: {code: 1, t: B / 2}, car: {code: 2, "

Test(expressions, derived_columns_can_have_any_role) {
  ASSERT_LISTS("a [x:3 sq:9 more:10]\n", CLASSES, "derived: {sq: x ^ 2, more: sq + 1}, " PLAIN,
               "x,y\n3,a\n");
  ASSERT_LISTS("1 *4 [band=2]\n0 *2 [band=1]\n", "format: csv, label: big, weight: w",
               "derived: {big: p > 5, w: 2 + 2 * big, band: 'floor(x / 10)'}, categorical: band, "
               "ignore: x, " PLAIN,
               "x,p\n25,9\n12,1\n");
  ASSERT_LISTS("? [red]\n? [red:0]\n", CLASSES,
               "derived: {red: '`the hue` == \"red\"'}, columns: red, " PLAIN, "the hue,y\nred,a\n",
               "A title\nn,the hue\n1,red\n2,blue\n");
}

Test(expressions, rows_are_left_out_before_they_can_cause_an_error) {
  const char *text = "x,y\n1,a\n0,b\n100,c\n";
  const char *features = "derived: {l: log10(x), half: x / 2}, columns: l, " PLAIN;
  ASSERT_LISTS("a [l:0]\nc [l:2]\n", CLASSES ", where: half > 0", features, text);
  ASSERT_TEXT(test_written(TEST_FILES(CLASSES ", where: half > 0", features, text)),
              "x,y,predicted\n1,a,a\n0,b,\n100,c,c\n");
  ASSERT_LISTS("0 [l:2]\n", "format: csv, group: g, chosen: y, available: a", features,
               "g,x,a,y\n1,100,1,1\n1,0,0,0\n");
}

// Each keeps the rows with x above 2 if y is 1, and no row with x below 2 whatever y is.
Test(expressions, a_file_without_labels_loses_the_rows_that_no_label_would_keep) {
  static const char *const conditions[] = {
      "y != 0 && x > 2",
      "x > 2 && `y` != \"0\"",
      "(y == 1 && x > 2) || (y == 2 && x > 4)",
      "((x <= 2) + (y == 0)) == 0",
      "x > 2 ? y : 0",
      "(max(abs(y - 1), 0) + 1) * 2 < x && half > 1",
      "(y > x ? x > 9 : x > 2) * (y || 0)",
      ("y != 2 && y != 3 && y != 4 && y != 5 && y != 6 && y != 7 && y != 8 && y != 9 && y != 10 && "
       "y != 11 && y != 12 && y != 13 && x > 2"),
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(conditions); c++) {
    ASSERT_LISTS("? [x:3]\n? [x:5]\n", test_format(CLASSES ", where: '%s'", conditions[c]),
                 "derived: {half: x / 2}, columns: x, " PLAIN, "x,y\n3,1\n", "x\n1\n3\n0\n5\n");
  }
  ASSERT_LISTS("? [x:5]\n", CLASSES ", where: 'y != \"b\"'", PLAIN, "x,y\n1,a\n", "x\n5\n");
}

Test(expressions, scores_and_shares_need_the_column_that_chooses_their_rows) {
  test_write("a.csv", "x,town,y\n1,1,a\n2,1,b\n3,2,a\n4,3,b\n");
  test_write("b.csv", "x,y\n1,a\n9,b\n");
  test_write("e.yaml", "data: {train: a.csv, label: y, cluster: town, where: town < 3 && x < 9}\n"
                       "structure: independent\noptimizer: {max_iterations: 0}\n");
  ASSERT_TEXT(MUST_RUN("sfit run e.yaml --quiet --output r && sfit predict r/model.sfit b.csv").out,
              "x,y,predicted\n1,a,a\n9,b,\n");
  MUST_FAIL(2, "b.csv:1: this file has no column 'town'", "sfit eval r/model.sfit b.csv");
  MUST_FAIL(2, "b.csv:1: this file has no column 'town'", "sfit shares r/model.sfit b.csv");
}

Test(expressions, a_missing_number_is_not_taken_for_false) {
  const char *text = "x,y\nNA,a\n70,b\n";
  ASSERT_LISTS("b [old]\n", CLASSES, "derived: {old: x > 60}, ignore: x, missing: drop, " PLAIN,
               text);
  ASSERT_REFUSES("train:2:1: 'x > 60' needs column 'x', which has no value",
                 CLASSES ", where: x > 60", PLAIN, text);
  ASSERT_LISTS("b [x:70]\n", CLASSES ", where: 'x != \"NA\" && x > 60'", PLAIN, text);
}

Test(expressions, faults_are_placed) {
  static const char *const cases[][2] = {
      {"derived: {z: 1 / x}", "train:3: '1 / x' is not finite here"},
      {"derived: {z: hues + 1}",
       "settings: train has no column 'hues', which 'hues + 1' reads; did"},
      {"derived: {z: hue + 1}", "train:2:2: 'red' in column 'hue' is not a number; an expression"},
      {"derived: {x: x + 1}", "settings: there is a column 'x' already"},
      {"derived: {z: y}", "settings: 'z' is made from 'y', which holds what is predicted"},
      {"derived: [x]", "settings: features.derived is no map"},
      {"derived: {z: x = 1}", "settings: "},
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    ASSERT_REFUSES(cases[c][1], CLASSES, test_format("ignore: hue, %s", cases[c][0]),
                   "x,hue,y\n1,red,a\n0,red,b\n");
  }
}

Test(wide, a_row_becomes_a_row_per_candidate) {
  ASSERT_LISTS("1 [t:2] [(bias):car t:3 inc:car:9]\n0 [t:4]\n", VARYING ", available: av",
               "per_candidate: inc", "t.bus,t_car,av.car,inc,c\n2,3,yes,9,car\n4,NA,no,8,bus\n");
  ASSERT_LISTS("1 [t:2 fee:0] [t:3 fee:7]\n0 [t:3 fee:0]\n",
               CODES "t: C, fee: F, available: C > 0}}", PLAIN, "B,C,F,c\n4,3,7,2.0\n6,0,,1\n");
  ASSERT_LISTS("0 [sq:4 own:0] [sq:9 own:18]\n", VARYING,
               "derived: {twice: 2 * n, sq: t ^ 2, own: 'candidate == \"car\" ? twice : 0'}, "
               "columns: [sq, own], " PLAIN,
               "t.bus,t.car,n,c\n2,3,9,bus\n");
  ASSERT_LISTS("? [t:5] [t:6]\n", VARYING, PLAIN, "t.bus,t.car,c\n2,3,bus\n", "t.car;t.bus\n6;5\n");
}

Test(wide, the_reference_is_the_first_in_sorted_order) {
  ASSERT_LISTS("1 [t:3] [(bias):car t:2]\n", VARYING, "", "t.car,t.bus,c\n2,3,car\n");
  ASSERT_LISTS("0 [t:3] [(bias):10 t:2]\n", VARYING, "", "t.10,t.9,c\n2,3,9\n");
}

Test(wide, the_case_of_the_header_does_not_count) {
  ASSERT_LISTS("1 [t:2] [t:3]\n", VARYING, PLAIN, "T.BUS,T.CAR,C\n2,3,car\n");
}

Test(expressions, a_sparse_row_stays_sparse) {
  ASSERT_LISTS("u [b:2 c:3]\n", "format: arff, where: b > 0", "derived: {c: a + b + 1}, " PLAIN,
               "@attribute a real\n@attribute b real\n@attribute y {u,v}\n@data\n{1 2}\n{0 5}\n");
}

Test(expressions, a_change_follows_the_choice_of_rows_and_precedes_derived_columns) {
  const char *text = "x,y\n1,a\n3,b\n";
  ASSERT_TEXT(test_changed(
                  TEST_FILES(CLASSES ", where: sq > 1", "derived: {sq: x ^ 2}, " PLAIN, text, text),
                  "x: x / 6"),
              "b [x:0.5 sq:0.25]\n");
  text = "B,C,c\n4,3,1\n";
  const test_files wide = {CODES "t: C}}", "derived: {sq: t ^ 2}, " PLAIN, text, text};
  ASSERT_TEXT(test_changed(wide, "B: 10, t: {car: 2 * t}"), "? [t:5 sq:25] [t:6 sq:36]\n");
  ASSERT_HOLDS(test_changed(wide, "z: 1"), "error: settings: other has no one column 'z'");
}

Test(wide, faults_are_placed) {
  ASSERT_REFUSES("train:2:3: '0' in column 'c' stands for no candidate", CODES "t: C}}", "",
                 "B,C,c\n1,2,0\n");
  ASSERT_REFUSES("train:2: this candidate is chosen, but not available", CODES "available: C}}", "",
                 "B,C,c\n1,0,2\n");
  ASSERT_REFUSES("settings: 'available' is made from 'c'", CODES "available: c == 2}}", "",
                 "B,c\n1,2\n");
  ASSERT_REFUSES("train:2:2: 'x' in column 't' is not a number", VARYING, "", "t.a,t.b,c\n1,x,a\n");
  ASSERT_REFUSES("settings: train has no column 'u' for the candidate 'b'",
                 "format: csv, chosen: c, varying: [t, u]", "", "t.a,t.b,u.a,c\n1,2,3,a\n");
  ASSERT_REFUSES("settings: data.group does not go with data.varying", VARYING ", group: g", "",
                 "t.a,t.b,g,c\n1,2,3,a\n");
}

static void write_twins(uint64_t seed) {
  static const char *const modes[] = {"bus", "car", "rail"};
  sfit_random random = sfit_random_start(seed, 0);
  sfit_buffer wide = {0};
  sfit_buffer tall = {0};
  sfit_buffer_add_text(&wide, "id,income,pick,cost.bus,av.bus,cost.car,av.car,cost.rail,av.rail\n");
  sfit_buffer_add_text(&tall, "trip,id,income,mode,cost,av,taken\n");
  for (size_t trip = 0; trip < 120; trip++) {
    const size_t income = sfit_random_below(&random, 50);
    const size_t pick = sfit_random_below(&random, 3);
    sfit_buffer_print(&wide, "%zu,%zu,%s", trip / 3, income, modes[pick]);
    for (size_t k = 0; k < 3; k++) {
      const size_t cost = 1 + sfit_random_below(&random, k == pick ? 60 : 90);
      const bool available = k == pick || trip == 0 || sfit_random_below(&random, 5) > 0;
      sfit_buffer_print(&wide, ",%zu,%d", available ? cost : 0, available);
      sfit_buffer_print(&tall, "%zu,%zu,%zu,%s,%zu,%d,%d\n", trip, trip / 3, income, modes[k],
                        available ? cost : 0, available, k == pick);
    }
    sfit_buffer_add_text(&wide, "\n");
  }
  test_write("wide.csv", wide.bytes);
  test_write("long.csv", tall.bytes);
  sfit_buffer_free(&wide);
  sfit_buffer_free(&tall);
}

#define TWIN                                                                                       \
  ", available: av, cluster: id, where: income > 4}\n"                                             \
  "features: {columns: [cost, lc], derived: {lc: log(cost)}, per_candidate: income}\n"             \
  "structure: enumerate\nstandard_errors: clustered\n"

Test(wide, a_wide_file_and_its_long_twin_agree) {
  test_write("wide.yaml", "data: {train: wide.csv, chosen: pick, varying: cost" TWIN);
  test_write("long.yaml",
             "data: {train: long.csv, chosen: taken, group: trip, candidate: mode" TWIN);
  for (uint64_t seed = 0; seed < 2; seed++) {
    write_twins(seed);
    MUST_RUN("sfit run wide.yaml --output wide && sfit run long.yaml --output long");
    test_assert_alike("wide/weights.tsv", "long/weights.tsv", 1e-12);
    cr_assert_eq(test_count(test_read(test_path("wide/weights.tsv")), "\n"), 7);
    MUST_RUN("sfit predict wide/model.sfit wide.csv > wide.out && "
             "awk -F, 'NR > 1 {print $10 \",\" $11 \",\" $12 \",\" $13}' wide.out > a && "
             "sfit predict long/model.sfit long.csv --marginals | awk -F, 'NR > 1 {p = p \",\" $9; "
             "if ($8 == 1) m = $4; if ($4 == \"rail\") {print m p; m = p = \"\"}}' > b");
    ASSERT_HOLDS(test_read(test_path("wide.out")),
                 "av.rail,predicted,probability_bus,probability_car,probability_rail\n");
    cr_assert_eq(test_count(test_read(test_path("a")), "\n"), 120);
    ASSERT_TEXT(test_read(test_path("a")), test_read(test_path("b")));
  }
}

// Writes 60 rows of an id, four numbers and the last cell, and runs what `sfit new` makes of them.
static const char *guess_with(const char *flags, const char *header, const char *last) {
  test_write("a.csv", header);
  return MUST_RUN("awk -v OFS=, 'BEGIN {for (i = 1; i <= 60; i++) print int(i / 4), i * 7 %% 11, "
                  "i * 50 %% 130, i * 3 %% 7, i * i %% 170, %s}' >> a.csv && sfit new a.csv %s > "
                  "e.yaml && "
                  "sfit run e.yaml --quiet --threads 1 && sed 's/ *#.*//' e.yaml",
                  last, flags)
      .out;
}

static const char *guess(const char *header, const char *last) {
  return guess_with("", header, last);
}

Test(wide, sfit_new_tells_each_naming_from_a_table_of_classes) {
  const char *names = "(i % 3 ? \"bus\" : \"car\")";
  ASSERT_HOLDS(guess("id,cost.bus,cost.car,time_bus,time_car,pick\n", names),
               "chosen: pick\n  varying: [cost, time]\n  cluster: id\n");
  ASSERT_HOLDS(guess("id,fuel_cost_bus,fuel_cost_car,age,income,pick\n", names),
               "varying: [fuel_cost]\n");
  ASSERT_HOLDS(
      guess("id,bus_cost,bus_time,car_cost,car_time,pick\n", names),
      "    bus: {cost: bus_cost, time: bus_time}\n    car: {cost: car_cost, time: car_time}\n");
  ASSERT_HOLDS(guess("id,cost1,cost2,time1,time2,choice\n", "1 + i % 2"),
               "    2: {cost: cost2, time: time2}\n");
  ASSERT_HOLDS(guess("id,x_1,x_2,y_1,y_2,class\n", "1 + i % 2"), "label: class\n");
}

Test(wide, sfit_new_takes_codes_from_the_names_or_the_user_and_never_from_the_order) {
  const char *numbered = guess("id,cost_alt2,cost_alt1,time_alt2,time_alt1,choice\n", "i % 3");
  ASSERT_HOLDS(numbered, "    alt2: {code: 2, cost: cost_alt2, time: time_alt2}\n");
  ASSERT_HOLDS(numbered, "where: \"choice != 0\"\n");
  const char *header = "id,BUS_CO,BUS_TT,CAR_CO,CAR_TT,CHOICE\n";
  const char *coded = guess_with("--codes car=1,BUS=2", header, "i % 3");
  ASSERT_HOLDS(coded, "where: \"CHOICE != 0\"\n");
  ASSERT_HOLDS(coded, "    CAR: {code: 1, CO: CAR_CO, TT: CAR_TT}\n");
  MUST_FAIL(2, "a.csv:2: nothing in this file says which candidate", "sfit new a.csv");
  MUST_FAIL(2, "--codes 'BUS=1,CAR=2'", "sfit new a.csv");
  static const char *const unfit[] = {"BUS=1", "BUS=1,CAR=1", "BUS=1,CAR=3", "BUS=1,CAB=2"};
  for (size_t u = 0; u < SFIT_COUNT_OF(unfit); u++) {
    MUST_FAIL(2, "--codes does not fit", "sfit new a.csv --codes %s", unfit[u]);
  }
  MUST_FAIL(2, "'CAR' has no code", "sfit new a.csv --codes BUS=1,CAR");
  coded = guess_with("--codes BUS=70,CAR=0", header, "i % 2 * 70");
  ASSERT_HOLDS(coded, "    BUS: {code: 70, ");
  cr_assert_null(strstr(coded, "where"));
}
