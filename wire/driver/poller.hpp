// What every driver shares: a steady beat, back-off, and a record of how it is doing.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "wire/driver/latest.hpp"
#include "wire/driver/task.hpp"

namespace dimmer::wire {

/// Talks to one device. One that blocks is given a loop that only that device's drivers share.
class Driver {
 public:
  virtual ~Driver() = default;

  /// One round, within deadlines of its own: a sensor reads; an actuator brings its device to what was last
  /// asked, or only reads if nothing has been. Throws if the round fails.
  virtual Task<> poll() = 0;
};

using DriverPtr = std::unique_ptr<Driver>;

struct PollHealth {
  long polls = 0;
  long failures = 0;
  std::optional<Time> last_success;
  std::optional<Time> busy_since;  ///< of a round under way
  Seconds took;                    ///< the last round
  std::string error;               ///< of the last round; empty if it went well
};

/// Polls a driver on a loop, never two rounds at once.
class Poller {
 public:
  /// With a deadline of 5 s, a device that returns is read within 10 s.
  static constexpr Seconds longest_back_off = 5_s;

  /// Called on the loop when the driver starts to fail, and with an empty text when it recovers.
  using Listener = std::function<void(const std::string& error)>;

  Poller(Loop& loop, Driver& driver, Seconds interval, Listener listener = {})
      : loop_(loop), driver_(driver), interval_(interval), listener_(std::move(listener)) {}

  // These may be called from any thread.
  void start(Seconds delay = 0_s);
  /// Polls as soon as it can, unless it is backing off.
  void wake();
  PollHealth health() const { return health_.get(); }

 private:
  void schedule(Time due);
  Task<> round();
  void record(Time began, const std::string& error);

  Loop& loop_;
  Driver& driver_;
  Seconds interval_;
  Listener listener_;
  Latest<PollHealth> health_;

  Task<> round_;
  Time due_;
  Seconds back_off_;
  unsigned long appointment_ = 0;  ///< tells the timer that counts from those that a wake has overtaken
  bool busy_ = false;
  bool woken_ = false;
};

}  // namespace dimmer::wire
