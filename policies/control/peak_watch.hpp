#pragma once

#include <optional>

#include "policies/history.hpp"

namespace dimmer::policies {

/// The highest that a noisy signal has lately been, less what noise alone would explain.
class PeakWatch {
 public:
  Watts add(Watts sample, Seconds elapsed) {
    if (!last_) mean_ = peak_ = sample;
    jitter_ +=
        (abs(sample - last_.value_or(sample)) - jitter_) * learning_.next_weight(elapsed, jitter_memory);
    last_ = sample;
    mean_ += (sample - mean_) * weight_of(elapsed, mean_memory);
    peak_ = std::max(mean_, peak_ + (mean_ - peak_) * weight_of(elapsed, peak_memory));
    return peak_ - noise_allowance * jitter_;
  }

  /// When the signal's calibration changes.
  void shift(Watts change) {
    mean_ += change;
    peak_ += change;
  }

 private:
  static constexpr Seconds mean_memory = 4_s;
  static constexpr Seconds jitter_memory = 20_s;
  static constexpr Seconds peak_memory = 3_min;
  /// White noise lifts the peak of that mean by about this share of the step between samples.
  static constexpr double noise_allowance = 0.7;

  std::optional<Watts> last_;
  Watts mean_;
  Watts peak_;
  Watts jitter_;
  Learning learning_;
};

}  // namespace dimmer::policies
