#include "dimmer/equipment/sign_check.hpp"

#include <cmath>
#include <utility>

namespace dimmer::equipment {

void SignCheck::observe(Sample<Watts> power, double soc) {
  constexpr double telling_change = 0.02;
  constexpr Seconds longest_gap = 30_s;
  const Seconds step = power.at - std::exchange(last_, power.at);
  if (step <= longest_gap) {
    net_ += power.value * step;
    gross_ += abs(power.value) * step;
    if (std::abs(soc - first_soc_) < telling_change) return;
    // A store that swings both ways loses charge whatever its net flow, so only a mostly one-way flow, of
    // about the right size, says anything.
    const Joules given_up = capacity_ * (first_soc_ - soc);
    if (abs(net_) > gross_ / 2 && abs(net_) > abs(given_up) / 4) {
      contradictions_ = net_ / given_up < 0 ? contradictions_ + 1 : 0;
    }
  }
  first_soc_ = soc;
  net_ = gross_ = 0_J;
}

}  // namespace dimmer::equipment
