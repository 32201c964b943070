// A measured load: total power against time.
#pragma once

#include <optional>
#include <vector>

#include "model/trace_series.hpp"
#include "model/units.hpp"

namespace dimmer {

/// How finely a signal was measured, which bounds what can be said about it.
struct Sampling {
  Seconds step;     ///< the usual distance between samples; 0 if there is only one
  Seconds longest;  ///< the greatest distance between neighbours
};

struct TraceSummary {
  std::size_t samples = 0;
  Seconds duration;  ///< from the first sample to the last
  Watts mean;        ///< weighted by time, with straight lines between samples
  Watts peak;
  Watts min;
};

/// At least one sample, at strictly rising times. A missing reading is no sample, so it shows as a gap.
/// It is read from the front: `for (const auto [time, power] : trace)`.
class Trace {
 public:
  struct Sample {
    Time time;  ///< from the first sample
    Watts power;
  };

  /// Neighbours more than `gap_steps` usual steps apart.
  struct Gap {
    Time from;
    Time until;
  };
  static constexpr double gap_steps = 2.5;
  static constexpr std::size_t max_listed_gaps = 1000;

  /// What the source's stamps count from.
  enum class Clock {
    elapsed,  ///< nothing known
    local,    ///< 1970-01-01 in a zone that the source does not name
    utc,
  };

  class Iterator {
   public:
    explicit Iterator(const Trace& trace)
        : at_(trace.watts_.begin()), start_(trace.start_), scale_(trace.scale_) {}
    Sample operator*() const {
      const auto [time, watts] = *at_;
      return {Time{static_cast<double>(time - start_) / micros_per_second}, Watts{watts * scale_}};
    }
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    bool operator==(std::default_sentinel_t end) const { return at_ == end; }

   private:
    PackedSeries::Iterator at_;
    Micros start_;
    double scale_;
  };

  explicit Trace(PackedSeries watts, Clock clock = Clock::elapsed);
  explicit Trace(const std::vector<Sample>& samples);

  /// Multiplies every sample so that the highest is `peak`. Throws InputError if none is above zero.
  void scale_to(Watts peak);

  Iterator begin() const { return Iterator{*this}; }
  static std::default_sentinel_t end() { return {}; }
  /// Unpacked, at 16 bytes each, for those who need random access.
  std::vector<Sample> samples() const;

  const TraceSummary& summary() const { return summary_; }
  Sampling sampling() const { return sampling_; }
  std::size_t gap_count() const { return gap_count_; }
  /// The first max_listed_gaps of them.
  const std::vector<Gap>& gaps() const { return gaps_; }

  Clock clock() const { return clock_; }
  /// The first sample's stamp on that clock.
  Micros start() const { return start_; }

 private:
  PackedSeries watts_;
  Clock clock_;
  Micros start_ = 0;
  double scale_ = 1;
  TraceSummary summary_;
  Sampling sampling_;
  std::vector<Gap> gaps_;
  std::size_t gap_count_ = 0;
};

}  // namespace dimmer
