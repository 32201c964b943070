// The baselines' plain view of a site: no estimates, and nothing learnt.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "model/snapshot.hpp"
#include "policies/allocation/problem.hpp"
#include "policies/feeds.hpp"

namespace dimmer::policies {

/// A job, with what follows from where it runs.
struct Tenant {
  std::vector<RackShare> racks;
  std::vector<Draw> draws;  ///< ascending
  double gpus = 0;
  CapRange range;
  SpeedCurve curve;
};

/// The site as its readings show it, taken at face value.
class SiteView {
 public:
  explicit SiteView(const Site& site);

  void update(const Snapshot& snapshot, Time now);

  const Site& site() const { return site_; }
  const Feeds& feeds() const { return feeds_; }

  /// In the order of Snapshot::jobs.
  std::span<const Tenant> tenants() const { return tenants_; }
  /// Whether the last update found the jobs or the feeds changed.
  bool rearranged() const { return rearranged_; }

  /// The least of its own limit, those in force and, while it runs on them, its generators'.
  Watts limit(DeviceIndex device) const { return limits_[device]; }
  /// As `limit`, but with those that start within `notice`.
  Watts limit_within(DeviceIndex device, Seconds notice) const;

  /// Its meter, else the sum of its racks if all are fresh.
  std::optional<Watts> measured(DeviceIndex device) const { return measured_[device]; }
  /// Its meter, else its nameplate loads and its racks, with a silent one at its assumed cap.
  Watts load(DeviceIndex device) const { return loads_[device]; }
  /// The nameplates of all that hangs on it and below, but racks.
  Watts other_load(DeviceIndex device) const { return other_loads_[device]; }
  std::optional<Watts> rack_power(RackIndex rack) const { return rack_powers_[rack]; }

  /// A silent rack is assumed to draw the highest cap that it has been sent since it was last heard from.
  void note_cap(RackIndex rack, Watts cap) {
    assumed_caps_[rack] = rack_powers_[rack] ? cap : std::max(cap, assumed_caps_[rack]);
  }

 private:
  bool update_feeds(const Snapshot& snapshot, Time now);
  void place_tenants(const std::vector<Job>& jobs);
  void update_limits(const Snapshot& snapshot, Time now);
  void update_loads(const Snapshot& snapshot, Time now);

  const Site& site_;
  Feeds feeds_;
  std::vector<bool> energized_;
  std::optional<std::uint64_t> jobs_version_;
  bool rearranged_ = true;
  Time now_;
  std::vector<Tenant> tenants_;
  std::vector<Limit> coming_;
  std::vector<Watts> limits_;
  std::vector<Watts> other_loads_;
  std::vector<Watts> loads_;
  std::vector<std::optional<Watts>> measured_;
  std::vector<std::optional<Watts>> rack_powers_;
  std::vector<Watts> assumed_caps_;
  std::vector<Watts> group_loads_;
  std::vector<double> group_silences_;
  std::vector<double> silences_;
};

}  // namespace dimmer::policies
