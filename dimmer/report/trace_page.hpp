#pragma once

#include "dimmer/report/page.hpp"
#include "dimmer/traces/trace_input.hpp"
#include "sim/rules/judge.hpp"

namespace dimmer::report {

/// The report of `check`.
Page trace_page(const traces::TraceInput& input, const std::vector<sim::RuleResult>& results);

/// What the trace holds, how it was read, and what was doubtful in it.
Section input_section(const traces::TraceInput& input);

/// Says at the top what nobody should miss: that the trace was scaled, or gave warnings.
void add_caveats(Page& page, const traces::TraceInput& input);

/// The trace's files without their folders, which are no business of whoever gets the report.
std::string title_of(const traces::TraceInput& input);

}  // namespace dimmer::report
