#include "dimmer/daemon/setup.hpp"

#include "dimmer/daemon/log.hpp"
#include "dimmer/slurm/priorities.hpp"
#include "model/hostlist.hpp"

namespace dimmer::daemon {

LoadedSite prepare_site(config::SiteFile file, const std::string& path, std::string policy) {
  auto drivers = std::make_unique<equipment::Equipment>(file, equipment::Options{path, log_warning});
  if (!file.lending_stated && drivers->caps_outlive_us()) file.site.control.lending = false;
  const std::optional<json::Node> mode = file.section("mode");
  const bool shadow = mode ? mode->one_of({"shadow", "live"}) == 0 : drivers->has_actuators();
  const std::optional<json::Node> slurm = file.section("slurm");
  if (slurm) slurm::read_priorities(*slurm);
  std::string hostlist = compress_hostlist(file.site.hosts);
  return {std::make_shared<Setup>(std::move(file.site), std::move(file.names), std::move(hostlist),
                                  std::string{slurm ? slurm->source() : "{}"}, std::move(policy), shadow),
          std::move(drivers)};
}

}  // namespace dimmer::daemon
