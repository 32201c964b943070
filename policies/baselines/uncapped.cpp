// `none`: no control at all.
#include "policies/baselines/baseline.hpp"
#include "policies/baselines/baselines.hpp"

namespace dimmer::policies {
namespace {

class Uncapped : public Baseline {
 public:
  using Baseline::Baseline;

 private:
  void decide(const Snapshot& /*snapshot*/, Time /*now*/, Decision& /*decision*/) override {}
};

}  // namespace

std::unique_ptr<Policy> make_uncapped(const Site& site) { return std::make_unique<Uncapped>(site); }

}  // namespace dimmer::policies
