#include "tests/sim/test_site.hpp"
#include "tests/support/catch.hpp"

namespace dimmer::test {
namespace {

struct Watched {
  explicit Watched(const sim::PlantSettings& settings = sim::PlantSettings::exact())
      : plant(site, settings) {}

  const RackReading& rack_after(Seconds time) {
    run_for(plant, time);
    plant.read(snapshot);
    return snapshot.racks[0];
  }

  Site site = round_site();
  sim::Plant plant;
  Snapshot snapshot{site};
};

TEST_CASE_METHOD(Watched, "a reading is the mean since the last, and arrives late") {
  run_for(plant, 600_ms);
  launch(plant, job_on_all(site), steady());
  CHECK_FALSE(rack_after(800_ms).power);
  const RackReading& rack = rack_after(100_ms);
  REQUIRE(rack.power);
  CHECK(rack.power->at == Time{1});
  CHECK(rack.power->value / 1_kW == Approx(0.6 * 3 + 0.4 * 12));
  CHECK(rack.gpu_power->value / 1_kW == Approx(0.6 * 1 + 0.4 * 10));
  CHECK(snapshot.devices[0].power->value == rack.power->value);
}

TEST_CASE_METHOD(Watched, "a frozen sensor repeats itself, and a missing one grows old") {
  rack_after(2_s);
  const bool frozen = GENERATE(true, false);
  plant.telemetry().rack_sensor(0).fault = frozen ? sim::SensorFault::frozen : sim::SensorFault::missing;
  launch(plant, job_on_all(site), steady());
  rack_after(1_s);
  const RackReading& rack = rack_after(7_s);
  CHECK(rack.power->value == 3_kW);
  CHECK(rack.gpu_power->value == 1_kW);
  CHECK(rack.power->at == Time{frozen ? 9.0 : 2.0});
  CHECK(snapshot.devices[0].power->value == 12_kW);
}

TEST_CASE_METHOD(Watched, "caps are read back as enforced, host by host where they differ") {
  Commands commands = to_all(site, {.cap = 5000_W});
  commands.racks[0].hosts = {{.host = 1, .gpu = {.cap = 400_W}}};
  plant.command(commands);
  const RackReading& rack = rack_after(3_s);
  CHECK(rack.gpu_cap->value == 1000_W);
  REQUIRE(rack.hosts.size() == 1);
  CHECK(rack.hosts[0].gpu_cap->value == 400_W);
}

TEST_CASE_METHOD(Watched, "a device reads as not energized while a sag lasts") {
  plant.tree().set_supply(0, sim::Supply::sag);
  rack_after(2_s);
  CHECK_FALSE(snapshot.devices[0].energized->value);
  plant.tree().set_supply(0, sim::Supply::normal);
  rack_after(2_s);
  CHECK(snapshot.devices[0].energized->value);
}

TEST_CASE("racks read high and noisy, and meters read true") {
  Watched it{{.nameplate_share = 1, .telemetry = {.rack_bias = 0.05, .dropout = 0}}};
  const Watts first = it.rack_after(2_s).power->value;
  CHECK(first > 3.01_kW);
  CHECK(first != it.rack_after(1_s).power->value);
  CHECK(it.snapshot.devices[0].power->value / 3_kW == Approx(1).margin(0.0015));
}

TEST_CASE("a site may lack meters, read-back and GPU readings") {
  Watched it{{.telemetry = {.dropout = 0, .metered = {false}, .cap_readback = false, .gpu_power = false}}};
  const RackReading& rack = it.rack_after(2_s);
  CHECK(rack.power);
  CHECK_FALSE(rack.gpu_cap);
  CHECK_FALSE(rack.gpu_power);
  CHECK_FALSE(it.snapshot.devices[0].power);
}

}  // namespace
}  // namespace dimmer::test
