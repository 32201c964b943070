// An agent's two errands: it reports its host's readings, and fetches its host's commands.
#pragma once

#include <deque>
#include <string>

#include "dimmer/agent/host_gpus.hpp"
#include "dimmer/cluster/epoch_fence.hpp"
#include "wire/driver/secret.hpp"
#include "wire/http/client.hpp"

namespace dimmer::agent {

struct LinkOptions {
  std::vector<wire::http::Url> daemons;  ///< or collectors. It stays with one for as long as that answers.
  std::string ca_file;
  wire::Secret token;
  std::string host;
  Seconds interval = 500_ms;
  std::function<void(const std::string& line)> log;
};

/// What the daemon last said.
struct Heard {
  std::optional<actuators::Order<GpuCommand>> order;  ///< absent in shadow mode
};

/// Runs on a thread of its own from construction, and gives each order to `gpus` as it comes.
class DaemonLink {
 public:
  DaemonLink(HostGpus& gpus, LinkOptions options);
  ~DaemonLink() { loop_.stop(); }

  /// Absent until the daemon has answered. From any thread.
  std::optional<Heard> heard() const { return heard_.get(); }

 private:
  class Errand;

  wire::Task<wire::http::Response> call(wire::http::Request request);
  wire::Task<> sample();
  wire::Task<> report();
  wire::Task<> fetch();
  void move_on_from(std::size_t daemon);
  void add_errand(wire::Task<> (DaemonLink::*errand)(), Seconds interval, const std::string& what);

  HostGpus& gpus_;
  LinkOptions options_;
  wire::Loop loop_;
  std::deque<wire::http::Client> clients_;
  std::size_t current_ = 0;
  wire::Latest<std::optional<Heard>> heard_;
  cluster::EpochFence fence_;
  Time heard_at_ = Time::long_ago();  ///< when commands were last new

  // The samples of power since the last report.
  Watts power_sum_;
  int samples_ = 0;
  Time sampled_ = Time::long_ago();

  std::vector<wire::DriverPtr> errands_;
  std::vector<std::unique_ptr<wire::Poller>> pollers_;
};

}  // namespace dimmer::agent
