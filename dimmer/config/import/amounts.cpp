#include "dimmer/config/import/amounts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dimmer/config/import/columns.hpp"
#include "model/error.hpp"

namespace dimmer::config {
namespace {

constexpr std::size_t none = std::string_view::npos;

struct Amount {
  std::string number;     ///< digits, points and commas
  std::string_view rest;  ///< an exponent, a unit, or both
};

Amount split(std::string_view cell) {
  Amount amount{.rest = cell};
  for (std::size_t before = none; amount.rest.size() != before;) {
    before = amount.rest.size();
    const std::string_view run = amount.rest.substr(0, amount.rest.find_first_not_of("0123456789.,+-"));
    amount.number += run;
    amount.rest.remove_prefix(run.size());
    for (const std::string_view spacer : {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}) {
      if (amount.rest.starts_with(spacer)) amount.rest.remove_prefix(spacer.size());
    }
  }
  return amount;
}

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// Whether each `mark` in `number` stands before a group of three digits, as thousands do.
bool could_group_thousands(std::string_view number, char mark) {
  const std::size_t first = number.find(mark);
  if (first == none) return true;
  if (first == 0 || first > 3 || number.starts_with('0')) return false;
  const std::string_view groups =
      number.substr(0, number.find(other_mark(mark))).substr(std::min(first, number.find(other_mark(mark))));
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if ((groups[at] == mark) != (at % 4 == 0)) return false;
  }
  return !groups.empty() && groups.size() % 4 == 0;
}

}  // namespace

std::optional<char> decimal_mark_shown(std::string_view cell) {
  const std::string number = split(cell).number;
  const std::size_t last = number.find_last_of(".,");
  if (last == none) return std::nullopt;
  const char mark = number[last];
  if (std::ranges::count(number, mark) > 1) return other_mark(mark);
  return could_group_thousands(number, mark) ? std::nullopt : std::optional{mark};
}

std::string plain_amount(std::string_view cell, std::optional<char> decimal_mark, std::string_view unit) {
  auto [number, rest] = split(cell);
  if (number.empty()) throw InputError{quote(cell) + " is not a number"};
  if (const std::optional<char> shown = decimal_mark_shown(cell)) decimal_mark = shown;
  if (!decimal_mark && number.find_first_of(".,") != none) {
    throw InputError{quote(cell) +
                     " could have decimals or thousands; say --decimal point or --decimal comma"};
  }
  const char thousands = other_mark(decimal_mark.value_or('.'));
  if (!could_group_thousands(number, thousands)) throw InputError{quote(cell) + " is not a number"};
  std::erase(number, thousands);
  std::ranges::replace(number, ',', '.');
  if (rest.starts_with('e') || rest.starts_with('E')) {
    const Amount exponent = split(rest.substr(1));
    number += "e" + exponent.number;
    rest = exponent.rest;
  }
  if (!rest.empty()) unit = rest;
  if (unit.empty()) {
    throw InputError{quote(cell) +
                     R"x( has no unit; put it in the heading, like "Limit (kW)", or say --unit kW)x"};
  }
  const std::string word = bare_word(unit);
  if (word.ends_with("va") || word == "a" || word == "amps") {
    throw InputError{
        fmt::format("{} is not a real power; convert it to kW with the power factor and voltage that apply",
                    quote(unit))};
  }
  return fmt::format("{} {}", number, word == "watts" ? "W" : unit);
}

}  // namespace dimmer::config
