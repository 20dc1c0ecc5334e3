# SPDX-License-Identifier: GPL-3.0-or-later
# A project of its own, which `check` builds against an installed sfit.
cmake_minimum_required(VERSION 3.20)
project(static_user LANGUAGES C)
find_package(sfit 0.1 REQUIRED)
add_executable(fit_from_memory ../../examples/fit_from_memory.c)
target_link_libraries(fit_from_memory PRIVATE sfit::static)
