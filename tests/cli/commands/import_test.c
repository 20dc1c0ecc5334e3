// SPDX-License-Identifier: GPL-3.0-or-later
// tests/python/test_import.py compares many more predictions with CRFsuite's own.
#include "core/store/file.h"
#include "tests/support/support.h"

#include <sfit/sfit.h>

// python-crfsuite 0.9.12 trained it on three made-up sentences.
#define THEIRS SFIT_SOURCE_DIR "/tests/fuzz/seeds/import/tags.crfsuite"

Test(import, predicts_as_crfsuite_did) {
  cr_assert_eq(test_shell("sfit import '" THEIRS "' ours && sfit inspect ours").status, 0);
  const char *const paths[] = {THEIRS, test_path("ours")};
  const char text[] = "D\tthe\nD\truns\nD\tcat\n";
  for (size_t p = 0; p < 2; p++) {
    sfit_model *model = NULL;
    sfit_data *data = NULL;
    sfit_answers *answers = NULL;
    ASSERT_OK(sfit_model_load(NULL, paths[p], &model, &test_error));
    ASSERT_OK(sfit_data_parse(model, text, strlen(text), &data, &test_error));
    ASSERT_OK(sfit_model_predict(model, data, 0, &answers, &test_error));
    const sfit_answer *answer = sfit_answers_at(answers, 0);
    for (size_t i = 0; i < 3; i++) {
      cr_assert_eq(sfit_model_label(model, (size_t)answer->output[i])[0], "DNV"[i]);
    }
    ASSERT_CLOSE(answer->probability, 0.107957348251299, 1e-12); // its Tagger.probability
    sfit_answers_free(answers);
    sfit_data_free(data);
    sfit_model_free(model);
  }
}

Test(import, starts_a_fit) {
  test_write("train.crfsuite", "D\tthe\nN\tdog\nV\truns\n");
  test_write("e.yaml", "data: {train: train.crfsuite}\nstructure: chain\ninit: theirs\n"
                       "optimizer: {max_iterations: 0}\n");
  cr_assert_eq(test_shell("cp '" THEIRS "' theirs && sfit run e.yaml --output run").status, 0);
  const char *wanted = test_shell("sfit inspect theirs --all | grep ^dog").out;
  ASSERT_HOLDS(wanted, "dog\tN\t0.");
  ASSERT_HOLDS(test_read(test_path("run/weights.tsv")), wanted);
}

Test(import, replaces_nothing_and_leaves_nothing_after_a_refusal) {
  test_write("taken", "mine");
  cr_assert_eq(test_shell("cp '" THEIRS "' theirs && ln -s nowhere link").status, 0);
  ASSERT_HOLDS(test_shell("sfit import theirs taken").err, "taken: is already there");
  ASSERT_HOLDS(test_shell("sfit import theirs theirs").err, "is already there");
  ASSERT_HOLDS(test_shell("sfit import theirs link").err, "is already there");
  ASSERT_HOLDS(test_shell("sfit import taken new").err, "taken: this is no model of CRFsuite's");
  ASSERT_HOLDS(test_shell("head -c 999 theirs > cut; sfit import cut new").err, "has 999 bytes");
  cr_assert_str_eq(test_shell("cmp theirs '" THEIRS "' && cat taken && ls -A | grep -c new").out,
                   "mine0\n");
}

static sfit_status try_bytes(const char *bytes, size_t length) {
  sfit_model *model = NULL;
  const sfit_status status = sfit_model_from_bytes(NULL, bytes, length, &model, &test_error);
  sfit_model_free(model);
  return status;
}

Test(import, refuses_damage_to_the_header_and_the_features) {
  enum { HEADER = 48, UNUSED_COUNT = 16, FIRST_FEATURE = HEADER + 12, FEATURE = 20 };
  sfit_buffer file = {0};
  ASSERT_OK(sfit_file_load(THEIRS, SIZE_MAX, &file, &test_error));
  const size_t end = FIRST_FEATURE + FEATURE * (size_t)file.bytes[HEADER + 8];
  for (size_t at = 0; at < file.length; at += at < end ? 1 : 3) {
    cr_assert_eq(try_bytes(file.bytes, at), SFIT_INVALID, "cut at %zu", at);
    const bool is_weight = at >= FIRST_FEATURE && (at - FIRST_FEATURE) % FEATURE >= 12;
    const bool must_notice = at < end && !is_weight && at / 4 != UNUSED_COUNT / 4;
    file.bytes[at] ^= 0x41;
    const sfit_status status = try_bytes(file.bytes, file.length);
    cr_assert(status == SFIT_INVALID || (status == SFIT_OK && !must_notice), "byte %zu", at);
    file.bytes[at] ^= 0x41;
  }
  memset(file.bytes + FIRST_FEATURE + 12, 0xff, 8); // a weight of NaN
  ASSERT_FAILS(try_bytes(file.bytes, file.length), SFIT_INVALID, "damaged in its features");
  sfit_buffer_free(&file);
}
