#include "sim/rules/judge.hpp"

#include <array>

#include "sim/rules/rule_judge.hpp"

namespace dimmer::sim {

namespace {

using Judges = std::vector<std::unique_ptr<RuleJudge>>;

Judges make_judges(const std::vector<GridRule>& rules, Feed feed) {
  Judges judges;
  for (const GridRule& rule : rules) {
    judges.push_back(std::visit([&](const auto& form) { return make_judge(rule, form, feed); }, rule.form));
  }
  return judges;
}

std::vector<RuleResult> results_of(const Judges& judges) {
  std::vector<RuleResult> results;
  for (const auto& judge : judges) results.push_back(judge->result());
  return results;
}

}  // namespace

GridJudge::GridJudge(const std::vector<GridRule>& rules, Seconds step, std::optional<Sampling> input)
    : judges_(make_judges(rules, {step, input.value_or(Sampling{})})) {}

GridJudge::GridJudge(GridJudge&&) noexcept = default;
GridJudge& GridJudge::operator=(GridJudge&&) noexcept = default;
GridJudge::~GridJudge() = default;

void GridJudge::add(Time time, Watts power) {
  const Trace::Sample sample{time, power};
  for (const auto& judge : judges_) judge->add({&sample, 1});
}

void GridJudge::cross_gap(Seconds length) {
  for (const auto& judge : judges_) judge->cross_gap(length);
}

std::vector<RuleResult> GridJudge::results() const { return results_of(judges_); }

std::vector<RuleResult> judge_trace(const std::vector<GridRule>& rules, const Trace& trace) {
  if (rules.empty()) return {};
  const Judges judges = make_judges(rules, {.step = trace.sampling().step});
  std::array<Trace::Sample, 2048> batch;
  for (auto at = trace.begin(); at != trace.end();) {
    std::size_t count = 0;
    for (; count < batch.size() && at != trace.end(); ++at) batch[count++] = *at;
    for (const auto& judge : judges) judge->add(std::span{batch}.first(count));
  }
  return results_of(judges);
}

}  // namespace dimmer::sim
