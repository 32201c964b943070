#include "model/names.hpp"

#include <cassert>

#include <fmt/core.h>

#include "model/error.hpp"

namespace dimmer {

std::size_t NameIndex::slot_of(std::string_view name) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>{}(name)&mask;
  while (slots_[slot] != 0 && names_[slots_[slot] - 1] != name) slot = (slot + 1) & mask;
  return slot;
}

bool NameIndex::add(std::string_view name) {
  if (2 * names_.size() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), 0);
    for (unsigned index = 0; index < names_.size(); ++index) slots_[slot_of(names_[index])] = index + 1;
  }
  unsigned& slot = slots_[slot_of(name)];
  if (slot != 0) return false;
  names_.emplace_back(name);
  slot = static_cast<unsigned>(names_.size());
  return true;
}

std::optional<std::size_t> NameIndex::find(std::string_view name) const {
  const unsigned slot = slots_[slot_of(name)];
  return slot != 0 ? std::optional<std::size_t>{slot - 1} : std::nullopt;
}

std::size_t NameIndex::at(std::string_view name) const {
  if (const auto index = find(name)) return *index;
  throw InputError{fmt::format("unknown {} {}{}", kind_, quote(name), suggestion(name, names_))};
}

Names::Names(const Site& site) {
  for (const Device& device : site.devices) devices.add(device.id);
  for (const Rack& rack : site.racks) racks.add(rack.id);
  for (const std::string& host : site.hosts) hosts.add(host);
  for (const Store& store : site.stores) stores.add(store.id);
  assert(devices.size() == site.devices.size() && racks.size() == site.racks.size() &&
         hosts.size() == site.hosts.size() && stores.size() == site.stores.size() && "ids are unique");
}

}  // namespace dimmer
