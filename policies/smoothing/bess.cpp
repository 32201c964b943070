#include "policies/smoothing/bess.hpp"

#include <cmath>

namespace dimmer::policies {
namespace {

/// Of its capacity: kept clear at both ends, where readings are late and inverters taper.
constexpr double end_clearance = 0.02;
/// Of its usable capacity: what the aim leaves on either side, to ride out oscillation.
constexpr double least_swing_room = 0.15;
/// Of its capacity: kept from peak shaving when it must also smooth.
constexpr double kept_for_smoothing = 0.25;
constexpr Seconds steering_time = 5_min;
constexpr double steering_share = 0.25;  ///< of its power
constexpr double ramps_in_a_row = 2.5;
constexpr double probe_share = 0.02;
constexpr int failures_to_distrust = 3;

/// Turning a step P into a ramp r takes P²/2r, and the whole of P until the ramp begins.
Joules energy_for(Watts step, WattsPerSecond ramp, Seconds delay) {
  step = std::max(step, 0_W);
  return step * (step / ramp / 2 + delay);
}

Watts step_for(Joules energy, WattsPerSecond ramp, Seconds delay) {
  const double lead = (ramp * delay).si();
  return Watts{std::sqrt(lead * lead + 2 * ramp.si() * std::max(energy.si(), 0.0)) - lead};
}

}  // namespace

void Bess::read(const Tick& tick, StoreIndex index) {
  const StoreReading& reading = tick.snapshot.stores[index];
  soc_ = tick.fresh(reading.soc);
  power_ = tick.fresh(reading.power);
  if (soc_ && (*soc_ < 0 || *soc_ > 1 || !tick.fresh(reading.available).value_or(true))) soc_.reset();
  if (soc_) rested_soc_ = std::clamp(*soc_, rested_soc_, std::max(rested_soc_, store_->target_soc));
  if (tick.first) missed_from_ = tick.now + tick.control().stale_after;
  if (!usable() && (reading.soc || tick.now > missed_from_)) tick.alert(AlertKind::store_unavailable, index);
}

void Bess::check_response(Watts asked) {
  if (!soc_ || !power_) return;
  const Watts noticeable = probe_share / 2 * store_->power;
  const bool able = asked > 0_W ? *soc_ > store_->reserve + end_clearance : *soc_ < 1 - end_clearance;
  const bool failed = able && abs(asked) > 2 * noticeable && abs(*power_) < noticeable / 2;
  failures_ = failed ? failures_ + 1 : 0;
  unresponsive_ = unresponsive_ ? abs(*power_) < noticeable : failures_ >= failures_to_distrust;
}

Watts Bess::probe() const {
  return (error_from(store_->target_soc) > 0 ? probe_share : -probe_share) * store_->power;
}

Joules Bess::deliverable(double above) const {
  return std::max(0.0, *soc_ - above - end_clearance) * std::sqrt(store_->round_trip) * store_->energy;
}

Cover Bess::cover(const Handover& handover) const {
  if (!usable()) return {};
  // Smoothing borrows energy for a ramp and gives it back. It must not live off the charge of a large
  // battery.
  const double working_range =
      ramps_in_a_row * energy_for(store_->power, handover.ramp, handover.rise_delay) / store_->energy;
  const double lowest = store_->peak_shaving
                            ? store_->reserve
                            : std::max(store_->reserve, rested_soc_ - working_range - end_clearance);
  return {std::min(store_->power, step_for(deliverable(lowest), handover.ramp, handover.rise_delay)),
          std::min(store_->power, step_for((1 - end_clearance - *soc_) * store_->energy, handover.ramp,
                                           handover.fall_delay))};
}

bool Bess::is_ample_for(const Handover& handover, Watts swing) const {
  constexpr double swings = 4;
  return store_->power >= swing && store_->energy * (1 - store_->reserve) >
                                       swings * energy_for(swing, handover.ramp, handover.rise_delay);
}

double Bess::aim(const Handover& handover, Cover needed) const {
  const double usable = 1 - store_->reserve;
  const auto share_for = [&](Watts step, Seconds delay) {
    return energy_for(std::min(step, store_->power), handover.ramp, delay) / store_->energy +
           3 * end_clearance;
  };
  const double below = share_for(needed.rise, handover.rise_delay) / std::sqrt(store_->round_trip);
  const double above = share_for(needed.fall, handover.fall_delay);
  if (below + above <= usable) return std::clamp(store_->target_soc, store_->reserve + below, 1 - above);
  return store_->reserve +
         usable * std::clamp(below / (below + above), least_swing_room, 1 - least_swing_room);
}

Watts Bess::steering(double aim) const {
  const Watts most = steering_share * store_->power;
  return std::clamp(error_from(aim) * store_->energy / steering_time, -most, most);
}

Watts Bess::shaving(Seconds glide, bool also_smooths) const {
  if (!usable() || !store_->peak_shaving) return 0_W;
  return std::min(store_->power,
                  deliverable(store_->reserve + (also_smooths ? kept_for_smoothing : 0)) / glide);
}

bool Bess::at_reserve() const {
  constexpr double rounding = 1e-4;
  return soc_ && store_->reserve > 0 && *soc_ < store_->reserve + rounding;
}

Watts Bess::recharge() const {
  const bool short_of_reserve = usable() && *soc_ < store_->reserve;
  return short_of_reserve ? steering(std::max(store_->target_soc, store_->reserve + 2 * end_clearance)) : 0_W;
}

}  // namespace dimmer::policies
