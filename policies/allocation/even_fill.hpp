// Water-filling: all requests rise by the same watts a GPU, and each stops when it is met or a device above
// it is full.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policies/allocation/contest.hpp"

namespace dimmer::policies {

/// The answer to a Request.
struct Grant {
  double watts = 0;
  std::optional<DeviceIndex> stopped_by;  ///< a full device, if the request is not met
};

class EvenFill {
 public:
  /// Raises `grants`, which are by request. If they start too high for a device, all those under it are
  /// first cut in proportion.
  void fit(const Contest& contest, std::span<Grant> grants);

  /// The watts that the last fit left on a row.
  double left_on(std::size_t row) const { return tanks_[row].room; }

 private:
  struct Tank {
    double room = 0;    ///< less what the requests started with, and the rises of those that have stopped
    double rising = 0;  ///< GPUs
    double full_at() const;
  };

  /// The level at which a row fills or a request is met.
  struct Event {
    double level = 0;
    std::uint32_t index = 0;
    bool is_row = false;
  };

  void cut_to_fit(const Contest& contest, std::span<Grant> grants);
  bool measure_tanks(const Contest& contest, std::span<const Grant> grants);
  void stop(const Contest& contest, std::uint32_t request, double level, Grant& grant);

  std::vector<Tank> tanks_;  ///< by row
  std::vector<Event> events_;
  std::vector<double> kept_;  ///< by request: the share that a cut leaves
  std::vector<char> stopped_;
};

}  // namespace dimmer::policies
