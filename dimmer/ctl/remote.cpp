#include "dimmer/ctl/remote.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "dimmer/api/service.hpp"
#include "dimmer/store/folder.hpp"
#include "wire/http/client.hpp"

namespace dimmer::ctl {

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>{value} : std::nullopt;
}

std::string path_to(std::string_view collection, std::string_view id) {
  return fmt::format("/v1/{}/{}", collection, wire::http::url_encode(id));
}

json::Node Answer::json() const {
  return json::Document::parse(body, "the daemon's reply", json::Syntax::strict).root();
}

const Answer& Answer::checked() const {
  if (status / 100 == 2) return *this;
  const bool is_problem = body.starts_with(R"({"type":)");
  throw InputError{fmt::format("the daemon answered {}: {}", status,
                               is_problem ? json().required("detail").string() : quote(body))};
}

void Remote::add_options(cli::Command& command) {
  command.option(
      {"--url", "URL", fmt::format("the daemon; default $DIMMER_URL or http://{}", api::default_address)},
      url_);
  command.option(
      {"--token-file", "FILE", "holds a token; default $DIMMER_TOKEN_FILE, or $DIMMER_TOKEN itself"},
      token_file_);
  command.option({"--state", "DIR", "use the admin.token of this state folder"}, state_);
  command.option({"--ca-file", "FILE", "the certificates to trust; default $DIMMER_CA_FILE or the system's"},
                 ca_file_);
}

std::string Remote::token() const {
  if (token_file_) return store::read_token_file(*token_file_);
  if (state_) return store::read_token_file(*state_ + "/admin.token");
  if (const auto file = environment("DIMMER_TOKEN_FILE")) return store::read_token_file(*file);
  if (const auto secret = environment("DIMMER_TOKEN")) return *secret;
  throw InputError{"no token: give --token-file or --state, or set DIMMER_TOKEN_FILE or DIMMER_TOKEN"};
}

Answer Remote::exchange(const std::string& method, const std::string& target, std::string body,
                        Seconds timeout) const {
  constexpr std::size_t longest_reply = json::Document::max_bytes;
  const wire::http::Url url = wire::http::parse_url(
      url_.value_or(environment("DIMMER_URL").value_or(fmt::format("http://{}", api::default_address))));
  const wire::http::Request request{
      method,
      url.below(target),
      {{"Authorization", "Bearer " + token()}, {"Content-Type", "application/json"}},
      std::move(body)};
  auto reply = wire::http::fetch(url, request, timeout,
                                 {.ca_file = ca_file_.value_or(environment("DIMMER_CA_FILE").value_or("")),
                                  .max_reply_bytes = longest_reply});
  if (!reply)
    throw InputError{fmt::format("no answer from the daemon at {}: {}", url.origin(), reply.error())};
  return {reply->status, std::move(reply->body)};
}

}  // namespace dimmer::ctl
