#include "policies/baselines/safe_cap.hpp"

#include <cmath>

namespace dimmer::policies {

Watts SafeCap::update(const SiteView& view, Seconds notice) {
  const Site& site = view.site();
  bool changed = view.rearranged();
  if (changed) count_racks(view);
  limits_.resize(site.devices.size());
  for (DeviceIndex device = 0; device < limits_.size(); ++device) {
    const Watts limit = view.limit(device, notice);
    changed = changed || limit != limits_[device];
    limits_[device] = limit;
  }
  if (!changed) return cap_;

  Watts unsafe;
  for (const Platform& platform : site.platforms) unsafe = std::max(unsafe, platform.gpu_max_cap + 2_W);
  for (cap_ = 0_W; unsafe - cap_ >= 2_W;) {
    const Watts middle{std::floor((cap_ + unsafe).si() / 2)};
    (is_safe(view, middle) ? cap_ : unsafe) = middle;
  }
  return cap_;
}

void SafeCap::count_racks(const SiteView& view) {
  const Site& site = view.site();
  racks_.assign(site.platforms.size(), std::vector<double>(site.devices.size()));
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) {
    for (const auto& [device, share] : view.feeds().path_of(rack)) {
      racks_[site.racks[rack].platform][device] += share;
    }
  }
}

bool SafeCap::is_safe(const SiteView& view, Watts cap) const {
  for (DeviceIndex device = 0; device < limits_.size(); ++device) {
    Watts racks;
    for (std::size_t index = 0; const Platform& platform : view.site().platforms) {
      const Watts gpu = std::clamp(cap, platform.gpu_min_cap, platform.gpu_max_cap);
      racks += racks_[index++][device] * (platform.other_load + platform.gpus() * gpu);
    }
    if (racks > 0_W && racks + view.other_load(device) > limits_[device]) return false;
  }
  return true;
}

}  // namespace dimmer::policies
