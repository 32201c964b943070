#include "model/platform.hpp"

namespace dimmer {

// Rack totals and highest caps are published, except San Miguel's cap. Idle draws are assumed.
const std::vector<Platform>& built_in_platforms() {
  static const std::vector<Platform> platforms{
      // GB200 NVL72. Its 72 GPUs span two cabinets, which count as one rack here. Of the curve, only
      // 0.95 at 1000 W is published.
      {.name = "catalina",
       .hosts = 18,
       .gpus_per_host = 4,
       .gpu_idle = 150_W,
       .gpu_min_cap = 400_W,
       .gpu_max_cap = 1200_W,
       .other_load = 33.6_kW,
       .gpu_max_floor = 1080_W,
       .curve = SpeedCurve{{{400_W, 0.42}, {600_W, 0.68}, {800_W, 0.86}, {1000_W, 0.95}, {1200_W, 1}}}},
      // GB300 NVL72.
      {.name = "clemente",
       .hosts = 18,
       .gpus_per_host = 4,
       .gpu_idle = 150_W,
       .gpu_min_cap = 200_W,
       .gpu_max_cap = 1400_W,
       .other_load = 34.2_kW,
       .gpu_max_floor = 1260_W},
      // Vera Rubin NVL72.
      {.name = "san-miguel",
       .hosts = 18,
       .gpus_per_host = 4,
       .gpu_idle = 200_W,
       .gpu_min_cap = 500_W,
       .gpu_max_cap = 1800_W,
       .other_load = 42_kW,
       .gpu_max_floor = 1620_W},
      // Sites stack these servers as they like, so each counts as a rack of its own.
      {.name = "hgx-h100",
       .hosts = 1,
       .gpus_per_host = 8,
       .gpu_idle = 75_W,
       .gpu_min_cap = 200_W,
       .gpu_max_cap = 700_W,
       .other_load = 2_kW},
  };
  return platforms;
}

}  // namespace dimmer
