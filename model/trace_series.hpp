// Readings against time, packed so that a trace of millions of samples takes a few bytes for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <vector>

namespace dimmer {

/// Whole microseconds, so that the distance between two stamps is exact.
using Micros = std::int64_t;
constexpr Micros micros_per_second = 1'000'000;

/// An append-only list that is read from the front. Each point is stored as two variable-length integers:
/// the change in its time step, and the change in its value, counted in millionths.
class PackedSeries {
 public:
  struct Point {
    Micros time = 0;
    double value = 0;
  };

  /// The largest magnitudes that can be stored.
  static constexpr double max_value = 4e12;
  static constexpr Micros max_time = Micros{1} << 60;

  class Iterator;

  void push_back(Point point) {
    if (blocks_.empty() || blocks_.back().count == block_points) open_block();
    Block& block = blocks_.back();
    const auto value = static_cast<std::int64_t>(point.value * parts + (point.value < 0 ? -0.5 : 0.5));
    const Micros step = point.time - last_.time;
    put(block, step - last_.step);
    put(block, value - last_.value);
    last_ = {point.time, step, value};
    ++block.count;
    ++size_;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

  /// Back to front, without ever holding two whole copies.
  PackedSeries reversed() &&;

  /// Shows each point to `visit` and frees it, for making one series out of another.
  template <class Visit>
  void drain(Visit visit) &&;

 private:
  static constexpr double parts = 1e6;
  static constexpr std::size_t block_points = 4096;

  /// Decodes without the blocks before it.
  struct Block {
    std::vector<std::uint8_t> bytes;
    std::size_t count = 0;
  };
  struct State {
    Micros time = 0;
    Micros step = 0;
    std::int64_t value = 0;
  };

  void open_block();

  static void put(Block& block, std::int64_t number) {
    auto folded = (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
    for (; folded >= 0x80; folded >>= 7) block.bytes.push_back(static_cast<std::uint8_t>(folded | 0x80));
    block.bytes.push_back(static_cast<std::uint8_t>(folded));
  }

  std::vector<Block> blocks_;
  State last_;
  std::size_t size_ = 0;
};

class PackedSeries::Iterator {
 public:
  Iterator(const Block* first, const Block* last) : next_block_(first), last_block_(last) { ++*this; }

  Point operator*() const { return {state_.time, static_cast<double>(state_.value) / parts}; }
  bool operator==(std::default_sentinel_t) const { return done_; }

  Iterator& operator++() {
    if (left_ == 0) {
      done_ = next_block_ == last_block_;
      if (done_) return *this;
      byte_ = next_block_->bytes.data();
      left_ = next_block_++->count;
      state_ = {};
    }
    --left_;
    state_.step += take();
    state_.time += state_.step;
    state_.value += take();
    return *this;
  }

 private:
  std::int64_t take() {
    std::uint64_t folded = 0;
    int shift = 0;
    for (; *byte_ >= 0x80; shift += 7) folded |= std::uint64_t{*byte_++ & 0x7fU} << shift;
    folded |= std::uint64_t{*byte_++} << shift;
    return static_cast<std::int64_t>(folded >> 1) ^ -static_cast<std::int64_t>(folded & 1);
  }

  const Block* next_block_;
  const Block* last_block_;
  const std::uint8_t* byte_ = nullptr;
  std::size_t left_ = 0;
  State state_;
  bool done_ = false;
};

inline PackedSeries::Iterator PackedSeries::begin() const {
  return {blocks_.data(), blocks_.data() + blocks_.size()};
}

template <class Visit>
void PackedSeries::drain(Visit visit) && {
  for (Block& block : blocks_) {
    for (Iterator at{&block, &block + 1}; at != end(); ++at) visit(*at);
    block = Block{};
  }
  *this = {};
}

/// The median distance between neighbours of a series in time order; 0 if it has fewer than two points.
Micros typical_step(const PackedSeries& series);

}  // namespace dimmer
