# SPDX-License-Identifier: GPL-3.0-or-later
# A plain program, since Criterion does not run under ThreadSanitizer.
add_executable(race race.c)
target_link_libraries(race PRIVATE sfit::static)

if(SFIT_SANITIZE STREQUAL thread)
  # LLVM's OpenMP runtime is not instrumented. Its Archer tool reports its barriers and locks instead.
  get_filename_component(omp_folder ${OpenMP_omp_LIBRARY} DIRECTORY)
  find_library(ARCHER_LIBRARY archer HINTS ${omp_folder} REQUIRED)
  add_test(NAME race COMMAND race ${PROJECT_SOURCE_DIR}/configs ${CMAKE_CURRENT_BINARY_DIR}/run)
  add_test(NAME race_planted COMMAND race --planted)
  set_tests_properties(race_planted PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  set(environment OMP_TOOL_LIBRARIES=${ARCHER_LIBRARY} OMP_WAIT_POLICY=passive
                  TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1)
  set_tests_properties(race race_planted PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endif()
