// Cutting from the top: the GPUs that draw most come down first, to a common level.
#pragma once

#include <algorithm>
#include <span>

#include "model/units.hpp"

namespace dimmer::policies {

/// GPUs that can each come down from `from` as far as `lowest`.
struct Lot {
  double gpus = 0;
  Watts from;
  Watts lowest;

  Watts at(Watts level) const { return std::min(from, std::max(level, lowest)); }
  Watts shed_at(Watts level) const { return gpus * (from - at(level)); }
};

/// The highest level at which the lots shed `watts`; 0 if they can't.
inline Watts level_that_sheds(std::span<const Lot> lots, Watts watts) {
  constexpr Watts precision = 0.01_W;
  Watts low;
  Watts high;
  for (const Lot& lot : lots) high = std::max(high, lot.from);
  while (high - low > precision) {
    const Watts level = (low + high) / 2;
    Watts shed;
    for (const Lot& lot : lots) shed += lot.shed_at(level);
    (shed >= watts ? low : high) = level;
  }
  return low;
}

/// Calls `visit` with each run of `items` that has one priority, until it returns false.
template <class Item, class Priority, class Visit>
void for_each_tier(std::span<const Item> items, Priority priority_of, Visit visit) {
  for (auto first = items.begin(); first != items.end();) {
    const auto last = std::find_if(
        first, items.end(), [&](const Item& item) { return priority_of(item) != priority_of(*first); });
    if (!visit(std::span{first, last})) return;
    first = last;
  }
}

}  // namespace dimmer::policies
