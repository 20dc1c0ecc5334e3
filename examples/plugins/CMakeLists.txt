# SPDX-License-Identifier: GPL-3.0-or-later
# Builds the example plug-ins against an installed sfit:
#   cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(sfit_example_plugins LANGUAGES C)
find_package(sfit REQUIRED)

# sfit::plugin brings the headers and nothing to link.
foreach(plugin exactly_k permutation)
  add_library(${plugin} MODULE ${plugin}/${plugin}.c)
  target_link_libraries(${plugin} PRIVATE sfit::plugin m)
  set_target_properties(${plugin} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
endforeach()
