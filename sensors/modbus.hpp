// Meters and stores on Modbus. These drivers block, so each runs on its link's thread.
#pragma once

#include <vector>

#include "sensors/store_gauges.hpp"
#include "wire/driver/poller.hpp"
#include "wire/modbus/link.hpp"

namespace dimmer::sensors {

struct MeterGauges {
  wire::Gauge& total;
  wire::Gauge* worst_phase = nullptr;
};

/// Any number by its register. `phases` is empty, or the three phases' power.
wire::DriverPtr modbus_meter(wire::modbus::Unit unit, wire::modbus::Register total,
                             std::vector<wire::modbus::Register> phases, MeterGauges gauges);

/// Model 203 or 213.
wire::DriverPtr sunspec_meter(wire::modbus::Unit unit, MeterGauges gauges);

/// Power from model 701, and charge from 713 or 802.
wire::DriverPtr sunspec_bess(wire::modbus::Unit unit, StoreGauges gauges);

}  // namespace dimmer::sensors
