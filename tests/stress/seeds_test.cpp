// The part of the fault campaign that every test run repeats.
#include <set>

#include "dimmer/stress/campaign.hpp"
#include "tests/support/catch.hpp"

namespace dimmer::stress {
namespace {

constexpr int quick_seeds = 200;

/// Seeds that have found a defect. Add each new one here, with what it found.
const std::vector<std::uint64_t> regression_seeds{
    505,   // after a sag, unannounced work on one rack stays at its minimum cap
    644,   // the same, after a rack read high
    883,   // after a sag, an estimate of the racks' other load stays too high for minutes
    1216,  // a lone server goes over its feed's limit with no fault
    2048,  // a BESS below the limit that it shaves for delivers less than is counted on
    2210,  // a BESS under its reserve is not charged while it smooths
    2529,  // a feed fails while the meters of both are silent
    7292,  // a BESS stops charging just short of its reserve
};

void check_seeds(const compare::Batch& batch) {
  const Campaign campaign = run_campaign("dimmer", batch);
  INFO(campaign_text(campaign));
  CHECK(campaign.failures.empty());
}

TEST_CASE("the controller passes the first seeds") { check_seeds({.seeds = quick_seeds}); }

TEST_CASE("the controller passes the seeds that have found defects") {
  for (const std::uint64_t seed : regression_seeds) check_seeds({.first_seed = seed});
}

TEST_CASE("the first seeds hold every kind of fault") {
  std::set<std::string> kinds;
  for (int seed = 1; seed <= quick_seeds; ++seed) {
    for (const Fault& fault : draw_case(seed).faults) kinds.insert(fault.name);
  }
  CHECK(kinds == std::set<std::string>{"caps-ignored", "clock-jump", "clock-stall", "cold-restart",
                                       "controller-down", "emergency-limit", "feed-loss", "frozen-readings",
                                       "generator", "late-readings", "missing-readings", "restart", "sag",
                                       "store-charge", "store-trip", "wrong-readings"});
}

}  // namespace
}  // namespace dimmer::stress
