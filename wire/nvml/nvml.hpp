// NVIDIA's management library, loaded at run time. Any call may block for as long as a GPU is hung.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"
#include "wire/driver/task.hpp"

namespace dimmer::wire::nvml {

inline constexpr const char* default_library = "libnvidia-ml.so.1";

class NotPermitted : public DeviceFault {
 public:
  using DeviceFault::DeviceFault;
};

/// Calls throw DeviceFault. It is never unloaded, since a thread may be stuck inside it.
class Library {
 public:
  explicit Library(const std::string& path);

  /// The UUID of each GPU, by index; empty for one that is counted but cannot be reached.
  std::vector<std::string> gpus() const;

  /// Returns NVML's code, which is that for a missing function if this driver lacks it.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    constexpr int function_not_found = 13;
    void* function = symbol(name);
    return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : function_not_found;
  }

 private:
  void* symbol(const char* name) const;

  void* handle_;
};

struct Limits {
  Watts set;       ///< the software limit
  Watts enforced;  ///< the limit in force, a BMC's included
  Watts min;
  Watts max;
};

struct Smoothing {
  bool enabled = false;
  double floor_percent = 0;  ///< of `ceiling`
  Watts ceiling;             ///< read only, as are the next two
  double min_percent = 0;
  double max_percent = 100;
};

/// One GPU, by UUID, since indices shift when another is lost. Calls throw DeviceFault.
class Gpu {
 public:
  Gpu(const Library& library, std::string uuid) : library_(library), uuid_(std::move(uuid)) {}

  const std::string& uuid() const { return uuid_; }

  // Each is of the GPU alone, never of its module, and absent if this GPU or driver does not offer it.
  std::optional<Watts> instant_power() const;
  std::optional<Watts> mean_power() const;  ///< over the last second
  std::optional<Joules> energy() const;

  Limits limits() const;
  void set_limit(Watts limit) const;

  /// Absent before Blackwell.
  std::optional<Smoothing> smoothing() const;
  void set_smoothing(double floor_percent, Seconds hold, WattsPerSecond fall) const;
  void stop_smoothing() const;

 private:
  void* handle() const;
  std::optional<double> field(unsigned id) const;

  const Library& library_;
  std::string uuid_;
};

}  // namespace dimmer::wire::nvml
