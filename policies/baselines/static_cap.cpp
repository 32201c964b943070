// `static`: one cap for every GPU, from nameplates alone. It moves only when a limit or a feed does.
#include "policies/baselines/baseline.hpp"
#include "policies/baselines/baselines.hpp"
#include "policies/baselines/safe_cap.hpp"

namespace dimmer::policies {
namespace {

class StaticCap : public Baseline {
 public:
  using Baseline::Baseline;

 private:
  void decide(const Snapshot& /*snapshot*/, Time /*now*/, Decision& decision) override {
    const Watts cap = safe_cap_.update(view(), lead_time());
    for (GpuCommand& gpu : decision.slots) gpu.cap = cap;
  }

  SafeCap safe_cap_;
};

}  // namespace

std::unique_ptr<Policy> make_static_cap(const Site& site) { return std::make_unique<StaticCap>(site); }

}  // namespace dimmer::policies
