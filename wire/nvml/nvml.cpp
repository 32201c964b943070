// NVIDIA's header is not open source, so the few structures and constants that are needed are declared here.
#include "wire/nvml/nvml.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>

#include <dlfcn.h>
#include <fmt/core.h>

namespace dimmer::wire::nvml {
namespace {

enum Code {
  success = 0,
  uninitialised = 1,
  not_supported = 3,
  no_permission = 4,
  driver_not_loaded = 9,
  no_function = 13
};

constexpr unsigned instant_power_field = 186;
/// From the first smoothing field.
enum SmoothingField { enabled = 0, ceiling = 3, max_percent = 5, min_percent = 6, floor_percent = 9 };
enum SmoothingParameter : unsigned { floor_parameter = 0, fall_parameter = 2, hold_parameter = 3 };
/// The last of the five presets is ours, which leaves the default one as it came.
constexpr unsigned our_preset = 4;
constexpr double milli = 1e-3;

struct FieldValue {
  std::uint32_t id = 0;
  std::uint32_t scope = 0;  // the GPU, not its module
  std::int64_t timestamp = 0;
  std::int64_t latency = 0;
  int type = 0;
  int code = not_supported;
  std::uint64_t bits = 0;
};
static_assert(sizeof(FieldValue) == 40);

struct SmoothingState {
  std::uint32_t version = 0x01000008;
  int state = 0;
};

struct SmoothingProfile {
  std::uint32_t version = 0x01000018;
  std::uint32_t profile = our_preset;
  std::uint32_t parameter = 0;
  double value = 0;
};

void check(int code, std::string_view doing) {
  static const std::map<int, std::string_view> causes{{2, "the value is out of range"},
                                                      {3, "not supported"},
                                                      {6, "the GPU is gone"},
                                                      {9, "the driver is not loaded"},
                                                      {10, "timed out"},
                                                      {13, "this driver lacks the function"},
                                                      {15, "the GPU is lost"},
                                                      {16, "the GPU needs a reset"},
                                                      {18, "the library does not match the driver"}};
  if (code == success) return;
  if (code == no_permission) throw NotPermitted{fmt::format("cannot {}: not permitted", doing)};
  throw DeviceFault{fmt::format("cannot {}: {} (NVML code {})", doing,
                                causes.contains(code) ? causes.at(code) : "it failed", code)};
}

bool is_offered(int code, std::string_view doing) {
  if (code == not_supported || code == no_function) return false;
  check(code, doing);
  return true;
}

std::optional<double> number_of(const FieldValue& field) {
  enum ValueType { real, u32, unsigned_long, u64, i64, i32, u16 };
  switch (field.type) {
    case real:
      return std::bit_cast<double>(field.bits);
    case u32:
      return static_cast<std::uint32_t>(field.bits);
    case unsigned_long:
    case u64:
      return static_cast<double>(field.bits);
    case i64:
      return static_cast<double>(static_cast<std::int64_t>(field.bits));
    case i32:
      return static_cast<std::int32_t>(field.bits);
    case u16:
      return static_cast<std::uint16_t>(field.bits);
    default:
      return std::nullopt;
  }
}

/// The drivers of CUDA 12.9 number these fields differently from those before and after.
unsigned first_smoothing_field(const Library& library) {
  int version = 0;
  check(library.call("nvmlSystemGetCudaDriverVersion", &version), "read the driver's version");
  return version / 10 == 1209 ? 256 : 251;
}

}  // namespace

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr)
    throw DeviceFault{fmt::format("cannot load NVIDIA's driver library: {}", dlerror())};
  check(call("nvmlInit_v2"), "start NVML");
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

std::vector<std::string> Library::gpus() const {
  unsigned count = 0;
  check(call("nvmlDeviceGetCount_v2", &count), "count the GPUs");
  std::vector<std::string> uuids;
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    std::array<char, 96> uuid{};
    const bool reached = call("nvmlDeviceGetHandleByIndex_v2", index, &device) == success &&
                         call("nvmlDeviceGetUUID", device, uuid.data(), unsigned{uuid.size()}) == success;
    uuids.emplace_back(reached ? uuid.data() : "");
  }
  return uuids;
}

void* Gpu::handle() const {
  void* device = nullptr;
  const int code = library_.call("nvmlDeviceGetHandleByUUID", uuid_.c_str(), &device);
  // After the driver has been reloaded; the next call finds the GPU again.
  if (code == uninitialised || code == driver_not_loaded) library_.call("nvmlInit_v2");
  check(code, "find the GPU");
  return device;
}

std::optional<double> Gpu::field(unsigned id) const {
  FieldValue value{.id = id};
  const int code = library_.call("nvmlDeviceGetFieldValues", handle(), 1, &value);
  if (code != success || value.code != success) return std::nullopt;
  return number_of(value);
}

std::optional<Watts> Gpu::instant_power() const {
  const std::optional<double> milliwatts = field(instant_power_field);
  if (!milliwatts) return std::nullopt;
  return Watts{*milliwatts * milli};
}

std::optional<Watts> Gpu::mean_power() const {
  unsigned milliwatts = 0;
  if (!is_offered(library_.call("nvmlDeviceGetPowerUsage", handle(), &milliwatts), "read the power"))
    return {};
  return Watts{milliwatts * milli};
}

std::optional<Joules> Gpu::energy() const {
  unsigned long long millijoules = 0;
  const int code = library_.call("nvmlDeviceGetTotalEnergyConsumption", handle(), &millijoules);
  if (!is_offered(code, "read the energy")) return std::nullopt;
  return Joules{static_cast<double>(millijoules) * milli};
}

Limits Gpu::limits() const {
  void* device = handle();
  unsigned set = 0, enforced = 0, min = 0, max = 0;
  check(library_.call("nvmlDeviceGetPowerManagementLimit", device, &set), "read the limit");
  check(library_.call("nvmlDeviceGetEnforcedPowerLimit", device, &enforced), "read the enforced limit");
  check(library_.call("nvmlDeviceGetPowerManagementLimitConstraints", device, &min, &max), "read the range");
  return {Watts(set) / 1000, Watts(enforced) / 1000, Watts(min) / 1000, Watts(max) / 1000};
}

void Gpu::set_limit(Watts limit) const {
  const auto milliwatts = static_cast<unsigned>(std::lround(limit.si() / milli));
  check(library_.call("nvmlDeviceSetPowerManagementLimit", handle(), milliwatts), "set the limit");
}

std::optional<Smoothing> Gpu::smoothing() const {
  const unsigned first = first_smoothing_field(library_);
  const std::optional<double> on = field(first + enabled);
  const std::optional<double> watts = field(first + ceiling);
  if (!on || !watts || *watts <= 0) return std::nullopt;
  return Smoothing{.enabled = *on != 0,
                   .floor_percent = field(first + floor_percent).value_or(0),
                   .ceiling = Watts{*watts},
                   .min_percent = field(first + min_percent).value_or(0),
                   .max_percent = field(first + max_percent).value_or(100)};
}

void Gpu::set_smoothing(double percent, Seconds hold, WattsPerSecond fall) const {
  void* device = handle();
  for (SmoothingProfile setting : {SmoothingProfile{.parameter = floor_parameter, .value = percent},
                                   SmoothingProfile{.parameter = fall_parameter, .value = fall.si()},
                                   SmoothingProfile{.parameter = hold_parameter, .value = hold / 1_ms}}) {
    check(library_.call("nvmlDevicePowerSmoothingUpdatePresetProfileParam", device, &setting),
          "set the floor");
  }
  SmoothingProfile preset;
  check(library_.call("nvmlDevicePowerSmoothingActivatePresetProfile", device, &preset), "select the floor");
  SmoothingState on{.state = 1};
  check(library_.call("nvmlDevicePowerSmoothingSetState", device, &on), "turn the floor on");
}

void Gpu::stop_smoothing() const {
  SmoothingState off;
  check(library_.call("nvmlDevicePowerSmoothingSetState", handle(), &off), "turn the floor off");
}

}  // namespace dimmer::wire::nvml
