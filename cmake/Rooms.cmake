# dimmer_room(NAME [libraries...]): the library dimmer_NAME, of every source file under this folder.
function(dimmer_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(dimmer_${name} STATIC ${sources})
  target_include_directories(dimmer_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(dimmer_${name} PUBLIC ${ARGN})
endfunction()

# dimmer_include_parts(): includes the part.cmake of each sub-folder that has one.
macro(dimmer_include_parts)
  file(GLOB parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/part.cmake)
  foreach(part IN LISTS parts)
    include(${part})
  endforeach()
endmacro()
