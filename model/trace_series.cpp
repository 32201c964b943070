#include "model/trace_series.hpp"

#include <algorithm>

namespace dimmer {

void PackedSeries::make_room() {
  constexpr std::size_t word = sizeof(std::uint64_t);
  constexpr std::size_t longest_point = 1 + 2 * word;
  if (!blocks_.empty() && blocks_.back().count == block_points) {
    blocks_.back().bytes.resize(blocks_.back().used + word);
    blocks_.back().bytes.shrink_to_fit();
  }
  if (blocks_.empty() || blocks_.back().count == block_points) {
    blocks_.emplace_back();
    last_ = {};
  }
  // A little at a time, since a file may hold many short series.
  Block& block = blocks_.back();
  room_ = std::min(block_points - block.count, 2 + size_ / 8);
  block.bytes.resize(std::max(block.bytes.size(), block.used + room_ * longest_point + word));
}

PackedSeries PackedSeries::reversed() && {
  PackedSeries result;
  std::vector<Point> points;
  for (; !blocks_.empty(); blocks_.pop_back()) {
    points.clear();
    for (Iterator at{&blocks_.back(), &blocks_.back() + 1}; at != end(); ++at) points.push_back(*at);
    std::for_each(points.rbegin(), points.rend(), [&](Point point) { result.push_back(point); });
  }
  *this = {};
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
