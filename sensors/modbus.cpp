#include "sensors/modbus.hpp"

#include <algorithm>

#include "wire/modbus/sunspec.hpp"

namespace dimmer::sensors {
namespace {

namespace modbus = wire::modbus;
namespace sunspec = wire::sunspec;
using wire::Task;

/// The one of greatest size, with its sign, since the meter may count import as negative.
template <class Phases, class Read>
std::optional<double> worst_of(const Phases& phases, Read read) {
  double worst = 0;
  for (const auto& phase : phases) {
    const std::optional<double> power = read(phase);
    if (!power) return std::nullopt;
    if (std::abs(*power) > std::abs(worst)) worst = *power;
  }
  return worst;
}

class ModbusMeter : public wire::Driver {
 public:
  ModbusMeter(modbus::Unit unit, modbus::Register total, std::vector<modbus::Register> phases,
              MeterGauges gauges)
      : unit_(unit), total_(total), phases_(std::move(phases)), gauges_(gauges) {}

  Task<> poll() override {
    wire::Readout readout;
    readout.put(gauges_.total, total_.read(unit_), "the register");
    if (gauges_.worst_phase) {
      const auto read = [this](const modbus::Register& phase) { return phase.read(unit_); };
      readout.put(*gauges_.worst_phase, worst_of(phases_, read), "a phase");
    }
    readout.finish();
    co_return;
  }

 private:
  modbus::Unit unit_;
  modbus::Register total_;
  std::vector<modbus::Register> phases_;
  MeterGauges gauges_;
};

class SunSpecMeter : public wire::Driver {
 public:
  SunSpecMeter(modbus::Unit unit, MeterGauges gauges) : device_(unit), gauges_(gauges) {}

  Task<> poll() override {
    wire::Readout readout;
    const sunspec::MeterPoints& points =
        device_.has(sunspec::float_meter.power.model) ? sunspec::float_meter : sunspec::integer_meter;
    const sunspec::Block block = device_.read(points.power.model);
    readout.put(gauges_.total, block.value(points.power), "W");
    const auto worst =
        worst_of(points.phases, [&](const sunspec::Point& phase) { return block.value(phase); });
    if (worst && gauges_.worst_phase) readout.put(*gauges_.worst_phase, worst, "a phase");
    readout.finish();
    co_return;
  }

 private:
  sunspec::Device device_;
  MeterGauges gauges_;
};

class SunSpecBess : public wire::Driver {
 public:
  SunSpecBess(modbus::Unit unit, StoreGauges gauges) : device_(unit), gauges_(gauges) {}

  Task<> poll() override {
    constexpr int inverter_fault = 6, storage_error = 2, battery_fault = 99, local = 1;
    wire::Readout readout;
    const sunspec::Block inverter = device_.read(sunspec::ac_power.model);
    readout.put(gauges_.power, inverter.value(sunspec::ac_power), "W");
    // Nearly every point is optional, so only one that says so counts against the store.
    bool out = inverter.value(sunspec::operating_state) == 0 ||
               inverter.value(sunspec::connection_state) == 0 ||
               inverter.value(sunspec::inverter_state) == inverter_fault;

    const bool older =
        !device_.has(sunspec::storage_charge.model) && device_.has(sunspec::battery_charge.model);
    const sunspec::Point& charge = older ? sunspec::battery_charge : sunspec::storage_charge;
    const sunspec::Block storage = device_.read(charge.model);
    readout.put(gauges_.charge_percent, storage.value(charge), "SoC");
    out |= older ? storage.value(sunspec::battery_state) == battery_fault
                 : storage.value(sunspec::storage_status) == storage_error;

    if (device_.has(sunspec::local_control.model)) {
      out |= device_.read(sunspec::local_control.model).value(sunspec::local_control) == local;
    }
    readout.put(gauges_.available, out ? 0 : 1, "its state");
    readout.finish();
    co_return;
  }

 private:
  sunspec::Device device_;
  StoreGauges gauges_;
};

}  // namespace

wire::DriverPtr modbus_meter(modbus::Unit unit, modbus::Register total, std::vector<modbus::Register> phases,
                             MeterGauges gauges) {
  return std::make_unique<ModbusMeter>(unit, total, std::move(phases), gauges);
}

wire::DriverPtr sunspec_meter(modbus::Unit unit, MeterGauges gauges) {
  return std::make_unique<SunSpecMeter>(unit, gauges);
}

wire::DriverPtr sunspec_bess(modbus::Unit unit, StoreGauges gauges) {
  return std::make_unique<SunSpecBess>(unit, gauges);
}

}  // namespace dimmer::sensors
