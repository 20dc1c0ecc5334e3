# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.20)
project(sfit VERSION 0.1.0 LANGUAGES C DESCRIPTION "Structured prediction by the structured logistic loss")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the Criterion tests" ON)
option(SFIT_WERROR "Treat warnings as errors" OFF)
option(SFIT_FUZZ "Build the libFuzzer targets; needs clang, SFIT_SANITIZE and BUILD_TESTING" OFF)
set(SFIT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(SFIT_SANITIZE)
  add_compile_options(-fsanitize=${SFIT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(SFIT_SANITIZED)
  add_link_options(-fsanitize=${SFIT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(GSL REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET yaml-0.1 jansson zlib libxxhash libutf8proc expat)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(sfit_settings INTERFACE)
target_include_directories(sfit_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(sfit_settings INTERFACE _GNU_SOURCE SFIT_VERSION="${PROJECT_VERSION}")
target_compile_options(sfit_settings INTERFACE -Wall -Wextra -Wconversion -Wshadow -ffp-contract=off
                       -fno-math-errno $<$<BOOL:${SFIT_WERROR}>:-Werror>)
# `omp simd` is a hint, and clang warns wherever it does not follow one.
target_compile_options(sfit_settings INTERFACE $<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
target_link_libraries(sfit_settings INTERFACE PkgConfig::DEPS ${CSV_LIBRARY} GSL::gsl OpenMP::OpenMP_C
                      Threads::Threads ${CMAKE_DL_LIBS} m)

# A layer is every C file below its folder, and may use only the layers named after it.
function(sfit_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "core/kernels/vector|cli/main.c|cli/mpi/module.c")
  add_library(sfit_${folder} STATIC ${sources})
  target_link_libraries(sfit_${folder} PUBLIC ${ARGN} sfit_settings)
endfunction()
sfit_layer(core)
sfit_layer(structures sfit_core)
sfit_layer(optim sfit_core)
sfit_layer(formats sfit_core)
sfit_layer(experiment sfit_formats sfit_structures sfit_optim)
sfit_layer(cli sfit_experiment)
include(cmake/kernels.cmake)
include(cmake/report.cmake)
include(cmake/mpi.cmake)

add_executable(sfit cli/main.c)
target_link_libraries(sfit PRIVATE sfit_cli)

include(cmake/library.cmake)
include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
