// HTTP messages as plain values, so that only the client's and the server's own source files see Beast.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dimmer::wire::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// The first header of that name, in any case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name);

struct Request {
  std::string method = "GET";
  std::string target = "/";  ///< path and query, percent-encoded
  Headers headers;
  std::string body;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

}  // namespace dimmer::wire::http
