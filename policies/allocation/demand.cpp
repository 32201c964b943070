#include "policies/allocation/demand.hpp"

#include <algorithm>
#include <limits>

namespace dimmer::policies {

void append_demand(std::span<const Stretch> stretches, double most, double blur,
                   std::vector<DemandPiece>& pieces) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  double watts = 0;
  for (const Stretch& stretch : stretches) watts += stretch.watts;

  double price = -endless;
  for (std::size_t index = stretches.size(); index-- > 0;) {
    const auto [width, gain] = stretches[index];
    const double with = watts;
    watts = index == 0 ? 0 : watts - width;
    if (watts >= most) continue;

    // Neighbouring bands meet half way rather than overlap.
    double low = gain * (1 - blur);
    double high = gain * (1 + blur);
    if (index + 1 < stretches.size()) low = std::max(low, (gain + stretches[index + 1].gain) / 2);
    if (index > 0) high = std::min(high, (gain + stretches[index - 1].gain) / 2);
    const double fall = width / (high - low);
    const double start = std::min(with, most);
    low += (with - start) / fall;
    if (low > price) pieces.push_back({price, low, start, 0});
    pieces.push_back({low, high, start + fall * low, fall});
    price = high;
  }
  pieces.push_back({price, endless, 0, 0});
}

}  // namespace dimmer::policies
