#pragma once

#include <stdexcept>
#include <string>

namespace dimmer::daemon {

/// A well-formed request that cannot be carried out. A wrong value is an InputError instead.
class Refusal : public std::runtime_error {
 public:
  /// The values are the HTTP statuses.
  enum class Kind { unauthorized = 401, forbidden = 403, not_found = 404, conflict = 409, busy = 503 };

  Refusal(Kind kind, const std::string& cause) : std::runtime_error(cause), kind_(kind) {}
  static Refusal after_reload() { return {Kind::busy, "the site was just reloaded; ask again"}; }
  static Refusal not_leading() { return {Kind::busy, "this daemon does not lead; ask again"}; }

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace dimmer::daemon
