// SPDX-License-Identifier: GPL-3.0-or-later
// Every format gives the same examples however its file was saved.
#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "formats/text/lines.h"
#include "tests/support/listing.h"

#include <unistd.h>

typedef struct sample {
  const char *data;
  const char *features;
  const char *text;
  const char *listing;
} sample;

static const sample samples[] = {
    {"format: conll", "templates: ['U%suffix[0,0,1]']", "café Né\nowl V\n\nné Né\n",
     "Né V [Ué] [Ul]\nNé [Ué]\n"},
    {"format: conllu", "templates: ['U%x[0,1]']",
     "# é\n1\tcafé\t_\tN\t_\t_\t0\t_\t_\t_\n\n1\towl\t_\tV\t_\t_\t0\t_\t_\t_\n",
     "N [Ucafé]\nV [Uowl]\n"},
    {"format: crfsuite", "", "Né\tcafé:2\nV\towl\n\nV\tcafé\n", "Né V [café:2] [owl]\nV [café]\n"},
    {"format: libsvm", "bias: false", "né 1:2\n3 2:1 # é\n", "né [1:2]\n3 [2]\n"},
    {"format: csv, label: été", "categorical: c, bias: false", "c,é,été\ncafé,2,né\nb,1,v\n",
     "né [c=café é:2]\nv [c=b é]\n"},
    {"format: arff", "bias: false",
     "@relation r\n@attribute é real\n@attribute y {né,v}\n@data\n2,né\n1,v\n",
     "né [é:2]\nv [é]\n"},
};

// Each is a shell filter, and the settings that it calls for.
static const char *const savings[][2] = {
    {"cat", ""},
    {"sed 's/$/\\r/'", ""},
    {"sed 's/$/\\r\\r/'", ""},
    {"tr '\\n' '\\r'", ""},
    {"sed '1s/^/\xef\xbb\xbf/'", ""},
    {"head -c -1", ""},
    {"sed 's/$/ /; s/^ $/\\n \\n/; $s/$/\\n\\n/; 1s/^/\\n/'", ""},
    {"sed 's/é/e\xcc\x81/g'", ""},
    {"sed 's/^$/\u00a0/; 1s/^/\u3000\\n/; $s/$/\\n\u200b /'", ""},
    {"{ cat; printf '\\032'; }", ""},
    {"{ head -c -1; printf '\\032'; }", ""},
    {"gzip", ""},
    {"iconv -f UTF-8 -t latin1", ", encoding: latin1"},
    {"iconv -f UTF-8 -t UTF-16 | gzip", ", encoding: UTF-16"},
};

Test(text, every_format_reads_the_same_however_it_is_saved) {
  for (size_t f = 0; f < SFIT_COUNT_OF(samples); f++) {
    test_write("clean", samples[f].text);
    for (size_t s = 0; s < SFIT_COUNT_OF(savings); s++) {
      cr_assert_eq(test_shell("cat clean | %s > train", savings[s][0]).status, 0);
      ASSERT_LISTS(samples[f].listing, test_format("%s%s", samples[f].data, savings[s][1]),
                   samples[f].features);
    }
  }
}

Test(text, a_file_with_no_examples_is_refused) {
  for (size_t f = 0; f < SFIT_COUNT_OF(samples); f++) {
    ASSERT_REFUSES("train: this file holds no examples", samples[f].data, samples[f].features, "");
    ASSERT_REFUSES("train: this file holds no examples", samples[f].data, samples[f].features,
                   "\n \r\n\n");
  }
}

Test(text, a_no_break_space_after_a_label_a_number_or_a_template_is_dropped) {
  test_write("t", "U%x[0,0]\u00a0\n\u00a0\n");
  ASSERT_LISTS("A A [Ua] [Ub]\n", "format: conll", "templates: t", "a A\nb A\u00a0\n");
  ASSERT_LISTS("A [x:2]\n", "format: crfsuite", "", "A\u00a0\tx:2\u00a0\n");
  ASSERT_LISTS("1 [3:2]\n", "format: libsvm", "bias: false", "1 3:2\u00a0\n");
}

Test(text, a_wide_space_can_be_a_word) {
  const char *train = "a A\n\u3000 B\n";
  ASSERT_LISTS("A B [Ua] [U\u3000]\n", "format: conll", "templates: ['U%x[0,0]']", train);
  ASSERT_LISTS("? ? ? [U\u3000] [Ua] [U\u3000]\n", "format: conll", "templates: ['U%x[0,0]']",
               train, "\u3000\na\n\u3000\n");
}

Test(text, a_markdown_fence_is_no_label) {
  ASSERT_REFUSES("train:1: this is a Markdown fence", "format: crfsuite", "", "```\nA\tx\n```\n");
  ASSERT_REFUSES("train:1: this is a Markdown fence", "format: libsvm", "", "```text\n1 1:2\n");
  ASSERT_LISTS("`` [x]\n", "format: crfsuite", "", "``\tx\n");
}

Test(text, accents_are_written_back_as_they_came) {
  ASSERT_TEXT(test_written(TEST_FILES("format: conll", "", "cafe\u0301 N\n")),
              "cafe\u0301 N N\n\n");
  ASSERT_TEXT(
      test_written(TEST_FILES("format: csv, label: y", "categorical: é", "e\u0301,y\ne\u0301,N\n")),
      "e\u0301,y,predicted\ne\u0301,N,N\n");
}

Test(text, hangul_is_joined_and_a_greek_question_mark_is_no_separator) {
  ASSERT_LISTS("\ud55c [c=\u03ac\u037e]\n", "format: csv, label: y", "categorical: c, bias: false",
               "c;y\n\u03b1\u0301\u037e;\u1112\u1161\u11ab\n");
}

Test(text, bad_bytes_are_placed) {
  ASSERT_REFUSES("train:2:4: this is not UTF-8 text; set data.encoding", "format: conll", "",
                 "a A\ncaf\xe9 B\n");
  ASSERT_REFUSES("train:2: this is not ASCII text", "format: conll, encoding: ASCII", "",
                 "a A\ncafé B\n");
  ASSERT_REFUSES("data.encoding is 'runes', which is not known", "format: conll, encoding: runes",
                 "", "a A\n");
  test_write_bytes("train", "a A\nb\0 B\n", 9);
  ASSERT_REFUSES("train:2:2: this is a NUL byte", "format: conll");
}

// Files are read 65,536 bytes at a time.
Test(text, a_character_or_a_line_end_may_straddle_two_blocks) {
  for (int padding = 65524; padding < 65536; padding++) {
    test_write("train", test_format("A%*s\t人\r\nB\tx\r\n", padding, ""));
    ASSERT_LISTS("A B [人] [x]\n", "format: crfsuite");
    cr_assert_eq(test_shell("iconv -f UTF-8 -t EUC-JP train > coded && mv coded train").status, 0);
    ASSERT_LISTS("A B [人] [x]\n", "format: crfsuite, encoding: EUC-JP");
  }
}

Test(text, a_gzip_file_may_be_several_but_not_cut_short) {
  test_shell("printf 'A\\tx\\n' | gzip > train; printf 'B\\ty\\n' | gzip >> train");
  ASSERT_LISTS("A B [x] [y]\n", "format: crfsuite");
  test_shell("truncate -s -3 train");
  ASSERT_REFUSES("train: this gzip file is damaged or cut short", "format: crfsuite");
}

Test(text, bytes_after_a_gzip_member_are_refused_unless_they_are_padding) {
  test_shell("printf 'A\\tx\\n' | gzip > one; { cat one; printf 'B\\ty\\n'; } > train");
  ASSERT_REFUSES("train: other bytes follow the gzip data, from byte 25", "format: crfsuite");
  test_shell("{ cat one; printf '\\037'; } > train");
  ASSERT_REFUSES("train: other bytes follow the gzip data", "format: crfsuite");
  test_shell("{ cat one; head -c 70000 /dev/zero; } > train");
  ASSERT_LISTS("A [x]\n", "format: crfsuite");
}

// The pairs are canonically equivalent, by the Unicode standard's tables.
Test(text, vietnamese_hindi_and_greek_words_have_one_form) {
  ASSERT_LISTS("A [\u1ec7 \u1ec7 \u1ec7 \u0921\u093c \u0921\u093c \u03ac \u03ac]\n",
               "format: crfsuite", "",
               "A\t\u1ec7\t\u00ea\u0323\te\u0302\u0323\t\u095c\t\u0921\u093c\t\u1f71\t\u03ac\n");
}

Test(text, a_binary_file_is_called_by_its_name) {
  ASSERT_REFUSES("train: this is a bzip2 file", "format: conll", "", "BZh91AY&SY\xc1\xc0");
  ASSERT_REFUSES("train: this is an sfit model", "format: conll", "", "\x89SFIT\r\n\x1a");
  test_shell("echo a A > a; tar cz a > train");
  ASSERT_REFUSES("train: this is a tar archive", "format: conll, encoding: latin1");
  test_write_bytes("train", "lCRF\xf0\1\0\0FOMC\0\0\0\0", 16);
  ASSERT_REFUSES("train: this is a binary file", "format: conll");
}

static void assert_next(sfit_lines *lines, const char *wanted) {
  sfit_line line;
  ASSERT_OK(sfit_lines_next(lines, &line, &test_error));
  ASSERT_TEXT(line.text != NULL ? line.text : "(end)", wanted);
}

Test(text, lines_come_from_memory_in_the_callers_encoding) {
  const sfit_text_source source = {"-", {"caf\xe9\r\nb and more", 7}, .encoding = "latin1"};
  sfit_lines *lines = NULL;
  ASSERT_OK(sfit_lines_open_source(&source, &lines, &test_error));
  assert_next(lines, "café");
  assert_next(lines, "b");
  assert_next(lines, "(end)");
  sfit_lines_close(lines);
}

static bool is_ready_after(sfit_lines *lines, int pipe, const char *text) {
  bool ready = false;
  cr_assert_eq(write(pipe, text, strlen(text)), (ssize_t)strlen(text));
  ASSERT_OK(sfit_lines_ready(lines, false, &ready, &test_error));
  return ready;
}

Test(text, a_pipe_gives_each_line_as_it_comes, .timeout = 60) {
  int ends[2];
  cr_assert_eq(pipe(ends), 0);
  sfit_lines *lines = NULL;
  ASSERT_OK(sfit_lines_open(test_format("/dev/fd/%d", ends[0]), NULL, &lines, &test_error));
  cr_assert_not(is_ready_after(lines, ends[1], ""));
  cr_assert_not(is_ready_after(lines, ends[1], "a\r\n\n"));
  assert_next(lines, "a");
  cr_assert_not(is_ready_after(lines, ends[1], " \nb"));
  cr_assert(is_ready_after(lines, ends[1], test_format("c\n%*s", SFIT_READY_BYTES, "")));
  assert_next(lines, "");
  assert_next(lines, " ");
  assert_next(lines, "bc");
  close(ends[1]);
  cr_assert(is_ready_after(lines, STDERR_FILENO, ""));
  assert_next(lines, test_format("%*s", SFIT_READY_BYTES, ""));
  assert_next(lines, "(end)");
  sfit_lines_close(lines);
}

// Format 1 joined e and a circumflex, but did not put a dot below in front of that.
Test(text, a_model_of_format_1_gets_its_words_as_it_stored_them) {
  const sfit_text_source source = {
      .path = "text", .memory = sfit_span_of("e\u0302\u0323 \u1f71"), .joins_only = true};
  sfit_lines *lines = NULL;
  sfit_line line;
  ASSERT_OK(sfit_lines_open_source(&source, &lines, &test_error));
  ASSERT_OK(sfit_lines_next(lines, &line, &test_error));
  ASSERT_TEXT(line.composed.text, "\u00ea\u0323 \u1f71");
  sfit_lines_close(lines);
}
