#include "sim/emulators/register_bank.hpp"

namespace dimmer::sim::emulators {

using wire::modbus::Encoding;
using wire::modbus::Pdu;

void RegisterBank::put(int address, const wire::modbus::Words& values) {
  for (const std::uint16_t value : values) registers_[address++].value = value;
}

void RegisterBank::put(int address, wire::modbus::Type type, double value) {
  put(address, Encoding{type}.encode(value));
}

std::optional<double> RegisterBank::get(int address, wire::modbus::Type type) const {
  wire::modbus::Words words;
  for (int i = 0; i < Encoding{type}.words(); ++i) words.push_back(registers_.at(address + i).value);
  return Encoding{type}.decode(words);
}

Pdu RegisterBank::answer(const Pdu& request) {
  enum Function { read_holding = 3, read_input = 4, write_one = 6, write_many = 16 };
  enum Exception : std::uint8_t { bad_function = 1, bad_address = 2, bad_value = 3 };
  const std::uint8_t function = request[0];
  const auto refusal = [function](Exception cause) {
    return Pdu{static_cast<std::uint8_t>(function | 0x80U), cause};
  };
  const auto word = [&request](std::size_t at) {
    return static_cast<std::uint16_t>(request[at] << 8U | request[at + 1]);
  };

  const bool reads = function == read_holding || function == read_input;
  if (!reads && function != write_one && function != write_many) return refusal(bad_function);
  if (request.size() < 5) return refusal(bad_value);
  const int first = word(1);
  const int count = function == write_one ? 1 : word(3);
  const std::size_t data = function == write_one ? 3 : 6;
  if (count < 1 || count > wire::modbus::max_read) return refusal(bad_value);
  if (!reads && request.size() != data + 2 * static_cast<std::size_t>(count)) return refusal(bad_value);
  for (int i = 0; i < count; ++i) {
    if (!registers_.contains(first + i)) return refusal(bad_address);
  }

  Pdu reply{function, static_cast<std::uint8_t>(2 * count)};
  for (int i = 0; i < count; ++i) {
    Register& place = registers_[first + i];
    if (!reads) place = {word(data + 2 * static_cast<std::size_t>(i)), place.writes + 1};
    reply.push_back(place.value >> 8U);
    reply.push_back(place.value & 0xFFU);
  }
  return reads ? reply : Pdu{request.begin(), request.begin() + 5};
}

}  // namespace dimmer::sim::emulators
