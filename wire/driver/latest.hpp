#pragma once

#include <mutex>
#include <utility>

namespace dimmer::wire {

/// A value that passes between threads. Nothing queues: the newest wins.
template <class T>
class Latest {
 public:
  T get() const {
    const std::scoped_lock lock{mutex_};
    return value_;
  }

  void set(T value) {
    const std::scoped_lock lock{mutex_};
    value_ = std::move(value);
  }

  /// Returns `change(value)`, which runs under the lock.
  template <class Change>
  auto update(Change change) {
    const std::scoped_lock lock{mutex_};
    return change(value_);
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

}  // namespace dimmer::wire
