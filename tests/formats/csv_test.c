// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/memory.h"
#include "tests/support/listing.h"

#define CLASSES "format: csv, label: y"
#define PLAIN "bias: false"
#define HUE "categorical: hue, bias: false"
#define CHOICE "format: csv, group: trip, candidate: mode, chosen: taken"

Test(csv, a_spreadsheet_may_dress_a_table_in_many_ways) {
  static const char *const texts[] = {
      "x,hue,y\n-1.5,dark red,a\n2,blue,b\n",
      "x;hue;y\n-1.5;dark red;a\n2;blue;b\n",
      "x\thue\ty\n-1.5\tdark red\ta\n2\tblue\tb\n",
      "x|hue|y\n-1.5|dark red|a\n2|blue|b\n",
      "sep=;\nx;hue;y\n-1.5;dark red;a\n2;blue;b\n",
      "\"x\",\"hue\",\"y\"\n\"-1.5\",\"dark red\",\"a\"\n\"2\", \"blue\" ,\"b\"\n",
      "x , hue , Y\n -15e-1 , dark red\u00a0, a\n+2.0, blue, b\n",
      ("Survey of 12\" pipes,,\n\"Made by\nus\",today\n,,\nx,hue,y\n\u22121.5,dark "
       "red,a\n,,\n\n2,blue,b\n,,\n"),
      "x,hue,y,\n-1.5,dark red,a,\n2,blue,b,,\n",
      ",x,hue,y\n0,-1.5,dark red,a\n1,2,blue,b\n",
      "y,x,hue\na,-1.5,dark red\ny,x,hue\nb,2,blue\n",
  };
  for (size_t t = 0; t < SFIT_COUNT_OF(texts); t++) {
    ASSERT_LISTS("a [x:-1.5 hue=dark red]\nb [x:2 hue=blue]\n", CLASSES, HUE, texts[t]);
  }
}

Test(csv, quoted_cells_hold_separators_quotes_and_line_ends) {
  const char *text = "\"wind\nspeed\",hue,y\n2,\"a,\"\"b\"\"\r\n\r\nc\",\"p,q\"\n";
  ASSERT_LISTS("p,q [wind\nspeed:2 hue=a,\"b\"\n\nc]\n", CLASSES, HUE, text);
  ASSERT_TEXT(test_written(TEST_FILES(CLASSES, HUE, text)),
              "\"wind\nspeed\",hue,y,predicted\n2,\"a,\"\"b\"\"\n\nc\",\"p,q\",\"p,q\"\n");
}

Test(csv, bare_quotes_need_their_key) {
  const char *tokens = "hue\ty\nsaid\ta\n\"\tb\nhello\ta\n\"\tb\n";
  ASSERT_REFUSES("train:3: a quote here makes one cell of lines that look like rows", CLASSES, HUE,
                 tokens);
  ASSERT_LISTS("a [hue=said]\nb [hue=\"]\na [hue=hello]\nb [hue=\"]\n", CLASSES ", quote: none",
               HUE, tokens);
  ASSERT_LISTS("a [hue=said]\nb [hue=b\nhello\ta]\n", CLASSES ", quote: '\"'", HUE, tokens);
  ASSERT_HOLDS(test_listing(TEST_FILES(CLASSES, HUE, "hue\ty\n\"Oh\" he said\ta\n")), "data.quote");
  ASSERT_TEXT(test_written(TEST_FILES(CLASSES ", quote: \"'\"", HUE, "hue,y\n5\",'p,q'\n")),
              "hue,y,predicted\n5\",'p,q','p,q'\n");
}

Test(csv, row_names_without_a_heading_need_their_key) {
  const char *text = "\"x\",\"y\"\n\"1\",1.5,\"u\"\n\"2\",2.5,\"v\"\n";
  ASSERT_REFUSES("train:2: this row has 3 cells, but line 1 has 2; set data.row_names", CLASSES,
                 PLAIN, text);
  ASSERT_LISTS("u [x:1.5]\nv [x:2.5]\n", CLASSES ", row_names: true", PLAIN, text);
  ASSERT_LISTS("? [x:4]\n", CLASSES ", row_names: true", PLAIN, text, "x\n4\n");
  ASSERT_REFUSES("train:2:2: 'z' in column 'x'", CLASSES ", row_names: true", PLAIN,
                 "x,y\n1,z,u\n");
}

Test(csv, a_decimal_comma_is_read_when_declared) {
  ASSERT_LISTS("a [x:1.5]\n", CLASSES ", decimal: ','", PLAIN, "x;y\n1,5;a\n");
  ASSERT_LISTS("a [0:1.5 1:2.5]\n", "format: csv, header: false, label: 2, decimal: ','", PLAIN,
               "1,5;2,5;a\n");
  ASSERT_REFUSES("train:2:1: '1.200' in column 'x' is not a number; data.decimal is",
                 CLASSES ", decimal: ','", PLAIN, "x;y\n1.200;a\n");
}

Test(csv, a_file_to_predict_is_told_to_use_the_decimal_mark_of_the_model) {
  ASSERT_HOLDS(
      test_listing(TEST_FILES(CLASSES ", decimal: ','", PLAIN, "x;y\n1,5;a\n", "x\n2.5\n")),
      "other:2:1: '2.5' in column 'x' is not a number; data.decimal is \",\", so write a decimal "
      "comma");
  ASSERT_HOLDS(test_listing(TEST_FILES(CLASSES, PLAIN, "x,y\n1.5,a\n", "n;x\n1;2,5\n")),
               "other:2:2: '2,5' in column 'x' is not a number; if that is a decimal comma, write "
               "a point");
}

Test(csv, a_file_to_predict_is_not_told_to_change_the_features) {
  const char *listing = test_listing(TEST_FILES(CLASSES, PLAIN, "x,y\n1,a\n", "x\n$2\n"));
  ASSERT_HOLDS(listing, "error: other:2:1: '$2' in column 'x' is not a number");
  cr_assert_null(strstr(listing, "features."));
}

Test(csv, faults_are_placed) {
  static const char *const cases[][2] = {
      {"x;y\n1,5;a\n",
       "train:2:1: '1,5' in column 'x' is not a number; if that is a decimal comma"},
      {"y,x\na,\n", "train:2:2: the number in column 'x' is missing"},
      {"x,y\nNA,a\n", "train:2:1: the number in column 'x' is missing"},
      {"x,y\n1e999,a\n",
       "train:2:1: '1e999' in column 'x' is not a number; numbers must be finite"},
      {"x,y\nred,a\n",
       "train:2:1: 'red' in column 'x' is not a number; write a plain number such as"},
      {"x,y\n2,a\nyes,a\n", "train:3:1: column 'x' mixes numbers with words"},
      {"x,y\n1,a\n2\n", "train:3: this row has 1 cell, but line 1 has 2"},
      {"x,y\n1,5,a\n", "train:2: this row has 3 cells, but line 1 has 2"},
      {"x,y\n1,\n", "train:2: the label is missing"},
      {"x,y\n1,a\"b\n", "train:2:2: a quote is out of place"},
      {"x,y\n1,\"a\n2,b\n", "train:2:2: the quote that opens this cell is never closed"},
      {"\"x,y\n1,a\n", "train:1: the quotes of the first row do not pair up"},
      {"x,x,y\n1,2,a\n", "train:1: two columns are named 'x'"},
      {"x,z\n1,a\n", "settings: train has no column 'y'"},
      {"x,y\n", "train: this file holds no examples"},
  };
  for (size_t c = 0; c < SFIT_COUNT_OF(cases); c++) {
    ASSERT_REFUSES(cases[c][1], CLASSES, PLAIN, cases[c][0]);
  }
}

Test(csv, columns_without_a_header_are_numbered) {
  const char *data = "format: csv, header: false, label: 0";
  ASSERT_LISTS("a [2:6 3:7]\n", data, "columns: [2..3], " PLAIN, "a,5,6,7\n");
  ASSERT_LISTS("? [1:8 2:9]\n", data, PLAIN, "a,5,6\n", "8,9\n");
  ASSERT_REFUSES("other:1: this row has 4 cells", data, PLAIN, "a,5,6\n", "1,2,3,4\n");
}

Test(csv, a_row_of_numbers_does_not_pass_for_the_header) {
  ASSERT_REFUSES("train:2: this row holds numbers", "format: csv, label: 2", PLAIN,
                 "5.1,3.5,0\n2,3.1,1\n4,4,1\n");
  ASSERT_LISTS("1 [0:4 1:5]\n", "format: csv, label: 2", PLAIN, "0,1,2\n4,5,1\n");
  ASSERT_LISTS("1 [2010:4]\n", "format: csv, label: 2020", PLAIN, "2010,2020\n4,1\n");
}

Test(csv, the_rows_of_a_group_need_not_be_adjacent) {
  const char *text = "g,w,x,y\n1,2,3,a\n2,1,4,b\n1.0,2,5,b\n";
  ASSERT_LISTS("a b *2 [x:3] [x:5]\nb [x:4]\n", CLASSES ", group: g, weight: w", PLAIN, text);
  ASSERT_TEXT(test_written(TEST_FILES(CLASSES ", group: g, weight: w", PLAIN, text)),
              "g,w,x,y,predicted\n1,2,3,a,a\n2,1,4,b,b\n1.0,2,5,b,b\n");
}

Test(csv, a_label_set_takes_every_spelling_of_a_bit) {
  const char *data = "format: csv, label_set: [b, a], unknown: ''";
  ASSERT_LISTS("0 1 [(bias)]\n0 1 [(bias)]\n? 1 [(bias)]\n", data, "",
               "a,b\n1.0,No\nTRUE,0\nyes,\n");
  ASSERT_REFUSES("train:2:2: '2' in column 'b' is not 0 or 1", data, "", "a,b\n1,2\n");
}

Test(csv, a_file_to_predict_is_matched_by_name) {
  const char *train = "x,hue,y\n1,red,a\n";
  ASSERT_LISTS(
      "warning: other:3: the model has no weight for 'teal' in column 'hue', so such values "
      "add nothing, as a base level does; check how the training file spells it\n"
      "? [x:2 hue=red]\n? [x:3]\n",
      CLASSES, HUE, train, "note;Hue;X\nhi;red;2\nho;teal;3\n");
  ASSERT_LISTS("? [x:2 hue=red]\nnew [x:3 hue=red]\n", CLASSES, HUE, train,
               "y,hue,x\n,red,2\nnew,red,3\n");
  ASSERT_REFUSES("other:1: the column 'x' of the training file is missing", CLASSES, HUE, train,
                 "hue,y\nred,a\n");
}

Test(csv, a_value_that_a_program_respelt_stays_one_value) {
  ASSERT_LISTS("True [hue=1]\nTrue [hue=1]\n", CLASSES, HUE, "hue,y\n1,True\n1.0,TRUE\n");
  ASSERT_LISTS("-1.0 [hue=false]\n", CLASSES, HUE, "hue,y\nfalse,-1.0\n", "hue,y\nFALSE,-1\n");
  ASSERT_LISTS("1.1 [hue=7]\n1.10 [hue=007]\n", CLASSES, HUE, "hue,y\n7,1.1\n007,1.10\n");
  ASSERT_LISTS("0 [] [(bias):2]\n1 [] [(bias):2]\n", CHOICE, "",
               "trip,mode,taken\n1,1,1\n1,2,0\n2,1.0,0\n2,2.0,1\n");
}

Test(csv, a_category_that_looks_like_a_slip_gets_a_warning) {
  static const char *const slips[] = {"RED", "red.", "ｒｅｄ"};
  for (size_t s = 0; s < SFIT_COUNT_OF(slips); s++) {
    ASSERT_HOLDS(
        test_listing(
            TEST_FILES(CLASSES, HUE, "hue,y\nred,a\n", test_format("hue\n%s\n", slips[s]))),
        test_format("warning: other:2: 'hue=%s' is read as different from 'hue=red'", slips[s]));
  }
}

Test(choices, columns_are_crossed_with_candidates) {
  const char *text =
      "trip,mode,taken,open,fare,income\n1,bus,0,1,2,9\n2,car,1,1,5,8\n1,car,1,1,3,9\n"
      "2,bus,0,0,,\n";
  ASSERT_LISTS("1 [fare:2] [(bias):car fare:3 income:car:9]\n0 [(bias):car fare:5 income:car:8]\n",
               CHOICE ", available: open", "per_candidate: income", text);
  ASSERT_LISTS("1 [(bias):bus fare:bus:2 income:bus:9] [fare:car:3]\n0 [fare:car:5]\n",
               CHOICE ", available: open",
               "per_candidate: [fare, {column: income, only: [bus]}], reference: car", text);
  ASSERT_LISTS("warning: other:2: the candidate 'tram' is not in the training data, so it has no "
               "constant and no weights of its own; check its name\n? [fare:4] [(bias):car fare:6 "
               "income:car:7]\n",
               CHOICE ", available: open", "per_candidate: income", text,
               "income,fare,open,mode,trip\n7,4,1,tram,a\n7,6,1,car,a\n");
}

Test(choices, a_candidate_with_a_missing_number_may_not_have_been_available) {
  const char *text = "trip,mode,taken,fare\n1,bus,1,2\n1,car,0,\n";
  ASSERT_REFUSES("train:3:4: the number in column 'fare' is missing; if 'car' could not be chosen "
                 "here, say so with data.available; else fill it in",
                 CHOICE, "", text);
  ASSERT_REFUSES("train:3:4: the number in column 'fare' is missing; if this candidate could not",
                 "format: csv, group: trip, chosen: taken", "ignore: mode", text);
  const char *wide = "fare_bus,fare_car,c\n2,,bus\n3,4,car\n";
  ASSERT_REFUSES("train:2:2: the number in column 'fare' is missing; if 'car' could not be chosen "
                 "here, say so with data.available, or `available` in data.candidates",
                 "format: csv, chosen: c, varying: [fare]", "", wide);
  ASSERT_LISTS("0 [fare:2]\n1 [fare:3] [fare:4]\n",
               "format: csv, chosen: c, candidates: {bus: {fare: fare_bus}, "
               "car: {fare: fare_car, available: 'fare_car != \"\"'}}",
               PLAIN, wide);
}

Test(choices, each_set_has_one_chosen_and_available_candidate) {
  ASSERT_REFUSES("train:2: group '1' has no chosen candidate", CHOICE, "",
                 "trip,mode,taken\n1,a,0\n1,b,0\n");
  ASSERT_REFUSES("train:3: group '1' has its chosen candidate on line 2", CHOICE, "",
                 "trip,mode,taken\n1,a,1\n1,b,1\n");
  ASSERT_REFUSES("train:3: this candidate is chosen, but not available", CHOICE ", available: open",
                 "", "trip,mode,taken,open\n1,a,0,1\n1,b,1,0\n");
  ASSERT_REFUSES("settings: no candidate is named 'buss'; did you mean 'bus'?", CHOICE,
                 "reference: buss", "trip,mode,taken\n1,bus,1\n");
}

Test(csv, a_tab_separates_whatever_else_the_first_row_holds) {
  const char *data = "format: csv, header: false, label: 0";
  const char *features = "categorical: 1, " PLAIN;
  ASSERT_LISTS("a [1=so, so; b, c|d|e]\nb [1=no]\n", data, features,
               "a\tso, so; b, c|d|e\nb\tno\n");
  ASSERT_LISTS("a [1=p, q]\nb [1=r, s]\n", data, features, "a\tp, q\nb\tr, s\n");
  ASSERT_LISTS("a [1=p]\n", data, features, "a,\tp\n");
  ASSERT_LISTS("a [1=p\tq]\n", data, features, "a,\"p\tq\"\n");
}

Test(csv, a_title_may_stand_above_a_table_with_no_header) {
  const char *data = "format: csv, header: false, label: 2";
  const char *train = "Sizes\n\n1,2,a\n";
  ASSERT_LISTS("a [0 1:2]\n", data, PLAIN, train);
  ASSERT_REFUSES("train:1: only the first cell", data, PLAIN, "Sizes,,\n1,2,a\n");
  ASSERT_LISTS("b [0:3 1:4]\n", data, PLAIN, train, "Other sizes\n3,4,b\n");
  ASSERT_LISTS("b [0:3 1:4]\n", "format: csv, header: false, label: 2, delimiter: ','", PLAIN,
               train, "|a remark\n3,4,b\n");
  ASSERT_TEXT(test_written(TEST_FILES(data, PLAIN, train, "3\n3,4\n")), "3,\n3,4,?\n");
  ASSERT_REFUSES("other:1: this row has 1 cell, and so have those after it", data, PLAIN, train,
                 "3\n4\n");
  ASSERT_LISTS("? [0:3]\n? [0:4]\n", "format: csv, header: false, label: 1", PLAIN, "1,a\n",
               "3\n4\n");
}

Test(csv, a_line_that_is_no_data_is_named_in_the_cure) {
  ASSERT_HOLDS(test_listing(TEST_FILES(CLASSES, PLAIN, "x,y\nmm,kind\n1,a\n")), "a row of units");
  ASSERT_HOLDS(test_listing(TEST_FILES("format: csv, header: false, label: 0", "categorical: 1",
                                       "Sizes, by kind\n1,2,3,a\n")),
               "is a title");
  const char *listing =
      test_listing(TEST_FILES(CLASSES, HUE, "hue,y\nred,a\n", "hue\nred, dark\n"));
  ASSERT_HOLDS(listing, "in quotes");
  cr_assert_null(strstr(listing, "row_names"));
}

Test(csv, with_no_header_a_file_to_predict_keeps_its_columns) {
  const char *data = "format: csv, header: false, label: 0";
  ASSERT_LISTS("7 [1:2 2=]\n", data, "categorical: 2, " PLAIN, "7,1,p\n8,1,\n", "7,2,\n");
  ASSERT_REFUSES("train:2: this row has 3 cells, but line 1 has 2; the first line's last cells",
                 data, PLAIN, "7,1,\n8,2,3\n");
  ASSERT_LISTS("? [1:7 2:2]\n", data, PLAIN, "7,1,3,\n", "7,2,\n");
  ASSERT_LISTS("? [1=well 1=no]\n", data, "text: 1, " PLAIN, "a\twell no\n", "well, no\n");
  ASSERT_REFUSES("other:1:1: 'well' stands where the label does", data, "text: 1", "a,well no\n",
                 "well, no\n");
  ASSERT_LISTS("a [1=no]\n", data, "text: 1, " PLAIN, "a,well no\n", "a, no\n");
}

Test(csv, a_file_to_predict_that_lacks_an_input_is_not_taken_to_lack_its_labels) {
  const char *last = "format: csv, header: false";
  const char *train = "5,2.5,0\n6,3.5,1\n";
  const char *refusal = "other:1: this file has one column less than the training file, but column";
  ASSERT_REFUSES(test_format("%s 1", refusal), last, PLAIN, train, "5,0\n6,1\n7,1\n");
  ASSERT_REFUSES(test_format("%s 0", refusal), "format: csv, header: false, label: 0", PLAIN,
                 "0,5,2.5\n1,6,3.5\n", "0,5\n1,6\n1,7\n");
  ASSERT_REFUSES(refusal, last, "categorical: 1", "5,p,a\n6,q,b\n", "5,a\n6,a\n7,a\n");
  ASSERT_REFUSES(refusal, "format: conll", "", "owl N B\nsang V O\n", "a B\nb O\n\nc O\n");
  // An input that is held at one value, too few rows to tell, and an input with the labels' values.
  ASSERT_LISTS("? [0:5 1]\n? [0:6 1]\n? [0:7 1]\n", last, PLAIN, train, "5,1\n6,1\n7,1\n");
  ASSERT_LISTS("? [0:5 1:0]\n? [0:6 1]\n", last, PLAIN, train, "5,0\n6,1\n");
  ASSERT_LISTS("? [0:5 1:0]\n? [0:6 1]\n? [0:7 1]\n", last, PLAIN, "5,1,0\n6,0,1\n",
               "5,0\n6,1\n7,1\n");
}

Test(csv, a_change_may_not_give_a_derived_category_a_new_level) {
  const char *features = "derived: {half: x / 2, band: half > 2, odd: z}, categorical: [band, odd]";
  const test_files files = {CLASSES, features, "x,z,y\n1,1,a\n3,1,b\n", "x,z\n1,2\n"};
  ASSERT_HOLDS(test_changed(files, "x: 10"),
               "error: other:2: 'band' is a category, and the model has not met its changed value");
  cr_assert_null(strstr(test_changed(files, "x: 2"), "error"));
  const char *text = "B,C,c\n1,2,bus\n";
  const test_files wide = {"format: csv, chosen: c, candidates: {bus: {t: B}, car: {t: C}}",
                           "derived: {long: t > 5}, categorical: long", text, text};
  ASSERT_HOLDS(test_changed(wide, "C: 9"), "'long' is a category");
}
