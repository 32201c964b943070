// An allocation problem as a linear program, for an exact solver to check the allocator against.
// It is exact for concave curves only.
#pragma once

#include <vector>

#include "bench/random_site.hpp"
#include "policies/allocation/problem.hpp"
#include "policies/feeds.hpp"

namespace dimmer::bench {

/// Every job's GPUs draw their cap. The problem points into `made`.
inline policies::AllocationProblem problem_of(const RandomSite& made) {
  const Site& site = made.site;
  const Platform& platform = site.platforms.front();
  const policies::Feeds feeds{site};
  policies::AllocationProblem problem;
  for (const Device& device : site.devices) problem.budgets.push_back(device.limit);
  std::vector<double> carried(site.devices.size());
  for (const Job& job : made.jobs) {
    policies::Claim claim{.gpus = static_cast<double>(working_gpus(site, job)),
                          .priority = job.priority,
                          .curve = &*job.curve,
                          .full_cap = platform.gpu_max_cap,
                          .min_cap = platform.gpu_min_cap,
                          .acceptable_cap = platform.gpu_min_cap,
                          .max_cap = platform.gpu_max_cap};
    for (const RackIndex rack : job.racks) {
      for (const auto& [device, share] : feeds.path_of(rack)) {
        if (carried[device] == 0) claim.draws.push_back({device});
        carried[device] += share * platform.gpus();
        problem.budgets[device] -= share * platform.other_load;
      }
    }
    std::ranges::sort(claim.draws, {}, &policies::Draw::device);
    for (policies::Draw& draw : claim.draws) std::swap(draw.gpus, carried[draw.device]);
    problem.claims.push_back(std::move(claim));
  }
  return problem;
}

inline double throughput_of(const policies::Claim& claim, Watts cap) {
  return claim.gpus * claim.curve->speed_at(cap) / claim.curve->speed_at(claim.full_cap);
}

/// Maximise `constant` plus the columns' worth, with each column from 0 to `most` and each row within `room`.
struct LinearProgram {
  /// The watts a GPU that one claim takes along one segment of its curve.
  struct Column {
    const policies::Claim* claim = nullptr;
    double most = 0;
    double worth = 0;
  };

  std::vector<Column> columns;
  std::vector<double> room;  ///< by device
  double constant = 0;
};

/// One tier's problem, with higher tiers at `caps` and lower ones at their acceptable caps.
inline LinearProgram linear_program_of(const policies::AllocationProblem& problem, int priority,
                                       const std::vector<Watts>& caps) {
  LinearProgram program;
  for (const Watts budget : problem.budgets) program.room.push_back(budget.si());
  for (std::size_t index = 0; index < problem.claims.size(); ++index) {
    const policies::Claim& claim = problem.claims[index];
    Watts cap = claim.priority > priority ? caps[index] : claim.acceptable_cap;
    for (const auto& [device, gpus] : claim.draws) program.room[device] -= gpus * cap.si();
    if (claim.priority != priority) continue;
    program.constant += throughput_of(claim, cap);
    for (const SpeedCurve::Point& point : claim.curve->points()) {
      const Watts next = std::min(point.cap, claim.max_cap);
      if (next <= cap) continue;
      const double watts = (next - cap).si();
      program.columns.push_back(
          {&claim, watts, (throughput_of(claim, next) - throughput_of(claim, cap)) / watts});
      cap = next;
    }
  }
  for (double& room : program.room) room = std::max(0.0, room);
  return program;
}

}  // namespace dimmer::bench
