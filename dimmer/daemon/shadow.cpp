#include "dimmer/daemon/shadow.hpp"

#include <algorithm>

namespace dimmer::daemon {
namespace {

/// A trace of the excess is left, or a reading would never move and be taken for frozen.
constexpr double taken_share = 0.999;

Watts excess_of(Watts power, Watts ceiling) { return taken_share * std::max(power - ceiling, 0_W); }

void lessen(Reading<Watts>& reading, Watts excess) {
  if (reading) reading->value -= excess;
}

void hold_under(Reading<Watts>& cap, Watts commanded) {
  if (cap) cap->value = std::min(cap->value, commanded);
}

/// By rack: all of its GPUs, less the spares of a job that has it to itself.
std::vector<int> working_gpus_by_rack(const Site& site, const std::vector<Job>& jobs) {
  std::vector<int> working;
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) working.push_back(site.platform_of(rack).gpus());
  for (const Job& job : jobs) {
    if (!job.gpus_per_rack || job.waiting || job.shared) continue;
    for (const RackIndex rack : job.racks) working[rack] = std::min(working[rack], *job.gpus_per_rack);
  }
  return working;
}

}  // namespace

AsIfObeyed::AsIfObeyed(const Site& site, Snapshot truth, const Commands& commands, Time now)
    : site_(site), now_(now), snapshot_(std::move(truth)), excess_(site.devices.size()) {
  const std::vector<int> working = working_gpus_by_rack(site, snapshot_.jobs);
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) {
    relieve_feeds(rack, cap_rack(rack, commands.racks[rack], working[rack]));
  }
  for (DeviceIndex device = site.devices.size() - 1; device > grid_connection; --device) {
    excess_[*site.devices[device].parent] += excess_[device];
  }
  for (DeviceIndex device = 0; device < site.devices.size(); ++device) {
    lessen(snapshot_.devices[device].power, excess_[device]);
    lessen(snapshot_.devices[device].worst_phase, excess_[device] / 3);
  }
}

Watts AsIfObeyed::cap_rack(RackIndex rack, const RackCommand& command, int working_gpus) {
  const Platform& platform = site_.platform_of(rack);
  RackReading& reading = snapshot_.racks[rack];
  const auto is_fresh = [&](const Reading<Watts>& power) {
    return fresh(power, now_, site_.control.stale_after);
  };
  Watts of_hosts;
  int hosts = 0;
  for (HostReading& host : reading.hosts) {
    const Watts cap = command.of_host(host.host).cap;
    hold_under(host.gpu_cap, cap);
    if (!is_fresh(host.gpu_power)) continue;
    const Watts excess = excess_of(host.gpu_power->value, platform.gpus_per_host * cap);
    lessen(host.gpu_power, excess);
    lessen(host.power, excess);
    of_hosts += excess;
    ++hosts;
  }
  Watts ceiling = working_gpus * command.gpu.cap + (platform.gpus() - working_gpus) * platform.gpu_idle;
  Watts highest = command.gpu.cap;
  for (const auto& [host, gpu] : command.hosts) {
    ceiling += platform.gpus_per_host * (gpu.cap - command.gpu.cap);
    highest = std::max(highest, gpu.cap);
  }
  hold_under(reading.gpu_cap, highest);
  const Watts excess = hosts == platform.hosts       ? of_hosts
                       : is_fresh(reading.gpu_power) ? excess_of(reading.gpu_power->value, ceiling)
                       : is_fresh(reading.power)
                           ? excess_of(reading.power->value, ceiling + platform.other_load)
                           : of_hosts;
  lessen(reading.gpu_power, excess);
  lessen(reading.power, excess);
  return excess;
}

void AsIfObeyed::relieve_feeds(RackIndex rack, Watts excess) {
  const auto is_dead = [&](DeviceIndex feed) {
    return fresh(snapshot_.devices[feed].energized, now_, site_.control.stale_after) == false;
  };
  DeviceIndex first = site_.racks[rack].feed;
  DeviceIndex second = site_.racks[rack].second_feed.value_or(first);
  if (is_dead(first)) first = second;
  if (is_dead(second)) second = first;
  excess_[first] += excess / 2;
  excess_[second] += excess / 2;
}

void AsIfObeyed::restore(Status& status) const {
  for (DeviceIndex device = 0; device < status.devices.size(); ++device) {
    if (std::optional<Watts>& power = status.devices[device].power) *power += excess_[device];
  }
}

}  // namespace dimmer::daemon
