# SPDX-License-Identifier: GPL-3.0-or-later
# Finds the libraries. It names all that are missing at once, each with its Debian package.

# What pkg-config calls a library, and its package.
set(libraries yaml-0.1=libyaml-dev jansson=libjansson-dev zlib=zlib1g-dev libxxhash=libxxhash-dev
    libutf8proc=libutf8proc-dev expat=libexpat1-dev muparser=libmuparser-dev libpcre2-8=libpcre2-dev)

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
find_package(GSL QUIET)
find_library(CSV_LIBRARY csv)
find_path(CSV_INCLUDE_DIR csv.h)

set(missing)
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing pkg-config=pkgconf)
endif()
if(NOT GSL_FOUND)
  list(APPEND missing GSL=libgsl-dev)
endif()
if(NOT CSV_LIBRARY OR NOT CSV_INCLUDE_DIR)
  list(APPEND missing libcsv=libcsv-dev)
endif()
list(TRANSFORM libraries REPLACE "=.*" "" OUTPUT_VARIABLE modules)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(DEPS QUIET IMPORTED_TARGET ${modules})
endif()
if(NOT DEPS_FOUND)
  foreach(module library IN ZIP_LISTS modules libraries)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(HAS_${module} QUIET ${module})
    endif()
    if(NOT HAS_${module}_FOUND)
      list(APPEND missing ${library})
    endif()
  endforeach()
endif()

if(missing)
  list(JOIN missing " " missing)
  string(REGEX REPLACE "=[^ ]*" "" names "${missing}")
  string(REGEX REPLACE "[^ ]*=" "" packages "${missing}")
  message(FATAL_ERROR "These are missing: ${names}\nOn Debian: apt install ${packages}")
endif()
