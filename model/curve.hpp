#pragma once

#include <vector>

#include "model/units.hpp"

namespace dimmer {

/// A job's relative speed against its GPUs' power cap: linear between points, level beyond the last,
/// and falling to nothing at 0 W before the first.
class SpeedCurve {
 public:
  struct Point {
    Watts cap;
    double speed = 0;
    friend bool operator==(const Point&, const Point&) = default;
  };

  static constexpr std::size_t max_points = 64;

  /// Throws InputError unless there are 2 to max_points points, caps rise, and speeds are finite,
  /// not negative and not all zero. Measured curves may dip, so speeds need not rise.
  explicit SpeedCurve(std::vector<Point> points);

  /// The shape measured on an H100, stretched to a GPU whose highest cap is `max_cap`.
  static SpeedCurve generic(Watts max_cap);

  double speed_at(Watts cap) const;
  const std::vector<Point>& points() const { return points_; }

  friend bool operator==(const SpeedCurve&, const SpeedCurve&) = default;

 private:
  std::vector<Point> points_;
};

}  // namespace dimmer
