// One cap a claim, for the most throughput that the devices' budgets allow.
#pragma once

#include <memory>

#include "policies/allocation/problem.hpp"

namespace dimmer::policies {

/// Hands out watts in this order, each step with what the one before has left:
///  1. every claim's min_cap. A device that is over budget already reports `unmet` and gives no more;
///  2. acceptable caps by priority, in equal watts a GPU within a tier;
///  3. tier by tier, the watts that raise the tier's throughput most (see market.hpp);
///  4. watts that gain nothing on a curve, so that a claim which nothing binds ends at its max_cap.
///
/// The answer is always within the budgets. An Allocator starts from the prices of its last answer, whatever
/// has changed since, repeats that answer exactly if nothing has, and reuses its memory.
class Allocator {
 public:
  Allocator();
  Allocator(Allocator&&) noexcept;
  Allocator& operator=(Allocator&&) noexcept;
  ~Allocator();

  void solve(const AllocationProblem& problem, Allocation& allocation);

 private:
  class Solver;
  std::unique_ptr<Solver> solver_;
};

}  // namespace dimmer::policies
