// SPDX-License-Identifier: GPL-3.0-or-later
// Reading vectors, maps and lexicons, and what their macros give.
#include "tests/support/listing.h"

#define VECTORS "vectors: {v: file}, templates: ['U%vector[0,0,v]']"
#define MAP "maps: {m: file}, templates: ['U%map[0,0,m]']"
#define LEXICON "lexicons: {l: file}, templates: ['U%lexicon[0,0,l]']"
#define VECTOR(first, second) "[U%vector[0,0,v]#1:" first " U%vector[0,0,v]#2:" second "]"

Test(resources, vectors_read_alike_however_they_were_saved) {
  static const char *const files[] = {
      "él 0.5 -2\nÉl 3 4\nb 5 6\n",
      "4 2\nél 0.5 -2 \nÉl 3 4 \nb 5 6 \nb 7 8 \n",
      "\ufeffe\u0301l\t5e-1\t-2\r\n\r\n. . . 7 7\r\nÉl\t+3\t4.0\r\nb  5  6",
  };
  const char *wanted =
      "A A A A " VECTOR("3", "4") " " VECTOR("0.5", "-2") " [] " VECTOR("5", "6") "\n";
  for (size_t f = 0; f < sizeof files / sizeof *files; f++) {
    test_write("file", files[f]);
    ASSERT_LISTS(wanted, "format: conll", VECTORS, "Él A\nÉL A\nc A\nb A\n");
  }
  cr_assert_eq(test_shell("gzip file && mv file.gz file").status, 0);
  ASSERT_LISTS(wanted, "format: conll", VECTORS, "Él A\nÉL A\nc A\nb A\n");
}

Test(resources, maps_compose_and_mark_what_they_lack) {
  test_write("file", "the\t0110\nThe\t11\nnew york\t7\nthe\t0110\n");
  ASSERT_LISTS("A A A [U%value[%map[0,0,m]]:11 U11] [U%value[%map[0,0,m]]:110 U01] "
               "[U%value[%map[0,0,m]]:0 U_UNKNOWN]\n",
               "format: conll",
               "maps: {m: file}, templates: ['U%prefix[%map[0,0,m],2]', 'U%value[%map[0,0,m]]']",
               "The A\nTHE A\nowl A\n");
}

Test(resources, a_lexicon_takes_the_longest_entry_from_the_left) {
  test_write("file", "New York\nnew  york stock exchange\nYork stock\nRome\n");
  ASSERT_LISTS("A A A A [UB] [UI] [UI] [UI]\nA A A A [UB] [UI] [UO] [UB]\nA A [UO] [UO]\n",
               "format: conll", LEXICON,
               "New A\nYork A\nStock A\nExchange A\n\nNew A\nYork A\nstock A\nRome A\n\n"
               "rome A\nNew A\n");
}

Test(resources, the_preset_reads_each_and_one_that_nothing_reads_is_pointed_out) {
  test_write("file", "a 2\n");
  const char *listed =
      test_listing(TEST_FILES("format: csv, label: y, group: g",
                              "tokens: w, vectors: {v: file}, maps: {m: file}, lexicons: {l: file}",
                              "g,w,y\n1,a,A\n1,2,B\n"));
  ASSERT_HOLDS(listed, " Uvector-1.v:%vector[-1,1,v]#1:2]");
  ASSERT_HOLDS(listed, " Umap-1.m:2 Umap.m:_UNKNOWN Umap+1.m:_B+1 ");
  ASSERT_HOLDS(listed, " Ulexicon.l:B Ulexicon+1.l:I ");
  ASSERT_HOLDS(test_listing(TEST_FILES("format: conll", "maps: {m: file}, templates: [U]", "a A")),
               "warning: file: no template reads features.maps.m");
}

Test(resources, faults_are_placed) {
  static const char *const cases[][3] = {
      {VECTORS, "a 1 2\nb 1\n", "file:2: this line has 1 fields after its word, but line 1 sets 2"},
      {VECTORS, "a 1 2\n\nb 1 2 3\n", "file:3: this line has 3 fields"},
      {VECTORS, "a 1 2\nb 1 x 3 4\n", "file:2:5: 'x' is not a number"},
      {VECTORS, "a 1 2\nb nan 2\n", "file:2:3: 'nan' is not a number"},
      {VECTORS, "a 0,5 2\n", "file:1:3: '0,5' is not a number"},
      {VECTORS, "a 1e39\n", "file:1:3: '1e39' is not a number"},
      {VECTORS, "3 2\na 1 2\n", "file:1: this line announces 3 words, but 1 follow"},
      {VECTORS, "1 99999\n", "file:1: these vectors have 99999 dimensions"},
      {VECTORS, "a\n", "file:1: this line has no vector"},
      {VECTORS, "1 1\na \xff\n", "file:2:3: this is not UTF-8 text; save the file"},
      {MAP, "a 1\nb\n", "file:2: a map has two columns, and this line has one"},
      {MAP, "0110\ta\t12\n", "file:1: a map has two columns, and this line has more"},
      {MAP, "a 1\na 2\n", "file:2: 'a' has the entry '1' already"},
      {MAP, "\"a\"\t\"1\"\n", "file:1: the columns are in quotes"},
      {LEXICON, "Rome\tLOC\n", "file:1: a lexicon has one column"},
      {LEXICON, " \n", "file: this file holds no words"},
  };
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    test_write("file", cases[c][1]);
    ASSERT_REFUSES(cases[c][2], "format: conll", cases[c][0], "a A\n");
  }
  static const char *const settings[][2] = {
      {"vectors: file", "write it as {mine: file}"},
      {"maps: {a.b: file}", "'a.b' cannot be a name"},
      {"maps: {a: [file]}", "features.maps.a needs the path of one file"},
      {"vectors: {v: file}, templates: ['U%x[0,0]%vector[0,0,v]']", "its template's only macro"},
      {"vectors: {v: file}, templates: ['U%vector[0,0,v]%x[0,0]']", "its template's only macro"},
      {"vectors: {v: file}, templates: ['U%vector[0,1,v]']", "which is the label"},
  };
  for (size_t s = 0; s < sizeof settings / sizeof *settings; s++) {
    ASSERT_HOLDS(test_listing(TEST_FILES("format: conll", settings[s][0], "a A\n")),
                 settings[s][1]);
  }
  ASSERT_HOLDS(test_listing(TEST_FILES("format: crfsuite", "maps: {m: file}", "A\tx\n")),
               "features.maps has no meaning for the crfsuite format");
}
