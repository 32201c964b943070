#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

namespace dimmer::sim {

/// SplitMix64. The standard library's distributions differ between implementations, and a seed must give
/// the same run everywhere.
class Random {
 public:
  /// Each purpose has its own stream, so that what one part draws never shifts another's luck.
  Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    for (const char letter : purpose) state_ = next() ^ static_cast<unsigned char>(letter);
  }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double between(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }
  double exponential(double mean) { return -mean * std::log1p(-uniform()); }
  std::size_t below(std::size_t count) { return next() % count; }

  /// Bell-shaped with mean 0 and deviation 1, and never beyond 3: the sum of three uniform numbers.
  double bell() {
    constexpr std::uint64_t mask = (1U << 21) - 1;
    const std::uint64_t bits = next();
    return static_cast<double>((bits & mask) + (bits >> 21 & mask) + (bits >> 42 & mask)) * 0x1p-20 - 3;
  }

 private:
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  std::uint64_t state_;
};

}  // namespace dimmer::sim
