// What all the baselines share: reading the site before they decide, and reporting afterwards.
#pragma once

#include "policies/baselines/site_view.hpp"
#include "policies/policy.hpp"

namespace dimmer::policies {

class Baseline : public Policy {
 public:
  explicit Baseline(const Site& site) : view_(site) {}

  void step(const Snapshot& snapshot, Time now, Commands& commands, Status& status) final;

 protected:
  /// `commands` arrives with every GPU uncapped, and nothing else asked.
  virtual void decide(const Snapshot& snapshot, Time now, Commands& commands) = 0;

  const Site& site() const { return view_.site(); }
  const SiteView& view() const { return view_; }

  /// The nearest cap to `cap` that a rack takes. It stays when commands expire.
  GpuCommand capped(RackIndex rack, Watts cap) const;

 private:
  void lift_all(Time now, Commands& commands) const;
  void report_jobs(const Snapshot& snapshot, const Commands& commands, Status& status) const;
  void report_devices(const Commands& commands, Status& status);

  SiteView view_;
  std::vector<Watts> by_group_;
  std::vector<Watts> committed_;
};

}  // namespace dimmer::policies
