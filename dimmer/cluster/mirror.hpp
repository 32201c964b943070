#pragma once

#include <map>
#include <optional>
#include <string>

#include "dimmer/cluster/shared_log.hpp"
#include "dimmer/daemon/peers.hpp"

namespace dimmer::cluster {

/// The shared records as this daemon holds them. It turns the log into changes to those.
///
/// The log wins over the state folder, unless it is behind it: then NATS has lost data, and the folder is
/// kept for as long as no other daemon leads.
class Mirror {
 public:
  Mirror() = default;
  /// With `reseed`, a folder that has not followed the log never gives way to it. Throws InputError if the
  /// folder has followed the log of another `name`.
  Mirror(const std::vector<store::Record>& stored, std::string name, bool reseed);

  daemon::Update take(News news);
  /// Takes in an entry that this daemon has written.
  void note(const Entry& entry);

  std::vector<store::Record> records() const;
  bool is_blank() const { return held_.empty(); }
  Stamp place() const { return place_; }
  store::Record place_record() const;
  /// The highest that the folder or the log has shown.
  long epoch() const { return epoch_; }

 private:
  using Records = std::map<std::pair<std::string, std::string>, std::string>;

  void take(Entry& entry, store::Batch& batch);
  void adopt(daemon::Update& update);

  std::string name_;
  bool reseeding_ = false;
  Records held_;
  Stamp place_;  ///< of the last entry that `held_` takes in; none if it never followed
  long epoch_ = 0;

  bool in_step_ = false;           ///< whether the log's changes apply to `held_`
  std::optional<Records> logged_;  ///< the log's records, from a whole entry until they are adopted
  Stamp tail_;
};

}  // namespace dimmer::cluster
