// One rack's load besides its GPUs.
#pragma once

#include <optional>

#include "policies/control/peak_watch.hpp"
#include "policies/control/wander_watch.hpp"

namespace dimmer::policies {

/// How far a nameplate may overstate a steady load. Anything lower is taken to be passing.
inline constexpr double least_share_of_nameplate = 0.9;
/// A reading that leaves this share of the nameplate for other load may be of GPUs at their caps.
inline constexpr double plausible_share = 0.8;
// Shares of a rack's reading.
inline constexpr double noise_share = 0.02;    ///< a smaller difference means nothing by itself
inline constexpr double surplus_share = 0.05;  ///< a larger one is no bias

/// What all of a rack's GPUs draw, spares included.
struct GpuBounds {
  Watts idle;
  Watts low;   ///< at the lowest caps that the reading may show
  Watts high;  ///< at the highest
  Watts busy;  ///< likewise, but with the GPUs of no running job idle
};

/// A rack's power is its other load plus what its GPUs draw. The two can be told apart when the GPUs report
/// for themselves, idle or sit at their caps; in between, the last estimate stands. GPUs that stay just under
/// their caps pass for less other load, so what is learnt at the caps holds only while the reading is steady.
class OtherLoad {
 public:
  struct Sight {
    Watts load;
    GpuBounds gpus;
    std::optional<Watts> gpu_power;
    bool unannounced = false;   ///< GPUs of no job are working
    bool contradicted = false;  ///< the meter above shows clearly less than the racks do

    Watts noise() const { return noise_share * load; }
    /// The other load is at least this.
    Watts at_caps() const { return load - gpus.high; }
    bool caps_still() const { return gpus.high - gpus.low < noise() / 2; }
  };

  explicit OtherLoad(Watts nameplate) : nameplate_(nameplate), estimate_(nameplate) {}

  /// Returns the new estimate.
  Watts learn(const Sight& sight, Seconds elapsed);

  /// When the reading's calibration changes.
  void shift(Watts change) {
    peak_.shift(change);
    wander_.shift(change);
  }

 private:
  Watts least() const { return least_share_of_nameplate * nameplate_; }
  /// The most that a nameplate and a biased sensor explain.
  Watts most(const Sight& sight) const { return nameplate_ + surplus_share * sight.load; }

  void note_surplus(const Sight& sight);
  bool watch_caps(const Sight& sight, Seconds elapsed);
  void learn_at_caps(const Sight& sight, Seconds elapsed);
  bool shows_idle(const Sight& sight) const;
  void move_to(Watts sample, const Sight& sight, Seconds elapsed);

  Watts nameplate_;
  Watts estimate_;
  std::optional<Watts> measured_;        ///< the estimate when the GPUs last idled or reported their power
  std::optional<Watts> before_surplus_;  ///< and before the rack read more than its caps allow
  Learning learning_;
  int samples_at_caps_ = 0;
  PeakWatch peak_;      ///< of `at_caps`
  WanderWatch wander_;  ///< likewise
};

}  // namespace dimmer::policies
