// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/base/buffer.h"
#include "core/base/random.h"
#include "tests/support/listing.h"

#define LINE(id, form, upos, head)                                                                 \
  id "\t" form "\tLEMMA\t" upos "\tXPOS\tFEATS\t" head "\tREL\tDEPS\t_\n"

Test(templates, offsets_past_the_ends_give_boundary_marks) {
  ASSERT_LISTS("A B [U:_B-2/t/_B+1 5%] [U:_B-1/u/_B+2 5%]\n", "format: conll",
               "templates: ['U:%x[-2,0]/%x[0,1]/%x[+2, 0] 5%']", "a t A\nb u B\n");
}

Test(templates, b_lines_start_at_the_second_item_and_a_bare_one_adds_nothing) {
  test_write("lines", "# steps\r\n\r\nU\r\nB\r\nB:%x[-1,0]%x[0,0]");
  ASSERT_LISTS("A B A [U] [U] [U] [B:ab] [B:bc]\nA [U]\n", "format: conll", "templates: lines",
               "a A\nb B\nc A\n\nd A\n");
}

Test(templates, views_count_characters) {
  ASSERT_LISTS("A [Uéric's-42 UXx'x-d UÉr U-42]\nB [U東京 Ux U東京 U東京]\n", "format: conll",
               "templates: ['U%lower[0,0]', 'U%shape[0,0]', 'U%prefix[0,0,2]', 'U%suffix[0,0,3]']",
               "Éric's-42 A\n\n東京 B\n");
}

// Enough words that the ids of the widest template no longer fit one key, and a sequence of several
// blocks.
Test(templates, expansion_equals_pasting_strings) {
  enum { ITEMS = 700, REACH = 4 };
  const char *words[REACH + ITEMS + REACH];
  sfit_random random = sfit_random_start(1, 0);
  sfit_buffer train = {0};
  sfit_buffer wanted = {0};
  for (size_t i = 0; i < REACH; i++) {
    words[i] = test_format("_B-%zu", REACH - i);
    words[REACH + ITEMS + i] = test_format("_B+%zu", i + 1);
  }
  for (size_t i = 0; i < ITEMS; i++) {
    words[REACH + i] =
        test_format("w%zu", (size_t)sfit_random_below(&random, i % 2 == 0 ? 3 : 900));
    sfit_buffer_print(&train, "%s A\n", words[REACH + i]);
    sfit_buffer_add_text(&wanted, i == 0 ? "A" : " A");
  }
  for (const char **w = words + REACH; w < words + REACH + ITEMS; w++) {
    sfit_buffer_print(&wanted, " [U1%s U2%s/%s U9%s%s%s%s%s%s%s%s%s]", w[-1], w[0], w[2], w[-4],
                      w[-3], w[-2], w[-1], w[0], w[1], w[2], w[3], w[4]);
  }
  sfit_buffer_add_text(&wanted, "\n");
  const char *features =
      "templates: ['U1%x[-1,0]', 'U2%x[0,0]/%x[2,0]', 'U9%x[-4,0]%x[-3,0]%x[-2,0]"
      "%x[-1,0]%x[0,0]%x[1,0]%x[2,0]%x[3,0]%x[4,0]']";
  ASSERT_LISTS(wanted.bytes, "format: conll", features, train.bytes);
  ASSERT_LISTS(wanted.bytes, "format: conll", features, train.bytes, train.bytes);
  sfit_buffer_free(&train);
  sfit_buffer_free(&wanted);
}

enum { FAMILY_REACH = 9, MOST_WORDS = 300 };

// Appends a sequence of random words, some of which differ in a single byte, and its listing.
static void add_family_sequence(sfit_random *random, size_t items, sfit_buffer *train,
                                sfit_buffer *wanted) {
  const char *words[FAMILY_REACH + MOST_WORDS + FAMILY_REACH];
  for (size_t i = 0; i < FAMILY_REACH; i++) {
    words[i] = test_format("_B-%zu", FAMILY_REACH - i);
    words[FAMILY_REACH + items + i] = test_format("_B+%zu", i + 1);
  }
  const char **first = words + FAMILY_REACH;
  for (size_t i = 0; i < items; i++) {
    char word[] = "aaaaaaaaa";
    word[sfit_random_below(random, 9)] = 'b';
    first[i] = test_format("%.*s", 1 + (int)sfit_random_below(random, 9), word);
    sfit_buffer_print(train, "%s A\n", first[i]);
    sfit_buffer_add_text(wanted, i == 0 ? "A" : " A");
  }
  for (const char **w = first; w < first + items; w++) {
    sfit_buffer_print(wanted, " [U0%s/%s U1%s U2%s/%s U3%s/%s U4%s U5%s/%s U6%s]", w[0], w[1], w[2],
                      w[-9], w[-8], w[0], w[2], w[-1], w[8], w[9], first[0]);
  }
  for (const char **w = first + 1; w < first + items; w++) {
    sfit_buffer_print(wanted, " [B%s/%s]", w[-1], w[0]);
  }
  sfit_buffer_add_text(train, "\n");
  sfit_buffer_add_text(wanted, "\n");
}

Test(templates, those_that_read_the_same_words_at_other_offsets_stay_apart) {
  sfit_random random = sfit_random_start(2, 0);
  sfit_buffer train = {0};
  sfit_buffer wanted = {0};
  for (size_t s = 0; s < 40; s++) {
    add_family_sequence(&random, s == 20 ? MOST_WORDS : 1 + s % 13, &train, &wanted);
  }
  const char *features = "templates: ['U0%x[0,0]/%x[1,0]', 'U1%x[2,0]', 'U2%x[-9,0]/%x[-8,0]', "
                         "'B%x[-1,0]/%x[0,0]', 'U3%x[0,0]/%x[2,0]', 'U4%x[-1,0]', "
                         "'U5%x[8,0]/%x[9,0]', 'U6%x[@1,0]']";
  ASSERT_LISTS(wanted.bytes, "format: conll", features, train.bytes);
  ASSERT_LISTS(wanted.bytes, "format: conll", features, train.bytes, train.bytes);
  sfit_buffer_free(&train);
  sfit_buffer_free(&wanted);
}

// The rows are each dependent's heads in turn, from the root on.
Test(templates, arcs_read_head_dependent_and_what_lies_between) {
  ASSERT_LISTS("2 0 2 [A_ROOT>a/root] [] [Ab>a/+1] [Ac>a/+2 AV,right]"
               " [A_ROOT>b/root] [Aa>b/-1] [] [Ac>b/+1]"
               " [A_ROOT>c/root] [Aa>c/-2 AV,left] [Ab>c/-1] []\n",
               "format: conllu, label: head",
               "templates: ['A%head.x[0,1]>%x[0,1]/%distance[]', 'A%between[3],%direction[]']",
               LINE("1", "a", "N", "2") LINE("2", "b", "V", "0") LINE("3", "c", "N", "2"));
}

static const char *expand(const char *lines, const char *train) {
  test_write("lines", lines);
  return test_listing(TEST_FILES("format: conll", "templates: lines", train));
}

Test(templates, macros_compose) {
  ASSERT_TEXT(expand("U%lower[%suffix[0,0,2]]\nU%prefix[ %shape[1,0] , 2]\nU%x[%x[0,0]]\n",
                     "CAFÉ A\nMcCoy B\n"),
              "A B [Ufé UXx UCAFÉ] [Uoy U_B+1 UMcCoy]\n");
}

Test(templates, values_are_numbers_and_may_be_crossed_with_words) {
  ASSERT_TEXT(expand("U\nU%value[-1,1]\nU%x[0,0]%value[0,1]\nB%value[0,1]\n", "a 0.5 A\nb -2 B\n"),
              "A B [U%value[-1,1]:0 Ua%value[0,1]:0.5 U] [U%value[-1,1]:0.5 Ub%value[0,1]:-2 U] "
              "[B%value[0,1]:-2]\n");
}

Test(templates, regular_expressions_are_pcre2s_and_count_characters) {
  ASSERT_TEXT(expand("U%test[0,0,\"^(\\d+|x)[0,1]$\"]\nU%match[0,0,\"\\w{2}\"] # two\n",
                     "421 A\n-éñe B\n. B\n"),
              "A B B [Utrue U42] [Ufalse Uéñ] [Ufalse U]\n");
  ASSERT_HOLDS(expand("U%test[0,0,\"^(a+)+$\"]", "a A\naaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab A\n"),
               "error: train:2: the regular expression \"^(a+)+$\" gave up");
}

Test(templates, wapitis_lines_keep_their_meaning) {
  ASSERT_TEXT(expand("*\n*:w d=%X[ 0,0] # both\nb\nu:%x[@1,0]#%x[@-1,0]#%x[@3,0]\n", "Á A\nB B\n"),
              "A B [* *:w d=á u:Á#B#_B+1] [* *:w d=b u:Á#B#_B+1] [*:w d=b]\n");
  static const char *const cases[][3] = {
      {"%t[0,0,\"^\\u\\l*$\"]", "Ñu", "true"},   {"%t[0,0,\"^\\u*$\"]", "Ñu", "false"},
      {"%m[0,0,\"\\p\\P\"]", "a$$b", "$b"},      {"%m[0,0,\"\\a\\d\\W\"]", "a1b2_", "b2_"},
      {"%M[0,0,\".?.?$\"]", "CAFÉ", "fé"},       {"%m[0,0,\"a.*b\"]", "a1b2b", "a1b"},
      {"%m[0,0,\"a$^\\\"\"]", "a$^\"", "a$^\""}, {"%m[0,0,\"\\b\\.\"]", "ab.", "b."},
      {"%m[-1,0,\".?.?.?$\"]", "a", "x-1"},      {"%T[1,0,\"\\u\"]", "a", "false"},
  };
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    ASSERT_TEXT(expand(test_format("U%s", cases[c][0]), test_format("%s A\n", cases[c][1])),
                test_format("A [U%s]\n", cases[c][2]));
  }
  const char *plus = expand("U%t[0,0,\"\\d+\"]", "12 A\n1+ A\n");
  ASSERT_HOLDS(plus, "+ stands for itself");
  ASSERT_HOLDS(plus, "A A [Ufalse] [Utrue]\n");
}

Test(templates, faults_are_placed) {
  static const char *const cases[][2] = {
      {"U\nU:%x[0,2]", "lines:2:3: this template reads column 2, which is the label"},
      {"U:%x[0,3]", "lines:1:3: this template reads column 3, which is not there"},
      {"U:%x[0,-1]", "lines:1:3: this template reads column -1, which is not there"},
      {" U:%x[0]", "lines:1:4: this macro is malformed; write it as %x[row,column]"},
      {"U:%upper[0,0]", "lines:1:3: there is no macro %upper"},
      {"U:%head.x[0,0]", "lines:1:3: %head.x is for the A templates"},
      {"U:%x[101,0]", "lines:1:3: this template looks 101 items away"},
      {"U:%prefix[0,0,0]", "lines:1:3: an affix cannot have 0 characters"},
      {"X:%x[0,0]", "lines:1:1: a template starts with U"},
      {"U:%lower[%x[0,2]]", "lines:1:3: this template reads column 2, which is the label"},
      {"U:%value[0,2]", "lines:1:3: this template reads column 2, which is the label"},
      {"U:%prefix[%x[0,0]]", "lines:1:3: this macro is malformed; write it as %prefix["},
      {"U:%lower[%value[0,0]]", "lines:1:3: %lower cannot take this macro"},
      {"U:%t[0,0,\"a]", "lines:1:3: this macro is malformed"},
      {"U:%t[0,0,\"a**\"]", "lines:1:3: in \"a**\", a * or ? follows no character"},
      {"U:%test[0,0,\"(a\"]", "lines:1:3: \"(a\" is no regular expression: missing closing"},
      {"U:%map[0,0,brown]", "lines:1:3: features.maps has no 'brown'"},
      {"U:%value[0,0]%value[0,1]", "lines:1:14: a template takes one %value"},
      {"U:%value[0,1]", "train:1: %value gets 't' from column 1, which is not a number"},
      {"# none\n", "lines: this file holds no templates"},
  };
  for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
    test_write("lines", cases[c][0]);
    ASSERT_REFUSES(cases[c][1], "format: conll", "templates: lines", "a t A\n");
  }
}

Test(presets, words_is_the_default_and_adds_to_templates) {
  const char *alone = test_listing(TEST_FILES("format: conll", "", "Owls NNS GOLD\n"));
  ASSERT_HOLDS(alone, "[Ubias Uword:Owls Ulower:owls ");
  ASSERT_HOLDS(alone, " Usuffix3:wls ");
  ASSERT_HOLDS(alone, " Ushape:Xx ");
  ASSERT_HOLDS(alone, " Utags1+1:NNS/_B+1]");
  ASSERT_LISTS(test_format("GOLD [Umine %s", strchr(alone, '[') + 1), "format: conll",
               "templates: [Umine], preset: words", "Owls NNS GOLD\n");
  ASSERT_REFUSES("settings: the preset 'arcs' does not fit a sequence", "format: conll",
                 "preset: arcs", "a A\n");
}

Test(presets, never_read_what_was_annotated_with_the_label) {
  const char *text = LINE("1", "a", "TAG", "2") LINE("2", "b", "TAG", "0");
  const char *tags = strchr(test_listing(TEST_FILES("format: conllu", "", text)), '[');
  const char *arcs = strchr(test_listing(TEST_FILES("format: conllu, label: head", "", text)), '[');
  static const char *const hidden[] = {"LEMMA", "XPOS", "FEATS", "REL", "DEPS"};
  for (size_t h = 0; h < sizeof hidden / sizeof *hidden; h++) {
    cr_assert(strstr(tags, hidden[h]) == NULL && strstr(arcs, hidden[h]) == NULL, "%s", hidden[h]);
  }
  cr_assert_null(strstr(tags, "TAG"));
  ASSERT_HOLDS(arcs, "Atag>tag:TAG>TAG/right");
}
