// The largest rise and fall between any two samples at most a span apart, ends included.
//
// The span's samples lie on two stacks. New ones join `newer_`, whose extremes are kept as they come.
// When the oldest must go and `older_` is empty, all move there, each noting the extremes from itself
// onward. That is constant work for a sample, with no branch that noisy data could make unpredictable.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/rules/rule_judge.hpp"

namespace dimmer::sim {

class SwingMeter {
 public:
  struct Swing {
    Watts size;
    std::optional<Time> end;  ///< absent until two samples have shared a span
  };

  explicit SwingMeter(Seconds span) : reach_(span + time_tolerance) {}

  void add(Time time, Watts power) {
    forget_before(time - reach_);
    if (!older_.empty() || !newer_.empty()) {
      const Range range = held_range();
      note(rise_, power - range.low, time);
      note(fall_, range.high - power, time);
    }
    keep({time, power});
  }

  /// Most stretches of a long trace range too little to hold a new worst swing, and are only remembered.
  void add(std::span<const Trace::Sample> samples) {
    if (samples.size() < 2 || !is_tame(samples)) {
      for (const auto [time, power] : samples) add(time, power);
      return;
    }
    const Time oldest = samples.back().time - reach_;
    forget_before(oldest);
    for (auto at = std::ranges::lower_bound(samples, oldest.si(), {},
                                            [](Trace::Sample sample) { return sample.time.si(); });
         at != samples.end(); ++at)
      keep(*at);
  }

  /// No later sample is compared with any so far.
  void restart() {
    older_.clear();
    newer_.clear();
    newer_range_ = {};
  }

  Swing rise() const { return rise_; }
  Swing fall() const { return fall_; }

 private:
  struct Range {
    Watts low = Watts::unbounded();
    Watts high = -Watts::unbounded();
    Range with(Range other) const {
      return {Watts{std::min(low.si(), other.low.si())}, Watts{std::max(high.si(), other.high.si())}};
    }
  };
  struct Onward {
    Time time;
    Range range;
  };

  void keep(Trace::Sample sample) {
    newer_.emplace_back() = sample;
    newer_range_ = newer_range_.with({sample.power, sample.power});
  }

  Range held_range() const { return older_.empty() ? newer_range_ : newer_range_.with(older_.back().range); }

  bool is_tame(std::span<const Trace::Sample> samples) const {
    Range range = held_range();
    for (const auto [time, power] : samples) range = range.with({power, power});
    return rise_.end && range.high - range.low <= std::min(rise_.size, fall_.size);
  }

  static void note(Swing& worst, Watts size, Time end) {
    if (size > worst.size || !worst.end) [[unlikely]]
      worst = {std::max(size, 0_W), end};
  }

  void forget_before(Time oldest) {
    while (!older_.empty() && older_.back().time.si() < oldest.si()) older_.pop_back();
    if (!older_.empty() || newer_.empty() || newer_.front().time.si() >= oldest.si()) return;
    Range range;
    for (auto at = newer_.rbegin(); at->time.si() >= oldest.si(); ++at) {
      range = range.with({at->power, at->power});
      older_.emplace_back() = {at->time, range};
    }
    newer_.clear();
    newer_range_ = {};
  }

  Seconds reach_;
  std::vector<Onward> older_;  ///< the oldest last
  std::vector<Trace::Sample> newer_;
  Range newer_range_;
  Swing rise_;
  Swing fall_;
};

}  // namespace dimmer::sim
