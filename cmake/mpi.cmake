# SPDX-License-Identifier: GPL-3.0-or-later
# MPI is linked into a module of its own, which the program loads only under a launcher.
option(SFIT_MPI "Build the MPI module, if MPI is found" ON)
if(SFIT_MPI)
  find_package(MPI 3.0 COMPONENTS C)
endif()

if(SFIT_MPI AND MPI_C_FOUND)
  include(GNUInstallDirs)
  add_library(sfit_mpi MODULE cli/mpi/module.c)
  set_target_properties(sfit_mpi PROPERTIES PREFIX "" OUTPUT_NAME sfit-mpi)
  target_link_libraries(sfit_mpi PRIVATE $<BUILD_INTERFACE:sfit_settings> MPI::MPI_C)
  install(TARGETS sfit_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/sfit)
  add_dependencies(sfit_cli sfit_mpi)

  file(RELATIVE_PATH mpi_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/sfit)
  target_compile_definitions(sfit_cli PRIVATE SFIT_MPI_FOLDER="${mpi_folder}"
                             INTERFACE SFIT_MPIEXEC="${MPIEXEC_EXECUTABLE}")
endif()
