dimmer_embed(dimmer_app demo ${CMAKE_CURRENT_LIST_DIR}/demo_site.json)
