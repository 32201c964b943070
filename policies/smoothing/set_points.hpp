// A zone's set-point BESS, as one. They are too slow to catch a swing, so they shift the whole band instead,
// which lets caps rise and floors fall sooner.
#pragma once

#include <span>

#include "policies/smoothing/zone_load.hpp"

namespace dimmer::policies {

struct Shift {
  Watts now;      ///< what they deliver
  Watts resting;  ///< what they would deliver if left to themselves
  Band next;      ///< what they could deliver after this step
};

/// `step` is the most that they may move at once.
Shift survey_set_points(const Workbench& bench, std::span<const StoreIndex> stores, const Handover& handover,
                        Watts step);

/// Each store keeps to its own resting power, and takes a share of the difference by what it has left to
/// give.
void command_set_points(const Workbench& bench, std::span<const StoreIndex> stores, const Handover& handover,
                        const Shift& shift, Watts total);

}  // namespace dimmer::policies
