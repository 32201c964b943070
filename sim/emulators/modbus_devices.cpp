#include "sim/emulators/modbus_devices.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dimmer::sim::emulators {

namespace sunspec = wire::sunspec;
using wire::modbus::Type;
using wire::modbus::Words;

void Meter::show(std::optional<Watts> power) {
  const double kilowatts = power.value_or(0_W) / 1_kW;
  registers.put(total, Type::float32, kilowatts);
  for (const int phase : phases) registers.put(phase, Type::float32, kilowatts / 3);
  const Words not_a_number{0x7FC0, 0};
  if (!power) registers.put(total, not_a_number);
}

Bess::Bess(Watts rating) {
  int address = 40000;
  registers.put(address, {0x5375, 0x6E53});
  address += 2;
  for (const Words& header :
       {Words{1, 66}, Words{701, 153}, Words{704, 65}, Words{713, 7}, Words{715, 7}, Words{0xFFFF, 0}}) {
    models_[header[0]] = address;
    registers.put(address, header);
    registers.put(address + 2, Words(header[1], 0));
    address += 2 + header[1];
  }
  constexpr double most_counts = 30000;
  registers.put(scale_address_of(sunspec::ac_power), Type::int16,
                std::max(std::ceil(std::log10(rating.si() / most_counts)), 0.0));
  registers.put(scale_address_of(sunspec::storage_charge), Type::int16, -2);
  registers.put(target, Words(4, 0));
}

double Bess::worth_of(const sunspec::Point& point) const {
  return point.scale_offset == 0
             ? 1
             : std::pow(10, registers.get(scale_address_of(point), Type::int16).value_or(0));
}

double Bess::get(const sunspec::Point& point) const {
  return registers.get(address_of(point), point.type).value_or(0) * worth_of(point);
}

void Bess::put(const sunspec::Point& point, double value) {
  registers.put(address_of(point), point.type, value / worth_of(point));
}

void Bess::show(Watts power, double soc, bool available) {
  constexpr int running = 3, fault = 6;
  put(sunspec::ac_power, power.si());
  put(sunspec::storage_charge, 100 * soc);
  put(sunspec::operating_state, 1);
  put(sunspec::connection_state, 1);
  put(sunspec::inverter_state, available ? running : fault);
}

StoreCommand Bess::command(Time now) {
  const long writes = registers.writes(address_of(sunspec::setpoint));
  if (std::exchange(setpoint_writes_, writes) != writes) {
    const Seconds timer{get(sunspec::reversion_time)};
    reverts_ = timer > 0_s ? now + timer : Time::never();
  }
  if (reverts_ <= now) {
    registers.put(address_of(sunspec::setpoint), Type::int32,
                  registers.get(address_of(sunspec::reversion_setpoint), Type::int32).value_or(0));
    put(sunspec::setpoint_enabled, get(sunspec::reversion_enabled));
    reverts_ = Time::never();
  }
  put(sunspec::reversion_left, reverts_ == Time::never() ? 0 : (reverts_ - now).si());

  const bool in_watts = get(sunspec::setpoint_enabled) == 1 && get(sunspec::setpoint_mode) == 1;
  StoreCommand command{.power = Watts{in_watts ? get(sunspec::setpoint) : 0}};
  if (registers.writes(target) > 0) {
    command.grid_target = registers.get(target, Type::float32).value_or(0) * 1_kW;
    command.deadband = registers.get(deadband, Type::float32).value_or(0) * 1_kW;
  }
  return command;
}

}  // namespace dimmer::sim::emulators
