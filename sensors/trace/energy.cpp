#include "sensors/trace/energy.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "model/error.hpp"

namespace dimmer::sensors {
namespace {

void add_power(PackedSeries& watts, Micros time, double kilojoules, Micros duration) {
  const double power = kilojoules * 1e3 * micros_per_second / static_cast<double>(duration);
  if (std::abs(power) < PackedSeries::max_value) watts.push_back({time, power});
}

bool is_per_interval(const PackedSeries& kilojoules, Remarks& remarks) {
  std::size_t rises = 0;
  std::size_t resets = 0;
  std::size_t dips = 0;
  double before = (*kilojoules.begin()).value;
  for (const auto [time, value] : kilojoules) {
    if (value != before) ++(value > before ? rises : value < before / 2 ? resets : dips);
    before = value;
  }
  const std::size_t falls = resets + dips;
  const std::size_t steps = kilojoules.size() - 1;
  if (rises >= 3 * resets + 19 * dips && (2 * rises > steps || rises > 4)) {
    if (2 * rises < steps)
      remarks.warnings.emplace_back(
          "the counter often stands still between readings, so the power shows the steps of its last digit");
    return false;
  }
  if (resets == 1 && dips == 0 && rises + 1 == steps && rises > 1) return false;
  if (falls > 1 && 2 * falls >= rises) return true;
  throw InputError{
      "its energy readings could be a running count or each interval's own; say which with --energy counter "
      "or --energy interval"};
}

/// The first real reading of a meter that shows 0 until it is ready; otherwise 0.
double comes_alive_at(const PackedSeries& kilojoules) {
  constexpr double leap = 50;
  if ((*kilojoules.begin()).value != 0) return 0;
  double first = 0;
  double before = 0;
  double greatest_rise = 0;
  for (const auto [time, value] : kilojoules) {
    if (first == 0) first = before = value;
    greatest_rise = std::max(greatest_rise, value - before);
    before = value;
  }
  return greatest_rise > 0 && first > leap * greatest_rise ? first : 0;
}

PackedSeries from_counter(const PackedSeries& kilojoules, Remarks& remarks) {
  PackedSeries watts;
  std::size_t resets = 0;
  double before_reset = comes_alive_at(kilojoules);
  bool is_down = before_reset > 0;
  if (is_down)
    remarks.warnings.emplace_back("the counter starts at 0 and leaps, which was taken as no reading");
  auto at = kilojoules.begin();
  for (PackedSeries::Point before = *at; ++at != kilojoules.end(); before = *at) {
    const auto [time, value] = *at;
    // A meter that drops out for a while and comes back has not used all that in one step.
    const bool comes_back = is_down && value >= before_reset;
    is_down = value < before.value || (is_down && value == before.value);
    if (value < before.value) {
      ++resets;
      before_reset = before.value;
    } else if (!comes_back && (value > 0 || before_reset == 0)) {
      add_power(watts, before.time, value - before.value, time - before.time);
    }
  }
  remarks.notes.emplace_back("energy: a counter; power is each rise over the time it took");
  if (resets > 0)
    remarks.warnings.push_back(
        fmt::format("the counter is reset or falls {}; the power of those intervals is unknown and left out",
                    counted(resets, "time")));
  return watts;
}

}  // namespace

PackedSeries power_from_energy(const PackedSeries& kilojoules, const TraceOptions& options,
                               Remarks& remarks) {
  if (kilojoules.size() < 2) throw InputError{"has only one reading of energy, which gives no power"};
  const bool per_interval =
      options.energy_per_interval ? *options.energy_per_interval : is_per_interval(kilojoules, remarks);
  if (!per_interval) return from_counter(kilojoules, remarks);
  const Micros step = typical_step(kilojoules);
  PackedSeries watts;
  for (const auto [time, value] : kilojoules) add_power(watts, time, value, step);
  (options.energy_per_interval ? remarks.notes : remarks.warnings)
      .push_back(fmt::format("energy: each reading was taken as the energy of one interval of {}, not as a "
                             "counter; see --energy",
                             duration_text(step)));
  return watts;
}

}  // namespace dimmer::sensors
