#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "model/units.hpp"

namespace dimmer::wire {

/// Sleeps. False, and at once, if the thread is asked to stop.
inline bool rest(const std::stop_token& stop, Seconds time) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_for(lock, stop, std::chrono::duration<double>{time.si()},
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace dimmer::wire
