// The caps and floors of one tray's GPUs, through its BMC.
#pragma once

#include "actuators/actuator.hpp"
#include "wire/driver/gauge.hpp"
#include "wire/redfish/session.hpp"

namespace dimmer::actuators {

struct RedfishGpuSettings {
  std::size_t gpus = 4;
  bool floors = false;
  std::optional<Watts> own_limit;  ///< the operator's; absent: the one found at first contact
  Seconds write_timeout = 10_s;
  Seconds read_back_every = 5_s;
};

/// `enforced_cap` gets the highest cap that is read back.
std::unique_ptr<GpuActuator> redfish_gpus(wire::redfish::Session& bmc, const RedfishGpuSettings& settings,
                                          wire::Gauge& enforced_cap);

}  // namespace dimmer::actuators
