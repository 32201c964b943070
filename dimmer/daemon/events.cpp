#include "dimmer/daemon/events.hpp"

namespace dimmer::daemon {

bool Events::subscribe(Subscriber subscriber) {
  const std::lock_guard lock{mutex_};
  if (subscribers_.size() >= max_subscribers) return false;
  subscriber.greet();
  subscribers_.push_back(std::move(subscriber));
  return true;
}

void Events::publish(std::string_view type, std::string_view json) {
  const std::lock_guard lock{mutex_};
  std::erase_if(subscribers_, [&](const Subscriber& subscriber) { return !subscriber.deliver(type, json); });
}

void Events::dismiss_holders_of(std::string_view token) {
  const std::lock_guard lock{mutex_};
  std::erase_if(subscribers_, [&](const Subscriber& subscriber) {
    if (subscriber.token == token) subscriber.dismiss();
    return subscriber.token == token;
  });
}

}  // namespace dimmer::daemon
