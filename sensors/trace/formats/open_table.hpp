// Telling a file's format from its first lines.
#pragma once

#include "sensors/trace/text/table.hpp"

namespace dimmer::sensors {

/// Throws InputError, without the path.
std::unique_ptr<Table> open_table(const std::string& path);

}  // namespace dimmer::sensors
