// Commanding a BESS over Modbus. These drivers block, so each runs on its link's thread.
#pragma once

#include "actuators/actuator.hpp"
#include "wire/modbus/link.hpp"

namespace dimmer::actuators {

struct SunSpecBessSettings {
  Watts rating;
  double sign = 1;           ///< -1 if the device counts charging as positive
  Seconds reversion = 15_s;  ///< without a fresh set-point for this long, the device goes to 0 W by itself
};

/// The set-point of SunSpec model 704.
std::unique_ptr<StoreActuator> sunspec_bess(wire::modbus::Unit unit, const SunSpecBessSettings& settings);

/// The registers of a plant controller that holds a meter at a target.
struct TargetRegisters {
  wire::modbus::Register target;
  std::optional<wire::modbus::Register> deadband;
  std::optional<int> heartbeat;  ///< a 16-bit counter that moves for as long as orders are fresh
  Watts per_count = 1_W;
};

std::unique_ptr<StoreActuator> following_bess(wire::modbus::Unit unit, const TargetRegisters& registers);

}  // namespace dimmer::actuators
