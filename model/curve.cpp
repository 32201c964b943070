#include "model/curve.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "model/error.hpp"

namespace dimmer {

SpeedCurve::SpeedCurve(std::vector<Point> points) : points_(std::move(points)) {
  if (points_.size() < 2 || points_.size() > max_points) {
    throw InputError{
        fmt::format("a curve needs 2 to {} points, like [[400, 0.42], [1200, 1.0]]", max_points)};
  }
  Watts previous;
  for (const auto& [cap, speed] : points_) {
    if (!std::isfinite(cap.si()) || cap <= previous) {
      throw InputError{fmt::format(
          "a curve's caps must be positive and rise from point to point; {} W does not", cap.si())};
    }
    if (!std::isfinite(speed) || speed < 0) {
      throw InputError{fmt::format("the speed at {} W must be a finite number, 0 or more", cap.si())};
    }
    previous = cap;
  }
  if (std::ranges::all_of(points_, [](const Point& point) { return point.speed == 0; })) {
    throw InputError{"a curve needs a speed above 0"};
  }
}

SpeedCurve SpeedCurve::generic(Watts max_cap) {
  // H100 at 200-700 W, from arXiv 2603.16164.
  const Watts step = max_cap / 7;
  return SpeedCurve{{{2 * step, 0.32},
                     {3 * step, 0.594},
                     {4 * step, 0.821},
                     {5 * step, 0.915},
                     {6 * step, 0.966},
                     {max_cap, 1}}};
}

double SpeedCurve::speed_at(Watts cap) const {
  Point below{0_W, 0};
  for (const Point& above : points_) {
    if (cap <= above.cap) {
      const double along = std::max(0.0, (cap - below.cap) / (above.cap - below.cap));
      return below.speed + along * (above.speed - below.speed);
    }
    below = above;
  }
  return below.speed;
}

}  // namespace dimmer
