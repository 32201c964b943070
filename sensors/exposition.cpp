#include "sensors/exposition.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace dimmer::sensors {
namespace {

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string take_until(std::string_view& text, std::string_view characters) {
  const std::string taken{text.substr(0, text.find_first_of(characters))};
  text.remove_prefix(taken.size());
  return taken;
}

/// From after the opening quote to after the closing one.
std::optional<std::string> take_quoted(std::string_view& text) {
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      text.remove_prefix(i + 1);
      return value;
    }
    const bool escaped = text[i] == '\\' && ++i < text.size();
    if (i < text.size()) value += escaped && text[i] == 'n' ? '\n' : text[i];
  }
  return std::nullopt;
}

std::optional<ExposedSample> parse_line(std::string_view line) {
  ExposedSample sample{.name = take_until(line, "{ \t")};
  if (sample.name.empty() || sample.name.starts_with('#')) return std::nullopt;
  if (line.starts_with('{')) {
    for (skip(line, "{ "); !line.starts_with('}'); skip(line, ", ")) {
      std::string key = take_until(line, "=");
      if (!line.starts_with("=\"")) return std::nullopt;
      line.remove_prefix(2);
      std::optional<std::string> value = take_quoted(line);
      if (!value) return std::nullopt;
      sample.labels.emplace_back(std::move(key), std::move(*value));
    }
  }
  skip(line, "} \t+");
  if (std::from_chars(line.data(), line.data() + line.size(), sample.value).ec != std::errc{})
    return std::nullopt;
  return sample;
}

}  // namespace

std::string ExposedSample::label(std::string_view key) const {
  const auto found = std::ranges::find_if(labels, [key](const auto& entry) { return entry.first == key; });
  return found == labels.end() ? std::string{} : found->second;
}

std::vector<ExposedSample> parse_exposition(std::string_view page) {
  std::vector<ExposedSample> samples;
  for (; !page.empty(); skip(page, "\n")) {
    if (std::optional<ExposedSample> sample = parse_line(take_until(page, "\n")))
      samples.push_back(std::move(*sample));
  }
  return samples;
}

}  // namespace dimmer::sensors
