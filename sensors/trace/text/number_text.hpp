// Numbers as they stand in cells: "1 234,5", "46.19 W", "N/A".
#pragma once

#include <optional>
#include <string_view>

namespace dimmer::sensors {

struct CellNumber {
  double value = 0;
  std::string_view suffix;  ///< a unit, or any other text that does not go on like a number
};

/// `decimal` is '.' or ','. The other mark, spaces and apostrophes may group thousands. Always finite.
std::optional<CellNumber> parse_number(std::string_view cell, char decimal);

/// The common case, quickly: nothing but a number without groups. It may be infinite or NaN.
bool parse_plain_number(std::string_view cell, char decimal, double& value);

/// With either decimal mark, and at most a short unit.
bool is_number(std::string_view cell);

/// Empty, or one of the usual ways to say that there is no reading.
bool is_missing_mark(std::string_view cell);

}  // namespace dimmer::sensors
