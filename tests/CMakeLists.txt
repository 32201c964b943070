# Each folder here is one test program, FOLDER_tests. Its part.cmake, if any, adds what it needs.
find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

# Unoptimised tests compile several times faster, and the code under test sets their pace.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC dimmer_model Catch2::Catch2 rapidcheck)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "DIMMER_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";DIMMER_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# A folder named after a room sees that room alone; the others see everything, and the program.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(folder STREQUAL "support" OR NOT sources)
    continue()
  endif()
  add_executable(${folder}_tests ${sources})
  if(TARGET dimmer_${folder})
    target_link_libraries(${folder}_tests PRIVATE dimmer_${folder} test_support)
  else()
    target_link_libraries(${folder}_tests PRIVATE dimmer_app test_support)
    add_dependencies(${folder}_tests dimmer)
  endif()
  add_test(NAME ${folder} COMMAND ${folder}_tests "~[shared]~[.]")
  set_tests_properties(${folder} PROPERTIES TIMEOUT 900)

  # Tests tagged [shared] read other people's data, which lies beside the checkout or nowhere.
  foreach(source IN LISTS sources)
    file(STRINGS ${source} tagged REGEX "\\[shared\\]")
    if(tagged AND NOT TEST ${folder}.shared)
      add_test(NAME ${folder}.shared COMMAND ${folder}_tests "[shared]")
      set_tests_properties(${folder}.shared PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
    endif()
  endforeach()
endforeach()
dimmer_include_parts()
