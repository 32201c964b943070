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
  /// Of a rack, or summed over those under a device.
  struct Capping {
    Watts excess;   ///< taken off its power
    Watts ceiling;  ///< its load at the caps
    Watts peak;     ///< its load uncapped

    void add(const Capping& part, double share);
  };

  Capping cap_rack(RackIndex rack, const RackCommand& command, int working_gpus);
  void add_to_feeds(RackIndex rack, const Capping& capping);
  void cap_meter(DeviceIndex device);

  const Site& site_;
  Time now_;
  Snapshot snapshot_;
  std::vector<Capping> devices_;
};

}  // namespace dimmer::daemon
