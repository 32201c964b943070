// The leader's commands as a collector reads them.
#pragma once

#include <memory>
#include <string>

#include "dimmer/daemon/step.hpp"

namespace dimmer::collector {

using Orders = std::shared_ptr<const daemon::Step>;

/// Reads the form of GET /v1/commands. What `setup` lacks is passed over, and a rack that the leader doesn't
/// know of gets its lowest cap. Throws InputError.
Orders read_orders(const std::string& text, const std::shared_ptr<const daemon::Setup>& setup);

/// What the site file alone says is safe, for a collector that has never heard a leader.
Orders orders_of_site(const std::shared_ptr<const daemon::Setup>& setup);

/// Commands that have expired already: they lower caps to the safe ones of `orders`, and raise none.
Commands fallback_of(const daemon::Step& orders);

}  // namespace dimmer::collector
