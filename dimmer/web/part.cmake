# dygraphs goes out in every report, so its licence travels at the head of the script.
find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED
  DOC "dygraphs 2.2, from the package libjs-dygraphs")
file(READ ${DYGRAPHS_SCRIPT} dygraphs_script)
file(READ ${CMAKE_CURRENT_LIST_DIR}/dygraphs-licence.txt dygraphs_licence)
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" dygraphs_script "${dygraphs_script}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/dygraph.js @ONLY
  CONTENT "/*! dygraphs\n\n@dygraphs_licence@*/\n@dygraphs_script@")
dimmer_embed(dimmer_app dygraphs ${PROJECT_BINARY_DIR}/generated/dygraph.js)

# What the live page and the reports share. A report joins the modules in this order.
set(common_files dom.js format.js ticks.js chart.js common.css)
list(TRANSFORM common_files PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
dimmer_embed(dimmer_app page_common ${common_files})

file(GLOB live_files CONFIGURE_DEPENDS
  ${CMAKE_CURRENT_LIST_DIR}/*.html ${CMAKE_CURRENT_LIST_DIR}/*.css ${CMAKE_CURRENT_LIST_DIR}/*.js)
list(REMOVE_ITEM live_files ${common_files})
dimmer_embed(dimmer_app live_page ${live_files})
