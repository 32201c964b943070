#pragma once

#include "model/units.hpp"

namespace dimmer::cluster {

/// Tells the leader's commands from those of a daemon that was paused or cut off while another took over.
class EpochFence {
 public:
  /// Whether to act on commands. A repeat gets no new lease, nor do the older commands of a standby that is
  /// cut off. `at` is the time that they carry.
  ///
  /// A deposed leader makes no step after its successor's first. So a lower epoch from after the higher one's
  /// commands expired is no straggler: the daemon has lost its state, and counts again from 1.
  bool admits(long epoch, Time at, Seconds valid_for) {
    if (epoch == epoch_ && at <= at_) return false;
    if (is_deposed(epoch, at)) return false;
    epoch_ = epoch;
    at_ = at;
    expires_ = at + valid_for;
    return true;
  }

  bool is_deposed(long epoch, Time at) const { return epoch < epoch_ && at <= expires_; }
  long epoch() const { return epoch_; }

 private:
  long epoch_ = 0;
  Time at_ = Time::long_ago();
  Time expires_ = Time::long_ago();
};

}  // namespace dimmer::cluster
