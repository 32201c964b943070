#pragma once

#include <memory>
#include <string>

#include "dimmer/equipment/equipment.hpp"
#include "model/names.hpp"
#include "model/site.hpp"

namespace dimmer::daemon {

/// The site as the daemon runs it. It never changes: a reload makes a new one, and whatever holds indices
/// keeps the one that they refer to.
struct Setup {
  Site site;
  Names names;
  std::string hostlist;  ///< every host
  std::string slurm;     ///< the file's section, as JSON
  std::string policy;
  bool shadow = false;
};

struct LoadedSite {
  std::shared_ptr<const Setup> setup;
  std::unique_ptr<equipment::Equipment> drivers;  ///< not started yet
};

/// Throws InputError for a mistake in the keys that only the daemon reads: `mode` and `slurm`.
void check_own_keys(const config::SiteFile& file);

/// Settles the mode and lending from the file and its drivers. Files that it names are looked for beside
/// `path`. Throws InputError.
LoadedSite prepare_site(config::SiteFile file, const std::string& path, std::string policy);

}  // namespace dimmer::daemon
