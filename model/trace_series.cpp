#include "model/trace_series.hpp"

#include <algorithm>

namespace dimmer {

void PackedSeries::open_block() {
  if (!blocks_.empty()) blocks_.back().bytes.shrink_to_fit();
  blocks_.emplace_back();
  last_ = {};
}

PackedSeries PackedSeries::reversed() && {
  PackedSeries result;
  std::vector<Point> points;
  for (; !blocks_.empty(); blocks_.pop_back()) {
    points.clear();
    for (Iterator at{&blocks_.back(), &blocks_.back() + 1}; at != end(); ++at) points.push_back(*at);
    std::for_each(points.rbegin(), points.rend(), [&](Point point) { result.push_back(point); });
  }
  size_ = 0;
  return result;
}

Micros typical_step(const PackedSeries& series) {
  constexpr std::size_t enough = 50'000;
  std::vector<Micros> steps;
  auto at = series.begin();
  if (series.size() < 2) return 0;
  for (Micros before = (*at).time; ++at != series.end() && steps.size() < enough; before = (*at).time) {
    steps.push_back((*at).time - before);
  }
  const auto middle = steps.begin() + static_cast<std::ptrdiff_t>((steps.size() - 1) / 2);
  std::nth_element(steps.begin(), middle, steps.end());
  return *middle;
}

}  // namespace dimmer
