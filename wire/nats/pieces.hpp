// A NATS server takes messages of up to 1 MB unless told otherwise, so a longer body travels in pieces.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dimmer::wire::nats {

inline constexpr std::size_t longest_body = std::size_t{256} << 20;

struct Piece {
  std::string label;  ///< "BODY INDEX COUNT", sent as a header; empty on a body that is whole
  std::string bytes;

  bool is_first() const { return label.empty() || label.find(" 0 ") != std::string::npos; }
  friend bool operator==(const Piece&, const Piece&) = default;
};

std::vector<Piece> split(std::string_view body, std::size_t longest_piece);

/// Puts bodies together again. One whose pieces are missing or out of order is dropped.
class Joiner {
 public:
  /// The body, if this piece completes one.
  std::optional<std::string> add(Piece piece);

 private:
  struct Partial {
    std::size_t next = 0;
    std::size_t begun = 0;  ///< counts bodies
    std::string bytes;
  };

  void make_room(std::size_t bytes);

  std::map<std::string, Partial> partials_;
  std::size_t bodies_ = 0;
};

}  // namespace dimmer::wire::nats
