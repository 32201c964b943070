// Where each cap should be: the allocation, and the glide to a limit that is coming.
#pragma once

#include <vector>

#include "policies/allocation/allocator.hpp"
#include "policies/control/budget.hpp"
#include "policies/control/crew_state.hpp"

namespace dimmer::policies {

class Targets {
 public:
  /// After the layout, the feeds or the set of stuck caps has changed.
  void restate(const Tick& tick, const Ledger& ledger);

  /// Sets each crew's target and its cause.
  void choose(const Tick& tick, const Budgeter& budgets, std::vector<CrewState>& crews);

  /// Every device above a crew.
  const std::vector<Draw>& draws_of(std::size_t crew) const { return problem_.claims[crew].draws; }

 private:
  struct Wish {
    Watts acceptable;
    Watts most;
  };

  void state_wishes(const Tick& tick, const Budgeter& budgets, const std::vector<CrewState>& crews);
  void find_contested(const Tick& tick, const Budgeter& budgets);
  void glide(const Tick& tick, const Budgeter& budgets, const std::vector<CrewState>& crews);
  void explain(const Tick& tick, std::size_t crew, CrewState& state) const;

  AllocationProblem problem_;
  AllocationProblem coming_problem_;
  std::vector<Wish> wishes_;      ///< by crew, as its job states them
  std::vector<Watts> full_load_;  ///< by device: the sum of the highest caps
  std::vector<bool> contested_;   ///< by device: not every GPU under it can have its highest cap
  std::vector<bool> gliding_;     ///< by crew
  Allocator allocator_;
  Allocator coming_allocator_;
  Allocation allocation_;
  Allocation coming_;
};

}  // namespace dimmer::policies
