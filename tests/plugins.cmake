# SPDX-License-Identifier: GPL-3.0-or-later
# The example plug-ins, and faulty ones for the loader to refuse, as tests/plugins/libNAME.so.
function(sfit_test_plugin name source)
  add_library(plugin_${name} MODULE ${source})
  target_include_directories(plugin_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(plugin_${name} PRIVATE
                         $<TARGET_PROPERTY:sfit_settings,INTERFACE_COMPILE_OPTIONS>)
  target_link_libraries(plugin_${name} PRIVATE m)
  set_target_properties(plugin_${name} PROPERTIES OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
  add_dependencies(test_structures plugin_${name})
endfunction()

foreach(name exactly_k permutation)
  sfit_test_plugin(${name} ${PROJECT_SOURCE_DIR}/examples/plugins/${name}/${name}.c)
endforeach()
foreach(name faulty no_entry)
  sfit_test_plugin(${name} structures/plugins/${name}.c)
endforeach()
