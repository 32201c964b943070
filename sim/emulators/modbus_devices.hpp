// An emulated meter and BESS.
#pragma once

#include "model/commands.hpp"
#include "sim/emulators/register_bank.hpp"
#include "wire/modbus/sunspec_points.hpp"

namespace dimmer::sim::emulators {

/// Laid out like a Schneider PM5000: float32 in kW.
struct Meter {
  static constexpr int total = 3059;
  static constexpr std::array phases{3053, 3055, 3057};

  void show(std::optional<Watts> power);

  RegisterBank registers;
};

/// SunSpec models 1, 701, 704, 713 and 715, and beside them a plant controller's registers for following.
class Bess {
 public:
  /// Each is a float32 in kW.
  static constexpr int target = 100;
  static constexpr int deadband = 102;

  explicit Bess(Watts rating);

  void show(Watts power, double soc, bool available);
  /// What its registers ask for now. Call it at every step, since it runs the reversion timer.
  StoreCommand command(Time now);

  /// The address of a point, or of its scale factor.
  int address_of(const wire::sunspec::Point& point) const { return models_.at(point.model) + point.offset; }
  int scale_address_of(const wire::sunspec::Point& point) const {
    return models_.at(point.model) + point.scale_offset;
  }

  RegisterBank registers;

 private:
  double worth_of(const wire::sunspec::Point& point) const;
  double get(const wire::sunspec::Point& point) const;
  void put(const wire::sunspec::Point& point, double value);

  std::map<int, int> models_;
  long setpoint_writes_ = 0;
  Time reverts_ = Time::never();
};

}  // namespace dimmer::sim::emulators
