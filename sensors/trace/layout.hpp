// The part that each column of a table plays.
#pragma once

#include "sensors/trace/device_rows.hpp"
#include "sensors/trace/time_reader.hpp"

namespace dimmer::sensors {

struct Layout {
  std::optional<TimeReader> time;  ///< absent: rows are --interval apart
  std::vector<const Column*> values;
  std::vector<const Column*> device_keys;
  Turns turns;
  /// Where one column holds several quantities: the columns that say which, and in what unit.
  const Column* metric = nullptr;
  const Column* unit = nullptr;
};

/// Throws InputError if the table could be read in two ways. The result points into `columns`.
Layout find_layout(const std::vector<Column>& columns, const TraceOptions& options, Remarks& remarks);

}  // namespace dimmer::sensors
