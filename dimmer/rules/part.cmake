file(GLOB grid_presets CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/presets/*.json)
dimmer_embed(dimmer_app grid_presets ${grid_presets})
