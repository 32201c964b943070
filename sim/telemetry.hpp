// The plant as its sensors show it: means since the last report, which arrive late and a little wrong.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "model/snapshot.hpp"
#include "sim/power_tree.hpp"
#include "sim/rack_gpus.hpp"

namespace dimmer::sim {

enum class SensorFault : std::uint8_t {
  none,
  missing,
  frozen,  ///< repeats its last value with a new time
};

struct SensorState {
  SensorFault fault = SensorFault::none;
  double gain = 1;  ///< on top of its ordinary bias
};

class Telemetry {
 public:
  /// What the sensors are attached to.
  struct Truth {
    const PowerTree& tree;
    std::span<const RackGpus> racks;
    std::span<const Watts> gpu_power;  ///< by rack
  };

  Telemetry(const Site& site, const PlantSettings& settings);

  /// Takes in the step that has ended at `now`.
  void record(const Truth& truth, Time now);
  /// Reports the present state, without delay.
  void report_at_once(const Truth& truth, Time now);
  /// Writes the reports that have arrived since the last call.
  void deliver(Snapshot& snapshot, Time now);

  SensorState& rack_sensor(RackIndex rack) { return racks_[rack].state; }
  SensorState& meter(DeviceIndex device) { return meters_[device].state; }

 private:
  struct Sensor {
    SensorState state;
    double bias = 1;
    std::optional<Watts> last;
  };

  struct RackReport {
    std::optional<Watts> power;  ///< absent: the whole report is lost
    Watts gpu_power;
    Watts cap;
  };
  struct HostReport {
    RackIndex rack;
    HostIndex host;
    Watts cap;
  };
  struct DeviceReport {
    std::optional<Watts> power;
    bool energized = true;
    bool on_generator = false;
  };
  struct StoreReport {
    double soc = 0;
    Watts power;
    bool available = true;
  };
  struct Report {
    Time taken;
    Time arrives;
    std::vector<RackReport> racks;
    std::vector<HostReport> hosts;
    std::vector<DeviceReport> devices;
    std::vector<StoreReport> stores;
  };

  void add_up(const Truth& truth);
  void report(const Truth& truth, Time now, Seconds delay);
  void report_racks(const Truth& truth, Report& report);
  std::optional<Watts> measure(Sensor& sensor, Watts& sum, double noise);
  void write(const Report& report, Snapshot& snapshot) const;

  TelemetrySettings settings_;
  Random random_;
  long steps_per_report_;
  long steps_ = 0;  ///< since the last report
  std::vector<Sensor> racks_;
  std::vector<Sensor> meters_;
  std::vector<Watts> rack_sums_;
  std::vector<Watts> gpu_sums_;
  std::vector<Watts> meter_sums_;
  std::vector<Watts> store_sums_;
  std::vector<Watts> last_gpu_power_;
  std::deque<Report> under_way_;
  Report spare_;  ///< a delivered one, kept for its memory
};

}  // namespace dimmer::sim
