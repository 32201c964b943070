#include "dimmer/daemon/peers.hpp"

#include <fmt/core.h>

namespace dimmer::daemon {

std::vector<Alarm> alarms_of(const PeersView& view) {
  // Longer than a takeover or a start, which need nobody's attention.
  constexpr Seconds tolerated_vacancy = 5_s;
  std::vector<Alarm> alarms;
  if (view.vacant_for > tolerated_vacancy) {
    alarms.push_back({"no_leader", "", "no daemon leads, so commands expire and caps fall back", true});
    if (!view.trouble.empty()) alarms.push_back({"bus_failed", "", "NATS: " + view.trouble, true});
  }
  for (const CollectorHealth& collector : view.collectors) {
    if (!collector.silent) continue;
    alarms.push_back({"collector_silent", collector.part,
                      fmt::format("the collector of {} does not report", collector.part), true});
  }
  return alarms;
}

}  // namespace dimmer::daemon
