// The price method, for one tier of claims.
#pragma once

#include <span>
#include <vector>

#include "policies/allocation/contest.hpp"
#include "policies/allocation/demand.hpp"

namespace dimmer::policies {

class Market {
 public:
  /// Shares `room` among the requests, which start from `caps`, and returns the watts a GPU of each.
  /// `prices` is by device: those to start from, which are replaced for the devices of `rows()`.
  std::span<const double> clear(std::span<const Claim> claims, std::span<const Watts> caps,
                                std::span<const Request> requests, std::span<const double> room,
                                std::span<double> prices);

  std::span<const Contest::Row> rows() const { return contest_.rows(); }

 private:
  struct Buyer {
    double price = 0;  ///< of a watt on each of its GPUs: the mean over them of the prices above
    double per_gpu = 0;
    DemandPiece piece;
    std::uint32_t piece_index = 0;
    std::uint32_t first_stretch = 0;
    std::uint32_t stretches = 0;
    double most = 0;
  };

  struct Load {
    double excess = 0;
    double fall = 0;
  };

  void set_blur(double blur);
  Load shift(const Contest::Row& row, double change);
  double to_next_piece(const Contest::Row& row, bool up) const;
  double settle(std::size_t row, bool final);
  double sweep();

  Contest contest_;
  std::vector<Stretch> stretches_;
  std::vector<DemandPiece> pieces_;
  std::vector<Buyer> buyers_;
  std::vector<double> prices_;  ///< by row
  std::vector<double> bought_;
};

}  // namespace dimmer::policies
