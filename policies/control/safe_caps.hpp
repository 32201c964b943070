#pragma once

#include <vector>

#include "policies/control/tick.hpp"

namespace dimmer::policies {

/// The caps to fall back on when commands stop. They trust no reading: they overload nothing with every GPU
/// at them, spares too, every other load at its nameplate, batteries recharging and either of two feeds lost.
class SafeCaps {
 public:
  explicit SafeCaps(const Site& site);

  /// Takes in the limits that are in force or start soon.
  void update(const Tick& tick);

  Watts of_rack(RackIndex rack) const { return caps_[rack]; }

 private:
  Feeds feeds_;
  std::vector<Watts> least_;   ///< by device: its load at minimum caps
  std::vector<Watts> range_;   ///< by device: what maximum caps add to that
  std::vector<Watts> limits_;  ///< by device: those that `caps_` was worked out for
  std::vector<Watts> lowest_;  ///< scratch
  std::vector<Watts> caps_;
};

}  // namespace dimmer::policies
