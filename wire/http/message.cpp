#include "wire/http/message.hpp"

#include <algorithm>
#include <cctype>

namespace dimmer::wire::http {

std::optional<std::string_view> find_header(const Headers& headers, std::string_view name) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  for (const auto& [key, value] : headers) {
    if (std::ranges::equal(key, name, same_letter)) return value;
  }
  return std::nullopt;
}

}  // namespace dimmer::wire::http
