// The level jumps from event to event. A request that stops can only put off the filling of its other
// devices, so a row's event is brought up to date when it reaches the top of the heap and not before.
#include "policies/allocation/even_fill.hpp"

#include <algorithm>
#include <functional>

namespace dimmer::policies {
namespace {

constexpr double no_gpus = 1e-6;  // what rounding may leave of a count

}  // namespace

double EvenFill::Tank::full_at() const { return std::max(0.0, room) / rising; }

void EvenFill::push(Event event) {
  events_.push_back(event);
  std::ranges::push_heap(events_, std::greater{}, &Event::level);
}

void EvenFill::stop(const Claim& claim, std::uint32_t request, Grant grant) {
  stopped_[request] = 1;
  grants_[request] = grant;
  for (const Draw& draw : claim.draws) {
    const std::uint32_t row = contest_.row_of(draw.device);
    if (row == Contest::no_row) continue;
    tanks_[row].room -= draw.gpus * grant.watts;
    tanks_[row].rising -= draw.gpus;
  }
}

std::span<const Grant> EvenFill::share(std::span<const Claim> claims, std::span<const Request> requests,
                                       std::span<const double> room) {
  grants_.clear();
  grants_.reserve(claims.size());
  stopped_.reserve(claims.size());
  tanks_.reserve(room.size());
  events_.reserve(claims.size() + room.size());
  for (const Request& request : requests) grants_.push_back({request.watts});
  contest_.build(claims, requests, room);
  if (contest_.rows().empty()) return grants_;

  stopped_.assign(requests.size(), 0);
  tanks_.clear();
  events_.clear();
  for (std::uint32_t index = 0; const Contest::Row& row : contest_.rows()) {
    tanks_.push_back({row.room, row.gpus});
    push({tanks_.back().full_at(), index++, true});
  }
  for (std::uint32_t index = 0; const Request& request : requests) push({request.watts, index++, false});

  for (std::size_t rising = requests.size(); rising > 0;) {
    std::ranges::pop_heap(events_, std::greater{}, &Event::level);
    const auto [level, index, is_row] = events_.back();
    events_.pop_back();
    if (!is_row) {
      if (stopped_[index]) continue;
      stop(claims[requests[index].claim], index, {level});
      --rising;
    } else if (tanks_[index].rising < no_gpus) {
      continue;
    } else if (tanks_[index].full_at() > level) {
      push({tanks_[index].full_at(), index, true});
    } else {
      const Contest::Row& row = contest_.rows()[index];
      for (const Contest::Entry& entry : contest_.entries(row)) {
        if (stopped_[entry.request]) continue;
        stop(claims[requests[entry.request].claim], entry.request, {level, row.device});
        --rising;
      }
    }
  }
  return grants_;
}

}  // namespace dimmer::policies
