#include "sim/plant.hpp"

namespace dimmer::sim {

Plant::Plant(const Site& site, const PlantSettings& settings)
    : site_(site),
      start_(settings.start),
      step_(settings.step),
      fleet_(site, settings),
      tree_(site, settings),
      path_(site, settings, fleet_, tree_),
      telemetry_(site, settings) {
  fleet_.advance(0_s);
  tree_.settle(fleet_.rack_loads());
}

void Plant::step() {
  path_.deliver(now());
  fleet_.follow_power(tree_);
  fleet_.advance(step_);
  tree_.step(fleet_.rack_loads());
  ++steps_;
  telemetry_.record(truth(), now());
  load_energy_ += tree_.load() * step_;
  burnt_energy_ += fleet_.burn() * step_;
  grid_energy_ += grid_power() * step_;
}

void Plant::run_until(Time end) {
  while (now() + time_slack < end) step();
}

void Plant::settle() {
  path_.flush();
  fleet_.advance(0_s);
  tree_.settle(fleet_.rack_loads());
  telemetry_.report_at_once(truth(), now());
}

}  // namespace dimmer::sim
