// The routes that an agent needs, as a collector serves them.
#pragma once

#include "dimmer/collector/collector.hpp"
#include "dimmer/collector/token_cache.hpp"
#include "wire/http/server.hpp"

namespace dimmer::collector {

/// Both must outlive the server.
void serve_agents(wire::http::Listener& listener, Collector& collector, TokenCache& tokens);

}  // namespace dimmer::collector
