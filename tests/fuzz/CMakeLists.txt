# SPDX-License-Identifier: GPL-3.0-or-later
# NAME_fuzz.c gives the program fuzz_NAME, with seeds in seeds/NAME. Other C files are shared.

# The tests use these same objects, so only the layers that parse pay for tracing comparisons.
foreach(layer core structures formats experiment)
  target_compile_options(sfit_${layer} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
foreach(layer core structures)
  target_compile_options(sfit_${layer} PRIVATE
                         -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
endforeach()

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
file(GLOB shared CONFIGURE_DEPENDS *.c)
list(FILTER shared EXCLUDE REGEX "_fuzz\\.c$")
add_custom_target(fuzzers)
foreach(source ${targets})
  string(REGEX REPLACE ".*/(.*)_fuzz\\.c$" "fuzz_\\1" program ${source})
  add_executable(${program} ${source} ${shared})
  target_compile_definitions(${program} PRIVATE SFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${program} PRIVATE -fsanitize=fuzzer)
  target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${program} PRIVATE sfit_experiment)
  add_dependencies(fuzzers ${program})
endforeach()
