// Whether a job is working, told from its draw. A floor hides a stop, so this takes some memory.
#pragma once

#include "policies/smoothing/envelope.hpp"

namespace dimmer::policies {

/// A job that has rested this long is taken to have stopped. A checkpoint is shorter.
inline constexpr Seconds patience = 30_s;

/// The least difference in a GPU's draw that rack readings can be trusted to show.
inline Watts discernible(const Crew& crew) { return 0.04 * crew.range.max; }

/// Fills in a member from its crew, which draws `level` a GPU.
void assess(const Tick& tick, const CrewState& state, Watts level, CrewMemory& memory, Member& member);

}  // namespace dimmer::policies
