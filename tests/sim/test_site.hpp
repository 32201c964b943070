// Small sites whose figures can be checked by hand.
#pragma once

#include <string>

#include "sim/plant.hpp"

namespace dimmer::test {

/// A rack is 2 hosts of 5 GPUs that idle at 100 W and take caps of 200-1000 W, and 2 kW of other load:
/// 3 kW idle and 12 kW at its peak. Speed is proportional to the cap.
inline Site round_site(int racks = 1) {
  Site site{.name = "round"};
  site.platforms.push_back({.name = "round",
                            .hosts = 2,
                            .gpus_per_host = 5,
                            .gpu_idle = 100_W,
                            .gpu_min_cap = 200_W,
                            .gpu_max_cap = 1000_W,
                            .other_load = 2_kW,
                            .gpu_max_floor = 900_W,
                            .curve = SpeedCurve{{{200_W, 0.2}, {1000_W, 1}}}});
  site.devices.push_back({.id = "site", .limit = 1_MW});
  for (int n = 0; n < racks; ++n) site.add_rack({.id = "r" + std::to_string(n)});
  return site;
}

inline Job job_on_all(const Site& site, std::string id = "job") {
  Job job{.id = std::move(id)};
  for (RackIndex rack = 0; rack < site.racks.size(); ++rack) job.racks.push_back(rack);
  return job;
}

inline sim::Workload steady(double demand = 1) {
  return {.kind = sim::WorkloadKind::steady, .demand = demand};
}

inline void launch(sim::Plant& plant, const Job& job, const sim::Workload& workload) {
  plant.fleet().submit(job, workload);
  plant.fleet().start(job.id);
}

inline void run_for(sim::Plant& plant, Seconds time) { plant.run_until(plant.now() + time); }

inline Commands to_all(const Site& site, const GpuCommand& gpu) {
  return {.racks = std::vector<RackCommand>(site.racks.size(), {.gpu = gpu})};
}

/// Without the usual delay.
inline void impose(sim::Plant& plant, const Commands& commands) {
  plant.command(commands);
  plant.path().flush();
}

inline double grid_kw(const sim::Plant& plant) { return plant.grid_power() / 1_kW; }

inline double throughput(const sim::Plant& plant) {
  sim::Work work;
  for (const auto& tier : plant.fleet().work_by_priority()) work += tier.second;
  return work.throughput();
}

}  // namespace dimmer::test
