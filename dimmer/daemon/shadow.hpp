// In shadow mode no cap is set, and a controller that saw as much would cut deeper and deeper. So it is shown
// the site as it would be under its last commands: what GPUs draw above those caps is taken off the readings.
#pragma once

#include "model/commands.hpp"
#include "model/snapshot.hpp"
#include "model/status.hpp"

namespace dimmer::daemon {

class AsIfObeyed {
 public:
  AsIfObeyed(const Site& site, Snapshot truth, const Commands& commands, Time now);

  const Snapshot& snapshot() const { return snapshot_; }
  /// Makes the devices' power the real one again.
  void restore(Status& status) const;

 private:
  /// Returns what it took off the rack's power.
  Watts cap_rack(RackIndex rack, const RackCommand& command, int working_gpus);
  void relieve_feeds(RackIndex rack, Watts excess);

  const Site& site_;
  Time now_;
  Snapshot snapshot_;
  std::vector<Watts> excess_;  ///< by device
};

}  // namespace dimmer::daemon
