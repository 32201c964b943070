#include "policies/control/slew.hpp"

#include <cmath>

namespace dimmer::policies {
namespace {

// Every write costs a round trip to a BMC, so a cap at rest ignores changes smaller than these.
constexpr Watts least_raise = 3_W;
constexpr Watts least_cut = 1.5_W;

/// Part of the way from `from` to `to`, in whole watts where that leaves something of the move.
Watts partly(Watts from, Watts to, double share) {
  if (share >= 1) return to;
  const Watts exact = from + (to - from) * share;
  return std::max(std::min(from, to), Watts{std::floor(exact.si())});
}

}  // namespace

void Slew::move(const Tick& tick, const Ledger& ledger, const Budgeter& budgets, const Targets& targets,
                std::vector<CrewState>& crews) {
  granted_.resize(tick.site.devices.size(), 1.0);
  step_toward_targets(tick, ledger, targets, crews);
  if (!tick.snapshot.release) {
    escape_overloads(tick, ledger, budgets, targets, crews);
    wait_for_room(tick, ledger, budgets, targets);
  }
  proposed_.clear();
  for (std::size_t crew = 0; crew < crews.size(); ++crew) {
    const Crew& spec = tick.layout.crews[crew];
    Watts sum;
    for (const std::size_t slot : spec.slots) sum += tick.layout.slots[slot].gpus * caps_[slot];
    crews[crew].next = proposed_.emplace_back(spec.gpus > 0 ? sum / spec.gpus : 0_W);
  }
}

void Slew::step_toward_targets(const Tick& tick, const Ledger& ledger, const Targets& targets,
                               const std::vector<CrewState>& crews) {
  const Seconds step = std::min(tick.elapsed, tick.control().period);
  const Watts down = tick.control().cap_down * step;
  const Watts up = tick.control().cap_up * step;
  caps_.resize(tick.layout.slots.size());
  for (std::size_t crew = 0; crew < crews.size(); ++crew) {
    const bool in_the_way = std::ranges::any_of(targets.draws_of(crew),
                                                [&](const Draw& draw) { return granted_[draw.device] < 1; });
    const bool exact = in_the_way || crews[crew].cause != CapCause::device_limit;
    for (const std::size_t slot : tick.layout.crews[crew].slots) {
      const SlotCaps& now = ledger[slot];
      const Watts target =
          std::min(crews[crew].target, tick.site.platform_of(tick.layout.slots[slot].rack).gpu_max_cap);
      const bool rising = now.low < now.cap;
      const bool slight = target > now.cap ? target - now.cap < least_raise && !rising &&
                                                 crews[crew].cause == CapCause::device_limit
                                           : now.cap - target < least_cut && !exact;
      caps_[slot] = now.idle ? target : (slight ? now.cap : std::clamp(target, now.cap - down, now.cap + up));
    }
  }
}

void Slew::escape_overloads(const Tick& tick, const Ledger& ledger, const Budgeter& budgets,
                            const Targets& targets, std::vector<CrewState>& crews) {
  tally_.over_gpus(tick, load_, [&](std::size_t s) {
    return ledger[s].stuck > 0_W ? 0_W : std::min(caps_[s], ledger[s].cap);
  });
  tally_.over_gpus(tick, wanted_, [&](std::size_t s) { return ledger[s].stuck > 0_W ? 0_W : ledger[s].cap; });
  const auto pressed = [&](const Draw& draw) { return wanted_[draw.device] > budgets[draw.device].hard; };
  const auto excess = [&](DeviceIndex device) {
    return load_[device] - std::max(budgets[device].hard, budgets[device].least) - 1_W;
  };
  bool any = false;
  for (DeviceIndex device = 0; device < load_.size(); ++device) {
    if (excess(device) <= 0_W) continue;
    tick.alert(AlertKind::overload, device, excess(device));
    any = true;
  }
  for (std::size_t crew = 0; crew < crews.size(); ++crew) {
    CrewState& state = crews[crew];
    const std::vector<Draw>& draws = targets.draws_of(crew);
    state.urgent = state.target < state.cap && std::ranges::any_of(draws, pressed);
    if (!any) continue;
    const auto overloaded =
        std::ranges::find_if(draws, [&](const Draw& draw) { return excess(draw.device) > 0_W; });
    if (overloaded == draws.end()) continue;
    for (const std::size_t slot : tick.layout.crews[crew].slots) {
      if (caps_[slot] <= state.target) continue;
      caps_[slot] = state.target;
      state.cause = CapCause::overload;
      state.device = overloaded->device;
    }
  }
}

// A cap that was lowered counts at its old value until it has had time to act, so its watts are raised
// elsewhere only then. All of a job's racks get the same share of their raise, which keeps the job even.
void Slew::wait_for_room(const Tick& tick, const Ledger& ledger, const Budgeter& budgets,
                         const Targets& targets) {
  const auto raise = [&](std::size_t slot) { return std::max(0_W, caps_[slot] - ledger[slot].cap); };
  tally_.over_gpus(tick, wanted_, raise);
  tally_.over_gpus(tick, load_,
                   [&](std::size_t slot) { return ledger[slot].stuck > 0_W ? 0_W : ledger[slot].high; });
  for (DeviceIndex device = 0; device < load_.size(); ++device) {
    const Watts room = budgets[device].soft - load_[device];
    granted_[device] =
        wanted_[device] > 0_W && room + 1_W < wanted_[device] ? std::max(0.0, room / wanted_[device]) : 1;
  }
  for (std::size_t crew = 0; crew < tick.layout.crews.size(); ++crew) {
    double share = 1;
    for (const Draw& draw : targets.draws_of(crew)) share = std::min(share, granted_[draw.device]);
    if (share == 1) continue;
    for (const std::size_t slot : tick.layout.crews[crew].slots) {
      if (raise(slot) > 0_W) caps_[slot] = partly(ledger[slot].cap, caps_[slot], share);
    }
  }
}

void Slew::amend(const Tick& tick, const Ledger& ledger, const std::vector<CrewState>& crews) {
  for (std::size_t crew = 0; crew < crews.size(); ++crew) {
    const Watts next = crews[crew].next;
    if (next == proposed_[crew]) continue;
    const Watts whole = std::max(Watts{std::floor(next.si())}, tick.layout.crews[crew].range.min);
    const Watts down = tick.control().cap_down * std::min(tick.elapsed, tick.control().period);
    for (const std::size_t slot : tick.layout.crews[crew].slots) {
      const Watts cap = ledger[slot].cap;
      // Rounding must not carry a cap past its slew.
      const Watts wanted = next >= cap - down ? std::max(whole, cap - down) : whole;
      caps_[slot] = next < proposed_[crew] ? std::min(caps_[slot], wanted)
                                           : std::max(caps_[slot], std::min(wanted, cap));
    }
  }
}

}  // namespace dimmer::policies
