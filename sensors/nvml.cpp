#include "sensors/nvml.hpp"

namespace dimmer::sensors {

wire::Task<> NvmlPower::poll() {
  wire::Readout readout;
  std::optional<Watts> power = gpu_.instant_power();
  averaged_ = !power;
  if (!power) power = gpu_.mean_power();
  if (power) {
    readout.put(power_, power->si(), "the power");
  } else if (const std::optional<Joules> energy = gpu_.energy()) {
    readout.put(energy_, energy->si(), "the energy");
    if (const Reading<double> rate = energy_.get()) readout.complain(power_.set(rate->value, rate->at));
  } else {
    readout.complain("this GPU reports neither power nor energy");
  }
  readout.finish();
  co_return;
}

}  // namespace dimmer::sensors
