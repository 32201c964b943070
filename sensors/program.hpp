// A number from a program's output, for devices that only a tool such as snmpget or ipmitool can read.
#pragma once

#include <string>
#include <vector>

#include "wire/driver/gauge.hpp"
#include "wire/driver/poller.hpp"

namespace dimmer::sensors {

struct Program {
  std::vector<std::string> arguments;  ///< passed as they are, with no shell
  std::string after;                   ///< the number follows this text; empty: it starts the output
  Seconds timeout = 5_s;
};

wire::DriverPtr program_sensor(wire::Loop& loop, Program program, wire::Gauge& gauge);

/// The number that directly follows `after`, past any blanks, quotes, ':', '=' or '|' on that line.
std::optional<double> number_after(std::string_view output, std::string_view after);

}  // namespace dimmer::sensors
