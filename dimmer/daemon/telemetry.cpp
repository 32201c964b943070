#include "dimmer/daemon/telemetry.hpp"

#include <algorithm>

namespace dimmer::daemon {
namespace {

struct Merger {
  Time arrival;

  template <class T>
  void operator()(Reading<T>& held, const Reading<T>& pushed) const {
    if (!pushed) return;
    const Time at = arrival + (pushed->at - Time{});
    if (!held || held->at <= at) held = Sample<T>{pushed->value, at};
  }
};

HostReading& place_of(HostIndex host, const Site& site, Snapshot& readings) {
  std::vector<HostReading>& hosts = readings.racks[site.rack_of(host)].hosts;
  const auto place = std::ranges::lower_bound(hosts, host, {}, &HostReading::host);
  return place != hosts.end() && place->host == host ? *place : *hosts.insert(place, {host});
}

}  // namespace

void merge(const Telemetry& telemetry, const Site& site, Time arrival, Snapshot& readings) {
  const Merger take{arrival};
  const auto take_gpu_readings = [&](auto& held, const auto& pushed) {
    take(held.power, pushed.power);
    take(held.gpu_power, pushed.gpu_power);
    take(held.gpu_cap, pushed.gpu_cap);
  };
  for (const auto& [rack, pushed] : telemetry.racks) {
    take_gpu_readings(readings.racks[rack], pushed);
    if (telemetry.lists_all_hosts && pushed.gpu_cap) readings.racks[rack].hosts.clear();
  }
  for (const HostReading& pushed : telemetry.hosts)
    take_gpu_readings(place_of(pushed.host, site, readings), pushed);
  for (const auto& [device, pushed] : telemetry.devices) {
    DeviceReading& held = readings.devices[device];
    take(held.power, pushed.power);
    take(held.worst_phase, pushed.worst_phase);
    take(held.energized, pushed.energized);
    take(held.on_generator, pushed.on_generator);
  }
  for (const auto& [store, pushed] : telemetry.stores) {
    StoreReading& held = readings.stores[store];
    take(held.soc, pushed.soc);
    take(held.power, pushed.power);
    take(held.available, pushed.available);
  }
}

Snapshot carry_readings(const Snapshot& readings, const Site& from, const Setup& to) {
  Snapshot carried{to.site};
  const auto carry = [](const auto& things, const NameIndex& names, const auto& held, auto& into) {
    for (std::size_t index = 0; index < things.size(); ++index) {
      if (const auto same = names.find(things[index].id)) into[*same] = held[index];
    }
  };
  carry(from.devices, to.names.devices, readings.devices, carried.devices);
  carry(from.stores, to.names.stores, readings.stores, carried.stores);
  carry(from.racks, to.names.racks, readings.racks, carried.racks);
  for (RackReading& rack : carried.racks) rack.hosts.clear();
  for (const RackReading& rack : readings.racks) {
    for (HostReading reading : rack.hosts) {
      const std::optional<HostIndex> host = to.names.hosts.find(from.hosts[reading.host]);
      if (!host) continue;
      reading.host = *host;
      place_of(*host, to.site, carried) = reading;
    }
  }
  return carried;
}

}  // namespace dimmer::daemon
