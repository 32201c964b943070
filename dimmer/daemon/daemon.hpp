// The facility daemon without its HTTP face: the state on disk, the control loop and their threads.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "dimmer/daemon/checkpoint.hpp"
#include "dimmer/daemon/control_loop.hpp"
#include "dimmer/daemon/metronome.hpp"
#include "dimmer/store/folder.hpp"

namespace dimmer::daemon {

/// Every call is safe on any thread, and none but `reload` waits for a step or the disk.
class Daemon {
 public:
  /// Called at the start and for each reload. Throws InputError.
  using SiteSource = std::function<LoadedSite()>;

  /// Unless in lockstep, it steps by itself from now on.
  Daemon(SiteSource source, const std::string& state_folder, bool lockstep);

  Time now() { return clock_.now(); }
  bool lockstep() const { return clock_.lockstep(); }
  /// False if the loop has hung. In lockstep it is the caller who steps.
  bool keeps_time();
  Events& events() { return events_; }
  const store::Folder& folder() const { return folder_; }

  /// Calls `look` under the state's lock: copy what is needed, and work on it afterwards.
  template <class Look>
  auto inspect(Look&& look) {
    return state_.with(look);
  }
  std::shared_ptr<const Step> last_step();
  std::shared_ptr<const Setup> setup();

  void edit(std::string actor, Journal::Work work, Journal::Done done = {});

  /// `telemetry` was read against `setup`. It counts from the next step.
  void push(const Telemetry& telemetry, const std::shared_ptr<const Setup>& setup);
  /// In lockstep: sets the clock, takes the readings and steps. Calls `done` or else `failed`, later.
  void push_and_step(Telemetry telemetry, std::shared_ptr<const Setup> setup, ControlLoop::StepDone done,
                     Journal::Done failed);

  /// Runs `query`, which must not throw, on a thread that has a connection of its own.
  void look_up(std::function<void(store::Database&)> query);

  /// Reads the site and the administrator's token again. A bad one raises an alarm and changes nothing.
  void reload();

 private:
  void load_admin_token();
  void change_site(LoadedSite& next);
  Seconds beat(long missed);

  SiteSource source_;
  LoadedSite opening_;  ///< read first, so that a bad site file leaves no folder
  store::Folder folder_;
  store::Database database_;
  store::Database reader_;
  std::vector<store::Record> records_;  ///< as found at the start
  Checkpoint checkpoint_;
  Clock clock_;
  Events events_;
  Guarded<State> state_;
  Journal journal_;
  ControlLoop loop_;
  Worker stepper_;
  Worker librarian_;
  std::atomic<Seconds> last_beat_ = uptime();
  std::optional<Metronome> metronome_;
};

}  // namespace dimmer::daemon
