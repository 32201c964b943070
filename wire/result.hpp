// What a device answered, or why it did not.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace dimmer::wire {

/// In words fit for a log: it never holds a secret.
struct Failure {
  std::string why;
};

template <class T>
class Result {
 public:
  Result(T value) : value_(std::move(value)) {}              // NOLINT(google-explicit-constructor)
  Result(Failure failure) : failure_(std::move(failure)) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return value_.value(); }
  const T& operator*() const { return value_.value(); }
  T* operator->() { return &value_.value(); }
  const T* operator->() const { return &value_.value(); }
  const Failure& failure() const { return failure_; }
  const std::string& error() const { return failure_.why; }

 private:
  std::optional<T> value_;
  Failure failure_;
};

template <class T>
using Callback = std::function<void(Result<T>)>;

}  // namespace dimmer::wire
