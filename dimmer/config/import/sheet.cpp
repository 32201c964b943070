#include "dimmer/config/import/sheet.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "dimmer/config/import/columns.hpp"
#include "dimmer/json/text_file.hpp"
#include "model/error.hpp"

namespace dimmer::config {
namespace {

constexpr std::size_t max_bytes = std::size_t{32} << 20U;
constexpr std::size_t max_columns = 1024;
constexpr std::size_t max_rows = 700'000;
constexpr std::size_t max_title_rows = 100;

std::string trimmed(std::string_view cell) {
  for (std::size_t before = 0; cell.size() != before;) {
    before = cell.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\uFEFF"}) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return std::string{cell};
}

/// RFC 4180, with any delimiter and any line end.
class RowReader {
 public:
  RowReader(std::string_view text, char delimiter, std::string name)
      : rest_(text), ends_{delimiter, '\r', '\n'}, name_(std::move(name)) {}

  /// The next row that is not blank.
  std::optional<SheetRow> next() {
    while (!rest_.empty()) {
      const std::size_t line = line_;
      std::vector<std::string> cells{take_cell()};
      while (take(ends_[0])) {
        if (cells.size() == max_columns) fail(fmt::format("more than the limit of {} columns", max_columns));
        cells.push_back(take_cell());
      }
      take('\r');
      take('\n');
      ++line_;
      if (std::ranges::count(cells, "") != std::ssize(cells))
        return SheetRow{fmt::format("{}:{}", name_, line), std::move(cells)};
    }
    return std::nullopt;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError{fmt::format("{}:{}: {}", name_, line_, cause)};
  }

 private:
  bool take(char c) {
    const bool found = rest_.starts_with(c);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string take_cell() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    std::string cell;
    while (take('"')) {
      cell += take_until("\"");
      if (!take('"')) fail("a quote is never closed");
      if (rest_.starts_with('"')) cell += '"';
    }
    line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
    cell += take_until(ends_);
    return trimmed(cell);
  }

  std::string_view rest_;
  std::string ends_;  ///< of a cell, the delimiter first
  std::string name_;
  std::size_t line_ = 1;
};

std::optional<SheetRow> find_header(RowReader& reader) {
  for (std::size_t passed = 0; passed < max_title_rows; ++passed) {
    std::optional<SheetRow> row = reader.next();
    if (!row || read_header(row->cells, row->place)) return row;
  }
  return std::nullopt;
}

}  // namespace

Sheet read_sheet(const std::string& path) {
  const std::string name = json::shown_name(path);
  std::string text = json::read_bytes(path, max_bytes);
  if (text.size() > max_bytes)
    throw InputError{fmt::format("{}: larger than the limit of {} MiB", name, max_bytes >> 20U)};
  if (!json::convert_to_utf8(text) || text.find('\0') != std::string::npos) {
    throw InputError{name + ": this is not text that we can read; save the sheet as CSV UTF-8"};
  }
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    RowReader reader{text, delimiter, name};
    Sheet sheet{.delimiter = delimiter};
    for (std::optional<SheetRow> row = find_header(reader); row; row = reader.next()) {
      if (sheet.rows.size() == max_rows) reader.fail(fmt::format("more than the limit of {} rows", max_rows));
      sheet.rows.push_back(std::move(*row));
    }
    if (sheet.rows.size() == 1) throw InputError{name + ": no row follows the header"};
    if (!sheet.rows.empty()) return sheet;
  }
  throw InputError{
      name + ": no header was found; the columns need headings like: Name, Parent, Limit (kW), Platform"};
}

}  // namespace dimmer::config
