#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace dimmer::daemon {

/// Tells subscribers what happens, as it happens. Safe on any thread.
class Events {
 public:
  struct Subscriber {
    std::string token;            ///< the name of the one that it showed
    std::function<void()> greet;  ///< once it is subscribed, before any event
    /// Must not block. False ends the subscription.
    std::function<bool(std::string_view type, std::string_view json)> deliver;
    std::function<void()> dismiss;
  };

  static constexpr std::size_t max_subscribers = 256;

  /// False if there are too many already.
  bool subscribe(Subscriber subscriber);
  void publish(std::string_view type, std::string_view json);
  void dismiss_holders_of(std::string_view token);

 private:
  std::mutex mutex_;
  std::vector<Subscriber> subscribers_;
};

}  // namespace dimmer::daemon
