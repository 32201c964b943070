#include "wire/http/endpoint.hpp"

#include <charconv>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/error.hpp"

namespace dimmer::wire::http {

using nlohmann::json;

Task<Response> exchange(Client& client, Request request, Seconds timeout) {
  Result<Response> result = Failure{};
  Suspension reply{[&](Loop::Task resume) {
    client.send(request, timeout, [&result, resume = std::move(resume)](Result<Response> outcome) {
      result = std::move(outcome);
      resume();
    });
  }};
  co_await reply;
  if (!result) throw Unreachable{result.error()};
  co_return std::move(*result);
}

void expect_success(const Response& response, std::string_view what) {
  if (response.status / 100 != 2) {
    throw DeviceFault{fmt::format("HTTP {} for {}", response.status, quote(what))};
  }
}

json json_of(const Response& response, std::string_view what) {
  expect_success(response, what);
  // The parser's own message would quote the body, which may hold a token.
  json document = json::parse(response.body, nullptr, false);
  if (document.is_discarded()) throw DeviceFault{"the reply for " + quote(what) + " is not JSON"};
  return document;
}

const json& value_at(const json& document, std::string_view pointer) {
  static const json absent;
  const json::json_pointer path{std::string{pointer}};
  return document.contains(path) ? document.at(path) : absent;
}

std::optional<double> number_at(const json& document, std::string_view pointer) {
  const json& value = value_at(document, pointer);
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string text_at(const json& document, std::string_view pointer) {
  const json& value = value_at(document, pointer);
  return value.is_string() ? value.get<std::string>() : std::string{};
}

}  // namespace dimmer::wire::http
