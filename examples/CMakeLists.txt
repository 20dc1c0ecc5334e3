# SPDX-License-Identifier: GPL-3.0-or-later
# Copy this folder anywhere and build it against an installed sfit:
#   cmake -B build -DCMAKE_PREFIX_PATH=/where/sfit/is && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(sfit_examples LANGUAGES C)

if(NOT TARGET sfit::sfit)
  find_package(sfit REQUIRED)
endif()
find_package(Threads REQUIRED)

foreach(example fit_from_memory predict_from_threads own_scores)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE sfit::sfit Threads::Threads)
endforeach()
