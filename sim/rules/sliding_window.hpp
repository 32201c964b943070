#pragma once

#include <span>
#include <vector>

namespace dimmer::sim {

/// The latest samples of a stream, due for a look each time they have moved on by a quarter of their length.
class SlidingWindow {
 public:
  /// Fewer say nothing about a spectrum.
  static constexpr std::size_t least_samples = 8;

  explicit SlidingWindow(std::size_t length) : length_(length), hop_((length + 3) / 4) {}

  /// Whether a look is due.
  bool push(double sample) {
    if (held_.size() == length_ + hop_) held_.erase(held_.begin(), held_.begin() + static_cast<long>(hop_));
    held_.push_back(sample);
    return is_due();
  }

  /// Whether the window is full and has moved since its last look.
  bool has_unseen_tail() const { return held_.size() > length_ && !is_due(); }
  std::span<const double> samples() const { return std::span{held_}.last(length_); }
  void clear() { held_.clear(); }

 private:
  bool is_due() const { return held_.size() == length_ || held_.size() == length_ + hop_; }

  std::size_t length_;
  std::size_t hop_;
  std::vector<double> held_;
};

}  // namespace dimmer::sim
