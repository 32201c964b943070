// `hard-stop`: no caps. An overload stops the least important jobs under it. A stopped job restarts once
// there is room for it and for every running job at the most that each has been seen to draw.
#include "policies/baselines/baseline.hpp"
#include "policies/baselines/baselines.hpp"

namespace dimmer::policies {
namespace {

constexpr double restart_below = 0.99;  // of a limit
constexpr Seconds least_stop = 30_s;

class HardStop : public Baseline {
 public:
  using Baseline::Baseline;

 private:
  struct Record {
    Watts peak;  ///< a GPU
    std::optional<Time> stopped_at;
  };

  void decide(const Snapshot& snapshot, Time now, Decision& decision) override {
    if (view().rearranged()) records_.follow(snapshot.jobs);
    loads_ = view().loads();
    for (std::size_t job = 0; job < records_.size(); ++job) {
      Record& record = records_[job];
      record.peak = std::max(record.peak, view().crew_draw(job).value_or(0_W));
      // The readings may not show a recent stop yet.
      if (record.stopped_at && now - *record.stopped_at <= 2 * lead_time()) add(job, idle(job) - draw(job));
    }
    if (!started_) started_ = now;
    for (DeviceIndex device = loads_.size(); device-- > 0;) {
      // Silence counts as full load, but not before the first readings have had time to come.
      if (view().measured(device) || now - *started_ > site().control.stale_after) relieve(device, now);
    }
    restart(now);
    for (std::size_t job = 0; job < records_.size(); ++job) {
      if (records_[job].stopped_at) decision.pause.push_back(job);
    }
  }

  void relieve(DeviceIndex device, Time now) {
    const Watts limit = view().limit(device, lead_time());
    for (const auto& [job, gpus] : view().jobs_under(device)) {
      if (loads_[device] <= limit) return;
      // Stopping a job that is all but idle would lose its work for nothing.
      if (records_[job].stopped_at || draw(job) < 2 * idle(job)) continue;
      records_[job] = {std::max(records_[job].peak, draw(job)), now};
      add(job, idle(job) - draw(job));
    }
  }

  void restart(Time now) {
    for (std::size_t job = 0; job < records_.size(); ++job) {
      if (!records_[job].stopped_at) add(job, std::max(0_W, records_[job].peak - draw(job)));
    }
    const auto jobs = view().jobs_under(grid_connection);
    for (auto entry = jobs.rbegin(); entry != jobs.rend(); ++entry) {
      Record& record = records_[entry->job];
      if (!record.stopped_at || now - *record.stopped_at < least_stop) continue;
      const Watts rise = record.peak - idle(entry->job);
      const bool fits = std::ranges::all_of(view().claims()[entry->job].draws, [&](const Draw& part) {
        return loads_[part.device] + part.gpus * rise <=
               restart_below * view().limit(part.device, least_stop);
      });
      if (!fits) continue;
      record.stopped_at.reset();
      add(entry->job, rise);
    }
  }

  Watts idle(std::size_t job) const { return view().layout().crews[job].idle; }
  Watts draw(std::size_t job) const { return view().crew_draw(job).value_or(view().claims()[job].full_cap); }

  void add(std::size_t job, Watts each_gpu) {
    for (const auto& [device, gpus] : view().claims()[job].draws) loads_[device] += gpus * each_gpu;
  }

  std::optional<Time> started_;
  JobMemory<Record> records_;
  std::vector<Watts> loads_;  ///< by device, with what this step has decided
};

}  // namespace

std::unique_ptr<Policy> make_hard_stop(const Site& site) { return std::make_unique<HardStop>(site); }

}  // namespace dimmer::policies
