// Admission for a running job's spare GPUs. They share their rack's cap, so they cannot start low and rise
// as a new job does: they start at once if there is room at that cap, and otherwise once caps have been cut.
#pragma once

#include <optional>

#include "dimmer/daemon/state.hpp"

namespace dimmer::daemon {

/// What `known`, which runs, must wait for before it becomes `wanted`. Takes its rise out of the headroom.
std::optional<Widening> admit_spares(State& state, const JobRecord& known, const Job& wanted, Time now);

}  // namespace dimmer::daemon
