#pragma once

#include <algorithm>

#include "sim/rules/rule_judge.hpp"

namespace dimmer::sim {

/// Puts samples with jitter on an even grid by linear interpolation. Those already on it pass unchanged.
class EvenGrid {
 public:
  /// The samples' own step, unless a window would then take too much memory.
  static Seconds step_for(Seconds sample_step, Seconds window) {
    constexpr double max_window_samples = 1 << 18;
    return std::max(sample_step, window / max_window_samples);
  }

  /// A gap that is a small part of `window` is bridged; a longer one ends the run of samples.
  EvenGrid(Seconds step, Seconds window)
      : step_(step), longest_bridge_(std::max(step * Trace::gap_steps, window / 10)) {}

  /// `sink` has push(Time, double watts), and restart() for the end of a run.
  template <class Sink>
  void add(Time time, Watts power, Sink& sink) {
    if (running_ && !bridges(time - last_.time)) interrupt(sink);
    if (!running_) {
      origin_ = time;
      next_ = 0;
      last_ = {time - step_, power};
      running_ = true;
    }
    for (Time at = point(); at <= time + time_tolerance; ++next_, at = point()) {
      const double along = std::min(1.0, (at - last_.time) / (time - last_.time));
      sink.push(at, (last_.power + (power - last_.power) * along).si());
    }
    last_ = {time, power};
  }

  bool bridges(Seconds gap) const { return gap <= longest_bridge_; }

  template <class Sink>
  void interrupt(Sink& sink) {
    running_ = false;
    sink.restart();
  }

 private:
  Time point() const { return origin_ + step_ * static_cast<double>(next_); }

  Seconds step_;
  Seconds longest_bridge_;
  bool running_ = false;
  Time origin_;
  long next_ = 0;
  Trace::Sample last_;
};

}  // namespace dimmer::sim
