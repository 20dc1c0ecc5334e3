# SPDX-License-Identifier: GPL-3.0-or-later
# What `cmake --install` and `cpack` deliver. The installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS sfit)
install(TARGETS sfit_shared sfit_static sfit_plugin EXPORT sfit)
install(DIRECTORY include/sfit TYPE INCLUDE)
install(DIRECTORY configs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/sfit PATTERN runs EXCLUDE)
install(DIRECTORY docs/ TYPE DOC)
install(FILES CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES packaging/completion.bash RENAME sfit
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The man page is made from --help, so the program must be able to run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT SFIT_SANITIZE)
  set(script ${PROJECT_SOURCE_DIR}/packaging/manual)
  set(frame ${PROJECT_SOURCE_DIR}/packaging/sfit.1.in)
  add_custom_command(OUTPUT sfit.1 COMMAND ${script} $<TARGET_FILE:sfit> ${frame} sfit.1
                     DEPENDS sfit ${script} ${frame} VERBATIM)
  add_custom_target(manual ALL DEPENDS sfit.1)
  install(FILES ${PROJECT_BINARY_DIR}/sfit.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sfit)
install(EXPORT sfit NAMESPACE sfit:: FILE sfit-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(sfit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/sfit-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN SFIT_DEPENDENCIES " -l" pc_dependencies)
configure_file(packaging/sfit.pc.in sfit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sfit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The sfit maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Fits conditional random fields, choice models and label sets from an
experiment file. Holds the sfit program, libsfit with its headers, and
experiments that run as they are.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
