// Readings against time, packed so that a trace of millions of samples takes a few bytes for each.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <vector>

namespace dimmer {

/// Whole microseconds, so that the distance between two stamps is exact.
using Micros = std::int64_t;
constexpr Micros micros_per_second = 1'000'000;

/// An append-only list that is read from the front. Each point is stored as two short integers:
/// the change in its time step, and the change in its value, counted in millionths. A byte before them
/// holds their lengths.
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
    if (room_ == 0) make_room();
    --room_;
    Block& block = blocks_.back();
    const auto value = static_cast<std::int64_t>(point.value * parts + (point.value < 0 ? -0.5 : 0.5));
    const Micros step = point.time - last_.time;
    std::uint8_t& lengths = block.bytes[block.used++];
    const unsigned step_length = put(block, step - last_.step);
    lengths = static_cast<std::uint8_t>(step_length | put(block, value - last_.value) << 4);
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
  static_assert(std::endian::native == std::endian::little);
  static constexpr double parts = 1e6;
  static constexpr std::size_t block_points = 4096;

  /// Decodes without the blocks before it.
  struct Block {
    std::vector<std::uint8_t> bytes;
    std::size_t used = 0;
    std::size_t count = 0;
  };
  struct State {
    Micros time = 0;
    Micros step = 0;
    std::int64_t value = 0;
  };

  void make_room();

  /// Writes a whole word, of which the returned number of bytes matter. Small magnitudes need few.
  static unsigned put(Block& block, std::int64_t number) {
    const auto folded = (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
    const auto length = static_cast<unsigned>(std::bit_width(folded) + 7) / 8;
    std::memcpy(block.bytes.data() + block.used, &folded, sizeof folded);
    block.used += length;
    return length;
  }

  std::vector<Block> blocks_;
  State last_;
  std::size_t size_ = 0;
  std::size_t room_ = 0;  ///< points that are sure to fit in the last block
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
    const unsigned lengths = *byte_++;
    state_.step += take(lengths & 0xfU);
    state_.time += state_.step;
    state_.value += take(lengths >> 4);
    return *this;
  }

 private:
  std::int64_t take(unsigned length) {
    std::uint64_t folded = 0;
    std::memcpy(&folded, byte_, sizeof folded);
    folded &= (std::uint64_t{1} << (4 * length) << (4 * length)) - 1;  // one shift by 64 would be undefined
    byte_ += length;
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
