#include "sensors/trace/gauge.hpp"

#include <array>

#include <fmt/core.h>

#include "model/error.hpp"
#include "model/quantity_text.hpp"
#include "sensors/trace/text/characters.hpp"

namespace dimmer::sensors {
namespace {

double scale_of(const ReadingUnit& unit) { return unit.is_energy ? unit.scale / 1e3 : unit.scale; }

/// Runs of nines, the ends of 16-, 24- and 32-bit registers with or without decimals, and DCGM's blanks.
bool looks_like_sentinel(double value) {
  constexpr auto marks = std::to_array<double>({999, 9999, 99'999, 999'999, 9'999'999, 99'999'999,
                                                999'999'999, 9'999'999'999, 0x7fff, 0x8000, 0xfffe, 0xffff,
                                                0xff'ffff, 0x7fff'ffff, 0x8000'0000, 0xffff'ffff});
  if (value == -1 || value == -99 || value == -99.9 || value == -999.25) return true;
  if ((value >= 0x7ffffff0 && value <= 0x7ffffff3) || (value >= 0x1p47 && value <= 0x1p47 + 3)) return true;
  const double size = std::abs(value);
  return size >= marks.front() && std::ranges::any_of(marks, [&](double mark) {
           return size == mark || size == mark / 10 || size == mark / 100 || size == mark / 1000;
         });
}

/// A title such as "All values in kW", but not "The 20 MW hall".
std::optional<ReadingUnit> unit_in_title(std::string_view title) {
  std::optional<ReadingUnit> found;
  bool after_number = false;
  while (!title.empty()) {
    const std::string_view word{title.begin(), std::ranges::find_if_not(title, is_letter)};
    const auto unit = after_number ? std::nullopt : find_unit(word);
    if (unit && (word.size() > 1 || word == "W")) {
      if (found && found->symbol != unit->symbol) return std::nullopt;
      found = unit;
    }
    after_number =
        is_digit(title.front()) || (after_number && (title.front() == ' ' || title.front() == '-'));
    title.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return found;
}

/// No load runs at a few milliwatts, and none at tens of gigawatts.
UnitChoice milli_or_mega(const ColumnName& name, std::vector<double> values) {
  constexpr double most_megawatts = 2000;
  constexpr double least_milliwatts = 10'000;
  std::erase_if(values, [](double value) { return !(value > 0); });
  std::ranges::sort(values);
  const double usual = values.empty() ? 0 : values[values.size() / 2];
  UnitChoice choice{*find_unit(usual < most_megawatts ? "MW" : "mW")};
  const std::string doubt = quote(name.text) + " could be in milliwatts or megawatts";
  if (usual >= most_megawatts && usual < least_milliwatts)
    choice.refusal = doubt + "; say which with --unit mW or --unit MW";
  choice.warning =
      fmt::format("{}, and from its size was taken as {}; --unit says otherwise", doubt, choice.unit.symbol);
  return choice;
}

}  // namespace

UnitChoice choose_unit(const ColumnName& name, const std::vector<double>& values, const std::string& preamble,
                       const TraceOptions& options) {
  if (!options.unit.empty()) {
    UnitChoice choice{*find_unit(options.unit)};
    if (name.unit && !name.unit->could_be_milli && name.unit->symbol != choice.unit.symbol) {
      choice.warning = fmt::format("the file says {}, but --unit {} is used wherever a cell has no unit",
                                   name.unit->symbol, choice.unit.symbol);
    }
    return choice;
  }
  if (name.unit) return name.unit->could_be_milli ? milli_or_mega(name, values) : UnitChoice{*name.unit};
  const auto titled = unit_in_title(preamble);
  if (titled && !titled->could_be_milli &&
      (name.meaning == Meaning::unknown || titled->is_energy == (name.meaning == Meaning::energy))) {
    return {*titled,
            fmt::format("the unit, {}, was taken from the lines above the table; --unit says otherwise",
                        titled->symbol)};
  }
  if (name.meaning == Meaning::energy) {
    return {*find_unit("J"),
            {},
            quote(name.text) + " is energy without a unit; give it with --unit, such as --unit kWh"};
  }
  return {*find_unit("W"), "no unit is given, so the readings were taken as watts; --unit says otherwise"};
}

Gauge::Gauge(ReadingUnit unit, char decimal, const std::vector<double>& sample,
             const std::vector<double>& missing)
    : unit_(unit), scale_(scale_of(unit)), decimal_(decimal), missing_(missing) {
  for (const double value : sample) {
    if (std::abs(value * scale_) < PackedSeries::max_value && !looks_like_sentinel(value) &&
        !std::ranges::count(missing_, value))
      widen(value);
  }
}

void Gauge::widen(double value) {
  low_ = std::min(low_, value);
  high_ = std::max(high_, value);
  if (!missing_.empty() || value <= 0) return;
  usual_low_ = std::min(usual_low_, value);
  usual_high_ = std::max(usual_high_, value);
}

/// 65535 is a reading among others like it, and a sentinel far from them.
bool Gauge::is_sentinel(double value) const {
  if (std::ranges::count(missing_, value) > 0 || std::abs(value * scale_) >= PackedSeries::max_value)
    return true;
  if (!looks_like_sentinel(value)) return false;
  if (value < 0) return value < 2 * low_;
  if (low_ > high_) return value >= 0x7ffffff0;
  constexpr double far = 20;
  if (value == 999) return value > far * high_;
  constexpr double least_low_mark = 6553.5;  // a load may well dip to 999.9
  return value > 2 * high_ || (value < low_ / 2 && value >= least_low_mark);
}

Gauge::Outcome Gauge::read_unusual(std::string_view cell, double& value) {
  if (!parse_plain_number(cell, decimal_, value) || !std::isfinite(value)) {
    const auto number = parse_number(cell, decimal_);
    if (!number) {
      if (!is_missing_mark(cell) && !is_letter(cell.front()) && cell.front() != '[' &&
          std::ranges::any_of(cell, is_digit))
        return Outcome::garbled;
      ++oddities_.missing;
      return Outcome::missing;
    }
    value = number->value;
    if (!number->suffix.empty() && number->suffix != unit_.symbol) {
      const auto unit = find_unit(number->suffix);
      if (!unit || unit->is_energy != unit_.is_energy) return Outcome::garbled;
      if (!unit->could_be_milli) value *= unit->scale / unit_.scale;
    }
  }
  if ((value < usual_low_ || value > usual_high_) && is_sentinel(value)) {
    ++oddities_.sentinels;
    oddities_.sentinel = value;
    return Outcome::missing;
  }
  widen(value);
  oddities_.zeros += value == 0 && !unit_.is_energy ? 1 : 0;
  oddities_.negatives += value < 0 ? 1 : 0;
  value *= scale_;
  return Outcome::reading;
}

std::string FreezeWatch::suspicion() const {
  constexpr std::size_t least_run = 30;
  const bool never_moves = longest_ == count_ && 3 * count_ >= least_run;
  const bool moves_otherwise = longest_ >= least_run && count_ > longest_ && 2 * changes_ > count_ - longest_;
  if (!never_moves && !moves_otherwise) return {};
  return fmt::format("stays at {} for {}{}", to_string(Watts{held_}), never_moves ? "all " : "",
                     counted(longest_, "reading"));
}

}  // namespace dimmer::sensors
