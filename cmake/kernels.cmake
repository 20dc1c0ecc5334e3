# SPDX-License-Identifier: GPL-3.0-or-later
# core/kernels/vector.c is compiled once per instruction set; dispatch.c picks one at run time.

function(sfit_kernel name lanes registers)
  add_library(sfit_kernel_${name} OBJECT ${PROJECT_SOURCE_DIR}/core/kernels/vector.c)
  target_link_libraries(sfit_kernel_${name} PRIVATE sfit_settings)
  target_compile_definitions(sfit_kernel_${name} PRIVATE KERNEL=${name} LANES=${lanes} REGISTERS=${registers})
  # Options given to a source come last, so this one overrides the project's -ffp-contract=off.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/core/kernels/vector.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
  target_compile_options(sfit_kernel_${name} PRIVATE ${ARGN})
endfunction()

sfit_kernel(portable 2 16)
target_sources(sfit_core PRIVATE $<TARGET_OBJECTS:sfit_kernel_portable>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  sfit_kernel(avx2 4 16 -mavx2 -mfma)
  sfit_kernel(avx512 8 32 -mavx512f -mavx512dq -mfma)
  target_sources(sfit_core PRIVATE $<TARGET_OBJECTS:sfit_kernel_avx2> $<TARGET_OBJECTS:sfit_kernel_avx512>)
endif()
