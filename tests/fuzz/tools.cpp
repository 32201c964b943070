#include "tests/fuzz/tools.hpp"

#include <algorithm>
#include <cstdlib>

namespace dimmer::fuzz {
namespace {

/// Of "1-3,7", generously: any text may follow.
double count_choices(std::string_view ranges) {
  double count = 0;
  while (!ranges.empty()) {
    std::string_view range = take(ranges, ",");
    const double low = std::strtod(std::string{take(range, "-")}.c_str(), nullptr);
    count += 1 + std::max(0.0, std::strtod(std::string{range}.c_str(), nullptr) - low);
  }
  return count;
}

}  // namespace

void expect(bool holds, std::string_view property, std::string_view detail) {
  if (!holds) throw std::logic_error{"expected that " + std::string{property} + ": " + std::string{detail}};
}

void expect_fit_message(std::string_view message) {
  constexpr std::size_t longest = 4000;
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n'; };
  expect(!message.empty() && message.size() < longest, "a message is short", message);
  expect(std::ranges::none_of(message, is_control), "a message has no control character", message);
}

std::string_view take(std::string_view& rest, std::string_view separator) {
  const std::string_view front = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), front.size() + separator.size()));
  return front;
}

std::vector<std::string_view> parts_of(std::string_view input) {
  constexpr std::size_t most = 32;
  std::vector<std::string_view> parts;
  while (!input.empty() && parts.size() < most) parts.push_back(take(input, "\n--\n"));
  return parts;
}

bool names_many(std::string_view text) {
  constexpr double many = 200;
  while (!text.empty()) {
    std::string_view word = text.substr(0, text.find_first_of("\"\n"));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    double count = 1;
    for (take(word, "["); !word.empty(); take(word, "[")) count *= count_choices(take(word, "]"));
    if (count > many) return true;
  }
  return false;
}

const test::TempFolder& scratch() {
  static const test::TempFolder folder;
  return folder;
}

config::SiteFile small_site() {
  static const json::Document document = json::Document::parse(R"({"version": 1, "collectors": ["msb1"],
    "platforms": {"p": {"base": "catalina", "hosts": 2}},
    "devices": [{"id": "site", "limit": "45 kW"}, {"id": "msb[1-2]", "parent": "site", "limit": "30 kW"}],
    "racks": [{"id": "r[1-4]", "parents": "msb[1-2]", "platform": "p", "hosts": "gpu[1-8]"}],
    "storage": [{"id": "bess", "kind": "bess", "parent": "site", "power": "10 kW", "energy": "5 kWh"},
                {"id": "bbu", "kind": "bbu", "racks": "r[1-2]"}],
    "grid": {"rules": ["10kW/10s"]}})",
                                                               "site");
  return config::read_site_file(document.root());
}

}  // namespace dimmer::fuzz
