find_package(Python3 REQUIRED)
add_test(NAME lockstep COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/test_outside_plant.py)
set_tests_properties(lockstep PROPERTIES TIMEOUT 900 ENVIRONMENT DIMMER=$<TARGET_FILE:dimmer>)
