// The registers of one emulated Modbus unit.
#pragma once

#include <map>

#include "wire/modbus/registers.hpp"
#include "wire/modbus/server.hpp"

namespace dimmer::sim::emulators {

/// Only registers that have been `put` exist. Holding and input registers are the same ones.
class RegisterBank {
 public:
  void put(int address, const wire::modbus::Words& values);
  void put(int address, wire::modbus::Type type, double value);
  std::optional<double> get(int address, wire::modbus::Type type) const;

  /// How often a client has written this register.
  long writes(int address) const { return registers_.at(address).writes; }

  /// Functions 3, 4, 6 and 16.
  wire::modbus::Pdu answer(const wire::modbus::Pdu& request);

 private:
  struct Register {
    std::uint16_t value = 0;
    long writes = 0;
  };

  std::map<int, Register> registers_;
};

}  // namespace dimmer::sim::emulators
