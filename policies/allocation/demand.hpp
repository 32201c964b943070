// How many watts a GPU each buyer takes at a price.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "policies/allocation/gain.hpp"

namespace dimmer::policies {

/// A buyer takes each stretch of its curve whose gain beats the price. So that ties are shared and small
/// changes stay small, it gives a stretch up gradually, over a band of prices around the gain. Demand is
/// then continuous and piecewise linear, and each buyer remembers the piece that it is on.
struct DemandPiece {
  double from = 0;  ///< price
  double to = 0;    ///< price
  double free = 0;  ///< the watts that its line gives at a price of 0
  double fall = 0;  ///< watts given up for each unit of price

  double watts_at(double price) const { return free - fall * price; }
};

/// Appends one buyer's pieces, by rising price. They cover all prices. `blur` is half the band's width over
/// the gain, and the buyer takes at most `most` watts.
void append_demand(std::span<const Stretch> stretches, double most, double blur,
                   std::vector<DemandPiece>& pieces);

}  // namespace dimmer::policies
