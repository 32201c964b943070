#pragma once

#include <map>
#include <optional>
#include <string>

namespace dimmer::daemon {

/// Adds, replaces or removes an entry. Returns what was there, with which a second call undoes the first.
template <class T>
std::optional<T> replace(std::map<std::string, T>& entries, const std::string& id, std::optional<T> entry) {
  auto before = entries.extract(id);
  if (entry) entries.emplace(id, std::move(*entry));
  return before ? std::optional{std::move(before.mapped())} : std::nullopt;
}

}  // namespace dimmer::daemon
