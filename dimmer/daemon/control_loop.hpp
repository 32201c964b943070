// The controller with its inputs and outputs. A step copies what it needs, decides with no lock held but its
// own, and publishes the result, so that requests and steps never wait for each other's work.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "dimmer/daemon/checkpoint.hpp"
#include "dimmer/daemon/journal.hpp"
#include "dimmer/daemon/telemetry.hpp"
#include "policies/policy.hpp"

namespace dimmer::daemon {

class ControlLoop {
 public:
  using StepDone = std::function<void(const std::shared_ptr<const Step>&)>;

  ControlLoop(Guarded<State>& state, Journal& journal, Clock& clock, Events& events, long epoch)
      : state_(state), journal_(journal), clock_(clock), events_(events), epoch_(epoch) {}

  /// Takes up `ledger` and its site, at the start and for a reload; no edit may be under way. It goes on from
  /// the last step, or before any from `checkpoint`. `drivers` is exchanged for the old ones.
  void adopt(Ledger ledger, std::unique_ptr<equipment::Equipment>& drivers, Checkpoint checkpoint);
  void start_drivers();

  /// Throws Refusal if the site was reloaded since `setup`.
  void take_readings(const Telemetry& telemetry, const std::shared_ptr<const Setup>& setup);

  /// `done` is called once the step has been written down.
  void step(long missed_periods, StepDone done = {});

 private:
  struct Readings {
    std::shared_ptr<const Setup> setup;
    Snapshot latest;
  };

  void copy_readings();
  void follow_utility();
  void copy_ledger(const Ledger& ledger);
  std::shared_ptr<Step> result(const Commands& commands, const Status& status, Time now, Seconds took) const;
  std::shared_ptr<Step> stand_in(const Ledger& ledger, const std::optional<Commands>& in_force);
  void publish(const std::shared_ptr<const Step>& step, long missed_periods, StepDone done);

  Guarded<State>& state_;
  Journal& journal_;
  Clock& clock_;
  Events& events_;
  long epoch_;
  Guarded<Readings> readings_{{}};

  std::mutex stepping_;  ///< guards all below
  std::shared_ptr<const Setup> setup_;
  std::unique_ptr<policies::Policy> controller_;
  std::unique_ptr<equipment::Equipment> drivers_;
  Snapshot snapshot_;
  std::shared_ptr<const JobList> jobs_;
  Commands commands_;
  Status status_;
  long steps_ = 0;
  bool commanded_ = false;  ///< whether the last step's commands are more than a stand-in's guess
};

}  // namespace dimmer::daemon
