#include "policies/control/window_guard.hpp"

namespace dimmer::policies {
namespace {

/// A longer window is made of stretches this long, so keeping those keeps it, and ends a surge sooner.
constexpr Seconds longest_window = 20_s;
/// Power counts as steadily unused after this long.
constexpr Seconds steady_after = 40_s;
/// The rest absorbs noise, so that the guard does not act without a surge.
constexpr double lent_share = 0.9;

}  // namespace

WindowGuard::WindowGuard(Seconds window, const ControlSettings& control)
    : period_(control.period),
      reaction_(std::max(control.reaction, control.period)),
      seen_span_(std::max(0_s, std::min(window, std::max(longest_window, 2 * reaction_)) - reaction_)),
      share_(control.lending ? lent_share * (seen_span_ / (seen_span_ + reaction_)) : 0),
      seen_(seen_span_),
      unused_(seen_span_),
      blind_(reaction_ - period_) {}

void WindowGuard::restart(Time now) {
  seen_.clear();
  unused_.clear();
  blind_.clear();
  restarted_ = now;
}

void WindowGuard::observe(Time now, Seconds elapsed, const Observation& observation) {
  const auto& [load, measured, unused, recalled, depth, useful] = observation;
  // At the very start the caps in force are unknown, so only an overload that was measured is paid back.
  started_ = std::min(started_, now);
  const bool judged = now - restarted_ > reaction_ || (measured && restarted_ == started_);
  // No more credit is taken for a quiet moment than could be paid back when it leaves the window.
  seen_.add(judged ? std::max(load, -depth) : 0_W, elapsed);
  unused_.add(unused, elapsed);
  const Watts repayable = share_ > 0 ? lent_share * depth * (seen_span_ / reaction_) : 0_W;
  const Watts offer =
      now == restarted_ ? 0_W : std::min({share_ * (unused_.mean() - recalled), repayable, useful});
  offers_.add(offer, now + steady_after);
  loan_ = std::max(0_W, offers_.best(now, offer));
}

Watts WindowGuard::allowance(Watts surprise) const {
  const Watts balanced = seen_span_ > 0_s ? -(seen_.energy() + blind_.energy()) / period_ : 0_W;
  const Watts unused = share_ > 0 ? std::max(0_W, unused_.mean()) : 0_W;
  return std::min(balanced, unused) - surprise;
}

}  // namespace dimmer::policies
