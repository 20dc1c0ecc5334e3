# SPDX-License-Identifier: GPL-3.0-or-later
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC sfit_cli PkgConfig::CRITERION)
target_compile_definitions(test_support PUBLIC SFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           SFIT_BINARY_DIR="${PROJECT_BINARY_DIR}")

# Criterion passes a test that leaks or meets undefined behaviour unless the sanitizer aborts.
# Code that cannot run under one, such as a test with `ulimit -v`, checks for SFIT_SANITIZED.
# Clang 14's leak check crashes now and then unless it leaves __tls_get_addr alone.
set(environment OMP_NUM_THREADS=2
                ASAN_OPTIONS=abort_on_error=1:allocator_may_return_null=1:intercept_tls_get_addr=0
                UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_stacktrace=1)

# Each folder that holds *_test.c files is one program: tests/core/base gives test_core_base.
file(GLOB_RECURSE test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.c)
foreach(source ${test_sources})
  get_filename_component(folder ${source} DIRECTORY)
  string(REPLACE "/" "_" program test_${folder})
  if(NOT TARGET ${program})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE test_support)
    add_test(NAME ${program} COMMAND ${program})
    set_tests_properties(${program} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
  endif()
  target_sources(${program} PRIVATE ${source})
endforeach()

include(plugins.cmake)

add_subdirectory(faults)
add_subdirectory(race)
add_subdirectory(fuzz)

# The AVX-512 kernels' source, compiled for the baseline processor, so that any machine tests it.
sfit_kernel(eight_lanes 8 32 -Wno-psabi)
target_link_libraries(test_core_kernels PRIVATE sfit_kernel_eight_lanes)
