// The far ends of the program's connections. stand_ins.cpp defines the few functions that would touch a
// socket, and the linker takes those in place of the libraries' own. So the real drivers and routes run, and
// no input can make them reach anything.
#pragma once

#include <string_view>
#include <vector>

#include "wire/http/message.hpp"
#include "wire/http/server.hpp"
#include "wire/modbus/registers.hpp"

namespace dimmer::fuzz {

/// Every HTTP client gets these in turn, whatever it asks, and then no answer. Each is a body, which lines
/// such as "HTTP 401" and "ETag: x" and an empty one may precede.
void set_replies(const std::vector<std::string_view>& replies);
bool has_replies_left();

/// Every Modbus device has these registers from 0, and again from each multiple of 10,000.
void set_registers(wire::modbus::Words registers);

/// Gives `request` to a listener as the server would, and waits for the answer, or the head of a stream.
wire::http::Response ask(const wire::http::Listener& listener, const wire::http::Request& request);

}  // namespace dimmer::fuzz
