// An input is the daemon's answer when an agent asks for its host's commands.
#include <cstdlib>
#include <thread>

#include "dimmer/agent/daemon_link.hpp"
#include "tests/fuzz/stand_ins.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/fuzz/tools.hpp"

namespace dimmer::fuzz {
namespace {

/// One of its two GPUs is missing, so it has nothing to report, and asks only for commands.
agent::HostGpus& host_gpus() {
  static agent::HostGpus gpus = [] {
    scratch().write("count", "1");
    setenv("FAKE_NVML", scratch().path().c_str(), 1);
    const agent::GpuOptions options{.sample_every = 1_h, .at_least = 2, .log = [](const std::string&) {}};
    return agent::HostGpus{test::build_path("lib/libfake_nvml.so"), options};
  }();
  return gpus;
}

}  // namespace

void agent(std::string_view input) {
  set_replies({input});
  wire::Latest<std::string> fault;
  const agent::DaemonLink link{host_gpus(),
                               {.daemons = {{}},
                                .token = {scratch().write("token", "word")},
                                .host = "gpu1",
                                .interval = 1_h,
                                .log = [&](const std::string& line) { fault.set(line); }}};
  while (!link.heard() && fault.get().empty()) std::this_thread::sleep_for(std::chrono::microseconds{100});
  const std::optional<agent::Heard> heard = link.heard();
  if (!heard) return expect_fit_message(fault.get());
  if (!heard->order) return;
  const auto [cap, safe_cap, floor, hold, fall] = heard->order->command;
  expect(all_finite(cap, safe_cap, floor, hold, fall, heard->order->expires), "an order is finite");
}

}  // namespace dimmer::fuzz
