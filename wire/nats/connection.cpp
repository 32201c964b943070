#include "wire/nats/connection.hpp"

#include <array>

#include "wire/nats/settings.hpp"
#include "wire/rest.hpp"

namespace dimmer::wire::nats {
namespace {

constexpr Seconds look_every = 200_ms;

std::shared_ptr<Link> connect(natsOptions* settings) {
  auto link = std::make_shared<Link>();
  natsConnection* connection = nullptr;
  check(natsConnection_Connect(&connection, settings));
  link->connection.reset(connection);
  jsCtx* jet_stream = nullptr;
  check(natsConnection_JetStream(&jet_stream, connection, nullptr));
  link->jet_stream.reset(jet_stream);
  return link;
}

std::string server_of(const Link& link) {
  std::array<char, 1024> url{};
  natsConnection_GetConnectedUrl(link.connection.get(), url.data(), url.size());
  return address_in(url.data());
}

/// Returns when the link has closed for good.
void listen(const std::stop_token& stop, const Link& link, const std::string& subject,
            const Subscription::Handler& handler) {
  natsSubscription* made = nullptr;
  check(natsConnection_SubscribeSync(&made, link.connection.get(), subject.c_str()));
  const Owned<natsSubscription, natsSubscription_Destroy> subscription{made};
  Joiner joiner;
  while (!stop.stop_requested()) {
    natsMsg* next = nullptr;
    const natsStatus status = natsSubscription_NextMsg(&next, made, milliseconds(look_every));
    if (status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER) continue;
    check(status);
    const OwnedMessage message{next};
    const char* const reply_to = natsMsg_GetReply(next);
    if (std::optional<std::string> body = joiner.add(piece_of(message))) {
      handler({natsMsg_GetSubject(next), std::move(*body), reply_to != nullptr ? reply_to : ""});
    }
  }
}

}  // namespace

Connection::Connection(Options options)
    : options_(std::move(options)), settings_(std::make_unique<Settings>(options_)) {
  failure_.set("not connected yet");
  keeper_ = std::jthread{[this](const std::stop_token& stop) { keep_connected(stop); }};
}

Connection::~Connection() = default;

void Connection::keep_connected(const std::stop_token& stop) {
  // A server logs each attempt that it refuses, so they become rarer.
  constexpr Seconds longest_pause = 1_s;
  std::string said;
  for (Seconds pause = 0_s; rest(stop, pause);) {
    const std::string state = look_after_link();
    if (std::exchange(said, state) != state && options_.log) options_.log("NATS: " + state);
    pause = trouble().empty() ? look_every : std::min(pause + look_every / 4, longest_pause);
  }
}

/// libnats reconnects by itself, but gives up on a server that refuses its credentials, and hides the cause
/// if it is left to make the first connection too.
std::string Connection::look_after_link() {
  std::shared_ptr<Link> link = link_.get();
  if (!link || link->status() == NATS_CONN_STATUS_CLOSED) {
    try {
      link_.set(link = connect(settings_->made.get()));
      failure_.set("the connection was lost");
    } catch (const Fault& fault) {
      failure_.set(std::string{"cannot connect: "} + fault.what());
    }
  }
  if (!link || link->status() != NATS_CONN_STATUS_CONNECTED) return failure_.get();
  const char* objection = nullptr;
  const bool refused = natsConnection_GetLastError(link->connection.get(), &objection) == NATS_NOT_PERMITTED;
  return "connected to " + server_of(*link) + (refused ? std::string{", which says: "} + objection : "");
}

std::string Connection::trouble() const {
  const std::shared_ptr<Link> link = link_.get();
  return link && link->status() == NATS_CONN_STATUS_CONNECTED ? "" : failure_.get();
}

std::shared_ptr<Link> Connection::link() const {
  std::shared_ptr<Link> link = link_.get();
  if (!link || link->status() != NATS_CONN_STATUS_CONNECTED) throw Fault{failure_.get()};
  return link;
}

void Connection::publish(const std::string& subject, std::string_view body) const {
  for (const Piece& piece : link()->split(body)) {
    check(natsConnection_PublishMsg(link()->connection.get(), message_of(subject, piece).get()));
  }
}

std::string Connection::request(const std::string& subject, std::string_view body, Seconds timeout) const {
  natsMsg* reply = nullptr;
  check(natsConnection_Request(&reply, link()->connection.get(), subject.c_str(), body.data(),
                               static_cast<int>(body.size()), milliseconds(timeout)));
  return piece_of(OwnedMessage{reply}).bytes;
}

Subscription::Subscription(const Connection& connection, std::string subject, Handler handler)
    : thread_(
          [&connection, name = std::move(subject), take = std::move(handler)](const std::stop_token& stop) {
            do {
              try {
                listen(stop, *connection.link(), name, take);
              } catch (const Fault&) {
                // The connection logs its own troubles.
              }
            } while (rest(stop, 20_ms));
          }) {}

}  // namespace dimmer::wire::nats
