#include "model/trace.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "model/error.hpp"

namespace dimmer {
namespace {

Seconds seconds(Micros micros) { return Seconds{static_cast<double>(micros) / micros_per_second}; }

PackedSeries packed(const std::vector<Trace::Sample>& samples) {
  PackedSeries series;
  for (const auto& [time, power] : samples) {
    series.push_back({std::llround(time.si() * micros_per_second), power.si()});
  }
  return series;
}

}  // namespace

Trace::Trace(const std::vector<Sample>& samples) : Trace(packed(samples)) {}

Trace::Trace(PackedSeries watts, Clock clock) : watts_(std::move(watts)), clock_(clock) {
  assert(!watts_.empty());
  const Micros step = typical_step(watts_);
  const double least_gap = gap_steps * static_cast<double>(step);
  auto at = watts_.begin();
  PackedSeries::Point before = *at;
  start_ = before.time;
  double peak = before.value;
  double min = before.value;
  double area = 0;
  Micros longest = 0;
  while (++at != watts_.end()) {
    const PackedSeries::Point now = *at;
    const Micros distance = now.time - before.time;
    assert(distance > 0);
    area += (before.value + now.value) / 2 * static_cast<double>(distance);
    peak = std::max(peak, now.value);
    min = std::min(min, now.value);
    longest = std::max(longest, distance);
    if (static_cast<double>(distance) > least_gap && gap_count_++ < max_listed_gaps) {
      gaps_.push_back({Time{} + seconds(before.time - start_), Time{} + seconds(now.time - start_)});
    }
    before = now;
  }
  const Micros duration = before.time - start_;
  const double mean = duration > 0 ? std::clamp(area / static_cast<double>(duration), min, peak) : peak;
  summary_ = {watts_.size(), seconds(duration), Watts{mean}, Watts{peak}, Watts{min}};
  sampling_ = {seconds(step), seconds(longest)};
}

void Trace::scale_to(Watts peak) {
  if (summary_.peak <= 0_W) throw InputError{"the trace is never above 0 W, so its peak cannot be scaled"};
  const double factor = peak / summary_.peak;
  scale_ *= factor;
  summary_.mean *= factor;
  summary_.min *= factor;
  summary_.peak = peak;
}

std::vector<Trace::Sample> Trace::samples() const {
  std::vector<Sample> all;
  all.reserve(watts_.size());
  for (const Sample sample : *this) all.push_back(sample);
  return all;
}

}  // namespace dimmer
