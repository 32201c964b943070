// What more watts are worth to a claim.
#pragma once

#include <vector>

#include "policies/allocation/problem.hpp"

namespace dimmer::policies {

/// The next `watts` on a GPU each add `gain` to its relative speed.
struct Stretch {
  double watts = 0;
  double gain = 0;
};

/// Its speed at `cap` over its speed uncapped.
double relative_speed(const Claim& claim, Watts cap);

/// Appends the rising part of the least concave curve that lies over the claim's own between two caps.
/// Gains are positive and fall from stretch to stretch.
void append_stretches(const Claim& claim, Watts from, Watts to, std::vector<Stretch>& stretches);

/// The lowest cap from `from` to `to` at which the claim is as fast as anywhere between them.
Watts fastest_cap(const Claim& claim, Watts from, Watts to);

}  // namespace dimmer::policies
