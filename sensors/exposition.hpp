// Prometheus's text format: lines of `name{label="value",...} number`.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dimmer::sensors {

struct ExposedSample {
  std::string name;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;  ///< may be NaN or infinite

  /// Empty if it has no such label.
  std::string label(std::string_view key) const;
};

/// Comments, and lines that are not samples, are left out.
std::vector<ExposedSample> parse_exposition(std::string_view page);

}  // namespace dimmer::sensors
