// Readings on the bus, in the form of POST /v1/telemetry.
#pragma once

#include <optional>
#include <string>

#include "model/snapshot.hpp"

namespace dimmer::cluster {

/// The samples of `readings` that `before` does not have, with their ages at `now`. A rack whose cap is given
/// comes with all of its hosts.
std::string write_readings(const Site& site, const Snapshot& readings, const Snapshot& before, Time now);

}  // namespace dimmer::cluster
