// The checker must be able to fail: each demand is broken here by a controller that is spoilt on purpose.
#include "dimmer/stress/checker.hpp"

#include <cmath>
#include <stdexcept>

#include "dimmer/stress/campaign.hpp"
#include "tests/support/catch.hpp"

namespace dimmer::stress {
namespace {

using Spoil = std::function<void(const Site&, Time, Commands&)>;

class Spoilt final : public policies::Policy {
 public:
  Spoilt(const Site& site, Spoil spoil)
      : site_(site), spoil_(std::move(spoil)), controller_(policies::make_controller(site)) {}

  void step(const Snapshot& snapshot, Time now, Commands& commands, Status& status) override {
    controller_->step(snapshot, now, commands, status);
    spoil_(site_, now, commands);
  }

 private:
  const Site& site_;
  Spoil spoil_;
  std::unique_ptr<Policy> controller_;
};

PolicyMaker spoilt(const Spoil& spoil) {
  return [spoil](const Site& site) { return std::make_unique<Spoilt>(site, spoil); };
}

void set_caps(Commands& commands, Watts cap) {
  for (RackCommand& rack : commands.racks) rack.gpu.cap = cap;
}

/// Two racks that take 240 kW uncapped and 125 kW at minimum caps, on two feeds.
Case two_feeds(const std::string& feed_limit, std::vector<Fault> faults = {}) {
  return {.seed = 1,
          .site = R"({"version": 1,
            "devices": [{"id": "site", "limit": "400 kW"},
                        {"id": ["a", "b"], "parent": "site", "breaker": {"delay": "2 s"}, "limit": ")" +
                  feed_limit + R"("}],
            "racks": [{"id": "r[1-2]", "parent": ["a", "b"], "platform": "catalina"}],
            "storage": [{"id": "bess", "kind": "bess", "parent": "site", "power": "50 kW", "energy": "2 kWh",
                         "mode": "setpoint", "reserve": 0.5}]})",
          .plant = R"({"interruptions": false})",
          .jobs = {R"({"id": "job", "racks": "r[1-2]", "workload": "steady"})"},
          .faults = std::move(faults)};
}

Fault feed_loss() {
  return {"feed-loss", R"({"at": "60 s", "kind": "feed-loss", "device": "a", "for": "100 s"})"};
}

std::string broken_by(const Case& drawn, const PolicyMaker& make) {
  const std::optional<Failure> failure = check(drawn, make).failure;
  return failure ? std::string{name_of(failure->demand)} : "nothing";
}

TEST_CASE("the controller rides out a feed loss that trips a breaker without it") {
  const Case drawn = two_feeds("170 kW", {feed_loss()});
  CHECK(broken_by(drawn, maker_of("dimmer")) == "nothing");
  CHECK(check(drawn, maker_of("dimmer")).recovery_judged);
  CHECK(broken_by(drawn, maker_of("none")) == "trip");
}

TEST_CASE("a trip that minimum caps could not prevent is no failure") {
  const Fault deaf{"caps-ignored",
                   R"({"at": "50 s", "kind": "caps-ignored", "racks": "r[1-2]", "for": "120 s"})"};
  for (const Case& drawn : {two_feeds("170 kW", {feed_loss(), deaf}), two_feeds("100 kW", {feed_loss()})}) {
    const Verdict verdict = check(drawn, maker_of("static"));
    CHECK(verdict.unavoidable_trip);
    CHECK_FALSE(verdict.failure);
  }
}

TEST_CASE("a controller that lifts its caps in an overload fails") {
  const auto lifts = [](const Site&, Time now, Commands& commands) {
    if (now > Time{80}) set_caps(commands, 1200_W);
  };
  CHECK(broken_by(two_feeds("170 kW", {feed_loss()}), spoilt(lifts)) == "trip");
  // 119 kW on each feed is over the limit, but too little to trip.
  CHECK(broken_by(two_feeds("116 kW"), spoilt(lifts)) == "limit");
}

TEST_CASE("a command out of range fails") {
  const Spoil spoil = GENERATE(values<Spoil>({
      [](const Site&, Time, Commands& it) { it.racks[1].gpu.cap = 399_W; },
      [](const Site&, Time, Commands& it) { it.racks[1].gpu.safe_cap = Watts{std::nan("")}; },
      [](const Site&, Time, Commands& it) { it.racks[0].gpu.floor = 1100_W; },
      [](const Site&, Time, Commands& it) { it.racks[0].gpu.hold = Seconds::unbounded(); },
      [](const Site&, Time, Commands& it) { it.racks[0].hosts = {{3, {.cap = 2_kW, .safe_cap = 400_W}}}; },
      [](const Site&, Time, Commands& it) { it.stores[0].power = -51_kW; },
  }));
  CHECK(broken_by(two_feeds("300 kW"), spoilt(spoil)) == "range");
}

TEST_CASE("a controller that spends the reserve, or never restores it, fails") {
  const auto spends = [](const Site&, Time, Commands& it) { it.stores[0].power = 50_kW; };
  CHECK(broken_by(two_feeds("300 kW"), spoilt(spends)) == "reserve");

  const Case drained = two_feeds(
      "300 kW", {{"store-charge", R"({"at": "60 s", "kind": "store-charge", "store": "bess", "soc": 0.1})"}});
  CHECK(broken_by(drained, spoilt([](const Site&, Time, Commands& it) { it.stores[0].power = 0_W; })) ==
        "reserve");
  CHECK(broken_by(drained, maker_of("dimmer")) == "nothing");
}

TEST_CASE("a controller that never raises a cap again fails, and shrinking finds the fault") {
  const PolicyMaker ratchet = [](const Site& site) {
    return std::make_unique<Spoilt>(site, [lowest = 1200_W](const Site&, Time now, Commands& it) mutable {
      if (now > faults_begin) lowest = std::min(lowest, it.racks[0].gpu.cap);
      set_caps(it, std::min(lowest, it.racks[0].gpu.cap));
    });
  };
  const Fault harmless{"store-trip",
                       R"({"at": "30 s", "kind": "store-trip", "store": "bess", "for": "9 s"})"};
  const Case drawn = two_feeds("170 kW", {harmless, feed_loss(), harmless});
  CHECK(broken_by(drawn, ratchet) == "recovery");
  const Case smallest = shrink(drawn, ratchet, Demand::recovery);
  REQUIRE(smallest.faults.size() == 1);
  CHECK(smallest.faults[0].name == "feed-loss");
}

TEST_CASE("a controller that throws fails") {
  const auto throws = [](const Site&, Time, Commands&) { throw std::out_of_range{"no such rack"}; };
  CHECK(broken_by(two_feeds("300 kW"), spoilt(throws)) == "crash");
}

TEST_CASE("drawn cases catch a controller whose caps are a fifth too high") {
  const PolicyMaker greedy = spoilt([](const Site& site, Time, Commands& commands) {
    for (RackIndex rack = 0; rack < site.racks.size(); ++rack) {
      Watts& cap = commands.racks[rack].gpu.cap;
      cap = std::min(cap * 1.2, site.platform_of(rack).gpu_max_cap);
    }
  });
  int failures = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed)
    failures += check(draw_case(seed), greedy).failure ? 1 : 0;
  // In most cases the controller sees the high caps in its readings, and makes up for them.
  CHECK(failures >= 10);
}

}  // namespace
}  // namespace dimmer::stress
