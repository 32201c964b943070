#include "policies/smoothing/activity.hpp"

namespace dimmer::policies {
namespace {

/// An announced pause up to this long is ridden out on the floor, since coming down and up again takes as
/// long.
constexpr Seconds longest_held_pause = 2_min;

Seconds patience_with(const Tick& tick, std::size_t crew) {
  if (crew >= tick.snapshot.jobs.size()) return patience;
  const std::optional<PlannedStop>& stop = tick.snapshot.jobs[crew].stop;
  if (!stop || tick.now < stop->from || (stop->until && tick.now > *stop->until + patience)) return patience;
  if (stop->until && *stop->until - stop->from <= longest_held_pause)
    return *stop->until - stop->from + patience;
  return 0_s;
}

void track_rest(const Tick& tick, const Crew& crew, const CrewState& state, Watts level, CrewMemory& memory) {
  const Watts floor = std::max(crew.idle, memory.highest_floor.best(tick.now, state.floor));
  const Watts slack = discernible(crew);
  if (memory.resting_since) {
    memory.resting_level = std::clamp(std::min(memory.resting_level, level + slack / 2), crew.idle, floor);
    if (level <= memory.resting_level + slack) return;
    // If a falling floor has uncovered work, the job may have been working under it all along.
    if (memory.has_worked && state.floor > 0_W && tick.now - *memory.resting_since >= patience)
      memory.modest = true;
    memory.resting_since.reset();
    memory.has_worked = true;
  } else if (level < state.low - slack && level < floor + slack / 2) {
    memory.resting_since = tick.now;
    memory.resting_level = floor;
  }
}

// A floor must stay near the cap, so a high cap on a job that draws little would only burn energy.
void hold_near_draw(const Tick& tick, const Crew& crew, CrewMemory& memory, Member& member) {
  memory.highest_draw.add(member.level, tick.now + patience);
  const Watts enough = memory.highest_draw.best(tick.now, member.level) + 3 * discernible(crew);
  // A mean draw says little of the peaks that the cap slows, so the cap may rise while the floor burns
  // nothing.
  if (member.floor > (crew.idle + member.level) / 2) {
    member.target = std::min(member.target, std::max(enough, member.cap));
    member.next = std::min(member.next, std::max(enough, member.cap));
  }
  memory.modest = member.level < member.low - discernible(crew);
}

Member::Role role_of(const Tick& tick, std::size_t crew, const CrewMemory& memory) {
  switch (tick.layout.crews[crew].tenancy) {
    case Tenancy::free:
    case Tenancy::waiting:
      return Member::Role::bystander;
    case Tenancy::ended:
      return Member::Role::ended;
    default:
      break;
  }
  if (!memory.has_worked) return Member::Role::unstarted;
  const bool stopped = memory.resting_since && tick.now - *memory.resting_since >= patience_with(tick, crew);
  return stopped ? Member::Role::stopped : Member::Role::large;
}

}  // namespace

void assess(const Tick& tick, const CrewState& state, Watts level, CrewMemory& memory, Member& member) {
  const Crew& crew = tick.layout.crews[member.crew];
  if (crew.tenancy == Tenancy::running || crew.tenancy == Tenancy::unannounced)
    track_rest(tick, crew, state, level, memory);
  member.role = role_of(tick, member.crew, memory);
  const Watts lowest_floor = memory.lowest_floor.best(tick.now, state.floor);
  // A GPU at rest draws exactly its floor or its idle power, which is better known than any reading.
  if (!member.working() && level > (crew.idle + lowest_floor) / 2 && lowest_floor > 0_W &&
      member.role != Member::Role::unstarted) {
    level = std::max(crew.idle, lowest_floor);
  } else if (!member.working() && level < crew.idle + discernible(crew) / 2) {
    level = crew.idle;
  }
  member = {.crew = member.crew,
            .gpus = member.gpus,
            .role = member.role,
            .idle = crew.idle,
            .min_cap = crew.range.min,
            .max_floor = crew.max_floor,
            .level = level,
            .sure_floor = std::min(level, lowest_floor),
            .cap = state.cap,
            .low = state.low,
            .high = state.high,
            .target = state.target,
            .next = state.next,
            .floor = state.floor,
            .urgent = state.urgent};
  if (member.working() && memory.modest) hold_near_draw(tick, crew, memory, member);
}

}  // namespace dimmer::policies
