// What an agent must still know after a crash or a restart.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "model/units.hpp"

namespace dimmer::agent {

/// Kept in DIR/agent.json. Calls may come from any thread, and throw InputError if it cannot be written.
class Memory {
 public:
  /// Throws InputError if another agent holds the folder.
  explicit Memory(const std::string& folder);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  /// The limit that was first found on this GPU since the host booted: later ones may be our own caps.
  Watts own_limit(const std::string& uuid, Watts found);
  std::map<std::string, Watts> own_limits() const;
  void forget_limits();

  std::optional<Watts> safe_cap() const;
  void set_safe_cap(std::optional<Watts> cap);

  /// How many GPUs the host had last time.
  std::size_t gpus() const;
  void set_gpus(std::size_t count);

 private:
  void load();
  void save() const;

  mutable std::mutex mutex_;
  std::string path_;
  int lock_ = -1;
  std::map<std::string, Watts> own_limits_;
  std::optional<Watts> safe_cap_;
  std::size_t gpus_ = 0;
};

}  // namespace dimmer::agent
