#include "dimmer/api/storage_view.hpp"

namespace dimmer::api {

std::vector<StoreGroup> store_groups(const daemon::Step& step) {
  const Site& site = step.setup->site;
  std::vector<StoreGroup> groups;
  for (StoreIndex index = 0; index < site.stores.size(); ++index) {
    const Store& store = site.stores[index];
    const std::string& id = store.rack ? store.group : store.id;
    if (groups.empty() || groups.back().id != id) {
      const char* const kind = store.kind == StoreKind::bess  ? "bess"
                               : store.kind == StoreKind::bbu ? "bbu"
                                                              : "capacitor";
      groups.push_back({.id = id, .kind = kind, .power = 0_W, .command = step.commands.stores[index]});
    }
    StoreGroup& group = groups.back();
    ++group.units;
    group.max_power += store.power;
    group.energy += store.energy;
    const StoreReading& reading = step.stores[index];
    const std::optional<Watts> power = fresh(reading.power, step.totals.at, site.control.stale_after);
    group.power = group.power && power ? std::optional{*group.power + *power} : std::nullopt;
    if (const std::optional<double> soc = fresh(reading.soc, step.totals.at, site.control.stale_after)) {
      const double mean = group.soc.value_or(0);
      group.soc = mean + (*soc - mean) / static_cast<double>(++group.reporting);
    }
  }
  return groups;
}

}  // namespace dimmer::api
