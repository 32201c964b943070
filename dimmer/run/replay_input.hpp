// The arguments that `replay` and `size` have in common, and the scenario that they make.
#pragma once

#include "dimmer/scenario/replay.hpp"
#include "dimmer/traces/trace_input.hpp"

namespace dimmer::run {

struct ReplayFlags {
  traces::TraceFlags trace;
  std::optional<std::string> site;
  std::optional<Watts> limit;
};

struct ReplayInput {
  traces::TraceInput trace;
  scenario::Replay replay;
};

/// `flags` must outlive parsing.
void add_replay_flags(cli::Command& command, ReplayFlags& flags);

/// Throws InputError.
ReplayInput load_replay(const ReplayFlags& flags);

/// The trace and the assumptions, for a terminal.
std::string heading_text(const ReplayInput& input);
/// The same as members of the answer to `--json`.
nlohmann::ordered_json heading_json(const ReplayInput& input);

}  // namespace dimmer::run
