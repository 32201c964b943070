// A GPU's EnvironmentMetrics, as NVIDIA's BMCs give them.
#pragma once

#include <optional>
#include <string>

#include "wire/redfish/session.hpp"

namespace dimmer::wire::redfish {

struct GpuMetrics {
  std::optional<Watts> power;
  std::optional<Watts> cap;  ///< in force
  std::optional<Watts> min_cap;
  std::optional<Watts> max_cap;
  std::optional<Watts> persistent_cap;  ///< one that outlasts a reset, which Dimmer never sets
  bool has_one_shot_cap = false;        ///< the kind that Dimmer sets
};

inline std::string metrics_path(const std::string& gpu) { return gpu + "/EnvironmentMetrics"; }

Task<GpuMetrics> read_gpu(Session& session, std::string gpu);

}  // namespace dimmer::wire::redfish
