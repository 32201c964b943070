#include "actuators/gpu_settings.hpp"

#include <algorithm>
#include <cmath>

namespace dimmer::actuators {

Watts requested_cap(const Order<GpuCommand>& order, Watts in_force) {
  if (!order.has_expired()) return order.command.cap;
  return std::min({order.command.cap, order.command.safe_cap, in_force});
}

Watts settable_cap(Watts requested, Watts min, Watts own_limit) {
  constexpr double rounding_slack = 1e-6;
  return std::max(std::min(Watts{std::floor(requested.si() + rounding_slack)}, own_limit), min);
}

std::optional<Floor> settable_floor(const GpuCommand& command, Watts cap, const FloorRange& range) {
  // Steps of half a percent spare the BMC a write for every watt.
  constexpr double step = 0.5;
  constexpr WattsPerSecond at_once{10'000};
  if (range.ceiling <= 0_W) return std::nullopt;
  const double percent = step * std::floor(100 * (std::min(command.floor, cap) / range.ceiling) / step);
  if (percent <= 0 || percent < range.min_percent) return std::nullopt;
  return Floor{std::min(percent, range.max_percent), command.hold,
               command.fall > WattsPerSecond{} ? command.fall : at_once};
}

bool holds(const std::optional<Floor>& floor, bool enabled, double percent) {
  constexpr double tolerance = 0.2;
  return floor ? enabled && std::abs(percent - floor->percent) < tolerance : !enabled;
}

}  // namespace dimmer::actuators
