#include "sim/telemetry.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dimmer::sim {
namespace {

/// Of reports that have arrived and that nobody has read, older ones than this many are dropped.
constexpr std::size_t unread_reports_kept = 4;

}  // namespace

Telemetry::Telemetry(const Site& site, const PlantSettings& settings)
    : settings_(settings.telemetry),
      random_(settings.seed, "telemetry"),
      steps_per_report_(std::max(1L, std::lround(settings_.interval / settings.step))),
      racks_(site.racks.size()),
      meters_(site.devices.size()),
      rack_sums_(site.racks.size()),
      gpu_sums_(site.racks.size()),
      meter_sums_(site.devices.size()),
      store_sums_(site.stores.size()),
      last_gpu_power_(site.racks.size()) {
  for (Sensor& rack : racks_) rack.bias = 1 + settings_.rack_bias * random_.between(0, 2);
  if (settings_.metered.empty()) settings_.metered.assign(site.devices.size(), true);
}

void Telemetry::record(const Truth& truth, Time now) {
  add_up(truth);
  if (steps_ >= steps_per_report_) report(truth, now, settings_.delay);
}

void Telemetry::report_at_once(const Truth& truth, Time now) {
  add_up(truth);
  report(truth, now, 0_s);
}

void Telemetry::add_up(const Truth& truth) {
  ++steps_;
  const std::vector<Watts>& inputs = truth.tree.rack_inputs();
  for (RackIndex rack = 0; rack < inputs.size(); ++rack) {
    rack_sums_[rack] += inputs[rack];
    gpu_sums_[rack] += truth.gpu_power[rack];
  }
  for (DeviceIndex i = 0; i < meter_sums_.size(); ++i) meter_sums_[i] += truth.tree.devices()[i].power;
  for (StoreIndex i = 0; i < store_sums_.size(); ++i) store_sums_[i] += truth.tree.stores()[i].power();
}

/// Turns a sum into a reading, and clears it.
std::optional<Watts> Telemetry::measure(Sensor& sensor, Watts& sum, double noise) {
  const Watts mean = std::exchange(sum, 0_W) / static_cast<double>(steps_);
  if (sensor.state.fault == SensorFault::missing) return std::nullopt;
  if (sensor.state.fault == SensorFault::none || !sensor.last) {
    sensor.last = mean * (sensor.bias * sensor.state.gain * (1 + noise * random_.bell()));
  }
  return sensor.last;
}

void Telemetry::report(const Truth& truth, Time now, Seconds delay) {
  if (under_way_.size() > unread_reports_kept && under_way_[unread_reports_kept].arrives <= now) {
    spare_ = std::move(under_way_.front());
    under_way_.pop_front();
  }
  Report& report = under_way_.emplace_back(std::exchange(spare_, {}));
  report.taken = now;
  report.arrives = now + delay;
  report_racks(truth, report);

  report.devices.resize(meters_.size());
  for (DeviceIndex i = 0; i < meters_.size(); ++i) {
    const DeviceState& device = truth.tree.devices()[i];
    const std::optional<Watts> power = measure(meters_[i], meter_sums_[i], settings_.meter_noise);
    report.devices[i] = {settings_.metered[i] ? power : std::nullopt, device.energized(),
                         device.on_generator};
  }
  report.stores.resize(store_sums_.size());
  for (StoreIndex i = 0; i < store_sums_.size(); ++i) {
    const Storage& store = truth.tree.stores()[i];
    const Watts power = std::exchange(store_sums_[i], 0_W) / static_cast<double>(steps_);
    report.stores[i] = {store.soc(), power, store.available()};
  }
  steps_ = 0;
}

void Telemetry::report_racks(const Truth& truth, Report& report) {
  report.racks.resize(racks_.size());
  report.hosts.clear();
  for (RackIndex rack = 0; rack < racks_.size(); ++rack) {
    Sensor& sensor = racks_[rack];
    const Watts gpu_power = std::exchange(gpu_sums_[rack], 0_W) / static_cast<double>(steps_);
    if (sensor.state.fault == SensorFault::none || !sensor.last) {
      last_gpu_power_[rack] =
          truth.tree.dark(rack) ? 0_W : gpu_power * (1 + settings_.rack_noise * random_.bell());
    }
    std::optional<Watts> power = measure(sensor, rack_sums_[rack], settings_.rack_noise);
    if (random_.chance(settings_.dropout)) power.reset();
    const RackCommand& enforced = truth.racks[rack].enforced();
    report.racks[rack] = {power, last_gpu_power_[rack], enforced.gpu.cap};
    if (!power || !settings_.cap_readback) continue;
    for (const HostCommand& host : enforced.hosts) report.hosts.push_back({rack, host.host, host.gpu.cap});
  }
}

void Telemetry::deliver(Snapshot& snapshot, Time now) {
  while (!under_way_.empty() && under_way_.front().arrives <= now + time_slack) {
    write(under_way_.front(), snapshot);
    spare_ = std::move(under_way_.front());
    under_way_.pop_front();
  }
}

void Telemetry::write(const Report& report, Snapshot& snapshot) const {
  const Time at = report.taken;
  for (RackIndex rack = 0; rack < report.racks.size(); ++rack) {
    const auto& [power, gpu_power, cap] = report.racks[rack];
    if (!power) continue;
    RackReading& reading = snapshot.racks[rack];
    reading.power = {*power, at};
    if (settings_.gpu_power) reading.gpu_power = {gpu_power, at};
    if (settings_.cap_readback) reading.gpu_cap = {cap, at};
    reading.hosts.clear();
  }
  for (const auto& [rack, host, cap] : report.hosts) {
    snapshot.racks[rack].hosts.push_back({.host = host, .gpu_cap = Sample<Watts>{cap, at}});
  }
  for (DeviceIndex device = 0; device < report.devices.size(); ++device) {
    const auto& [power, energized, on_generator] = report.devices[device];
    if (!power) continue;
    DeviceReading& reading = snapshot.devices[device];
    reading.power = {*power, at};
    reading.energized = {energized, at};
    reading.on_generator = {on_generator, at};
  }
  for (StoreIndex store = 0; store < report.stores.size(); ++store) {
    const auto& [soc, power, available] = report.stores[store];
    snapshot.stores[store] = {Sample<double>{soc, at}, Sample<Watts>{power, at}, Sample<bool>{available, at}};
  }
}

}  // namespace dimmer::sim
