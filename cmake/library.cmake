# SPDX-License-Identifier: GPL-3.0-or-later
# libsfit, shared and static: the objects of every layer below cli.
include(GNUInstallDirs)

set(library_objects)
foreach(layer core tasks structures optim formats model analysis experiment api)
  # Objects that a layer takes in ready-made, such as the kernels, do not count as its own.
  get_target_property(borrowed sfit_${layer} SOURCES)
  list(FILTER borrowed INCLUDE REGEX TARGET_OBJECTS)
  list(APPEND library_objects $<TARGET_OBJECTS:sfit_${layer}> ${borrowed})
endforeach()

# By name, so that the installed package files hold no path of the machine that built them.
set(SFIT_DEPENDENCIES ${DEPS_LIBRARIES} csv gsl gslcblas pthread ${CMAKE_DL_LIBS} m)

add_library(sfit_plugin INTERFACE)
target_include_directories(sfit_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(sfit_shared SHARED ${library_objects})
target_link_libraries(sfit_shared PUBLIC sfit_plugin PRIVATE sfit_settings)
target_link_options(sfit_shared PRIVATE LINKER:--version-script=${exports},--no-undefined-version
                    LINKER:--gc-sections,-z,nodelete) # its threads outlive a dlclose
if(NOT SFIT_SANITIZE) # whose runtime is the host program's to link
  target_link_options(sfit_shared PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(sfit_shared PROPERTIES OUTPUT_NAME sfit VERSION ${PROJECT_VERSION} SOVERSION 0
                      LINK_DEPENDS ${exports})

add_library(sfit_static STATIC ${library_objects})
target_link_libraries(sfit_static PUBLIC sfit_plugin INTERFACE $<BUILD_INTERFACE:sfit_settings>
                      "$<INSTALL_INTERFACE:${SFIT_DEPENDENCIES}>")
set_target_properties(sfit_static PROPERTIES OUTPUT_NAME sfit)

# The names are the same in this tree as after find_package(sfit).
function(sfit_export target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  add_library(sfit::${name} ALIAS ${target})
endfunction()
sfit_export(sfit_shared sfit)
sfit_export(sfit_static static)
sfit_export(sfit_plugin plugin)
