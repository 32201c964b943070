dimmer_embed(dimmer_app report_assets ${CMAKE_CURRENT_LIST_DIR}/report.js ${CMAKE_CURRENT_LIST_DIR}/report.css)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/html.cpp PROPERTIES
  COMPILE_DEFINITIONS DIMMER_VERSION="${PROJECT_VERSION}")
