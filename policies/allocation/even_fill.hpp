// Water-filling: all requests rise by the same watts a GPU, and each stops when it is met or a device above
// it is full.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "policies/allocation/contest.hpp"

namespace dimmer::policies {

struct Grant {
  double watts = 0;
  std::optional<DeviceIndex> stopped_by;
};

class EvenFill {
 public:
  /// The grants are by request, and last until the next call.
  std::span<const Grant> share(std::span<const Claim> claims, std::span<const Request> requests,
                               std::span<const double> room);

 private:
  struct Tank {
    double room = 0;    ///< less what the requests that have stopped took
    double rising = 0;  ///< GPUs
    double full_at() const;
  };

  /// The level at which a row fills or a request is met.
  struct Event {
    double level = 0;
    std::uint32_t index = 0;
    bool is_row = false;
  };

  void push(Event event);
  void stop(const Claim& claim, std::uint32_t request, Grant grant);

  Contest contest_;
  std::vector<Tank> tanks_;  ///< by row
  std::vector<Event> events_;
  std::vector<Grant> grants_;
  std::vector<char> stopped_;
};

}  // namespace dimmer::policies
