// Keeping one zone's power within its share of the grid rules.
#pragma once

#include <span>

#include "policies/control/targets.hpp"
#include "policies/smoothing/envelope.hpp"
#include "policies/smoothing/storage.hpp"
#include "policies/smoothing/zones.hpp"

namespace dimmer::policies {

/// What the zones of a site work on in one step.
struct Workbench {
  const Tick& tick;
  const DeviceEstimator& devices;
  Storage& storage;
  std::span<CrewState> crews;
  std::span<CrewMemory> memories;
  Commands& commands;
};

/// Each step picks a band for the grid, inside the corridor. A following BESS holds the meter there, and
/// covers load that is above or below it by up to its Cover. Whatever the load could do beyond that is ruled
/// out: rises by caps, falls by floors. Without a follower the cover is nothing, and the same steps apply. A
/// set-point BESS is too slow to catch a swing; it shifts the whole band, so that ramps cost the jobs less.
class ZonePlanner {
 public:
  ZonePlanner(const Site& site, Zone zone);

  /// After a change of layout.
  void enrol(const Layout& layout, const Targets& targets);

  void plan(const Workbench& bench);

  /// During a sag or a transfer: nothing moves and nothing is learnt, so that the load can come straight
  /// back.
  void hold(const Workbench& bench);

  /// The further rise that a new job could bring now.
  Watts room_to_start() const { return room_to_start_; }

 private:
  /// This step's findings. Powers are for the zone's GPUs alone, unless they say otherwise.
  struct Plan {
    Storage::Unit* follower = nullptr;
    std::optional<Watts> grid;  ///< measured at the zone's meter
    Watts base;                 ///< the zone's load but for its GPUs
    Band open;                  ///< at the meter, as is `band`
    Band band;
    Cover cover;
    Watts shift;    ///< what set-point stores deliver
    Watts resting;  ///< what they would deliver if left to themselves
    Band shifts;    ///< what they could deliver after this step

    Watts most(Watts shifted) const { return band.high + cover.rise + shifted - base; }
    Watts least(Watts shifted) const { return band.low - cover.fall + shifted - base; }
  };

  void measure(const Workbench& bench, Plan& plan);
  void choose_band(const Workbench& bench, Plan& plan);
  void find_shifts(const Workbench& bench, Plan& plan) const;
  void pace_caps(const Workbench& bench, const Plan& plan);
  Watts admit_waiting(const Workbench& bench, const Plan& plan, Watts room);
  void choose_floors(const Plan& plan);
  Watts command_set_points(const Workbench& bench, const Plan& plan) const;
  void remember(const Tick& tick, const Plan& plan, Watts shift);
  void report(const Tick& tick, const Plan& plan) const;
  void hand_back(const Workbench& bench);

  Zone zone_;
  Corridor corridor_;
  Handover handover_;
  bool quiet_ = false;
  Envelope envelope_;
  Watts offset_;  ///< the meter less the model of the load
  Learning offset_learning_;
  Time unsettled_until_ = Time::long_ago();
  bool measured_once_ = false;
  std::optional<Band> last_band_;
  Watts room_to_start_;
};

}  // namespace dimmer::policies
