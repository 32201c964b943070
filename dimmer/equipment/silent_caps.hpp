// The controller takes a command as obeyed unless a read-back says otherwise, so a rack whose actuators are
// all missing would be budgeted as capped. This gives such a rack the read-back that it cannot send: the cap
// that it last showed, or its platform's highest if it never showed one.
//
// A rack is left alone while any of its hosts answers. The controller gives up on a rack as a whole, and
// would stop counting on the hosts that do obey.
#pragma once

#include <vector>

#include "model/snapshot.hpp"

namespace dimmer::equipment {

class SilentCaps {
 public:
  explicit SilentCaps(const Site& site) : site_(site) {}

  /// Every host of this rack has an actuator.
  void watch(RackIndex rack) { watched_.push_back({rack}); }

  /// At each step while commands go out.
  void fill_in(Snapshot& snapshot, Time now);

 private:
  struct Watched {
    RackIndex rack = 0;
    Time filled = Time::long_ago();  ///< the date of the last reading that was ours
  };

  void begin(const Snapshot& snapshot, Time now);
  Time last_heard(const Watched& watched, const RackReading& reading) const;
  Watts last_cap(RackIndex rack, const RackReading& reading) const;

  const Site& site_;
  std::vector<Watched> watched_;
  std::optional<Time> began_;
};

}  // namespace dimmer::equipment
