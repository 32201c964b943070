// Quantities as people type and read them.
#pragma once

#include <string>
#include <string_view>

#include "model/units.hpp"

namespace dimmer {

/// Reads "3 MW", "197.5kW", "3.85 MWh", "500 ms", "10 W/s", "20 MW/min" or "0.1 Hz" as the type asked for.
/// Throws InputError, showing the right form, for a bare number, a wrong unit or a value that is not finite.
template <class Q>
Q parse_quantity(std::string_view text);

/// To four significant digits, in a form that parse_quantity reads back.
std::string to_string(Watts power);
std::string to_string(Joules energy);
std::string to_string(Seconds duration);
std::string to_string(WattsPerSecond rate);
std::string to_string(Hertz frequency);

}  // namespace dimmer
