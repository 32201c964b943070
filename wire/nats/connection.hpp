// Plain NATS messages behind a plain interface, so that only this folder sees libnats.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "model/units.hpp"
#include "wire/driver/latest.hpp"

namespace dimmer::wire::nats {

/// NATS could not be reached, did not answer in time, or refused.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  std::string servers;  ///< URLs with commas between; each may hold a user and password, or a token
  std::string credentials_file;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  std::string client_name;
  std::string inbox_prefix = "_INBOX";  ///< of the subjects on which its requests are answered
  /// Told, from another thread, when the connection is made or lost and when the server objects.
  std::function<void(const std::string& line)> log;
};

struct Message {
  std::string subject;
  std::string body;
  std::string reply_to;
};

struct Link;

/// Connects in the background, and again whenever it must. Nothing is sent or kept while it is not
/// connected, so nothing stale goes out later. It never hears its own messages. Safe on any thread.
class Connection {
 public:
  /// Throws InputError for a URL or file that cannot be used.
  explicit Connection(Options options);
  ~Connection();

  /// Empty while it is connected.
  std::string trouble() const;

  /// These throw Fault.
  void publish(const std::string& subject, std::string_view body) const;
  std::string request(const std::string& subject, std::string_view body, Seconds timeout) const;
  std::shared_ptr<Link> link() const;

 private:
  struct Settings;

  void keep_connected(const std::stop_token& stop);
  std::string look_after_link();

  Options options_;
  std::unique_ptr<Settings> settings_;
  Latest<std::shared_ptr<Link>> link_;
  Latest<std::string> failure_;  ///< of the last attempt to connect
  std::jthread keeper_;
};

/// Hands each message on `subject` to `handler`, which must not throw, on a thread of its own.
class Subscription {
 public:
  using Handler = std::function<void(Message)>;

  Subscription(const Connection& connection, std::string subject, Handler handler);

  /// Begins to end it, without waiting.
  void cancel() { thread_.request_stop(); }

 private:
  std::jthread thread_;
};

}  // namespace dimmer::wire::nats
