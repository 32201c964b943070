// What a control step asks of the world.
#pragma once

#include <optional>
#include <vector>

#include "model/site.hpp"

namespace dimmer {

/// Each value is for one GPU.
struct GpuCommand {
  Watts cap;
  Watts safe_cap;       ///< once commands expire, the lower of this and the cap in force applies
  Watts floor;          ///< keeps a working GPU from drawing less; never lifts an idle one or exceeds the cap
  Seconds hold;         ///< how long a GPU stays at its floor after the work stops
  WattsPerSecond fall;  ///< how fast it then falls; 0 is at once

  friend bool operator==(const GpuCommand&, const GpuCommand&) = default;
};

struct HostCommand {
  HostIndex host = 0;
  GpuCommand gpu;
};

struct RackCommand {
  GpuCommand gpu;
  std::vector<HostCommand> hosts;  ///< the exceptions, ascending

  const GpuCommand& of_host(HostIndex host) const {
    for (const HostCommand& exception : hosts) {
      if (exception.host == host) return exception.gpu;
    }
    return gpu;
  }
};

/// A store with nothing set is left as it is.
struct StoreCommand {
  std::optional<Watts> grid_target;  ///< following BESS: it acts on the load outside target ± deadband
  Watts deadband;
  std::optional<Watts> power;         ///< set-point BESS: positive to discharge
  std::optional<Watts> charge_limit;  ///< BBU that accepts one
};

struct Commands {
  Time at;
  Seconds valid_for;
  std::vector<RackCommand> racks;    ///< every rack, every time
  std::vector<StoreCommand> stores;  ///< in the site's order
  std::vector<std::size_t> pause;    ///< jobs for the scheduler to pause, as indices into Snapshot::jobs
};

}  // namespace dimmer
