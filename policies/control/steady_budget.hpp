#pragma once

#include <algorithm>

#include "model/units.hpp"

namespace dimmer::policies {

/// Holds a budget still against the wobble of estimates and loans. The allocator hands every change to the
/// few jobs at the margin, and each of their moves costs a write to every BMC that they span.
class SteadyBudget {
 public:
  Watts follow(Watts wanted, Watts margin, Watts loan, Time now) {
    const Watts slight = slight_share * margin;
    const Watts worth_a_write = now - changed_ < patience ? std::max(margin, loan_wobble * loan) : slight;
    if (wanted < held_ - slight) {
      // A loan that has begun to shrink is likely to go on, so some of that is taken at once.
      held_ = wanted - slight_share * loan_wobble * loan;
      changed_ = now;
    } else if (wanted > held_ + worth_a_write) {
      held_ = wanted;
      changed_ = now;
    }
    return held_;
  }

 private:
  static constexpr double slight_share = 0.2;
  static constexpr double loan_wobble = 0.2;
  static constexpr Seconds patience = 20_s;

  Watts held_ = Watts::unbounded();
  Time changed_;
};

}  // namespace dimmer::policies
