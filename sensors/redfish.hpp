// Readings from BMCs: compute trays, power shelves and batteries.
#pragma once

#include <string>

#include "sensors/store_gauges.hpp"
#include "wire/driver/poller.hpp"
#include "wire/redfish/session.hpp"

namespace dimmer::sensors {

/// The number at a JSON pointer in one resource.
wire::DriverPtr redfish_value(wire::redfish::Session& bmc, std::string path, std::string pointer,
                              wire::Gauge& gauge);

struct Tray {
  std::size_t gpus = 4;
  std::string input_path;  ///< of the EnvironmentMetrics of the whole tray
  wire::Gauge* input;      ///< null: not read
  wire::Gauge& gpu_power;
  wire::Gauge& gpu_cap;
};

wire::DriverPtr redfish_tray(wire::redfish::Session& bmc, Tray tray);

/// `path` is that of a Battery resource.
wire::DriverPtr redfish_battery(wire::redfish::Session& bmc, std::string path, StoreGauges gauges);

}  // namespace dimmer::sensors
