// From the ids that people and programs use to a site's dense indices.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/site.hpp"

namespace dimmer {

/// The names of one kind of thing, numbered in the order added.
class NameIndex {
 public:
  /// `kind` is the word for them in messages, such as "rack".
  explicit NameIndex(std::string kind) : kind_(std::move(kind)) {}

  /// False, and nothing is added, if the name is there already.
  bool add(std::string_view name);

  std::optional<std::size_t> find(std::string_view name) const;
  /// Throws InputError: `unknown rack "r01"; did you mean "r001"?`.
  std::size_t at(std::string_view name) const;

  std::size_t size() const { return names_.size(); }

 private:
  std::size_t slot_of(std::string_view name) const;

  std::string kind_;
  std::vector<std::string> names_;
  /// Open addressing, at most half full: an index plus one, or 0. Unlike a node-based map it allocates
  /// nothing for each of a large site's 250,000 hosts.
  std::vector<unsigned> slots_ = std::vector<unsigned>(16);
};

/// Holds its own copies, so it may outlive the site.
struct Names {
  Names() = default;
  explicit Names(const Site& site);

  NameIndex devices{"device"};
  NameIndex racks{"rack"};
  NameIndex hosts{"host"};
  NameIndex stores{"store"};
};

}  // namespace dimmer
