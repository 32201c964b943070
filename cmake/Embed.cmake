# dimmer_embed(TARGET NAME files...) compiles files into TARGET, so that the program runs from any folder.
# `#include "embedded/NAME.hpp"` then declares dimmer::embedded::NAME(), which lists them.
function(dimmer_embed target name)
  set(folder ${PROJECT_BINARY_DIR}/generated)
  set(entries "")
  foreach(path IN LISTS ARGN)
    get_filename_component(path ${path} ABSOLUTE)
    get_filename_component(file_name ${path} NAME)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(SIZE ${path} size)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND entries "    {\"${file_name}\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include "model/embedded_file.hpp"
namespace dimmer::embedded {
std::span<const EmbeddedFile> @name@();
}
]])
  file(CONFIGURE OUTPUT ${folder}/embedded/${name}.cpp @ONLY CONTENT [[
#include "embedded/@name@.hpp"
#pragma GCC diagnostic ignored "-Woverlength-strings"
std::span<const dimmer::EmbeddedFile> dimmer::embedded::@name@() {
  static constexpr EmbeddedFile files[] = {
@entries@  };
  return files;
}
]])
  target_sources(${target} PRIVATE ${folder}/embedded/${name}.cpp)
  target_include_directories(${target} PUBLIC ${folder})
endfunction()
