#include "wire/nats/pieces.hpp"

#include <algorithm>
#include <random>
#include <sstream>

#include <fmt/core.h>

namespace dimmer::wire::nats {
namespace {

constexpr std::size_t most_partials = 256;

}  // namespace

std::vector<Piece> split(std::string_view body, std::size_t longest_piece) {
  if (body.size() <= longest_piece) return {{"", std::string{body}}};
  std::random_device random;
  const std::string id = fmt::format("{:08x}{:08x}", random(), random());
  const std::size_t count = (body.size() + longest_piece - 1) / longest_piece;
  std::vector<Piece> pieces;
  for (std::size_t index = 0; index < count; ++index) {
    pieces.push_back({fmt::format("{} {} {}", id, index, count),
                      std::string{body.substr(index * longest_piece, longest_piece)}});
  }
  return pieces;
}

std::optional<std::string> Joiner::add(Piece piece) {
  if (piece.label.empty()) return std::move(piece.bytes);
  std::string id;
  std::size_t index = 0;
  std::size_t count = 0;
  if (!(std::istringstream{piece.label} >> id >> index >> count)) return std::nullopt;
  make_room(piece.bytes.size());
  if (index == 0) partials_[id] = {.begun = ++bodies_};
  auto held = partials_.extract(id);
  if (!held || held.mapped().next++ != index) return std::nullopt;
  held.mapped().bytes += piece.bytes;
  if (index + 1 == count) return std::move(held.mapped().bytes);
  partials_.insert(std::move(held));
  return std::nullopt;
}

/// A sender that died leaves a body that never ends. The oldest give way.
void Joiner::make_room(std::size_t bytes) {
  for (const auto& [id, partial] : partials_) bytes += partial.bytes.size();
  while (!partials_.empty() && (bytes > longest_body || partials_.size() >= most_partials)) {
    const auto oldest =
        std::ranges::min_element(partials_, {}, [](const auto& entry) { return entry.second.begun; });
    bytes -= oldest->second.bytes.size();
    partials_.erase(oldest);
  }
}

}  // namespace dimmer::wire::nats
