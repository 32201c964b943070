find_package(Python3 REQUIRED)
add_test(NAME releases COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/test_releases.py)
set_tests_properties(releases PROPERTIES TIMEOUT 900
  ENVIRONMENT "DIMMER_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/package")
