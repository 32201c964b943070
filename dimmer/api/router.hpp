#pragma once

#include <span>

#include "dimmer/daemon/daemon.hpp"
#include "model/embedded_file.hpp"
#include "wire/http/server.hpp"

namespace dimmer::api {

/// Makes `listener` serve the API of `daemon`, which must outlive the server. Each of `pages` is served at
/// /NAME without a token, and index.html at / too.
void serve_api(wire::http::Listener& listener, daemon::Daemon& daemon,
               std::span<const EmbeddedFile> pages = {});

}  // namespace dimmer::api
