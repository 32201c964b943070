// Dates and times of day in their many spellings.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "model/trace_series.hpp"

namespace dimmer::sensors {

constexpr Micros micros_per_hour = 3600 * micros_per_second;
constexpr Micros micros_per_day = 24 * micros_per_hour;

struct CalendarDate {
  int year = 0;
  int month = 0;
  int day = 0;
};

struct Stamp {
  std::optional<CalendarDate> date;
  /// Written like 01/02/2026. The first number is then in `day` and the second in `month`, right or wrong.
  bool order_unknown = false;
  std::optional<Micros> clock;   ///< since midnight; without a date, it may pass 24 hours
  std::optional<Micros> offset;  ///< ahead of UTC
};

/// Any text with a date, a time of day or both. A plain number is not one, unless it spells a date.
std::optional<Stamp> parse_stamp(std::string_view text);

/// Since 1970; absent if there is no such day.
std::optional<Micros> midnight_of(CalendarDate date);

/// The common spelling, 2026-01-02T03:04:05.678+01:00, quickly. It remembers the last minute it saw.
class IsoStampParser {
 public:
  /// False for anything else. `time` is UTC if `zoned`.
  bool parse(std::string_view text, Micros& time, bool& zoned);

 private:
  std::array<char, 16> minute_text_{};
  Micros minute_ = 0;
  std::array<char, 10> day_text_{};
  Micros day_ = 0;
};

}  // namespace dimmer::sensors
