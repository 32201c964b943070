#include "dimmer/equipment/silent_caps.hpp"

#include <algorithm>

namespace dimmer::equipment {

void SilentCaps::fill_in(Snapshot& snapshot, Time now) {
  if (!began_) begin(snapshot, now);
  const Seconds patience = site_.control.stale_after;
  // Recent enough for the controller to act on, and old enough for a real reading to replace.
  const Time dated = now - std::min(patience, site_.control.reaction) / 2;
  for (Watched& watched : watched_) {
    RackReading& reading = snapshot.racks[watched.rack];
    if (now - last_heard(watched, reading) <= patience) continue;
    if (reading.gpu_cap && reading.gpu_cap->at >= dated) continue;
    reading.gpu_cap = {last_cap(watched.rack, reading), dated};
    watched.filled = dated;
  }
}

/// Readings outlive a reload of the site, so a rack's may be one that was filled in before it.
void SilentCaps::begin(const Snapshot& snapshot, Time now) {
  began_ = now;
  for (Watched& watched : watched_) {
    if (const Reading<Watts>& cap = snapshot.racks[watched.rack].gpu_cap) watched.filled = cap->at;
  }
}

Time SilentCaps::last_heard(const Watched& watched, const RackReading& reading) const {
  // After a start, drivers and agents are given time to answer.
  Time heard = reading.gpu_cap ? Time::long_ago() : began_.value_or(Time::long_ago());
  if (reading.gpu_cap && reading.gpu_cap->at != watched.filled) heard = std::max(heard, reading.gpu_cap->at);
  for (const HostReading& host : reading.hosts) {
    if (host.gpu_cap) heard = std::max(heard, host.gpu_cap->at);
  }
  return heard;
}

Watts SilentCaps::last_cap(RackIndex rack, const RackReading& reading) const {
  const Platform& platform = site_.platform_of(rack);
  Watts highest;
  int unknown = platform.hosts;
  for (const HostReading& host : reading.hosts) {
    if (!host.gpu_cap) continue;
    highest = std::max(highest, host.gpu_cap->value);
    --unknown;
  }
  if (unknown == 0) return highest;
  return std::max(highest, reading.gpu_cap ? reading.gpu_cap->value : platform.gpu_max_cap);
}

}  // namespace dimmer::equipment
