#include "model/job.hpp"

#include "tests/support/catch.hpp"

namespace dimmer::test {
namespace {

/// A catalina rack, a clemente rack and an H100 server.
Site mixed_site() {
  Site site{.platforms = built_in_platforms()};
  site.add_rack({.id = "a", .platform = 0});
  site.add_rack({.id = "b", .platform = 1});
  site.add_rack({.id = "c", .platform = 3});
  return site;
}

}  // namespace

TEST_CASE("a curve is linear between points, level above them and falls to nothing below") {
  const SpeedCurve curve{{{400_W, 0.4}, {800_W, 0.9}, {1200_W, 1}}};
  CHECK(curve.speed_at(600_W) == Approx(0.65));
  CHECK(curve.speed_at(800_W) == Approx(0.9));
  CHECK(curve.speed_at(2000_W) == 1);
  CHECK(curve.speed_at(100_W) == Approx(0.1));
  CHECK(SpeedCurve::generic(1400_W).speed_at(800_W) == Approx(0.821));
}

TEST_CASE("a curve that says nothing usable is refused") {
  CHECK_THROWS_WITH((SpeedCurve{{{400_W, 1}}}), containing("points"));
  CHECK_THROWS_WITH((SpeedCurve{{{800_W, 0.5}, {400_W, 1}}}), containing("rise"));
  CHECK_THROWS_WITH((SpeedCurve{{{400_W, 0}, {800_W, 0}}}), containing("above 0"));
}

TEST_CASE("a job on racks leaves its spares out") {
  const Site site = mixed_site();
  CHECK(working_gpus(site, {.racks = {0, 1, 2}}) == 72 + 72 + 8);
  CHECK(working_gpus(site, {.racks = {0, 1, 2}, .gpus_per_rack = 64}) == 64 + 64 + 8);
}

TEST_CASE("a job on hosts is placed rack by rack") {
  const std::vector<RackShare> shares = placement_of(mixed_site(), {.hosts = {16, 17, 36}});
  REQUIRE(shares.size() == 2);
  CHECK((shares[0].rack == 0 && shares[0].gpus == 8));
  CHECK((shares[1].rack == 2 && shares[1].gpus == 8));
}

TEST_CASE("a job across platforms takes the curve of the most powerful") {
  const Site site = mixed_site();
  const Job job{.racks = {0, 1}};
  CHECK(cap_range_of(site, job).min == 400_W);
  CHECK(cap_range_of(site, job).max == 1400_W);
  CHECK(curve_of(site, job) == SpeedCurve::generic(1400_W));
}

}  // namespace dimmer::test
