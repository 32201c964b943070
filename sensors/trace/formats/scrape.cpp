// Prometheus's text format: `name{label="value"} 123.4 [milliseconds]`.
#include "sensors/trace/formats/record_table.hpp"
#include "sensors/trace/text/characters.hpp"

namespace dimmer::sensors {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view take_name(std::string_view& text) {
  const auto end = std::ranges::find_if_not(
      text, [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; });
  const std::string_view name{text.begin(), end};
  text.remove_prefix(name.size());
  return name;
}

/// From just after the opening brace to just after the closing one.
bool take_labels(std::string_view& text, MetricSeries& series) {
  while (!(text = trimmed(text)).starts_with('}')) {
    const std::string label{take_name(text)};
    if (!text.starts_with("=\"")) return false;
    std::size_t end = 2;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size()) return false;
    series.labels[label] = text.substr(2, end - 2);
    text.remove_prefix(end + (text.substr(end + 1).starts_with(',') ? 2 : 1));
  }
  text.remove_prefix(1);
  return true;
}

Record read_line(std::string_view text) {
  MetricSeries series{std::string{take_name(text)}};
  if (text.starts_with('{')) {
    text.remove_prefix(1);
    if (!take_labels(text, series)) return {.broken = true};
  }
  text = trimmed(text.substr(0, text.find('#')));
  if (series.name.empty() || text.empty()) return {.broken = true};
  Record record = series.record();
  const std::size_t blank = text.find(' ');
  record.fields.emplace_back("value", text.substr(0, blank));
  if (blank != npos) record.fields.emplace_back("timestamp", trimmed(text.substr(blank)));
  return record;
}

}  // namespace

bool is_scrape(std::string_view head) {
  const std::string_view start = head.substr(0, 4096);
  if (start.starts_with("# HELP ") || start.starts_with("# TYPE ") || start.find("\n# TYPE ") != npos)
    return true;
  return !take_name(head).empty() && head.starts_with('{') &&
         !read_line(start.substr(0, start.find('\n'))).broken;
}

std::unique_ptr<Table> open_scrape(TextSource source) {
  const auto lines = std::make_shared<TextSource>(std::move(source));
  return make_record_table("a Prometheus scrape", "line", [lines](Record& record) {
    for (std::string_view line; lines->next_line(line);) {
      const std::string_view text = trimmed(line);
      if (text.empty() || text.starts_with('#')) continue;
      record = read_line(text);
      record.number = lines->line_number();
      return true;
    }
    return false;
  });
}

}  // namespace dimmer::sensors
