// Power from readings of energy.
#pragma once

#include "sensors/trace/remarks.hpp"
#include "sensors/trace/trace_options.hpp"

namespace dimmer::sensors {

/// `kilojoules` is a counter, or the energy of each interval, in order of time. Each sample of the result
/// stands at the start of its interval. Throws InputError if it could be either.
PackedSeries power_from_energy(const PackedSeries& kilojoules, const TraceOptions& options, Remarks& remarks);

}  // namespace dimmer::sensors
