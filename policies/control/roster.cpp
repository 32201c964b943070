#include "policies/control/roster.hpp"

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace dimmer::policies {
namespace {

/// A crew that draws this share of its cap could use more.
constexpr double busy_share = 0.8;

/// The slot holds the lowest cap, as free GPUs do, and its rack reads less than work at that cap would draw.
bool yet_to_start(const Tick& tick, const Slot& slot, const SlotCaps& caps, const RackView& rack) {
  const Platform& platform = tick.site.platform_of(slot.rack);
  if (!rack.read || caps.cap > platform.gpu_min_cap || caps.floor > 0_W) return false;
  const Watts least_at_work =
      least_share_of_nameplate * platform.idle_power() + slot.gpus * (caps.cap - platform.gpu_idle);
  return *rack.read < (1 - surplus_share) * least_at_work;
}

}  // namespace

Roster::Roster(const Site& site)
    : site_(site),
      energized_(site.devices.size(), true),
      jobless_(site.racks.size()),
      feeds_(site),
      layout_(lay_out(site, feeds_, {})),
      ledger_(site, layout_),
      memories_(layout_.crews.size()) {}

Watts Roster::floor_of(std::size_t crew) const {
  Watts floor;
  for (const std::size_t slot : layout_.crews[crew].slots) floor = std::max(floor, ledger_[slot].floor);
  return floor;
}

// A job that has left the snapshot stays on as ended for as long as a floor holds its GPUs up.
bool Roster::retire(const Snapshot& snapshot, std::vector<Job>& ended) const {
  bool finished = false;
  for (std::size_t i = 0; i < ended_.size(); ++i) finished = finished || floor_of(jobs_.size() + i) == 0_W;
  if (!finished && jobs_version_ == snapshot.jobs_version) return false;

  std::unordered_set<std::string_view> present;
  for (const Job& job : snapshot.jobs) present.insert(job.id);
  for (std::size_t crew = 0; crew < jobs_.size() + ended_.size(); ++crew) {
    const Job& job = crew < jobs_.size() ? jobs_[crew] : ended_[crew - jobs_.size()];
    const bool gone = crew >= jobs_.size() || (!present.contains(job.id) && memories_[crew].has_worked);
    if (gone && floor_of(crew) > 0_W) ended.push_back(job);
  }
  return true;
}

bool Roster::follow(const Snapshot& snapshot, const std::vector<bool>& energized,
                    const std::vector<Jobless>& jobless) {
  const bool adopted = std::exchange(adopted_, false);
  std::vector<Job> ended;
  if (!retire(snapshot, ended)) {
    if (energized == energized_ && jobless == jobless_) return adopted;
    ended = ended_;
  }
  if (energized != energized_) feeds_ = Feeds{site_, energized};
  energized_ = energized;
  jobless_ = jobless;
  const Layout before = std::exchange(layout_, lay_out(site_, feeds_, snapshot.jobs, ended, jobless));
  ledger_.follow(site_, before, layout_);
  carry_memories(before, snapshot.jobs, ended);
  if (jobs_version_ != snapshot.jobs_version) jobs_ = snapshot.jobs;
  jobs_version_ = snapshot.jobs_version;
  ended_ = std::move(ended);
  return true;
}

void Roster::carry_memories(const Layout& before, const std::vector<Job>& jobs,
                            const std::vector<Job>& ended) {
  std::unordered_map<std::string_view, std::size_t> was_job;
  std::unordered_map<std::string_view, std::size_t> was_ended;
  for (std::size_t crew = 0; crew < jobs_.size(); ++crew) was_job.emplace(jobs_[crew].id, crew);
  for (std::size_t i = 0; i < ended_.size(); ++i) was_ended.emplace(ended_[i].id, jobs_.size() + i);

  std::vector<CrewMemory> memories(layout_.crews.size());
  for (std::size_t crew = 0; crew < memories.size(); ++crew) {
    const Crew& spec = layout_.crews[crew];
    std::optional<std::size_t> origin;
    if (crew < jobs.size() + ended.size()) {
      const std::string& id = crew < jobs.size() ? jobs[crew].id : ended[crew - jobs.size()].id;
      if (was_job.contains(id)) origin = was_job[id];
      if (crew >= jobs.size() && was_ended.contains(id)) origin = was_ended[id];
    }
    if (!origin && !spec.slots.empty() && spec.tenancy != Tenancy::free) {
      // A newcomer takes over from unannounced work or from a falling floor on its first rack.
      const std::size_t previous =
          before.slots[before.first_slot[layout_.slots[spec.slots.front()].rack]].crew;
      if (before.crews[previous].tenancy == Tenancy::unannounced || floor_of(crew) > 0_W) origin = previous;
    }
    if (origin) memories[crew] = memories_[*origin];
    if (spec.tenancy != Tenancy::ended) memories[crew].end_noted = false;
  }
  memories_ = std::move(memories);
}

void Roster::resume(const Snapshot& snapshot, const std::vector<Jobless>& jobless, const Commands& in_force) {
  follow(snapshot, energized_, jobless);
  ledger_.resume(layout_, in_force);
  adopt_floors();
}

void Roster::overrule(const Commands& in_force) {
  ledger_.overrule(site_, layout_, in_force);
  adopt_floors();
}

void Roster::adopt_floors() {
  Job orphans;
  for (std::size_t slot = 0; slot < layout_.slots.size(); ++slot) {
    const std::size_t crew = layout_.slots[slot].crew;
    if (ledger_[slot].floor > 0_W && layout_.crews[crew].tenancy == Tenancy::free)
      orphans.racks.push_back(layout_.slots[slot].rack);
  }
  if (orphans.racks.empty()) return;
  std::vector<Job> ended = ended_;
  ended.push_back(std::move(orphans));
  const Layout before = std::exchange(layout_, lay_out(site_, feeds_, jobs_, ended, jobless_));
  ledger_.follow(site_, before, layout_);
  carry_memories(before, jobs_, ended);
  ended_ = std::move(ended);
  adopted_ = true;
}

// Stored commands don't say which jobs they were for. One that was admitted since may have its first cap at
// once, but only the readings can tell it from one that was dimmed to the lowest.
void Roster::find_unstarted(const Tick& tick, const RackEstimator& racks) {
  const auto shows_no_work = [&](std::size_t index) {
    const Slot& slot = layout_.slots[index];
    return yet_to_start(tick, slot, ledger_[index], racks[slot.rack]);
  };
  for (const Crew& crew : layout_.crews) {
    if (crew.tenancy != Tenancy::running || !std::ranges::all_of(crew.slots, shows_no_work)) continue;
    for (const std::size_t slot : crew.slots) ledger_.note_idle(slot);
  }
}

void Roster::survey(const Tick& tick, const RackEstimator& racks) {
  if (tick.first) find_unstarted(tick, racks);
  sums_.assign(layout_.crews.size(), {});
  for (std::size_t index = 0; index < layout_.slots.size(); ++index) {
    const Slot& slot = layout_.slots[index];
    const SlotCaps& caps = ledger_[index];
    Sums& sums = sums_[slot.crew];
    sums.cap += slot.gpus * caps.cap;
    sums.low += slot.gpus * caps.low;
    sums.high += slot.gpus * caps.high;
    sums.floor = std::max(sums.floor, caps.floor);
    if (const auto draw = racks.draw_of(index)) {
      sums.drawn += slot.gpus * *draw;
      sums.read += slot.gpus;
    } else if (racks[slot.rack].silent && !caps.idle) {
      sums.silent += slot.gpus;
    }
  }

  crews_.assign(layout_.crews.size(), {});
  for (std::size_t crew = 0; crew < crews_.size(); ++crew) {
    const double gpus = layout_.crews[crew].gpus;
    const Sums& sums = sums_[crew];
    if (gpus == 0) continue;
    CrewState& state = crews_[crew];
    state = {.cap = sums.cap / gpus,
             .low = sums.low / gpus,
             .high = sums.high / gpus,
             .floor = sums.floor,
             .silent = sums.silent > gpus / 2};
    if (sums.read >= gpus / 2) state.draw = sums.drawn / sums.read;

    CrewMemory& memory = memories_[crew];
    if (state.draw.value_or(state.low) >= busy_share * state.low) memory.last_busy = tick.now;
    memory.waited = layout_.crews[crew].tenancy == Tenancy::waiting ? memory.waited + tick.elapsed : 0_s;
  }
}

void Roster::record(const Tick& tick, const std::vector<Watts>& caps) {
  floors_.clear();
  for (std::size_t crew = 0; crew < crews_.size(); ++crew) {
    floors_.push_back(crews_[crew].next_floor);
    if (tick.site.rules.empty()) continue;
    // The floor that this step replaces may show in readings for a reaction time yet. Against caps, which
    // travel the same way, it lags only by the difference between two writes.
    const Time until = tick.now + tick.control().reaction;
    memories_[crew].lowest_floor.add(crews_[crew].floor,
                                     tick.now + tick.control().reaction / 2 - tick.control().period);
    memories_[crew].highest_floor.add(crews_[crew].floor, until);
  }
  ledger_.record(tick, caps, floors_);
}

}  // namespace dimmer::policies
