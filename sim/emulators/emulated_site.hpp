// The plant behind emulated devices: a BMC for each host and rack, a meter for each device, and each BESS.
#pragma once

#include <map>

#include "sim/emulators/bmc.hpp"
#include "sim/emulators/modbus_devices.hpp"
#include "sim/limit_judge.hpp"
#include "sim/plant.hpp"

namespace dimmer::sim::emulators {

class EmulatedSite {
 public:
  /// `site` must outlive it.
  EmulatedSite(const Site& site, const PlantSettings& settings);

  /// Gives the plant what the devices have been told, runs it for one step, and shows the result on them.
  void step();

  Plant plant;
  LimitJudge judge;
  std::vector<Tray> trays;     ///< by host
  std::vector<Shelf> shelves;  ///< by rack
  std::vector<Meter> meters;   ///< by device
  std::map<StoreIndex, Bess> bess;

 private:
  void enforce(RackIndex rack);
  void show();
  void show_trays(RackIndex rack);

  const Site& site_;
  Snapshot readings_;
  std::vector<std::vector<GpuCommand>> enforced_;  ///< by rack and host
};

}  // namespace dimmer::sim::emulators
