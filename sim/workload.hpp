// What a job's GPUs would draw, moment by moment. A demand is a share of the GPU's highest cap.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/curve.hpp"
#include "sim/random.hpp"

namespace dimmer::sim {

enum class WorkloadKind { training, inference, rl, steady, recorded };

/// A demand that is a function of the work done. Each one holds until the next.
struct RecordedDemand {
  /// A sample this close counts as reached. It is far more than the rounding that a month of steps gathers.
  static constexpr double slack_in_steps = 0.01;

  std::vector<Seconds> work;  ///< ascending from 0, in seconds at full speed
  std::vector<double> demand;
};

struct Workload {
  WorkloadKind kind = WorkloadKind::training;
  std::optional<double> demand;  ///< at its busiest; each kind has a default

  // Training only.
  std::optional<Seconds> iteration;  ///< uncapped; absent: drawn from 0.5 to 4 s
  double communication_share = 0.3;  ///< of an uncapped iteration
  double communication_demand = 0.5;

  // Training and RL.
  Seconds checkpoint_every = 20_min;
  Seconds checkpoint_takes = 15_s;

  std::shared_ptr<const RecordedDemand> recorded;

  bool has_checkpoints() const { return kind == WorkloadKind::training || kind == WorkloadKind::rl; }
};

/// A step's demand: `high` for a share of the time (or of the GPUs, if they are out of step), else `low`.
struct Demand {
  double high = 0;
  double low = 0;
  double high_share = 1;

  friend bool operator==(const Demand&, const Demand&) = default;
};

/// A job's speed under its caps, over its speed without them. Its slowest GPU sets both.
class Pace {
 public:
  /// `full` is what a demand of 1 stands for.
  Pace(SpeedCurve curve, Watts full) : curve_(std::move(curve)), full_(full) {}

  /// The power on which the slowest GPU can count, in the terms of an average one.
  void set_allowance(Watts capped, Watts uncapped);

  double speed_at(double demand);

 private:
  SpeedCurve curve_;
  Watts full_;
  Watts capped_ = Watts::unbounded();
  Watts uncapped_ = Watts::unbounded();
  std::optional<double> known_demand_;
  double known_speed_ = 1;
};

/// The course of one job's demand.
class Behaviour {
 public:
  explicit Behaviour(double peak) : peak_(peak) {}
  virtual ~Behaviour() = default;

  /// Works for `step`, which may be zero.
  virtual Demand advance(Seconds step, Pace& pace) = 0;

  void set_peak(double demand) { peak_ = demand; }

 protected:
  double peak() const { return peak_; }

 private:
  double peak_;
};

std::unique_ptr<Behaviour> make_behaviour(const Workload& workload, Random random);

}  // namespace dimmer::sim
