// Who else is there: the greetings of daemons and the health reports of collectors.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "dimmer/daemon/peers.hpp"

namespace dimmer::cluster {

struct Greeting {
  std::string name;
  std::string url;
  std::string admin_hash;  ///< of its admin.token, which every daemon of the site is to accept
};

std::string write_greeting(const Greeting& greeting);
/// Throws InputError.
Greeting read_greeting(const std::string& text);

std::string write_health(const std::string& part, const std::vector<equipment::DriverHealth>& drivers);

/// Safe on any thread.
class Roll {
 public:
  Roll();

  void note(const Greeting& greeting);
  /// Throws InputError, also for a part that the site lacks.
  void note_health(const std::string& text, const daemon::Setup& setup);

  std::vector<daemon::OtherDaemon> daemons() const;
  std::vector<daemon::CollectorHealth> collectors(const daemon::Setup& setup) const;

 private:
  // In these, an age is the uptime at which it was 0.
  mutable std::mutex mutex_;
  std::map<std::string, daemon::OtherDaemon> daemons_;
  std::map<std::string, daemon::CollectorHealth> collectors_;
  Seconds began_;
};

}  // namespace dimmer::cluster
