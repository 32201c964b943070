#include "wire/driver/gauge.hpp"

#include <cmath>

#include <fmt/core.h>

#include "wire/driver/task.hpp"

namespace dimmer::wire {
namespace {

/// The mean rate since the counter last moved, dated at the middle of that time. A counter that stands still
/// may only be slow to update, so it gives no rate; nor does one that has wrapped or been reset.
Reading<double> rate_of(Sample<double> count, Reading<double>& base) {
  if (base && (count.value == base->value || count.at <= base->at)) return std::nullopt;
  const Reading<double> before = std::exchange(base, count);
  if (!before || count.value < before->value) return std::nullopt;
  const Seconds span = count.at - before->at;
  return Sample<double>{(count.value - before->value) / span.si(), before->at + span / 2};
}

}  // namespace

std::string Gauge::set(std::optional<double> number, Time at) {
  if (!number || !std::isfinite(*number)) return "no value";
  return state_.update([&](State& state) -> std::string {
    Reading<double> sample = Sample<double>{*number, at};
    if (calibration_.counter) sample = rate_of(*sample, state.base);
    if (!sample) return {};
    sample->value *= calibration_.scale;
    if (sample->value < calibration_.min || sample->value > calibration_.max) {
      return fmt::format("{:g} is outside the plausible {:g} to {:g}; check the scale and the sign",
                         sample->value, calibration_.min, calibration_.max);
    }
    if (!state.value || state.value->at <= sample->at) state.value = sample;
    return {};
  });
}

void Readout::put(Gauge& gauge, std::optional<double> number, std::string_view what, Seconds age) {
  const std::string problem = gauge.set(number, began_ - age);
  if (!problem.empty()) complain(fmt::format("{}: {}", what, problem));
}

void Readout::complain(std::string_view problem) {
  if (problem_.empty()) problem_ = problem;
}

void Readout::finish() const {
  if (!problem_.empty()) throw PartialFault{problem_};
}

}  // namespace dimmer::wire
