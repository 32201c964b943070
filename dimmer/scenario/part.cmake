file(GLOB built_in_scenarios CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/built_in/*.json)
dimmer_embed(dimmer_app scenarios ${built_in_scenarios})
