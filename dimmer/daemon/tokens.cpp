#include "dimmer/daemon/tokens.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "dimmer/daemon/replace.hpp"
#include "model/error.hpp"

namespace dimmer::daemon {
namespace {

using Bytes = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

constexpr auto role_names =
    std::to_array<std::string_view>({"read", "telemetry", "scheduler", "operator", admin_name});

std::string to_hex(const Bytes& bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned byte : bytes) text.append({digits[byte / 16], digits[byte % 16]});
  return text;
}

}  // namespace

std::string_view name_of(Role role) { return role_names[static_cast<std::size_t>(role)]; }

Role role_named(std::string_view name) {
  const auto role = static_cast<Role>(std::ranges::find(role_names, name) - role_names.begin());
  if (role < Role::admin) return role;
  throw InputError{
      fmt::format("unknown role {}; expected read, telemetry, scheduler or operator", quote(name))};
}

std::string make_secret() {
  Bytes random{};
  if (RAND_bytes(random.data(), random.size()) != 1) throw std::runtime_error{"no random bytes for a token"};
  return to_hex(random);
}

std::string hash_of(std::string_view secret) {
  Bytes digest{};
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return to_hex(digest);
}

const Token* TokenBook::with_hash(const std::string& hash) const {
  const auto found = hashes_and_names_.lower_bound({hash, ""});
  return found == hashes_and_names_.end() || found->first != hash ? nullptr : &by_name_.at(found->second);
}

std::optional<Token> TokenBook::set(const std::string& name, std::optional<Token> token) {
  if (by_name_.contains(name)) hashes_and_names_.erase({by_name_.at(name).hash, name});
  if (token) hashes_and_names_.emplace(token->hash, name);
  return replace(by_name_, name, std::move(token));
}

}  // namespace dimmer::daemon
