#include "wire/http/url.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/core.h>

#include "model/error.hpp"

namespace dimmer::wire::http {
namespace {

bool is_unreserved(unsigned char c) {
  return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
}

int parse_port(std::string_view text) {
  int port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (error != std::errc{} || end != text.data() + text.size() || port < 1 || port > 65535) {
    throw InputError{quote(text) + " is not a port from 1 to 65535"};
  }
  return port;
}

}  // namespace

std::string Url::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::string Url::origin() const { return (tls ? "https://" : "http://") + authority(); }

std::string Url::below(std::string_view path) const {
  return target.substr(0, target.find_last_not_of('/') + 1).append(path);
}

Url parse_authority(std::string_view text, int default_port) {
  // The text is left out of this message, since it holds the secret.
  if (text.find('@') != std::string_view::npos) {
    throw InputError{"an address may not hold a user name or password; secrets come from files"};
  }
  const bool bracketed = text.starts_with('[');
  const std::size_t host_end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (host_end == std::string_view::npos) throw InputError{quote(text) + " lacks its closing ]"};
  const std::string_view host = bracketed ? text.substr(1, host_end - 1) : text.substr(0, host_end);
  const std::string_view rest = text.substr(host_end + (bracketed ? 1 : 0));
  const bool well_formed = std::ranges::all_of(host, [](char c) { return is_unreserved(c) || c == ':'; });
  if (host.empty() || !well_formed || !(rest.empty() || rest.starts_with(':'))) {
    throw InputError{quote(text) + " is not an address; write it as host:port"};
  }
  return {.host = std::string{host}, .port = rest.empty() ? default_port : parse_port(rest.substr(1))};
}

Url parse_url(std::string_view text) {
  const bool tls = text.starts_with("https://");
  if (!tls && !text.starts_with("http://")) throw InputError{"a URL starts with http:// or https://"};
  text.remove_prefix(text.find("//") + 2);
  const std::size_t path = std::min(text.find('/'), text.size());
  Url url = parse_authority(text.substr(0, path), tls ? 443 : 80);
  url.tls = tls;
  url.target = text.substr(path);
  if (std::ranges::any_of(url.target, [](unsigned char c) { return c <= ' '; })) {
    throw InputError{quote(url.target) + " holds a space or a control character; write a space as %20"};
  }
  return url;
}

std::string url_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    if (is_unreserved(c)) {
      encoded += static_cast<char>(c);
    } else {
      encoded += fmt::format("%{:02X}", c);
    }
  }
  return encoded;
}

}  // namespace dimmer::wire::http
