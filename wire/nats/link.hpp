// libnats' objects with owners, for this folder's source files.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include <nats/nats.h>

#include "wire/nats/connection.hpp"
#include "wire/nats/pieces.hpp"

namespace dimmer::wire::nats {

template <auto destroy>
struct Destroyer {
  void operator()(auto* object) const { destroy(object); }
};

template <class T, auto destroy>
using Owned = std::unique_ptr<T, Destroyer<destroy>>;

using OwnedMessage = Owned<natsMsg, natsMsg_Destroy>;

/// One life of a connection, through any number of libnats' own reconnections.
struct Link {
  Owned<natsConnection, natsConnection_Destroy> connection;
  Owned<jsCtx, jsCtx_Destroy> jet_stream;

  natsConnStatus status() const { return natsConnection_Status(connection.get()); }
  std::vector<Piece> split(std::string_view body) const;
};

/// libnats' words for what has just failed on this thread.
std::string cause_of(natsStatus status);
/// Throws Fault unless all is well.
void check(natsStatus status);

inline std::int64_t milliseconds(Seconds time) { return std::max(1L, std::lround(time.si() * 1000)); }

OwnedMessage message_of(const std::string& subject, const Piece& piece);
Piece piece_of(const OwnedMessage& message);

}  // namespace dimmer::wire::nats
