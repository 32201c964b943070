// The HTTP client as drivers use it: awaited, and with faults thrown.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "wire/driver/task.hpp"
#include "wire/http/client.hpp"

namespace dimmer::wire::http {

/// Gives a reply of any status. Throws Unreachable if there is none.
Task<Response> exchange(Client& client, Request request, Seconds timeout);

/// Throws DeviceFault, naming `what` was asked for, unless the status is 2xx.
void expect_success(const Response& response, std::string_view what);

/// The body of a 2xx reply. Throws DeviceFault for anything else.
nlohmann::json json_of(const Response& response, std::string_view what);

/// The value at a JSON pointer such as "/PowerWatts/Reading", or null.
const nlohmann::json& value_at(const nlohmann::json& document, std::string_view pointer);
/// Also of a string that holds just a number. Absent for null, "N/A", NaN and the like.
std::optional<double> number_at(const nlohmann::json& document, std::string_view pointer);
/// Empty unless it is a string.
std::string text_at(const nlohmann::json& document, std::string_view pointer);

}  // namespace dimmer::wire::http
