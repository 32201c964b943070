#include "policies/allocation/gain.hpp"

#include <algorithm>
#include <cmath>

namespace dimmer::policies {
namespace {

constexpr double rounding = 1e-9;     // speeds or gains that differ by a smaller share are the same
constexpr double least_gain = 1e-12;  // a watt

/// A curve may end at no speed, or next to none; its best then stands for uncapped.
double uncapped_speed(const Claim& claim) {
  constexpr double next_to_none = 1e-6;
  const double speed = claim.curve->speed_at(claim.full_cap);
  const double best = std::ranges::max(claim.curve->points(), {}, &SpeedCurve::Point::speed).speed;
  return speed > next_to_none * best ? speed : best;
}

}  // namespace

double relative_speed(const Claim& claim, Watts cap) {
  return claim.curve->speed_at(cap) / uncapped_speed(claim);
}

void append_stretches(const Claim& claim, Watts from, Watts to, std::vector<Stretch>& stretches) {
  if (to <= from) return;
  const std::size_t first = stretches.size();
  const double uncapped = uncapped_speed(claim);
  SpeedCurve::Point last{from, claim.curve->speed_at(from)};
  const auto extend_to = [&](SpeedCurve::Point point) {
    Stretch next{(point.cap - last.cap).si()};
    next.gain = (point.speed - last.speed) / uncapped / next.watts;
    while (stretches.size() > first && stretches.back().gain <= next.gain + rounding * std::abs(next.gain)) {
      const Stretch before = stretches.back();
      stretches.pop_back();
      const double watts = before.watts + next.watts;
      next = {watts, (before.watts * before.gain + next.watts * next.gain) / watts};
    }
    stretches.push_back(next);
    last = point;
  };
  for (const SpeedCurve::Point& point : claim.curve->points()) {
    if (point.cap > from && point.cap < to) extend_to(point);
  }
  extend_to({to, claim.curve->speed_at(to)});
  while (stretches.size() > first && !(stretches.back().gain > least_gain)) stretches.pop_back();
}

Watts fastest_cap(const Claim& claim, Watts from, Watts to) {
  SpeedCurve::Point best{from, claim.curve->speed_at(from)};
  for (const SpeedCurve::Point& point : claim.curve->points()) {
    if (point.cap > from && point.cap < to && point.speed > best.speed) best = point;
  }
  return claim.curve->speed_at(to) > best.speed * (1 + rounding) ? to : best.cap;
}

}  // namespace dimmer::policies
