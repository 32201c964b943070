#pragma once

#include <span>

#include "model/embedded_file.hpp"

namespace dimmer::web {

/// All that the live page loads.
std::span<const EmbeddedFile> files();

}  // namespace dimmer::web
