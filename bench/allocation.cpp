// bench_allocation RACKS MIX SEED [FILE.mps]: times the allocator on a seeded site, and writes the same
// problem for an LP solver. Prints the GPUs, the jobs, the cold and warm times in ms of CPU, and the
// throughput in GPUs.
#include <ctime>
#include <fstream>

#include <fmt/core.h>

#include "bench/allocation/linear_program.hpp"
#include "policies/allocation/allocator.hpp"

namespace dimmer::bench {
namespace {

constexpr int cold_runs = 9;
constexpr int warm_runs = 100;
constexpr double budget_wobble = 0.001;

template <class Work>
double cpu_ms(Work work) {
  const std::clock_t start = std::clock();
  work();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

SiteRecipe recipe_for(std::size_t racks, std::string_view mix, unsigned long seed) {
  return {.racks = racks,
          .seed = static_cast<unsigned>(seed),
          .scattered = mix != "packed",
          .dual_feeds = mix == "dual-feeds",
          .own_curves = mix != "four-curves"};
}

/// In free MPS, which minimises, and gives the objective's constant with its sign turned.
void write_mps(const LinearProgram& program, const std::string& path) {
  std::ofstream file{path};
  file << "NAME allocation\nROWS\n N loss\n";
  for (std::size_t row = 0; row < program.room.size(); ++row) file << fmt::format(" L d{}\n", row);
  file << "COLUMNS\n";
  for (std::size_t index = 0; const LinearProgram::Column& column : program.columns) {
    file << fmt::format(" x{} loss {}\n", index, -column.worth);
    for (const auto& [device, gpus] : column.claim->draws)
      file << fmt::format(" x{} d{} {}\n", index, device, gpus);
    ++index;
  }
  file << fmt::format("RHS\n room loss {}\n", program.constant);
  for (std::size_t row = 0; const double room : program.room)
    file << fmt::format(" room d{} {}\n", row++, room);
  file << "BOUNDS\n";
  for (std::size_t index = 0; const LinearProgram::Column& column : program.columns) {
    file << fmt::format(" UP most x{} {}\n", index++, column.most);
  }
  file << "ENDATA\n";
}

void run(const std::vector<std::string>& arguments) {
  const RandomSite made =
      random_site(recipe_for(std::stoul(arguments[0]), arguments[1], std::stoul(arguments[2])));
  policies::AllocationProblem problem = problem_of(made);
  policies::Allocation allocation;
  std::vector<double> cold(cold_runs);
  for (double& time : cold) time = cpu_ms([&] { policies::Allocator{}.solve(problem, allocation); });
  std::ranges::sort(cold);

  double throughput = 0;
  for (std::size_t index = 0; const policies::Claim& claim : problem.claims) {
    throughput += throughput_of(claim, allocation.caps[index++]);
  }
  if (arguments.size() > 3) write_mps(linear_program_of(problem, 0, allocation.caps), arguments[3]);

  policies::Allocator allocator;
  allocator.solve(problem, allocation);
  const std::vector<Watts> budgets = problem.budgets;
  std::mt19937 random;
  double warm = 0;
  for (int step = 0; step < warm_runs; ++step) {
    wobble(problem, budgets, budget_wobble, random);
    warm += cpu_ms([&] { allocator.solve(problem, allocation); }) / warm_runs;
  }
  fmt::print("{} {} {:.3f} {:.3f} {:.3f}\n", made.site.gpus(), made.jobs.size(), cold[cold_runs / 2], warm,
             throughput);
}

}  // namespace
}  // namespace dimmer::bench

int main(int argc, char** argv) {
  if (argc < 4) {
    fmt::print(stderr,
               "usage: bench_allocation RACKS scattered|four-curves|dual-feeds|packed SEED [FILE.mps]\n");
    return 2;
  }
  dimmer::bench::run({argv + 1, argv + argc});
}
