#include "policies/allocation/market.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace dimmer::policies {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();
constexpr double close_enough = 1e-7;  // watts a GPU
constexpr int most_tries = 60;

}  // namespace

void Market::set_blur(double blur) {
  pieces_.clear();
  for (Buyer& buyer : buyers_) {
    buyer.piece_index = static_cast<std::uint32_t>(pieces_.size());
    append_demand({stretches_.data() + buyer.first_stretch, buyer.stretches}, buyer.most, blur, pieces_);
    while (buyer.price > pieces_[buyer.piece_index].to) ++buyer.piece_index;
    buyer.piece = pieces_[buyer.piece_index];
  }
}

Market::Load Market::shift(const Contest::Row& row, double change) {
  Load load{-row.room};
  for (const Contest::Entry& entry : contest_.entries(row)) {
    Buyer& buyer = buyers_[entry.request];
    const double share = entry.gpus * buyer.per_gpu;
    buyer.price += share * change;
    while (buyer.price > buyer.piece.to) buyer.piece = pieces_[++buyer.piece_index];
    while (buyer.price < buyer.piece.from) buyer.piece = pieces_[--buyer.piece_index];
    load.excess += entry.gpus * buyer.piece.watts_at(buyer.price);
    load.fall += entry.gpus * share * buyer.piece.fall;
  }
  return load;
}

double Market::to_next_piece(const Contest::Row& row, bool up) const {
  double nearest = endless;
  for (const Contest::Entry& entry : contest_.entries(row)) {
    const Buyer& buyer = buyers_[entry.request];
    const double distance = up ? buyer.piece.to - buyer.price : buyer.price - buyer.piece.from;
    nearest = std::min(nearest, (distance + 1e-9 * std::abs(buyer.price)) / (entry.gpus * buyer.per_gpu));
  }
  return nearest;
}

double Market::settle(std::size_t index, bool final) {
  const Contest::Row& row = contest_.rows()[index];
  double& price = prices_[index];
  Load load = shift(row, 0);
  if (load.excess <= 0 && (final || price == 0)) return 0;
  const double error = std::abs(load.excess);
  const double tolerance = std::max(close_enough * row.gpus, final ? 0 : 0.01 * error);
  double low = -endless;
  double high = endless;
  for (int tries = 0; tries < most_tries && std::abs(load.excess) > tolerance; ++tries) {
    const bool up = load.excess > 0;
    if (!up && price == 0) break;
    (up ? low : high) = price;
    double next = price + (load.fall > 0 ? load.excess / load.fall : (up ? 1 : -1) * to_next_piece(row, up));
    next = std::max(0.0, next);
    if (next <= low || next >= high) next = (std::max(0.0, low) + high) / 2;
    if (!(next < 1e100)) break;
    load = shift(row, next - price);
    price = next;
  }
  return error;
}

double Market::sweep() {
  double error = 0;
  for (std::size_t row = 0; row < prices_.size(); ++row) error += settle(row, false);
  return error;
}

std::span<const double> Market::clear(std::span<const Claim> claims, std::span<const Watts> caps,
                                      std::span<const Request> requests, std::span<const double> room,
                                      std::span<double> prices) {
  contest_.build(claims, requests, room);
  stretches_.clear();
  buyers_.clear();
  for (const auto& [claim, watts] : requests) {
    const auto first = static_cast<std::uint32_t>(stretches_.size());
    append_stretches(claims[claim], caps[claim], caps[claim] + Watts{watts}, stretches_);
    buyers_.push_back({.per_gpu = 1 / claims[claim].gpus,
                       .first_stretch = first,
                       .stretches = static_cast<std::uint32_t>(stretches_.size()) - first,
                       .most = watts});
  }
  prices_.clear();
  for (const Contest::Row& row : rows()) {
    prices_.push_back(prices[row.device]);
    for (const Contest::Entry& entry : contest_.entries(row)) {
      Buyer& buyer = buyers_[entry.request];
      buyer.most = std::min(buyer.most, row.room / entry.gpus);
      buyer.price += prices_.back() * entry.gpus * buyer.per_gpu;
    }
  }
  for (const double blur : {0.3, 0.1, 0.03}) {
    set_blur(blur);
    for (int round = 0; round < 15 && sweep() > 1; ++round) {}
  }
  for (std::size_t row = 0; row < prices_.size(); ++row) prices[rows()[row].device] = prices_[row];
  for (std::size_t row = prices_.size(); row-- > 0;) settle(row, true);

  bought_.clear();
  for (const Buyer& buyer : buyers_) bought_.push_back(std::max(0.0, buyer.piece.watts_at(buyer.price)));
  for (const Contest::Row& row : rows()) {
    double load = 0;
    for (const Contest::Entry& entry : contest_.entries(row)) load += entry.gpus * bought_[entry.request];
    if (load <= row.room) continue;
    for (const Contest::Entry& entry : contest_.entries(row)) bought_[entry.request] *= row.room / load;
  }
  return bought_;
}

}  // namespace dimmer::policies
