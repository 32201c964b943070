dimmer_embed(dimmer_app api ${CMAKE_CURRENT_LIST_DIR}/openapi.json)
