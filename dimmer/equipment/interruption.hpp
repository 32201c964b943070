#pragma once

#include <algorithm>
#include <cmath>
#include <csignal>

#include "model/units.hpp"

namespace dimmer::equipment {

/// Lets a command end in good order on SIGINT or SIGTERM. Make it before any thread is started.
class Interruption {
 public:
  Interruption() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// True if a signal comes within this time.
  bool wait(Seconds longest) const {
    const long nanoseconds = std::lround(std::max(longest.si(), 0.0) * 1e9);
    const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
};

}  // namespace dimmer::equipment
