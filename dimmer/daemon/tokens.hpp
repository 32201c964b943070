#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/units.hpp"

namespace dimmer::daemon {

/// Only admin.token has the last one.
enum class Role { read, telemetry, scheduler, operator_, admin };

std::string_view name_of(Role role);
/// Throws InputError unless it is one that a token can be given.
Role role_named(std::string_view name);

inline constexpr std::string_view admin_name = "admin";

struct Token {
  std::string name;
  Role role = Role::read;
  std::string hash;  ///< of its secret, which is kept nowhere
  Time created;
};

/// 256 random bits, which is why a plain SHA-256 is enough to store one.
std::string make_secret();
std::string hash_of(std::string_view secret);

class TokenBook {
 public:
  /// Looking up the hash, not the secret, leaves timing nothing to give away.
  const Token* with_hash(const std::string& hash) const;
  const std::map<std::string, Token>& all() const { return by_name_; }

  /// Adds, replaces or removes. Returns what was there.
  std::optional<Token> set(const std::string& name, std::optional<Token> token);

 private:
  std::map<std::string, Token> by_name_;
  /// Daemons that share a site may have the same admin.token, under a name for each.
  std::set<std::pair<std::string, std::string>> hashes_and_names_;
};

}  // namespace dimmer::daemon
