#include "dimmer/daemon/limit_record.hpp"

#include <algorithm>

namespace dimmer::daemon {
namespace {

constexpr double share_to_measure = 0.9;
constexpr Seconds rounding{1e-6};

void count(LimitTally& tally, Watts mean, Watts limit, Seconds length) {
  tally.worst_mean = std::max(tally.worst_mean.value_or(mean), mean);
  if (mean > limit) tally.over += length;
}

}  // namespace

Time LimitRecord::judged_from(const Site& site) const {
  return std::max(limit.from, declared_at + site.control.reaction);
}

Watts LimitRecord::window_mean() const {
  Joules energy;
  for (const Span& span : window_) energy += span.power * span.length;
  return energy / window_length_;
}

void LimitRecord::observe(const Site& site, Time since, Time now, std::optional<Watts> power) {
  const Time first = std::max({since, judged_from(site), now - site.control.stale_after});
  const Seconds length = std::min(now, limit.until) - first;
  if (length <= 0_s || !power) return;
  tally.measured += length;
  window_.push_back({length, *power});
  window_length_ += length;

  const Seconds window = site.devices[limit.device].window;
  while (window_length_ > window + rounding) {
    const Seconds cut = std::min(window_.front().length, window_length_ - window);
    window_length_ -= cut;
    if ((window_.front().length -= cut) <= 0_s) window_.pop_front();
  }
  if (window_length_ >= window - rounding) count(tally, window_mean(), limit.power, length);
}

LimitTally LimitRecord::final_tally() const {
  LimitTally result = tally;
  if (!result.worst_mean && !window_.empty()) count(result, window_mean(), limit.power, window_length_);
  return result;
}

std::string_view LimitRecord::verdict(const Site& site, Time now) const {
  const LimitTally result = final_tally();
  if (result.over > 0_s) return "missed";
  // The part of a period since the last step is not a gap in the readings.
  const Seconds due = std::min(now - site.control.period, limit.until) - judged_from(site);
  return result.worst_mean && result.measured >= due * share_to_measure ? "met" : "not assessed";
}

}  // namespace dimmer::daemon
