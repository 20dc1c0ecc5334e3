// SPDX-License-Identifier: GPL-3.0-or-later
// What ships beside the program, and the rules that keep it in step with the source.
#include "tests/support/support.h"

static const char *output_of(const char *command) {
  const test_result result = test_shell("top='%s' built='%s'; export LC_ALL=C; %s", SFIT_SOURCE_DIR,
                                        SFIT_BINARY_DIR, command);
  cr_assert_eq(result.status, 0, "%s: %s", command, result.err);
  return result.out;
}

Test(packaging, the_library_exports_its_header_and_nothing_else) {
  const char *declared =
      output_of("grep -ohP '^SFIT_API .*?\\Ksfit_\\w+(?=\\()' \"$top\"/include/sfit/*.h | sort");
  ASSERT_HOLDS(declared, "sfit_experiment_run\n");
  cr_assert_str_eq(output_of("grep -o 'sfit_[a-z_]*' \"$top/cmake/exports.map\" | sort"), declared);
  cr_assert_str_eq(output_of("nm -D --defined-only \"$built/libsfit.so\" | "
                             "awk '$2 != \"A\" { sub(/@.*/, \"\"); print $3 }' | sort"),
                   declared);
  ASSERT_HOLDS(output_of("readelf -d \"$built/libsfit.so\""), "[libsfit.so.0]");
}

Test(packaging, the_static_library_keeps_to_its_prefix) {
  cr_assert_str_empty(output_of("nm -g --defined-only \"$built/libsfit.a\" | "
                                "awk 'NF == 3 && $3 !~ /^(sfit_|_|\\.)/ { print $3 }'"));
}

Test(packaging, the_library_neither_prints_nor_ends_its_host) {
  const char *used = output_of("nm -D --undefined-only \"$built/libsfit.so\" | "
                               "awk '{ sub(/@.*/, \"\"); print \" \" $2 \" \" }'");
  ASSERT_HOLDS(used, " free ");
  const char *const banned[] = {"stdout",       "stderr", "printf",    "puts",
                                "exit",         "_exit",  "setlocale", "signal",
                                "sigaction",    "chdir",  "umask",     "gsl_set_error_handler_off",
                                "GOMP_parallel"};
  for (size_t i = 0; i < sizeof banned / sizeof *banned; i++) {
    cr_assert_null(strstr(used, test_format(" %s ", banned[i])), "libsfit uses %s", banned[i]);
  }
}

static const char *complete(const char *words) {
  const char *script = test_write(
      "complete", test_format("source '%s/packaging/completion.bash'\n"
                              "COMP_WORDS=(sfit %s)\nCOMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                              "_sfit\necho \"${COMPREPLY[*]}\"\n",
                              SFIT_SOURCE_DIR, words));
  return output_of(test_format("bash '%s'", script));
}

Test(packaging, completion_offers_commands_and_their_flags) {
  cr_assert_str_eq(complete("pre"), "predict\n");
  cr_assert_str_eq(complete("run --res"), "--resume\n");
  cr_assert_str_eq(complete("predict --ke"), "--keep-known\n");
  cr_assert_str_eq(complete("inspect --ke"), "\n");
  cr_assert_str_eq(complete("list s"), "semi_markov spanning_tree steepest_descent subset\n");
  cr_assert_str_eq(complete("run conf"), "\n");
}

Test(packaging, the_man_page_has_every_command_and_its_flags) {
  const char *page =
      output_of("\"$top/packaging/manual\" sfit \"$top/packaging/sfit.1.in\" page && "
                "cat page");
  const char *const commands[] = {"run",     "new",     "predict", "eval",   "compare",
                                  "inspect", "explain", "check",   "import", "list"};
  for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
    ASSERT_HOLDS(page, test_format("\n.SS sfit %s ", commands[i]));
  }
  ASSERT_HOLDS(page, "\n.BI \\-\\-top \" K\"\n");
  ASSERT_HOLDS(page, "\n.B \\-\\-keep\\-known\n");
  ASSERT_HOLDS(page, "\n.SH EXIT STATUS\n");
}

Test(packaging, the_layer_check_finds_planted_faults) {
  output_of("mkdir core optim");
  test_write("core/a.c", "#include \"optim/progress.h\"\nint sfit_chain_size;\nint unchained;\n");
  test_write("optim/b.c", "#include \"core/a.h\"\n#include \"formats/reader.h\"\n");
  const test_result result = test_shell("'%s/scripts/check_layers.py' .", SFIT_SOURCE_DIR);
  cr_assert_eq(result.status, 1);
  cr_assert_str_eq(result.err,
                   "core/a.c:1: core may not include optim/progress.h\n"
                   "core/a.c:2: core names chain; it must know no structure, format or optimizer\n"
                   "optim/b.c:2: optim may not include formats/reader.h\n");
}

Test(packaging, the_layer_check_keeps_three_commands_to_the_public_headers) {
  output_of("mkdir -p cli/commands");
  test_write("cli/commands/eval.c", "#include \"core/base/grid.h\"\n#include \"model/model.h\"\n");
  test_write("cli/commands/run.c", "#include \"model/model.h\"\n");
  cr_assert_str_eq(
      test_shell("'%s/scripts/check_layers.py' .", SFIT_SOURCE_DIR).err,
      "cli/commands/eval.c:2: model/model.h is private; this command uses <sfit/sfit.h> alone\n");
}

Test(packaging, the_layer_check_rejects_code_that_names_a_task) {
  output_of("mkdir model structures tasks");
  test_write("model/a.c", "if (t == SFIT_TASK_TREE) // or SFIT_TASK_CHOICE\n"
                          "extern const sfit_task_type sfit_task_tree;\n"
                          "strcmp(model->task->name, name)\nsfit_task_at(3)\nsfit_task_at(id)\n");
  test_write("structures/b.c", ".task = SFIT_TASK_TREE,\nif (problem->task == SFIT_TASK_CHOICE)\n");
  test_write("tasks/c.c", ".id = SFIT_TASK_TREE,\n");
  const test_result result = test_shell("'%s/scripts/check_layers.py' .", SFIT_SOURCE_DIR);
  cr_assert_eq(result.status, 1);
  ASSERT_HOLDS(result.err, "model/a.c:1: SFIT_TASK_TREE names a task");
  cr_assert_str_eq(
      test_shell("'%s/scripts/check_layers.py' . 2>&1 | cut -d: -f1,2", SFIT_SOURCE_DIR).out,
      "structures/b.c:2\nmodel/a.c:1\nmodel/a.c:2\nmodel/a.c:3\nmodel/a.c:4\n");
}
