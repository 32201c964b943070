// `dimmer serve`: the daemon behind its listener, until a signal ends it.
#pragma once

#include <optional>
#include <string>

namespace dimmer::api {

inline constexpr const char* default_address = "127.0.0.1:8470";

struct ServiceOptions {
  std::optional<std::string> site;
  std::optional<std::string> state;
  std::string listen = default_address;
  std::optional<std::string> tls_certificate;
  std::optional<std::string> tls_key;
  std::string policy = "dimmer";
  bool allow_plaintext = false;
  bool lockstep = false;
  bool demo = false;
};

/// Returns after SIGINT or SIGTERM. Throws InputError if it cannot start.
void run_service(const ServiceOptions& options);

}  // namespace dimmer::api
