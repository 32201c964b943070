#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "dimmer/daemon/step.hpp"

namespace dimmer::api {

/// One entry of the site file's storage: a BESS, or the BBUs or capacitor trays of many racks.
struct StoreGroup {
  std::string_view id;
  std::string_view kind;
  long units = 0;
  long reporting = 0;          ///< units with a fresh state of charge
  std::optional<double> soc;   ///< their mean
  std::optional<Watts> power;  ///< absent unless every unit's is fresh
  Watts max_power;
  Joules energy;
  StoreCommand command;  ///< of its first unit
};

/// They refer to the step's site.
std::vector<StoreGroup> store_groups(const daemon::Step& step);

}  // namespace dimmer::api
