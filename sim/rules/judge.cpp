#include "sim/rules/judge.hpp"

#include "sim/rules/rule_judge.hpp"

namespace dimmer::sim {

GridJudge::GridJudge(const std::vector<GridRule>& rules, Seconds step, std::optional<Sampling> input) {
  const Feed feed{step, input.value_or(Sampling{})};
  for (const GridRule& rule : rules) {
    judges_.push_back(std::visit([&](const auto& form) { return make_judge(rule, form, feed); }, rule.form));
  }
}

GridJudge::GridJudge(GridJudge&&) noexcept = default;
GridJudge& GridJudge::operator=(GridJudge&&) noexcept = default;
GridJudge::~GridJudge() = default;

void GridJudge::add(Time time, Watts power) {
  for (const auto& judge : judges_) judge->add(time, power);
}

void GridJudge::cross_gap(Seconds length) {
  for (const auto& judge : judges_) judge->cross_gap(length);
}

std::vector<RuleResult> GridJudge::results() const {
  std::vector<RuleResult> all;
  for (const auto& judge : judges_) all.push_back(judge->result());
  return all;
}

std::vector<RuleResult> judge_trace(const std::vector<GridRule>& rules, const Trace& trace) {
  if (rules.empty()) return {};
  GridJudge judge{rules, trace.sampling().step};
  for (const auto [time, power] : trace) judge.add(time, power);
  return judge.results();
}

}  // namespace dimmer::sim
