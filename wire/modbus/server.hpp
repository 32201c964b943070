// A Modbus TCP server on loopback, for emulated devices.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "wire/loop.hpp"

namespace dimmer::wire::modbus {

/// A function code and its data.
using Pdu = std::vector<std::uint8_t>;

/// Runs on the loop. Without an answer, the client hears nothing.
using PduHandler = std::function<std::optional<Pdu>(int unit, const Pdu& request)>;

/// Serves on a free port, which it returns, for as long as the loop lasts.
int serve(Loop& loop, PduHandler handler);

}  // namespace dimmer::wire::modbus
