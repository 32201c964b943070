// From our options to libnats'.
#pragma once

#include "wire/nats/link.hpp"

namespace dimmer::wire::nats {

struct Connection::Settings {
  /// `options` must outlive every connection made. Throws InputError.
  explicit Settings(Options& options);

  Owned<natsOptions, natsOptions_Destroy> made;
};

/// "nats://user:secret@host:4222" gives "host:4222", which is fit for a log.
std::string address_in(std::string_view url);

}  // namespace dimmer::wire::nats
