#pragma once

#include <string>

namespace dimmer::wire::nats {

/// What a NATS credentials file holds. libnats' own reader trips over Windows line ends, and reads the file
/// too late to name a mistake in it.
struct Credentials {
  std::string jwt;
  std::string seed;
};

/// Throws InputError, whose words hold nothing of the file.
Credentials read_credentials(const std::string& path);

}  // namespace dimmer::wire::nats
