#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dimmer::wire {

/// The URLs of a list with commas between, less the spaces around them. Throws InputError if there is none.
std::vector<std::string> split_urls(std::string_view list);

}  // namespace dimmer::wire
