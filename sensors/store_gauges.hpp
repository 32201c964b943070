#pragma once

#include "wire/driver/gauge.hpp"

namespace dimmer::sensors {

struct StoreGauges {
  wire::Gauge& power;
  wire::Gauge& charge_percent;
  wire::Gauge& available;  ///< 1 or 0
};

}  // namespace dimmer::sensors
