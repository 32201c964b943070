#include "policies/baselines/site_view.hpp"

#include <algorithm>

namespace dimmer::policies {

SiteView::SiteView(const Site& site)
    : site_(site),
      feeds_(site),
      energized_(site.devices.size(), true),
      limits_(site.devices.size()),
      measured_(site.devices.size()),
      rack_powers_(site.racks.size()) {
  for (const Device& device : site.devices) other_loads_.push_back(device.other_load + device.cooling);
  add_to_parents(site, other_loads_);
  for (const Rack& rack : site.racks) assumed_caps_.push_back(site.platforms[rack.platform].gpu_max_cap);
}

void SiteView::update(const Snapshot& snapshot, Time now) {
  now_ = now;
  rearranged_ = update_feeds(snapshot, now) || jobs_version_ != snapshot.jobs_version ||
                tenants_.size() != snapshot.jobs.size();
  jobs_version_ = snapshot.jobs_version;
  if (rearranged_) place_tenants(snapshot.jobs);
  update_limits(snapshot, now);
  update_loads(snapshot, now);
}

Watts SiteView::limit_within(DeviceIndex device, Seconds notice) const {
  Watts least = limits_[device];
  for (const Limit& limit : coming_) {
    if (limit.device == device && limit.from - now_ <= notice) least = std::min(least, limit.power);
  }
  return least;
}

bool SiteView::update_feeds(const Snapshot& snapshot, Time now) {
  bool changed = false;
  for (DeviceIndex device = 0; device < energized_.size(); ++device) {
    const std::optional<bool> live =
        fresh(snapshot.devices[device].energized, now, site_.control.stale_after);
    if (!live || *live == energized_[device]) continue;
    energized_[device] = *live;
    changed = true;
  }
  if (changed) feeds_ = Feeds{site_, energized_};
  return changed;
}

void SiteView::place_tenants(const std::vector<Job>& jobs) {
  tenants_.clear();
  std::vector<double> carried(site_.devices.size());
  for (const Job& job : jobs) {
    Tenant tenant{placement_of(site_, job), {}, 0, cap_range_of(site_, job), curve_of(site_, job)};
    for (const auto& [rack, gpus] : tenant.racks) {
      tenant.gpus += gpus;
      for (const auto& [device, share] : feeds_.path_of(rack)) {
        if (carried[device] == 0 && gpus > 0) tenant.draws.push_back({device});
        carried[device] += gpus * share;
      }
    }
    std::ranges::sort(tenant.draws, {}, &Draw::device);
    for (Draw& draw : tenant.draws) std::swap(draw.gpus, carried[draw.device]);
    tenants_.push_back(std::move(tenant));
  }
}

void SiteView::update_limits(const Snapshot& snapshot, Time now) {
  for (DeviceIndex index = 0; index < limits_.size(); ++index) {
    const Device& device = site_.devices[index];
    const Reading<bool>& on_generator = snapshot.devices[index].on_generator;
    limits_[index] = device.limit;
    if (device.generator_limit && on_generator && on_generator->value) {
      limits_[index] = std::min(device.limit, *device.generator_limit);
    }
  }
  coming_.clear();
  for (const Limit& limit : snapshot.limits) {
    if (limit.in_force(now)) limits_[limit.device] = std::min(limits_[limit.device], limit.power);
    if (now < limit.from) coming_.push_back(limit);
  }
}

void SiteView::update_loads(const Snapshot& snapshot, Time now) {
  const Seconds max_age = site_.control.stale_after;
  group_loads_.assign(feeds_.groups(), 0_W);
  group_silences_.assign(feeds_.groups(), 0);
  for (RackIndex rack = 0; rack < site_.racks.size(); ++rack) {
    const Platform& platform = site_.platform_of(rack);
    rack_powers_[rack] = fresh(snapshot.racks[rack].power, now, max_age);
    group_loads_[feeds_.group_of(rack)] +=
        rack_powers_[rack].value_or(platform.other_load + platform.gpus() * assumed_caps_[rack]);
    if (!rack_powers_[rack]) ++group_silences_[feeds_.group_of(rack)];
  }
  loads_.assign(limits_.size(), 0_W);
  silences_.assign(limits_.size(), 0);
  feeds_.add_up(group_loads_, loads_);
  feeds_.add_up(group_silences_, silences_);
  for (DeviceIndex device = 0; device < limits_.size(); ++device) {
    const std::optional<Watts> meter = fresh(snapshot.devices[device].power, now, max_age);
    measured_[device] = meter || silences_[device] > 0 ? meter : loads_[device];
    loads_[device] = meter.value_or(loads_[device] + other_loads_[device]);
  }
}

}  // namespace dimmer::policies
