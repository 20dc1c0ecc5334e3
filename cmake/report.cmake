# SPDX-License-Identifier: GPL-3.0-or-later
# Joins the report's template files into one page, and builds it into the library as the text before
# the data and the text after it.
function(sfit_embed_report target)
  set(folder ${PROJECT_SOURCE_DIR}/experiment/report/template)
  set(scripts draw.js charts.js fit.js weights.js predictions.js page.js)
  foreach(name page.html style.css ${scripts})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()

  set(script "")
  foreach(name ${scripts})
    file(READ ${folder}/${name} text)
    string(APPEND script "${text}")
  endforeach()
  file(READ ${folder}/style.css style)
  file(READ ${folder}/page.html page)
  string(REPLACE "@STYLE@" "${style}" page "${page}")
  string(REPLACE "@SCRIPT@" "${script}" page "${page}")

  string(REGEX MATCH "^(.*)@DATA@(.*)$" page "${page}")
  string(HEX "${CMAKE_MATCH_1}" head)
  string(HEX "${CMAKE_MATCH_2}" tail)
  string(REGEX REPLACE "(..)" "0x\\1," head "${head}")
  string(REGEX REPLACE "(..)" "0x\\1," tail "${tail}")
  file(CONFIGURE OUTPUT report_page.c CONTENT [[
const unsigned char sfit_report_head[] = {${head}0};
const unsigned char sfit_report_tail[] = {${tail}0};
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_page.c)
endfunction()
sfit_embed_report(sfit_experiment)
