// From a command to what a GPU is set to, whichever way it is reached.
#pragma once

#include "actuators/actuator.hpp"

namespace dimmer::actuators {

/// The order's cap; once it has expired, no more than the safe cap or the cap in force.
Watts requested_cap(const Order<GpuCommand>& order, Watts in_force);

/// In whole watts, within the GPU's range and never above its operator's own limit.
Watts settable_cap(Watts requested, Watts min, Watts own_limit);

/// What a GPU's power smoothing can be set to. A floor is a percentage of `ceiling`.
struct FloorRange {
  Watts ceiling;
  double min_percent = 0;
  double max_percent = 100;
};

struct Floor {
  double percent = 0;
  Seconds hold;
  WattsPerSecond fall;

  friend bool operator==(const Floor&, const Floor&) = default;
};

/// Absent: smoothing is to be off. The floor is never above the one commanded, nor above `cap`.
std::optional<Floor> settable_floor(const GpuCommand& command, Watts cap, const FloorRange& range);

/// Whether what is read back is `floor`, given that devices round the percentage.
bool holds(const std::optional<Floor>& floor, bool enabled, double percent);

}  // namespace dimmer::actuators
