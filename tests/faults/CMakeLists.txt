# SPDX-License-Identifier: GPL-3.0-or-later
add_library(faults MODULE faults.c)
target_compile_definitions(faults PRIVATE _GNU_SOURCE)
target_compile_options(faults PRIVATE $<TARGET_PROPERTY:sfit_settings,INTERFACE_COMPILE_OPTIONS>
                       -fvisibility=default -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(test_support faults)
