# SPDX-License-Identifier: GPL-3.0-or-later
# NAME_fuzz.c gives the program fuzz_NAME, with seeds in seeds/NAME. Other C files are shared.
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
file(GLOB shared CONFIGURE_DEPENDS *.c)
list(FILTER shared EXCLUDE REGEX "_fuzz\\.c$")

add_library(fuzz_support STATIC EXCLUDE_FROM_ALL ${shared})
target_link_libraries(fuzz_support PUBLIC sfit_api)
target_compile_definitions(fuzz_support PUBLIC SFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

if(NOT SFIT_FUZZ)
  # Never built: it gives clang-tidy and editors the targets' compile commands.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE fuzz_support)
  return()
endif()

# The tests use these same objects, so only the layers that parse pay for tracing comparisons.
foreach(layer core structures formats experiment)
  target_compile_options(sfit_${layer} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
foreach(layer core structures)
  target_compile_options(sfit_${layer} PRIVATE
                         -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
endforeach()

add_custom_target(fuzzers)
foreach(source ${targets})
  string(REGEX REPLACE ".*/(.*)_fuzz\\.c$" "fuzz_\\1" program ${source})
  add_executable(${program} ${source})
  target_compile_options(${program} PRIVATE -fsanitize=fuzzer)
  target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${program} PRIVATE fuzz_support)
  add_dependencies(fuzzers ${program})
endforeach()
