#include "policies/allocation/contest.hpp"

#include <algorithm>

namespace dimmer::policies {

void Contest::build(std::span<const Claim> claims, std::span<const Request> requests,
                    std::span<const double> room) {
  claims_ = claims;
  requests_ = requests;
  for (const DeviceIndex device : touched_) tallies_[device] = {};
  touched_.clear();
  rows_.clear();
  tallies_.resize(room.size());
  touched_.reserve(room.size());
  rows_.reserve(room.size());

  std::size_t draws = 0;
  for (const Request& request : requests) {
    draws += claims[request.claim].draws.size();
    for (const Draw& draw : claims[request.claim].draws) {
      if (draw.gpus <= 0) continue;
      Tally& tally = tallies_[draw.device];
      if (tally.count++ == 0) touched_.push_back(draw.device);
      tally.asked += draw.gpus * request.watts;
    }
  }
  if (entries_.size() < draws) entries_.resize(draws);

  for (const DeviceIndex device : touched_) {
    if (tallies_[device].asked > room[device]) rows_.push_back({device, std::max(0.0, room[device])});
  }
  std::ranges::sort(rows_, {}, &Row::device);
  std::uint32_t placed = 0;
  for (std::uint32_t index = 0; Row & row : rows_) {
    row.first = placed;
    placed += tallies_[row.device].count;
    tallies_[row.device].row = index++;
  }
  if (rows_.empty()) return;

  for (std::uint32_t request = 0; request < requests.size(); ++request) {
    for (const Draw& draw : claims[requests[request].claim].draws) {
      if (draw.gpus <= 0 || row_of(draw.device) == no_row) continue;
      Row& row = rows_[row_of(draw.device)];
      entries_[row.first + row.count++] = {request, draw.gpus};
      row.gpus += draw.gpus;
    }
  }
}

}  // namespace dimmer::policies
