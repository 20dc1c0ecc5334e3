# SPDX-License-Identifier: GPL-3.0-or-later
# A plain program, since Criterion does not run under ThreadSanitizer.
add_executable(race race.c)
target_link_libraries(race PRIVATE sfit::static)

if(SFIT_SANITIZE STREQUAL thread)
  add_test(NAME race COMMAND race ${PROJECT_SOURCE_DIR}/configs ${CMAKE_CURRENT_BINARY_DIR}/run)
  add_test(NAME race_planted COMMAND race --planted)
  set_tests_properties(race_planted PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  set_tests_properties(race race_planted PROPERTIES TIMEOUT 300 ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endif()
