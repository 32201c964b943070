// Tries every driver of a site once, without writing, and holds racks against the meters above them.
#pragma once

#include "dimmer/equipment/equipment.hpp"

namespace dimmer::equipment {

struct Comparison {
  DeviceIndex device = grid_connection;
  Watts meter;
  Watts racks;    ///< the sum of their readings
  Watts rest;     ///< nameplates of other load and cooling, less what storage delivers
  Watts surplus;  ///< of the meter, over what those two can explain; negative if it reads lower

  bool disagrees() const { return surplus != 0_W; }
};

/// For each metered device whose racks all have a reading.
std::vector<Comparison> compare_with_meters(const Site& site, const Snapshot& readings);

struct Probe {
  std::vector<DriverHealth> drivers;
  Snapshot readings;
  std::vector<Comparison> comparisons;

  bool is_clean() const;
};

/// Waits until every driver has failed or had two rounds (an energy counter needs both), or for `longest`.
Probe probe(const config::SiteFile& file, const std::string& path, Seconds longest);

void print_text(const config::SiteFile& file, const Probe& probe);
void print_json(const config::SiteFile& file, const Probe& probe);

}  // namespace dimmer::equipment
