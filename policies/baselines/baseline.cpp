#include "policies/baselines/baseline.hpp"

#include <algorithm>

namespace dimmer::policies {

void Baseline::step(const Snapshot& snapshot, Time now, Commands& commands, Status& status) {
  view_.update(snapshot, now);
  lift_all(now, commands);
  if (!snapshot.release) decide(snapshot, now, commands);
  status.alerts.clear();
  status.headroom = {};
  report_jobs(snapshot, commands, status);
  report_devices(commands, status);
}

GpuCommand Baseline::capped(RackIndex rack, Watts cap) const {
  const Platform& platform = site().platform_of(rack);
  cap = std::clamp(cap, platform.gpu_min_cap, platform.gpu_max_cap);
  return {.cap = cap, .safe_cap = cap};
}

void Baseline::lift_all(Time now, Commands& commands) const {
  commands.at = now;
  commands.valid_for = site().control.valid_for;
  commands.racks.resize(site().racks.size());
  for (RackIndex rack = 0; rack < commands.racks.size(); ++rack) {
    commands.racks[rack].gpu = capped(rack, Watts::unbounded());
    commands.racks[rack].hosts.clear();
  }
  commands.stores.assign(site().stores.size(), {});
  commands.pause.clear();
}

void Baseline::report_jobs(const Snapshot& snapshot, const Commands& commands, Status& status) const {
  status.jobs.clear();
  for (std::size_t index = 0; const Tenant& tenant : view_.tenants()) {
    const Job& job = snapshot.jobs[index++];
    JobStatus report{.cap = tenant.range.max};
    // The slowest GPU sets the pace. One at its own platform's highest cap is not held back.
    const auto note = [&](RackIndex rack, const GpuCommand& gpu) {
      if (gpu.cap < site().platform_of(rack).gpu_max_cap) report.cap = std::min(report.cap, gpu.cap);
      report.floor = std::max(report.floor, gpu.floor);
    };
    for (const RackIndex rack : job.racks) note(rack, commands.racks[rack].gpu);
    for (const HostIndex host : job.hosts) {
      const RackIndex rack = site().rack_of(host);
      note(rack, commands.racks[rack].of_host(host));
    }
    report.target = report.cap;
    const double uncapped = tenant.curve.speed_at(tenant.range.max);
    if (uncapped > 0) report.speed = tenant.curve.speed_at(report.cap) / uncapped;
    if (report.cap < tenant.range.max) report.cause = CapCause::fixed_rule;
    status.jobs.push_back(report);
  }
}

void Baseline::report_devices(const Commands& commands, Status& status) {
  by_group_.assign(view_.feeds().groups(), 0_W);
  for (RackIndex rack = 0; rack < commands.racks.size(); ++rack) {
    const Platform& platform = site().platform_of(rack);
    const RackCommand& command = commands.racks[rack];
    Watts caps = platform.gpus() * command.gpu.cap;
    for (const HostCommand& host : command.hosts) {
      caps += platform.gpus_per_host * (host.gpu.cap - command.gpu.cap);
    }
    by_group_[view_.feeds().group_of(rack)] += platform.other_load + caps;
    view_.note_cap(rack, caps / platform.gpus());
  }
  committed_.assign(site().devices.size(), 0_W);
  view_.feeds().add_up(by_group_, committed_);

  status.devices.clear();
  for (DeviceIndex device = 0; device < committed_.size(); ++device) {
    const Watts limit = view_.limit(device);
    const std::optional<Watts> power = view_.measured(device);
    status.devices.push_back({limit, power, limit, committed_[device] + view_.other_load(device)});
    if (power && *power > limit) status.alerts.push_back({AlertKind::overload, device, *power - limit});
  }
}

}  // namespace dimmer::policies
