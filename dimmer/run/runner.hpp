// The closed loop: a policy against the plant, judged by the plant's true state.
//
//   const Results results = run_scenario(scenario::parse_scenario(text), {.observers = {&mine}});
#pragma once

#include <string>
#include <vector>

#include "dimmer/run/results.hpp"
#include "dimmer/scenario/scenario.hpp"
#include "model/status.hpp"
#include "sim/plant.hpp"

namespace dimmer::run {

class Observer {
 public:
  virtual ~Observer() = default;

  /// After each step of the plant, which lasted from `began` to `plant.now()`.
  virtual void on_plant_step(const sim::Plant& /*plant*/, Time /*began*/) {}
  /// After each step of the policy, before the scheduler acts on it.
  virtual void on_control_step(const Snapshot& /*snapshot*/, const Commands& /*commands*/,
                               const Status& /*status*/, Time /*now*/) {}
};

struct RunOptions {
  std::string policy = "dimmer";
  std::vector<Observer*> observers;
  bool stop_once_broken = false;  ///< for a search, which only asks whether all the rules hold
};

/// The same scenario and policy always give the same results. Throws InputError for an unknown policy.
Results run_scenario(const scenario::Scenario& scenario, const RunOptions& options = {});

}  // namespace dimmer::run
