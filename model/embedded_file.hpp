#pragma once

#include <span>
#include <string_view>

namespace dimmer {

/// A file compiled into the program; see cmake/Embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

}  // namespace dimmer
