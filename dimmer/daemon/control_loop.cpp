#include "dimmer/daemon/control_loop.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dimmer/daemon/operating.hpp"
#include "dimmer/daemon/refusal.hpp"
#include "dimmer/daemon/scheduling.hpp"
#include "model/quantity_text.hpp"
#include "policies/catalogue.hpp"

namespace dimmer::daemon {
namespace {

/// A leap second, or a small correction, is caught up before anyone need know.
constexpr Seconds tolerated_lead = 2_s;

Seconds timed_step(policies::Policy& policy, const Snapshot& snapshot, Time now, Commands& commands,
                   Status& status) {
  const Seconds began = uptime();
  policy.step(snapshot, now, commands, status);
  return uptime() - began;
}

std::vector<Alarm> alarms_after(const Step& step, bool release, long missed_periods, Seconds clock_lead) {
  std::vector<Alarm> alarms = alarms_of(step.setup->site, step.jobs->all(), step.status, step.setup->shadow);
  for (const equipment::DriverHealth& driver : step.drivers) {
    if (driver.error.empty()) continue;
    const std::string name = fmt::format("{} {} of {}", driver.kind, driver.role, driver.subject);
    alarms.push_back(
        {"driver_failing", name, fmt::format("{} at {}: {}", name, driver.address, driver.error)});
  }
  if (release)
    alarms.push_back({"caps_released", "", "an operator has released all caps: no limit is held", true});
  if (missed_periods > 0) {
    alarms.push_back({"period_missed", "", fmt::format("the loop missed {} of its periods", missed_periods)});
  }
  if (clock_lead > tolerated_lead) {
    alarms.push_back(
        {"clock_set_back", "",
         fmt::format("the system's clock was set back, so limits start and end {} early until the "
                     "daemon's has slowed to it or the daemon is restarted",
                     to_string(clock_lead))});
  }
  return merge_floods(std::move(alarms));
}

}  // namespace

void ControlLoop::adopt(Ledger ledger, std::unique_ptr<equipment::Equipment>& drivers,
                        Checkpoint checkpoint) {
  std::unique_ptr<policies::Policy> controller =
      policies::make_policy(ledger.setup->policy, ledger.setup->site);
  const std::lock_guard lock{stepping_};
  if (const auto last = state_.with([](const State& state) { return state.step; })) {
    checkpoint = {.stepped_at = clock_.now()};
    if (commanded_) checkpoint.commands = commands_record(*last);
  }
  const std::optional<Commands> in_force = commands_in_force(checkpoint, *ledger.setup, clock_.now());
  if (in_force) controller->resume(*in_force);
  commanded_ = in_force.has_value();
  controller_ = std::move(controller);
  drivers_.swap(drivers);
  setup_ = ledger.setup;
  readings_.with([&](Readings& readings) {
    readings.latest = readings.setup ? carry_readings(readings.latest, readings.setup->site, *setup_)
                                     : Snapshot{setup_->site};
    readings.setup = setup_;
  });
  jobs_.reset();
  commands_ = {};
  status_ = {};
  const std::shared_ptr<Step> step = stand_in(ledger, in_force);
  // In one move, so that no request sees one site's ledger with another's step.
  state_.with([&](State& state) {
    std::swap(state.ledger, ledger);
    state.unseen.clear();
    state.publish(step);
  });
}

void ControlLoop::start_drivers() {
  const std::lock_guard lock{stepping_};
  drivers_->start();
}

/// Until the controller's first step, requests are answered from what a twin of it would say now.
std::shared_ptr<Step> ControlLoop::stand_in(const Ledger& ledger, const std::optional<Commands>& in_force) {
  const std::unique_ptr<policies::Policy> twin = policies::make_policy(setup_->policy, setup_->site);
  if (in_force) twin->resume(*in_force);
  copy_readings();
  copy_ledger(ledger);
  const Time now = clock_.now();
  Commands commands;
  Status status;
  const Seconds took = timed_step(*twin, snapshot_, now, commands, status);
  if (!in_force && snapshot_.jobs.empty() && snapshot_.limits.empty()) {
    status.headroom = policies::opening_headroom(setup_->site);
  }
  // Room that the twin made was never commanded.
  status.headroom.ready.clear();
  for (std::size_t job = 0; in_force && job < status.jobs.size(); ++job) {
    status.jobs[job].cap = cap_on_first_host(setup_->site, snapshot_.jobs[job], *in_force);
  }
  return result(in_force.value_or(commands), status, now, took);
}

void ControlLoop::take_readings(const Telemetry& telemetry, const std::shared_ptr<const Setup>& setup) {
  readings_.with([&](Readings& readings) {
    if (readings.setup != setup) throw Refusal::after_reload();
    merge(telemetry, setup->site, clock_.now(), readings.latest);
  });
}

void ControlLoop::copy_readings() {
  readings_.with([&](Readings& readings) {
    drivers_->collect(readings.latest, clock_.now());
    snapshot_.racks = readings.latest.racks;
    snapshot_.devices = readings.latest.devices;
    snapshot_.stores = readings.latest.stores;
  });
}

void ControlLoop::copy_ledger(const Ledger& ledger) {
  if (!jobs_ || snapshot_.jobs_version != ledger.jobs.version()) {
    snapshot_.jobs = ledger.jobs.for_snapshot();
    snapshot_.jobs_version = ledger.jobs.version();
    jobs_ = std::make_shared<JobList>(snapshot_.jobs);
  }
  snapshot_.limits = ledger.plain_limits();
  snapshot_.release = ledger.release;
}

/// The utility's limits count at once, whether or not the disk then takes them.
void ControlLoop::follow_utility() {
  std::vector<Limit> limits = snapshot_.limits;
  if (!drivers_->update_limits(limits)) return;
  const Time now = clock_.now();
  const auto is_news = [now](const std::vector<Limit>& these, const std::vector<Limit>& those) {
    return std::ranges::any_of(these, [&](const Limit& limit) {
      return limit.until > now &&
             std::ranges::none_of(those, [&](const Limit& other) { return is_same(limit, other); });
    });
  };
  if (is_news(limits, snapshot_.limits) || is_news(snapshot_.limits, limits)) {
    journal_.edit(utility_name, [limits, setup = setup_](Edit& edit) {
      edit.expect(setup);
      take_utility_limits(edit, limits);
    });
  }
  snapshot_.limits = std::move(limits);
}

std::shared_ptr<Step> ControlLoop::result(const Commands& commands, const Status& status, Time now,
                                          Seconds took) const {
  auto step = std::make_shared<Step>(setup_, jobs_, commands, status, snapshot_.stores, drivers_->health());
  step->totals = totals_of(setup_->site, snapshot_, status, now);
  for (DeviceIndex device = 0; device < status.devices.size(); ++device) {
    // Only the controller knows whether a device is on its generators' limit.
    const Device& rated = setup_->site.devices[device];
    const bool on_generator = rated.generator_limit == status.devices[device].limit;
    step->standing_limits.push_back(on_generator ? *rated.generator_limit : rated.limit);
  }
  step->took = took;
  step->number = steps_;
  step->epoch = epoch_;
  return step;
}

void ControlLoop::step(long missed_periods, StepDone done) {
  const std::lock_guard lock{stepping_};
  copy_readings();
  state_.with([&](State& state) {
    copy_ledger(state.ledger);
    state.unseen.clear();
  });
  follow_utility();
  const Time now = clock_.now();
  const Seconds took = timed_step(*controller_, snapshot_, now, commands_, status_);
  if (!setup_->shadow) drivers_->apply(commands_);
  ++steps_;
  commanded_ = true;
  publish(result(commands_, status_, now, took), missed_periods, std::move(done));
}

void ControlLoop::publish(const std::shared_ptr<const Step>& step, long missed_periods, StepDone done) {
  const Time now = step->totals.at;
  std::vector<Alarm> alarms = alarms_after(*step, snapshot_.release, missed_periods, clock_.lead());
  store::Batch notes{.history = {step->totals}};
  const bool something_ends = state_.with([&](State& state) {
    const Time previous = state.step->totals.at;
    state.publish(step);
    state.tighten_headroom(now);
    state.missed_periods += missed_periods;
    const bool jobs_end = watch_jobs(state, now);
    const bool limits_end = watch_limits(state, previous, now);
    for (Alarm& alarm : alarms) state.alarms.raise(std::move(alarm), now);
    state.alarms.clear_old(now);
    for (std::string& change : state.alarms.take_changes())
      notes.entries.push_back({alarm_book, std::move(change)});
    return jobs_end || limits_end;
  });

  for (const store::LogEntry& entry : notes.entries) events_.publish(entry.book, entry.body);
  JsonWriter totals;
  write_totals(totals.object(), step->totals);
  events_.publish("step", totals.finish());

  if (something_ends) {
    journal_.edit(own_name, [](Edit& edit) {
      expire_jobs(edit);
      expire_limits(edit);
    });
  }
  journal_.note(step, std::move(notes), done ? [step, done] { done(step); } : std::function<void()>{});
}

}  // namespace dimmer::daemon
