// Seeded sites and job mixes of any size, for benchmarks and property tests.
//
// The tree has four levels (grid connection, buildings, switchboards, panels). Each device is oversubscribed
// by its own amount, so that limits bind at every level. Most jobs are small, and most racks run large ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/site.hpp"

namespace dimmer::bench {

inline constexpr std::size_t million_gpu_racks = 13'889;

struct SiteRecipe {
  std::size_t racks = million_gpu_racks;
  unsigned seed = 1;
  int priorities = 1;
  bool scattered = true;    ///< jobs take racks from all over the site, rather than side by side
  bool dual_feeds = false;  ///< each rack hangs on two panels of its switchboard or the next
  bool own_curves = true;   ///< each job has a curve of its own, rather than one of a few
  double supply = 0.84;     ///< the grid connection's limit over the racks' peak
};

struct RandomSite {
  Site site;
  std::vector<Job> jobs;
};

/// The standard distributions differ between libraries, and a seed should mean one site.
inline double between(std::mt19937& random, double low, double high) {
  return low + (high - low) * (static_cast<double>(random()) / 0x1p32);
}

class SiteMaker {
 public:
  explicit SiteMaker(const SiteRecipe& recipe) : recipe_(recipe), random_(recipe.seed) {}

  RandomSite make() && {
    site_.name = "random";
    site_.platforms = {built_in_platforms().front()};
    add_devices_and_racks();
    set_limits();
    std::vector<Job> jobs = make_jobs();
    return {std::move(site_), std::move(jobs)};
  }

 private:
  static constexpr std::size_t racks_a_panel = 6;
  static constexpr std::size_t racks_a_switchboard = 24;
  static constexpr std::size_t racks_a_building = 288;
  static constexpr std::size_t largest_job = 523;

  std::size_t below(std::size_t count) { return random_() % count; }

  DeviceIndex add_device(const std::string& kind, DeviceIndex parent) {
    site_.devices.push_back({.id = kind + std::to_string(site_.devices.size()), .parent = parent});
    return site_.devices.size() - 1;
  }

  void add_devices_and_racks() {
    site_.devices.push_back({.id = "site"});
    DeviceIndex building = 0;
    DeviceIndex switchboard = 0;
    std::vector<DeviceIndex> panels;
    for (std::size_t rack = 0; rack < recipe_.racks; rack += racks_a_panel) {
      if (rack % racks_a_building == 0) building = add_device("building", grid_connection);
      if (rack % racks_a_switchboard == 0) switchboard = add_device("msb", building);
      panels.push_back(add_device("rpp", switchboard));
    }
    for (std::size_t index = 0; index < recipe_.racks; ++index) {
      const std::size_t panel = index / racks_a_panel;
      Rack rack{.id = "r" + std::to_string(index + 1), .feed = panels[panel]};
      const std::size_t partner = panel ^ (index % 2 == 0 ? 1 : racks_a_switchboard / racks_a_panel);
      if (recipe_.dual_feeds && partner < panels.size()) rack.second_feed = panels[partner];
      site_.add_rack(std::move(rack));
    }
  }

  void set_limits() {
    const Watts half_rack = site_.platforms.front().peak_power() / 2;
    for (const Rack& rack : site_.racks) {
      site_.devices[rack.feed].limit += half_rack;
      site_.devices[rack.second_feed.value_or(rack.feed)].limit += half_rack;
    }
    for (DeviceIndex index = site_.devices.size(); index-- > 1;) {
      Device& device = site_.devices[index];
      site_.devices[*device.parent].limit += device.limit;
      const double least = device.id.starts_with("rpp") ? 0.84 : (device.id.starts_with("msb") ? 0.82 : 0.8);
      device.limit *= between(random_, least, least + 0.2);
    }
    site_.devices.front().limit *= recipe_.supply;
  }

  /// Concave, from nearly straight (bound by compute) to nearly flat at the top (bound by memory).
  SpeedCurve make_curve() {
    constexpr int kinds = 4;
    const double kind =
        recipe_.own_curves ? between(random_, 0, 1) : static_cast<double>(below(kinds)) / kinds;
    std::vector<SpeedCurve::Point> points;
    for (Watts cap = 400_W; cap <= 1200_W; cap += 200_W) {
      points.push_back({cap, 1 - (0.6 - 0.25 * kind) * std::pow((1200_W - cap) / 800_W, 1.2 + 2 * kind)});
    }
    return SpeedCurve{std::move(points)};
  }

  std::vector<Job> make_jobs() {
    std::vector<RackIndex> free(recipe_.racks);
    std::iota(free.begin(), free.end(), 0);
    for (std::size_t left = free.size(); recipe_.scattered && left > 1; --left) {
      std::swap(free[left - 1], free[below(left)]);
    }
    std::vector<Job> jobs;
    while (!free.empty()) {
      // A Pareto law, thinned where it is cut off.
      const double drawn = std::pow(between(random_, 0.001, 1), -1.3);
      const std::size_t size =
          std::min({static_cast<std::size_t>(drawn), largest_job, recipe_.racks / 5 + 1, free.size()});
      if (size == largest_job && below(4) != 0) continue;
      Job job{.id = "job" + std::to_string(jobs.size() + 1),
              .racks = {free.end() - static_cast<std::ptrdiff_t>(size), free.end()},
              .priority = static_cast<int>(below(static_cast<std::size_t>(recipe_.priorities))),
              .curve = make_curve()};
      std::ranges::sort(job.racks);
      free.resize(free.size() - size);
      jobs.push_back(std::move(job));
    }
    return jobs;
  }

  SiteRecipe recipe_;
  std::mt19937 random_;
  Site site_;
};

inline RandomSite random_site(const SiteRecipe& recipe) { return SiteMaker{recipe}.make(); }

}  // namespace dimmer::bench
