// Candidates are narrowed in three steps: to the best kind (power, else energy, else unexplained numbers); to
// one of each set of variants (mean, instant...) of the same reading; and to a total, if there is one.
// What is left is added up, unless the names suggest that some include others.
#include "sensors/trace/power_choice.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>
#include <fnmatch.h>

#include "model/error.hpp"
#include "sensors/trace/text/characters.hpp"

namespace dimmer::sensors {
namespace {

using Picks = std::vector<const Candidate*>;

constexpr std::string_view filler_words =
    "usage reading value val vals active real current p energy consumed in of";
constexpr std::string_view total_words =
    "total totals tot sum overall aggregate all site facility grid mains gesamt";
/// The first is preferred.
constexpr auto variants = std::to_array<std::string_view>(
    {"instant inst instantaneous last", "raw", "avg average mean", "median filtered smoothed rolling",
     "max maximum peak", "min minimum std stddev"});
/// Each is usually part of the next.
constexpr auto levels = std::to_array<std::string_view>(
    {"core cores uncore memory mem", "gpu cpu dram package pkg socket fan fans", "module board", "psu",
     "node host server system sys chassis bmc ipmi wall", "outlet", "rack", "pdu rpp row", "ups",
     "meter main utility building cluster"});

std::vector<std::string> names_of(const Picks& picks) {
  std::vector<std::string> names;
  for (const Candidate* pick : picks) names.push_back(pick->name.text);
  return names;
}

[[noreturn]] void refuse(const Picks& picks, std::string_view cause) {
  throw InputError{
      fmt::format("{} {}; name those to add up with --column (NAME, a pattern with *, or a number)",
                  listed(names_of(picks)), cause)};
}

std::size_t rank_in(const auto& lists, const ColumnName& name) {
  const auto found = std::ranges::find_if(lists, [&](std::string_view words) { return name.has_any(words); });
  return found == lists.end() ? 0 : static_cast<std::size_t>(found - lists.begin()) + 1;
}

/// The words that say whose power it is. A stem leaves out numbers and letters too: "gpu 3" and "gpu b" share
/// one.
std::string owner_of(const ColumnName& name, bool stem) {
  std::string owner;
  for (const std::string& word : name.words) {
    const bool is_variant =
        std::ranges::any_of(variants, [&](std::string_view words) { return is_among(word, words); });
    if (is_variant || is_among(word, power_words) || is_among(word, filler_words)) continue;
    if (!stem || (!is_digit(word.front()) && word.size() > 1)) owner += word + ' ';
  }
  const std::size_t labels = name.text.find('{');
  return stem || labels == std::string::npos ? owner : owner + name.text.substr(labels);
}

bool share_a_stem(const Picks& picks) {
  const std::string stem = owner_of(picks[0]->name, true);
  const bool one_is_bare =
      std::ranges::any_of(picks, [](const Candidate* pick) { return owner_of(pick->name, false).empty(); });
  return !one_is_bare && std::ranges::all_of(picks, [&](const Candidate* pick) {
    return owner_of(pick->name, true) == stem;
  });
}

Picks best_kind(const std::vector<Candidate>& candidates, const TraceOptions& options) {
  std::array order{Meaning::power, Meaning::energy, Meaning::unknown};
  if (const auto unit = find_unit(options.unit); unit && unit->is_energy) std::swap(order[0], order[1]);
  for (const Meaning meaning : order) {
    Picks picks;
    for (const Candidate& candidate : candidates) {
      const bool usable = !candidate.is_blank || meaning != Meaning::unknown;
      if (candidate.name.meaning == meaning && usable) picks.push_back(&candidate);
    }
    // A bare "load" beside a column in watts is a share or a load average.
    const bool has_units =
        std::ranges::any_of(picks, [](const Candidate* pick) { return pick->name.unit.has_value(); });
    const bool has_power =
        std::ranges::any_of(picks, [](const Candidate* pick) { return pick->name.has_any("power pwr"); });
    std::erase_if(picks, [&](const Candidate* pick) {
      return (has_units || has_power) && !pick->name.unit && pick->name.has_any("load") &&
             !pick->name.has_any("power pwr");
    });
    if (!picks.empty()) return picks;
  }
  return {};
}

Picks without_variants(const Picks& picks) {
  const auto rank = [](const Candidate* pick) {
    return std::pair{pick->is_blank, rank_in(variants, pick->name)};
  };
  const auto is_smi = [](const Candidate* pick) { return pick->name.text.starts_with("power.draw"); };
  const bool from_smi = std::ranges::any_of(picks, is_smi);
  std::map<std::string, const Candidate*> best;
  for (const Candidate* pick : picks) {
    if (from_smi && !is_smi(pick)) continue;
    const auto [entry, is_new] = best.try_emplace(owner_of(pick->name, false), pick);
    const Candidate* const rival = entry->second;
    const bool same_unit =
        pick->name.unit.value_or(ReadingUnit{}).scale == rival->name.unit.value_or(ReadingUnit{}).scale;
    if (!is_new && rank(pick) == rank(rival) && same_unit)
      refuse({rival, pick}, "could be two devices, or two readings of one");
    if (rank(pick) < rank(rival)) entry->second = pick;
  }
  Picks kept;
  for (const auto& [owner, pick] : best) kept.push_back(pick);
  std::ranges::sort(kept);
  return kept;
}

bool is_sum_of_others(const Candidate* total, const Picks& picks) {
  constexpr double tolerance = 0.005;
  const auto watts = [](const Candidate* pick, std::size_t row) {
    return pick->values[row] * pick->name.unit.value_or(ReadingUnit{}).scale;
  };
  std::set<double> agreed;
  for (std::size_t row = 0; row < total->values.size(); ++row) {
    double others = 0;
    for (const Candidate* pick : picks) others += pick == total ? 0 : watts(pick, row);
    if (std::abs(others - watts(total, row)) > tolerance * std::abs(others)) return false;
    if (!std::isnan(others + watts(total, row))) agreed.insert(others);
  }
  return picks.size() > 2 && agreed.size() > 2;
}

const Candidate* find_total(const Picks& picks) {
  Picks named;
  for (const Candidate* pick : picks) {
    const auto is_plain = [](const std::string& word) {
      return is_among(word, total_words) || is_among(word, power_words) || is_among(word, filler_words) ||
             is_among(word, variants[2]);
    };
    if (pick->name.has_any(total_words) && std::ranges::all_of(pick->name.words, is_plain))
      named.push_back(pick);
  }
  if (named.size() > 1) refuse(named, "could each be the total");
  if (named.size() == 1) return named[0];
  if (share_a_stem(picks)) return nullptr;
  const auto sum =
      std::ranges::find_if(picks, [&](const Candidate* pick) { return is_sum_of_others(pick, picks); });
  return sum == picks.end() ? nullptr : *sum;
}

bool may_overlap(const Picks& picks) {
  std::set<std::size_t> seen;
  for (const Candidate* pick : picks) {
    const ColumnName& name = pick->name;
    if (owner_of(name, false).empty() || name.has_any(total_words)) return true;
    if (name.has_any("in out input output ac dc net import export bess battery storage solar pv generator "
                     "baseline before after controlled uncontrolled"))
      return true;
    seen.insert(rank_in(levels, name));
  }
  seen.erase(0);
  return seen.size() > 1;
}

std::vector<std::size_t> match_one(const std::string& wanted, const std::vector<std::string>& names) {
  const std::string lower = lower_case(wanted);
  const auto without_unit = [](const std::string& name) {
    return lower_case(trimmed(std::string_view{name}.substr(0, name.find_first_of("[("))));
  };
  for (int strictness = 0; strictness < 3; ++strictness) {
    std::vector<std::size_t> found;
    for (std::size_t at = 0; at < names.size(); ++at) {
      const bool matches = strictness == 0 ? names[at] == wanted
                           : strictness == 1
                               ? lower_case(names[at]) == lower || without_unit(names[at]) == lower
                               : ::fnmatch(lower.c_str(), lower_case(names[at]).c_str(), 0) == 0;
      if (matches) found.push_back(at);
    }
    if (!found.empty()) return found;
  }
  std::size_t number = 0;
  const bool is_number = std::from_chars(wanted.data(), wanted.data() + wanted.size(), number).ptr ==
                         wanted.data() + wanted.size();
  if (is_number && number >= 1 && number <= names.size()) return {number - 1};
  return {};
}

}  // namespace

std::vector<std::size_t> choose_power(const std::vector<Candidate>& candidates, const TraceOptions& options,
                                      Remarks& remarks) {
  Picks picks = best_kind(candidates, options);
  if (picks.empty()) return {};
  picks = without_variants(picks);
  if (const Candidate* total = picks.size() > 1 ? find_total(picks) : nullptr) picks = {total};
  if (picks.size() > 1 && !share_a_stem(picks)) {
    if (picks[0]->name.meaning == Meaning::unknown && options.unit.empty())
      refuse(picks, "hold numbers, but no name or unit says which are power");
    if (may_overlap(picks)) refuse(picks, "may measure the same load, or one may include another");
    remarks.warnings.push_back(
        fmt::format("{} were added up as separate loads; if one includes another, pick with --column",
                    listed(names_of(picks))));
  }
  std::vector<std::size_t> positions;
  for (const Candidate* pick : picks) positions.push_back(static_cast<std::size_t>(pick - candidates.data()));
  return positions;
}

std::vector<std::size_t> match_names(const std::string& wanted, const std::vector<std::string>& names) {
  std::vector<std::size_t> found = match_one(wanted, names);
  const std::size_t comma = wanted.find(',');
  if (!found.empty() || comma == std::string::npos) return found;
  found = match_one(wanted.substr(0, comma), names);
  if (found.empty()) return {};
  const std::vector<std::size_t> more = match_names(std::string{trimmed(wanted.substr(comma + 1))}, names);
  found.insert(found.end(), more.begin(), more.end());
  return more.empty() ? more : found;
}

}  // namespace dimmer::sensors
