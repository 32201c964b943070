# Debian's selenium belongs to the system's Python, which need not be the first on PATH.
find_program(PAGES_PYTHON python3 HINTS /usr/bin)
if(PAGES_PYTHON)
  foreach(page report live_page)
    add_test(NAME pages.${page} COMMAND ${PAGES_PYTHON} -B ${CMAKE_CURRENT_LIST_DIR}/${page}_test.py)
    set_tests_properties(pages.${page} PROPERTIES
      ENVIRONMENT DIMMER=$<TARGET_FILE:dimmer> TIMEOUT 900 SKIP_RETURN_CODE 77)
  endforeach()
endif()
