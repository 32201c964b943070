#include "policies/control/rack_estimator.hpp"

#include <utility>

namespace dimmer::policies {
namespace {

constexpr double noise_share = 0.02;    ///< of a reading: a smaller difference means nothing by itself
constexpr double surplus_share = 0.05;  ///< a reading this far above the caps is believed at once
constexpr Seconds learning_memory = 15_s;
constexpr Seconds forgetting_memory = 60_s;
constexpr Seconds quiet_before_release = 30_s;
constexpr Seconds cleared_for = 2_min;

/// A whole rack's value: its own reading, or the sum over its hosts if every one has a fresh reading.
Reading<Watts> whole_rack(const Tick& tick, RackIndex rack, const Reading<Watts>& own,
                          Reading<Watts> HostReading::* part) {
  const std::vector<HostReading>& hosts = tick.snapshot.racks[rack].hosts;
  if (tick.fresh(own)) return own;
  if (std::ssize(hosts) != tick.site.platform_of(rack).hosts) return std::nullopt;
  Sample<Watts> sum{0_W, Time::never()};
  for (const HostReading& host : hosts) {
    if (!tick.fresh(host.*part)) return std::nullopt;
    sum = {sum.value + (host.*part)->value, std::min(sum.at, (host.*part)->at)};
  }
  return sum;
}

Reading<Watts> gpu_power_of(const Tick& tick, RackIndex rack) {
  const Reading<Watts> power =
      whole_rack(tick, rack, tick.snapshot.racks[rack].gpu_power, &HostReading::gpu_power);
  return power && power->value > 0_W && power->value < 2 * tick.site.platform_of(rack).peak_power()
             ? power
             : std::nullopt;
}

bool jobless(Tenancy tenancy) { return tenancy == Tenancy::free || tenancy == Tenancy::unannounced; }

/// The mean draw of a slot's GPUs, if each of its hosts reports.
std::optional<Watts> reported_draw(const Tick& tick, std::size_t index) {
  const Slot& slot = tick.layout.slots[index];
  Watts power;
  double gpus = 0;
  for (const HostReading& host : tick.snapshot.racks[slot.rack].hosts) {
    const auto reported = tick.fresh(host.gpu_power);
    if (!reported || tick.layout.slot_of(slot.rack, host.host) != index) continue;
    power += *reported;
    gpus += tick.site.platform_of(slot.rack).gpus_per_host;
  }
  return gpus == slot.gpus ? std::optional{power / gpus} : std::nullopt;
}

}  // namespace

/// What all of a rack's GPUs draw, spares included.
struct RackEstimator::GpuBounds {
  Watts idle;
  Watts low;   ///< at the lowest caps that the reading may show
  Watts high;  ///< at the highest
  Watts busy;  ///< likewise, but with the GPUs of no running job idle

  GpuBounds(const Tick& tick, const Ledger& ledger, RackIndex rack) {
    const Platform& platform = tick.site.platform_of(rack);
    idle = low = high = busy = platform.gpus() * platform.gpu_idle;
    for (std::size_t slot = tick.layout.first_slot[rack]; slot < tick.layout.first_slot[rack + 1]; ++slot) {
      const double gpus = tick.layout.slots[slot].gpus;
      const Tenancy tenancy = tick.layout.crews[tick.layout.slots[slot].crew].tenancy;
      const Watts at_low =
          gpus * (std::max(ledger[slot].low + ledger[slot].surplus, ledger[slot].stuck) - platform.gpu_idle);
      const Watts at_high = gpus * (ledger[slot].held() - platform.gpu_idle);
      low += at_low;
      high += at_high;
      if (!jobless(tenancy)) busy += at_high;
    }
  }
};

RackEstimator::RackEstimator(const Site& site)
    : memory_(site.racks.size()), unannounced_(site.racks.size()), stored_(site.racks.size()) {
  for (const Rack& rack : site.racks) views_.push_back({.other = site.platforms[rack.platform].other_load});
}

void RackEstimator::resume(const Site& site, const Commands& in_force) {
  // Free GPUs hold their lowest or highest cap. Jobs clear this mark, so it stays only on unannounced work.
  for (RackIndex rack = 0; rack < std::min(unannounced_.size(), in_force.racks.size()); ++rack) {
    const GpuCommand& command = in_force.racks[rack].gpu;
    const Platform& platform = site.platform_of(rack);
    unannounced_[rack] =
        command.floor == 0_W && command.cap > platform.gpu_min_cap && command.cap < platform.gpu_max_cap;
  }
}

void RackEstimator::update(const Tick& tick, const Ledger& ledger,
                           const std::vector<Calibration>& calibrations) {
  draws_.assign(tick.layout.slots.size(), std::nullopt);
  std::ranges::fill(stored_, 0_W);
  for (StoreIndex store = 0; store < tick.site.stores.size(); ++store) {
    const std::optional<RackIndex> rack = tick.site.stores[store].rack;
    if (rack) stored_[*rack] += tick.fresh(tick.snapshot.stores[store].power).value_or(0_W);
  }
  for (RackIndex rack = 0; rack < views_.size(); ++rack) {
    RackView& view = views_[rack];
    if (!jobless(tick.layout.crews[tick.layout.slots[tick.layout.first_slot[rack]].crew].tenancy))
      unannounced_[rack] = false;
    const GpuBounds gpus{tick, ledger, rack};
    view.read = believable_reading(tick, rack);
    if (!view.read) {
      view.input = view.other + gpus.high;
      // A rack that has no sensor of its own can still lend on the word of a meter above it.
      view.unused = view.heard ? 0_W : gpus.low - gpus.idle;
      continue;
    }
    const Calibration& calibration = calibrations[tick.feeds.group_of(rack)];
    view.input = *view.read * (view.derived ? 1 : calibration.gain);
    memory_[rack].at_caps.shift(*view.read *
                                (calibration.gain - std::exchange(memory_[rack].gain, calibration.gain)));
    const Watts load = view.input + (view.derived ? 0_W : stored_[rack]);
    if (!view.derived) learn_other_load(tick, rack, load, gpus, calibration.contradicted);
    const Watts gpu_power = std::clamp(load - view.other, gpus.idle, gpus.high);
    const Watts unused = gpus.low - gpu_power;
    const bool prompt = view.derived || tick.prompt(whole_rack(tick, rack, tick.snapshot.racks[rack].power,
                                                               &HostReading::power));
    view.unused = prompt && unused > noise_share * load ? unused : 0_W;
    share_out(tick, ledger, rack, gpu_power, gpus);
    look_for_unannounced(tick, ledger, rack, load, gpus);
  }
}

std::optional<Watts> RackEstimator::believable_reading(const Tick& tick, RackIndex rack) {
  RackView& view = views_[rack];
  const Platform& platform = tick.site.platform_of(rack);
  Reading<Watts> reading = whole_rack(tick, rack, tick.snapshot.racks[rack].power, &HostReading::power);
  view.derived = !reading;
  if (!reading) reading = gpu_power_of(tick, rack);
  if (reading && view.derived) reading->value += view.other;

  view.silent = view.heard && !reading;
  // Where other racks report, one that never has is missed too.
  const bool missed = !reading && first_heard_ && tick.now - *first_heard_ > tick.control().stale_after;
  if (view.silent || missed) tick.alert(AlertKind::rack_silent, rack);
  if (!reading) return std::nullopt;
  view.heard = true;
  if (!first_heard_) first_heard_ = tick.now;
  const Watts load = reading->value + stored_[rack];
  if (reading->value < 0_W || load > 2 * platform.peak_power()) {
    tick.alert(AlertKind::rack_implausible, rack);
    return std::nullopt;
  }
  // A rack that is dark, or on batteries that nobody reads, can be back at its caps at any moment.
  if (load < platform.idle_power() / 2) return std::nullopt;
  if (reading->value > 0_W && memory_[rack].watch.frozen(*reading)) {
    tick.alert(AlertKind::rack_frozen, rack);
    return std::nullopt;
  }
  return reading->value;
}

void RackEstimator::learn_other_load(const Tick& tick, RackIndex rack, Watts load, const GpuBounds& gpus,
                                     bool contradicted) {
  Watts& other = views_[rack].other;
  Memory& memory = memory_[rack];
  const Watts nameplate = tick.site.platform_of(rack).other_load;
  const Watts least = least_share_of_nameplate * nameplate;
  const Watts noise = noise_share * load;
  const auto move_to = [&](Watts sample) {
    if (contradicted) sample = std::min(sample, nameplate);
    other = std::max(least,
                     other + (sample - other) * memory.learning.next_weight(tick.elapsed, learning_memory));
  };

  // More than the caps can explain: a cap is being ignored, or the nameplate is wrong.
  const Watts at_caps = load - gpus.high;
  if (at_caps > other + surplus_share * load && !contradicted) other = at_caps;

  const bool has_work = gpus.busy > gpus.idle || unannounced_[rack];
  const bool near_caps = has_work && load - gpus.low > least - noise;
  memory.samples_at_caps = near_caps ? std::min(memory.samples_at_caps + 1, 100) : 0;
  const Watts if_idle = load - gpus.idle;
  if (const Reading<Watts> gpu_power = gpu_power_of(tick, rack);
      gpu_power && gpu_power->value < gpus.high + noise) {
    move_to(std::clamp(load - gpu_power->value, std::min(other, nameplate) - noise, other + noise));
  } else if (near_caps && gpus.high - gpus.low < noise / 2) {
    // One sample near the caps may be a working phase that ended early, so it can only raise the estimate.
    const Watts sample = std::clamp(other, at_caps, load - gpus.low);
    if (sample > other || memory.samples_at_caps > 3) move_to(sample);
    // Other load is steady, so if the reading wanders just under the caps, it is the GPUs that do.
    other = std::max(other, std::min(memory.at_caps.add(at_caps, tick.elapsed), nameplate));
  } else if (if_idle < std::max(other, least) + noise && !unannounced_[rack]) {
    move_to(if_idle);
  } else if (other > nameplate && !near_caps) {
    other += (nameplate - other) * weight_of(tick.elapsed, forgetting_memory);
  }
}

void RackEstimator::share_out(const Tick& tick, const Ledger& ledger, RackIndex rack, Watts gpu_power,
                              const GpuBounds& gpus) {
  // Jobs are taken to use equal shares of their caps, and only what they cannot explain falls to the rest.
  const auto share = [](Watts part, Watts whole) {
    return whole > 0_W ? std::clamp(part / whole, 0.0, 1.0) : 0.0;
  };
  const double by_jobs = share(gpu_power - gpus.idle, gpus.busy - gpus.idle);
  const double by_the_rest = share(gpu_power - gpus.busy, gpus.high - gpus.busy);
  const Watts idle = tick.site.platform_of(rack).gpu_idle;
  const std::size_t first = tick.layout.first_slot[rack];
  const std::size_t end = tick.layout.first_slot[rack + 1];
  for (std::size_t slot = first; slot < end; ++slot) {
    const bool no_job = jobless(tick.layout.crews[tick.layout.slots[slot].crew].tenancy);
    if (end - first > 1) draws_[slot] = reported_draw(tick, slot);
    if (!draws_[slot]) draws_[slot] = idle + (no_job ? by_the_rest : by_jobs) * (ledger[slot].held() - idle);
  }
}

// Free GPUs hold their lowest cap, so work on them shows only faintly, and may be a sensor's error. On
// suspicion they are given more. If they take none of it they are free again, and that load is not suspected
// for a while.
void RackEstimator::look_for_unannounced(const Tick& tick, const Ledger& ledger, RackIndex rack, Watts load,
                                         const GpuBounds& gpus) {
  Memory& memory = memory_[rack];
  const std::size_t index = tick.layout.first_slot[rack];
  const Slot& slot = tick.layout.slots[index];
  if (!jobless(tick.layout.crews[slot.crew].tenancy)) {
    memory.doubted = 0_s;
    return;
  }
  const Platform& platform = tick.site.platform_of(rack);
  const Reading<Watts> reported = gpu_power_of(tick, rack);
  const Watts gpu_power =
      reported ? reported->value : load - std::min(views_[rack].other, platform.other_load);
  const Watts draw =
      reported_draw(tick, index).value_or(platform.gpu_idle + (gpu_power - gpus.busy) / slot.gpus);
  const Watts noise = noise_share * load / slot.gpus;
  const Watts threshold = platform.gpu_idle + std::max(noise, (platform.gpu_min_cap - platform.gpu_idle) / 2);

  const bool offered_more =
      ledger[index].low > platform.gpu_min_cap + (platform.gpu_max_cap - platform.gpu_min_cap) / 5;
  const bool content = offered_more && draw < platform.gpu_min_cap + 2 * noise;
  const bool cleared = tick.now < memory.cleared_until && draw < memory.cleared_draw + noise;
  const bool working = draw > threshold && !content && !cleared;
  memory.doubted = working == unannounced_[rack] ? 0_s : memory.doubted + tick.elapsed;
  // Late readings still show a job that has just ended, so new work must outlast them.
  if (memory.doubted > (working ? tick.control().reaction : quiet_before_release) ||
      (working && tick.first)) {
    unannounced_[rack] = working;
    memory.doubted = 0_s;
    memory.cleared_draw = draw;
    memory.cleared_until = working ? Time::long_ago() : tick.now + cleared_for;
  }
  if (unannounced_[rack]) tick.alert(AlertKind::unannounced_load, rack, slot.gpus * draw);
}

}  // namespace dimmer::policies
