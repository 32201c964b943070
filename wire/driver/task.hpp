// Coroutines, so that a conversation with a device reads from top to bottom without blocking its loop.
//
// g++ 12 frees twice an aggregate or a lambda that is made inside a co_await expression: name it first.
#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <utility>

#include "wire/loop.hpp"

namespace dimmer::wire {

/// A device did not answer, or answered badly. The words never hold a secret.
class DeviceFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// There was no answer at all, so the rest of this round is not worth trying.
class Unreachable : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

/// The device answers, but a part of the round failed. That is reported, and is no reason to back off.
class PartialFault : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

template <class T>
struct Returned {
  void return_value(T result) { value = std::move(result); }
  T take() { return std::move(*value); }
  std::optional<T> value;
};

template <>
struct Returned<void> {
  void return_void() {}
  void take() {}
};

/// Starts when it is awaited. Destroying one that is under way is safe only once its loop has stopped.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle self) const noexcept { return self.promise().caller; }
  };

  struct promise_type : Returned<T> {
    Task get_return_object() { return Task{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { exception = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr exception;
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// For a task that nothing awaits, which must catch its own exceptions.
  void start() { handle_.resume(); }

  bool await_ready() const noexcept { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) noexcept {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() {
    if (handle_.promise().exception) std::rethrow_exception(handle_.promise().exception);
    return handle_.promise().take();
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Awaits an operation that calls back later.
class Suspension : public std::suspend_always {
 public:
  using Start = std::function<void(Loop::Task resume)>;
  explicit Suspension(Start start) : start_(std::move(start)) {}
  void await_suspend(std::coroutine_handle<> caller) const {
    start_([caller] { caller.resume(); });
  }

 private:
  Start start_;
};

inline Suspension pause(Loop& loop, Seconds delay) {
  return Suspension{[&loop, delay](Loop::Task resume) { loop.after(delay, std::move(resume)); }};
}

}  // namespace dimmer::wire
