// SPDX-License-Identifier: GPL-3.0-or-later
// Using a tagger: words as input, its errors, its reasons and its file. The model's weights are
// given, so that every expected number can be worked out by hand.
#include "tests/support/runs.h"

static const char weights[] = "feature\tpart\tweight\n"
                              "Uw:Ana\tB-P\t3\nUw:Ruiz\tI-P\t1\nUw:Ruiz\tB-L\t2\n"
                              "Uw:Lima\tB-L\t5\nUw:de\tO\t4\nUb\tO\t0.5\n"
                              "[transition]\tB-P -> I-P\t2\n";

static void make_tagger(void) {
  test_write("train.conll", "Ana B-P\nRuiz I-P\nde O\nLima B-L\n\nvive O\nen O\nLima B-L\n");
  test_write("w.tsv", weights);
  test_write("e.yaml",
             "data: {train: train.conll}\n"
             "features: {templates: [Ub, 'Uw:%x[0,0]', 'Us:%suffix[0,0,1]'], "
             "combinations: all}\n"
             "structure: chain\ninit: w.tsv\noptimizer: {type: lbfgs, max_iterations: 0}\n");
  MUST_RUN("sfit run e.yaml --output r");
}

static json_t *latest; // what the last call of `run_json` printed

static void run_json(const char *command) {
  json_decref(latest);
  latest = json_loads(MUST_RUN("%s --json", command).out, 0, NULL);
  cr_assert_not_null(latest, "%s", command);
}

static const json_t *at(const char *path) {
  return test_json_at(latest, path);
}

static double number_at(const char *path) {
  return json_number_value(at(path));
}

static void json_is(const char *path, const char *wanted) {
  char *found = json_dumps(at(path), JSON_COMPACT | JSON_ENCODE_ANY);
  cr_assert_str_eq(found, wanted, "%s is %s", path, found);
  free(found);
}

// ---- Words as input ----

Test(words, a_sentence_a_line_and_json_lines_give_what_columns_give) {
  make_tagger();
  test_write("s.txt", "Ana  Ruiz\tde\u00a0Lima\u3000\r\n\r\nRuiz\r\n");
  const test_result words = MUST_RUN("sfit predict r/model.sfit s.txt --input words");
  cr_assert_str_eq(words.out, "Ana\tB-P\nRuiz\tI-P\nde\tO\nLima\tB-L\n\nRuiz\tB-L\n\n");
  ASSERT_HOLDS(words.err, "s.txt:2: this line has no words");
  test_write("s.jsonl", "{\"id\": 7, \"tokens\": [\"Ana\", \"Ruiz\", \"de\", \"Lima\"]}\n"
                        "{\"words\": [\"Ruiz\"]}\n");
  cr_assert_str_eq(MUST_RUN("sfit predict r/model.sfit s.jsonl").out,
                   "{\"id\": 7, \"tokens\": [\"Ana\", \"Ruiz\", \"de\", \"Lima\"],"
                   "\"predicted\":[\"B-P\",\"I-P\",\"O\",\"B-L\"]}\n"
                   "{\"words\": [\"Ruiz\"],\"predicted\":[\"B-L\"]}\n");
  test_write("s.conll", "Ana\nRuiz\nde\nLima\n\nRuiz\n");
  const char *wanted = MUST_RUN("sfit predict r/model.sfit s.conll --top 2 --marginals").out;
  cr_assert_str_eq(
      MUST_RUN("sfit predict r/model.sfit s.txt --input words --top 2 --marginals").out, wanted);
  cr_assert_str_eq(
      MUST_RUN("sfit predict r/model.sfit - --input jsonl --top 2 --marginals < s.jsonl").out,
      wanted);
}

Test(words, that_are_given_in_the_wrong_way_get_the_right_cure) {
  make_tagger();
  test_write("line", "{\"tokens\": [\"Ana\"]}\n");
  MUST_FAIL(2, "give --input jsonl", "sfit predict r/model.sfit - < line");
  MUST_FAIL(2, "give the model.sfit in", "sfit predict r train.conll");
  const char *text = MUST_RUN("echo Ana Ruiz | sfit explain r/model.sfit - --input words").out;
  ASSERT_HOLDS(text, "--item N shows");
  cr_assert_null(strstr(text, "expected"), "%s", text);
  MUST_FAIL(2, "validation.folds or data.dev\n", "sfit run e.yaml --set 'sweep={seed: [1, 2]}'");
}

Test(words, a_pipe_is_answered_line_by_line) {
  make_tagger();
  cr_assert_str_eq(
      MUST_RUN("mkfifo in out; timeout 20 sfit predict r/model.sfit - --input words < in > out & "
               "exec 3> in 4< out; echo Lima >&3; read -r a <&4; read -r gap <&4; "
               "echo de >&3; read -r b <&4; exec 3>&-; wait $! && echo $a $b")
          .out,
      "Lima B-L de O\n");
}

Test(words, are_refused_where_they_are_not_enough) {
  make_tagger();
  MUST_FAIL(2, "give --input jsonl",
            "echo '{\"tokens\":[]}' | sfit predict r/model.sfit - --input words");
  MUST_FAIL(2, "no list 'tokens'",
            "echo '{\"text\":\"a\"}' | sfit predict r/model.sfit - --input jsonl");
  MUST_FAIL(2, "use words, jsonl", "echo a | sfit predict r/model.sfit - --input text");
  MUST_FAIL(2, "--input words", "echo a b c | sfit predict r/model.sfit -");
  test_write("t.conll", "a N O\nb V B-P\n");
  MUST_RUN("sfit run e.yaml --output t --set data.train=t.conll --set "
           "'features.templates=[\"U:%%x[0,1]\"]'");
  MUST_FAIL(2, "read column 1 as well as the words",
            "echo a | sfit predict t/model.sfit - --input words");
  MUST_FAIL(2, "has no templates",
            "echo a | sfit predict '%s/tests/stored/label_set/model.sfit' - --input words",
            SFIT_SOURCE_DIR);
}

#define WORD(id, form, tag, head, relation)                                                        \
#id "\t" form "\t_\t" tag "\t_\t_\t" #head "\t" relation "\t_\t_\n"
static const char gold_trees[] =
    WORD(1, "she", "PRON", 2, "nsubj") WORD(2, "eats", "VERB", 0, "root")
        WORD(3, "her", "PRON", 4, "nmod:poss") WORD(4, "soup", "NOUN", 2, "obj") "\n";

Test(words, serve_models_of_other_formats_and_trees) {
  test_write("g.conllu", gold_trees);
  test_write("e.yaml", "data: {train: g.conllu, label: [head, deprel]}\nstructure: spanning_tree\n"
                       "features: {templates: ['A:%head.x[0,1]>%x[0,1]', 'U:%x[0,1]']}\n");
  MUST_RUN("sfit run e.yaml --output tree");
  cr_assert_str_eq(MUST_RUN("echo she eats | sfit predict tree/model.sfit - --input words").out,
                   "she\t2\tnsubj\neats\t0\troot\n\n");
  ASSERT_HOLDS(
      MUST_RUN("echo '{\"tokens\":[\"eats\"]}' | sfit predict tree/model.sfit - --input jsonl").out,
      "\"predicted\":[{\"head\":0,\"relation\":\"root\"}]}");
  run_json("sfit explain tree/model.sfit g.conllu --item 4");
  json_is("decisions/1/predicted", "\"obj\"");

  test_write("t.csv", "s,tag,word\n1,P,she\n1,V,eats\n2,V,eats\n2,N,soup\n");
  test_write("e.yaml", "data: {train: t.csv, group: s, label: tag}\nstructure: chain\n"
                       "features: {tokens: [word], preset: words}\n");
  MUST_RUN("sfit run e.yaml --output table");
  cr_assert_str_eq(
      MUST_RUN("echo she eats soup | sfit predict table/model.sfit - --input words").out,
      "she\tP\neats\tV\nsoup\tN\n\n");
}

// ---- eval ----

Test(errors, the_surest_come_first_and_unseen_words_apart) {
  make_tagger();
  test_write("t.conll", "Ana B-L\n\nde O\nLima O\nzzz O\n\nyyy B-L\n\nvive O\n");
  run_json("sfit eval r/model.sfit t.conll --mistakes 2");
  cr_assert_eq(json_array_size(at("mistakes")), 2);
  json_is("mistakes/0/before", "\"de\"");
  json_is("mistakes/0/item", "\"Lima\"");
  json_is("mistakes/1/example", "1");
  ASSERT_CLOSE(number_at("mistakes/1/confidence"), exp(3) / (exp(3) + exp(0.5) + 2), 1e-12);
  // `vive` has no weight but 0, and is still known.
  json_is("words", "[{\"words\":\"seen\",\"count\":4,\"accuracy\":0.5},"
                   "{\"words\":\"unseen\",\"count\":2,\"accuracy\":0.5}]");
  ASSERT_HOLDS(MUST_RUN("sfit eval r/model.sfit t.conll").out, "de [Lima] zzz");
}

Test(errors, of_spans_are_split_by_kind) {
  test_write("p.txt", "B-P B-P\nI-P I-P\nO O\n"            // right
                      "B-P B-L\nI-P I-L\nO O\n"            // type
                      "B-P B-P\nI-P B-P\nO O\n"            // boundary: split in two
                      "B-L B-L\nB-L I-L\nO O\n"            // two boundaries: joined
                      "B-L O\nO B-P\n\nO B-P\n\nB-L O\n"); // missed and spurious, twice each
  run_json("sfit eval --predictions p.txt");
  json_is("span_errors",
          "[{\"spans\":\"P\",\"boundary\":1,\"type\":1,\"missed\":0,\"spurious\":2},"
          "{\"spans\":\"L\",\"boundary\":2,\"type\":0,\"missed\":2,\"spurious\":0},"
          "{\"spans\":\"(all)\",\"boundary\":3,\"type\":1,\"missed\":2,\"spurious\":2}]");
}

// The resampled accuracy is binomial: 0.8 +- 1.96 sqrt(0.8 * 0.2 / 400).
Test(errors, one_run_has_an_interval) {
  MUST_RUN("for i in $(seq 80); do printf 'a a\\n\\na a\\n\\nb b\\n\\nb b\\n\\na b\\n\\n'; done > "
           "p.txt");
  run_json("sfit eval --predictions p.txt --resamples 4000");
  ASSERT_CLOSE(number_at("intervals/accuracy/low"), 0.8 - 0.0392, 0.005);
  ASSERT_CLOSE(number_at("intervals/accuracy/high"), 0.8 + 0.0392, 0.005);
  make_tagger();
  ASSERT_HOLDS(MUST_RUN("sfit eval r/model.sfit train.conll --interval").out, "1.0000 to 1.0000");
}

Test(errors, of_another_parser_are_scored_against_gold) {
  test_write("g.conllu", gold_trees);
  test_write("p.conllu",
             "# another parser\n1-2\tsheeats\t_\t_\t_\t_\t_\t_\t_\t_\n" WORD(
                 1, "she", "PRON", 2, "iobj") WORD(2, "eats", "NOUN", 0, "root")
                 WORD(3, "her", "PRON", 4, "nmod") WORD(4, "soup", "NOUN", 3, "obj") "\n");
  run_json("sfit eval --predictions p.conllu --gold g.conllu");
  json_is("uas", "0.75");
  json_is("las", "0.5");
  run_json("sfit eval --predictions - --gold g.conllu --label upos < p.conllu");
  json_is("accuracy", "0.75");
  MUST_FAIL(2, "--gold", "sfit eval --predictions p.conllu");
  MUST_FAIL(2, "word 4 of this sentence is 'stew', but 'soup'",
            "sed s/soup/stew/ p.conllu | sfit eval --predictions - --gold g.conllu");
  MUST_FAIL(2, "has 2 sentences",
            "cat p.conllu p.conllu | sfit eval --predictions - --gold g.conllu");
  MUST_FAIL(2, "--label head",
            "sed s/iobj/_/ p.conllu | sfit eval --predictions - --gold g.conllu");
}

// ---- explain and inspect ----

// For "Ana Ruiz", B-P I-P scores 3 + 1 + 2, B-P B-L scores 3 + 2, and B-P O scores 3 + 0.5.
Test(reasons, add_up_to_the_margin_over_the_rival) {
  make_tagger();
  run_json("echo Ana Ruiz | sfit explain r/model.sfit - --input words --item 2");
  json_is("words", "[\"Ana\",\"Ruiz\"]");
  json_is("decisions/0/predicted", "\"I-P\"");
  json_is("decisions/0/rival", "\"B-L\"");
  json_is("decisions/0/margin", "1.0");
  json_is("decisions/0/features/1", "{\"feature\":\"Uw:Ruiz\",\"part\":\"B-L\",\"weight\":2.0,"
                                    "\"difference\":-1,\"contribution\":-2.0}");
  cr_assert_eq(json_array_size(at("decisions/0/features")), 3);
  test_write("t.conll", "de O\n\nAna B-P\nRuiz O\n");
  run_json("sfit explain r/model.sfit t.conll --example 2 --item 2");
  json_is("decisions/0/rival", "\"O\"");
  json_is("decisions/0/margin", "2.5");
  ASSERT_HOLDS(MUST_RUN("sfit explain r/model.sfit t.conll --example 2 --item 2").out,
               "Ana [Ruiz]");
  ASSERT_HOLDS(MUST_RUN("sfit explain e.yaml --example 2").out, "Words: vive en Lima\n");
  ASSERT_HOLDS(MUST_RUN("sfit explain e.yaml --example 4 --model r/model.sfit --set "
                        "'data.train=[train.conll, t.conll]'")
                   .out,
               "Words: Ana Ruiz\n");
  MUST_FAIL(2, "choose from 1 to 1", "sfit explain r/model.sfit t.conll --item 2");
}

Test(reasons, can_be_listed_by_label_and_attribute) {
  make_tagger();
  cr_assert_str_eq(MUST_RUN("sfit inspect r/model.sfit --all --label I-P --attribute Ruiz").out,
                   "feature\tpart\tweight\nUw:Ruiz\tI-P\t1\n");
  const char *shown = MUST_RUN("sfit inspect r/model.sfit --label I-P --top 1").out;
  const char *apart = strstr(shown, "strongest transitions");
  cr_assert(apart != NULL && strstr(shown, "Uw:Ruiz") < apart, "%s", shown);
  ASSERT_HOLDS(apart, "B-P -> I-P");
  cr_assert_null(strstr(shown, "Uw:Lima"));
  MUST_FAIL(2, "no weight is for 'X'", "sfit inspect r/model.sfit --label X");
}

// ---- The stored model ----

// The run scores its test set with the whole model, before any is stored.
Test(stored, lacks_the_attributes_with_no_weight_and_predicts_the_same_bits) {
  MUST_RUN("head -n 2000 '%s/configs/syllables/train.txt' > train.conll && "
           "tail -n 500 '%s/configs/syllables/train.txt' > test.conll",
           SFIT_SOURCE_DIR, SFIT_SOURCE_DIR);
  test_write(
      "e.yaml",
      "data: {train: train.conll, test: test.conll}\nfeatures: {preset: words}\n"
      "structure: chain\nobjective: {l1: 2}\noptimizer: {type: lbfgs, max_iterations: 30}\n");
  for (int all = 0; all < 2; all++) {
    const char *folder = all ? "all" : "seen";
    MUST_RUN("sfit run e.yaml --output %s --set features.combinations=%s", folder, folder);
    run_json(test_format("sfit eval %s/model.sfit test.conll", folder));
    cr_assert_eq(number_at("log_loss"), test_number(folder, "metrics.test.log_loss"));
    // Besides the words, one attribute for each of the two columns may stay for its name.
    static const char idle[] = "awk '{all[$1]} $NF != 0 {used[$1]} "
                               "END {for (a in all) if (!(a in used) && a !~ /^Uword:/) print a}'";
    cr_assert_gt(test_count(MUST_RUN("%s %s/weights.tsv", idle, folder).out, "\n"), 500);
    cr_assert_leq(
        test_count(MUST_RUN("sfit inspect %s/model.sfit --all | %s", folder, idle).out, "\n"), 2);
    cr_assert_str_eq(MUST_RUN("sfit inspect %s/model.sfit --all | awk '$NF != 0'", folder).out,
                     MUST_RUN("awk '$NF != 0' %s/weights.tsv", folder).out);
  }
}

Test(stored, still_knows_its_categories_and_its_blank_columns) {
  test_write("t.csv", "colour,note,y\nred,so bad,a\nblue,so good,b\nred,bad,a\n");
  test_write("e.yaml",
             "data: {train: t.csv, label: y}\nstructure: independent\nobjective: {l1: 100}\n"
             "features: {categorical: [colour], text: [note]}\n");
  const char *stored =
      MUST_RUN("sfit run e.yaml --output t >&2 && sfit inspect t/model.sfit --all").out;
  ASSERT_HOLDS(stored, "colour=blue");
  cr_assert_null(strstr(stored, "note="));

  test_write("t.conll", "a _ X\nb F X\nc F Y\n");
  test_write("e.yaml", "data: {train: t.conll}\nstructure: chain\nobjective: {l1: 100}\n"
                       "features: {templates: ['Uf:%x[0,1]']}\n");
  MUST_RUN("sfit run e.yaml --output c && printf 'a _\\nb _\\n' | sfit predict c/model.sfit -");
  MUST_FAIL(2, "is all _", "yes 'a _' | head -n 300 | sfit predict c/model.sfit -");
}

Test(explain, says_what_to_use_for_a_ranking_in_place_of_an_item) {
  MUST_FAIL(2, "under plackett_luce a score is no such sum; leave it out",
            "sfit explain '%s/configs/races/plackett_luce.yaml' --item 2", SFIT_SOURCE_DIR);
}
