# SPDX-License-Identifier: GPL-3.0-or-later
# The Python package. Its extension module uses the stable ABI, so any Python from 3.11 on can load
# it, whichever one's headers it was built with.
set(SFIT_PYTHON_ENV "$ENV{SFIT_PYTHON_ENV}" CACHE PATH "The environment that tests the package")
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND (SKBUILD OR SFIT_PYTHON_ENV))
  message(FATAL_ERROR "Python's headers are missing; on Debian: apt install python3-dev")
elseif(NOT Python_FOUND)
  message(STATUS "Python's headers were not found (Debian: python3-dev), so its package is left out")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/sfit)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(sfit_python MODULE ${sources})
target_include_directories(sfit_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_compile_definitions(sfit_python PRIVATE Py_LIMITED_API=0x030B0000)
target_compile_options(sfit_python PRIVATE ${SFIT_WARNINGS})
target_link_libraries(sfit_python PRIVATE sfit::sfit)
set_target_properties(sfit_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

# Links beside the module make the build folder importable: PYTHONPATH=build/python
file(MAKE_DIRECTORY ${package})
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sfit CONFIGURE_DEPENDS sfit/*)
list(REMOVE_ITEM modules __pycache__)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sfit/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD) # pyproject.toml installs this component alone. A wheel can hold no symbolic link.
  install(TARGETS sfit_python DESTINATION sfit COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:sfit_shared> RENAME $<TARGET_SONAME_FILE_NAME:sfit_shared>
          DESTINATION sfit COMPONENT python)
  install(TARGETS sfit DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

if(BUILD_TESTING AND SFIT_PYTHON_ENV)
  add_test(NAME test_python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${SFIT_PYTHON_ENV}/bin/python -m pytest -q tests/python)
  set_tests_properties(test_python PROPERTIES TIMEOUT 600 COST 1000 ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};OMP_NUM_THREADS=2")
endif()
