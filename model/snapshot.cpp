#include "model/snapshot.hpp"

#include <algorithm>

namespace dimmer {

Watts limit_in_force(const Site& site, DeviceIndex device, const std::vector<Limit>& limits, Time now) {
  Watts least = site.devices[device].limit;
  for (const Limit& limit : limits) {
    if (limit.device == device && limit.in_force(now)) least = std::min(least, limit.power);
  }
  return least;
}

}  // namespace dimmer
