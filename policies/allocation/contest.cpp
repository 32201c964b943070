#include "policies/allocation/contest.hpp"

#include <algorithm>
#include <numeric>

namespace dimmer::policies {

void Contest::build(std::span<const Claim> claims, std::span<const Request> requests,
                    std::span<const double> room) {
  claims_ = claims;
  requests_ = requests;
  for (const DeviceIndex device : touched_) {
    tallies_[device] = {};
    rows_of_[device] = no_row;
  }
  tallies_.resize(room.size());
  rows_of_.resize(room.size(), no_row);
  next_entry_.resize(room.size());
  touched_.reserve(room.size());
  rows_.reserve(room.size());

  list_devices();
  for (const Request& request : requests) {
    for (const Draw& draw : claims[request.claim].draws) {
      Tally& tally = tallies_[draw.device];
      tally.asked += draw.gpus * request.watts;
      tally.gpus += draw.gpus;
      tally.count += draw.gpus > 0 ? 1 : 0;
    }
  }

  rows_.clear();
  std::uint32_t placed = 0;
  for (const DeviceIndex device : touched_) {
    const auto [asked, gpus, count] = tallies_[device];
    if (count == 0 || asked <= room[device]) continue;
    rows_of_[device] = static_cast<std::uint32_t>(rows_.size());
    next_entry_[device] = placed;
    rows_.push_back({device, std::max(0.0, room[device]), gpus, placed, count});
    placed += count;
  }
  if (rows_.empty()) return;

  for (std::uint32_t request = 0; request < requests.size(); ++request) {
    for (const Draw& draw : claim_of(request).draws) {
      if (draw.gpus > 0 && rows_of_[draw.device] != no_row)
        entries_[next_entry_[draw.device]++] = {request, draw.gpus};
    }
  }
}

/// Ascending. With many draws it is quicker to list all devices than to sort those drawn on.
void Contest::list_devices() {
  std::size_t draws = 0;
  for (const Request& request : requests_) draws += claims_[request.claim].draws.size();
  if (entries_.size() < draws) entries_.resize(draws);
  if (draws > devices() / 8) {
    touched_.resize(devices());
    std::iota(touched_.begin(), touched_.end(), 0);
    return;
  }
  touched_.clear();
  for (const Request& request : requests_) {
    for (const Draw& draw : claims_[request.claim].draws) touched_.push_back(draw.device);
  }
  std::ranges::sort(touched_);
  touched_.erase(std::ranges::unique(touched_).begin(), touched_.end());
}

}  // namespace dimmer::policies
