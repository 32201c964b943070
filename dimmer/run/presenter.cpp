#include "dimmer/run/presenter.hpp"

#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "dimmer/json/output.hpp"
#include "dimmer/run/plot.hpp"
#include "dimmer/run/progress.hpp"
#include "dimmer/run/series.hpp"
#include "dimmer/run/summary.hpp"
#include "model/error.hpp"
#include "policies/catalogue.hpp"

namespace dimmer::run {
namespace {

Results run_with_progress(const scenario::Scenario& scenario, RunOptions options) {
  RunProgress progress{"policy " + options.policy,
                       scenario.replayed ? scenario.replayed->work : scenario.duration};
  options.observers.push_back(&progress);
  return run_scenario(scenario, options);
}

/// Adds the uncontrolled twin, unless that is the run itself.
std::string summary_text(const scenario::Scenario& scenario, const Results& results,
                         const PowerOutline& outline) {
  std::vector<Results> runs{results};
  std::vector<PlotPanel> panels{{"Grid power, " + results.policy, &outline}};
  PowerOutline uncontrolled{scenario.site};
  if (results.policy == "none") {
    panels.front().title = "Grid power, uncontrolled";
  } else {
    runs.insert(runs.begin(), run_with_progress(scenario, {.policy = "none", .observers = {&uncontrolled}}));
    panels.insert(panels.begin(), {"Grid power, uncontrolled", &uncontrolled});
  }
  return comparison_text(runs) + '\n' + plot_text(panels) + details_text(results);
}

}  // namespace

void add_run_flags(cli::Command& command, RunFlags& flags) {
  std::string names;
  for (const std::string& name : policies::policy_names()) names += (names.empty() ? "" : ", ") + name;
  command.option({"--policy", "P", "One of " + names + " (default: dimmer)"}, flags.policy);
  command.option({"--series", "F.csv", "Write the true power at every step of the plant"}, flags.series);
  command.flag("--json", flags.json, "Print one JSON object");
}

void protect_inputs(const RunFlags& flags, const std::vector<std::string>& inputs) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (flags.series && std::filesystem::equivalent(*flags.series, input, error)) {
      throw InputError{
          fmt::format("--series: {} is an input of this run; choose another name", quote(*flags.series))};
    }
  }
}

cli::Exit run_and_print(const scenario::Scenario& scenario, const RunFlags& flags, const std::string& heading,
                        const nlohmann::ordered_json& extra) {
  policies::make_policy(flags.policy, scenario.site);  // a wrong name must not cost the user an old series
  RunOptions options{.policy = flags.policy};
  std::optional<SeriesWriter> series;
  if (flags.series) options.observers.push_back(&series.emplace(*flags.series));
  PowerOutline outline{scenario.site};
  if (!flags.json) options.observers.push_back(&outline);

  const Results results = run_with_progress(scenario, options);
  if (series) series->flush();
  if (flags.json) {
    nlohmann::ordered_json answer = results_json(results);
    answer.update(extra);
    json::print(answer);
  } else {
    fmt::print("{}\n{}", heading, summary_text(scenario, results, outline));
  }
  return exit_status(results);
}

}  // namespace dimmer::run
