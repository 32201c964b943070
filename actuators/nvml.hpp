// One GPU's cap and floor through NVML. The driver blocks, so each GPU has a thread.
#pragma once

#include <atomic>

#include "actuators/gpu_settings.hpp"
#include "wire/driver/gauge.hpp"
#include "wire/nvml/nvml.hpp"

namespace dimmer::actuators {

class NvmlGpu : public GpuActuator {
 public:
  struct Settings {
    /// Given the limit found at first contact, returns the operator's own, which may be an earlier run's.
    std::function<Watts(Watts found)> own_limit;
    WattsPerSecond glide{50};  ///< down to the safe cap, once an order has expired
    bool read_only = false;
  };

  NvmlGpu(wire::nvml::Gpu gpu, Settings settings) : gpu_(std::move(gpu)), settings_(std::move(settings)) {}

  wire::Task<> poll() override;

  Reading<double> enforced_watts() const { return enforced_.get(); }
  /// Whether the trial write at first contact showed that this process may not set limits.
  bool is_forbidden() const { return forbidden_; }

 private:
  void make_first_contact(const wire::nvml::Limits& limits);
  wire::nvml::Limits read_back();
  Watts set_cap(const Order<GpuCommand>& order, const wire::nvml::Limits& limits);
  void set_floor(const GpuCommand& command, Watts cap);

  wire::nvml::Gpu gpu_;
  Settings settings_;
  wire::Gauge enforced_;
  std::atomic<bool> forbidden_ = false;
  std::optional<Watts> own_limit_;
  std::optional<Watts> sent_;
  std::optional<Floor> floor_;
  Reading<Watts> glide_start_;
};

}  // namespace dimmer::actuators
