// A JetStream stream of one subject, used as a log: appends are conditional, and reads go by position.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "wire/nats/connection.hpp"
#include "wire/nats/pieces.hpp"

namespace dimmer::wire::nats {

using Sequence = std::uint64_t;

struct StreamOptions {
  std::string name;
  std::string subject;
  std::optional<int> replicas;  ///< for a new stream; absent: three on a cluster and one on a lone server
};

/// Every call blocks for at most its timeout, and throws Fault.
class Stream {
 public:
  struct Span {
    Sequence first = 0;
    Sequence last = 0;  ///< never 0
  };

  Stream(const Connection& connection, StreamOptions options)
      : connection_(connection), options_(std::move(options)) {}

  /// Creates the stream if there is none.
  Span span() const;
  /// Absent if there is no such message, yet or any more.
  std::optional<Piece> read(Sequence sequence) const;

  std::vector<Piece> split(std::string_view body) const;
  /// False if the last message is not `last`. After a Fault, it may have been stored all the same.
  bool append(const Piece& piece, Sequence last, Seconds timeout) const;
  void drop_before(Sequence sequence) const;

 private:
  void create() const;
  void begin() const;

  const Connection& connection_;
  StreamOptions options_;
};

}  // namespace dimmer::wire::nats
