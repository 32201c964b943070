// Small tests on text that don't depend on the locale.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace dimmer::sensors {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_upper(c) || is_lower(c); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Without blanks at either end, nor the no-break spaces and BOMs that pasting and joining files leave.
inline std::string_view trimmed(std::string_view text) {
  if (text.empty() ||
      (static_cast<signed char>(text.front()) > ' ' && static_cast<signed char>(text.back()) > ' ')) {
    return text;
  }
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    for (const std::string_view blank : {"\u00a0", "\u202f", "\u200b", "\ufeff"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

/// Whether `word` is one of `words`, which are separated by single spaces.
constexpr bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

}  // namespace dimmer::sensors
