#include "policies/allocation/allocator.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "policies/allocation/even_fill.hpp"
#include "policies/allocation/market.hpp"

namespace dimmer::policies {
namespace {

constexpr Watts negligible{1e-9};

/// A digest of everything that an answer depends on. Curves count by their points, not their address.
class Fingerprint {
 public:
  explicit Fingerprint(const AllocationProblem& problem) {
    for (const Watts budget : problem.budgets) mix(budget.si(), 0);
    for (const Claim& claim : problem.claims) {
      mix(claim.gpus, static_cast<std::uint64_t>(claim.priority));
      for (const Watts cap : {claim.full_cap, claim.min_cap, claim.acceptable_cap, claim.max_cap}) {
        mix(cap.si(), claim.draws.size());
      }
      for (const Draw& draw : claim.draws) mix(draw.gpus, draw.device);
      if (claim.curve == nullptr) continue;
      for (const auto& [cap, speed] : claim.curve->points()) mix(cap.si(), std::bit_cast<std::uint64_t>(speed));
    }
  }

  friend bool operator==(Fingerprint, Fingerprint) = default;

 private:
  void mix(double value, std::uint64_t tag) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    digest_ = (digest_ ^ std::bit_cast<std::uint64_t>(value)) * golden_ratio;
    digest_ = (digest_ ^ (digest_ >> 32)) + tag * golden_ratio;
  }

  std::uint64_t digest_ = 1;
};

}  // namespace

class Allocator::Solver {
 public:
  const Allocation& solve(const AllocationProblem& problem) {
    const Fingerprint fingerprint{problem};
    if (fingerprint == solved_) return answer_;
    solved_ = fingerprint;
    claims_ = problem.claims;

    grant_minimums(problem.budgets);
    rank_claims();
    for_each_tier([&](Tier tier) { fill(tier, [&](std::size_t claim) { return acceptable(claim); }); });
    std::swap(quotes_, last_quotes_);
    quotes_.clear();
    for_each_tier([&](Tier tier) { optimise(tier); });
    for_each_tier([&](Tier tier) { hand_out_the_rest(tier); });
    return answer_;
  }

 private:
  using Tier = std::span<const std::size_t>;

  /// A price that a tier paid.
  struct Quote {
    int priority = 0;
    DeviceIndex device = 0;
    double price = 0;
  };

  Watts acceptable(std::size_t claim) const {
    return std::max(claims_[claim].min_cap, std::min(claims_[claim].acceptable_cap, claims_[claim].max_cap));
  }

  void grant_minimums(const std::vector<Watts>& budgets) {
    room_.clear();
    for (const Watts budget : budgets) room_.push_back(budget.si());
    answer_.caps.assign(claims_.size(), 0_W);
    answer_.binding.assign(claims_.size(), std::nullopt);
    for (std::size_t claim = 0; claim < claims_.size(); ++claim) set_cap(claim, claims_[claim].min_cap);
    answer_.unmet.clear();
    for (double& room : room_) {
      answer_.unmet.emplace_back(std::max(0.0, -room));
      room = std::max(0.0, room);
    }
    prices_.assign(budgets.size(), 0);
  }

  void rank_claims() {
    ranked_.resize(claims_.size());
    std::iota(ranked_.begin(), ranked_.end(), 0);
    std::ranges::sort(ranked_, [&](std::size_t a, std::size_t b) {
      return std::pair{claims_[b].priority, a} < std::pair{claims_[a].priority, b};
    });
    requests_.reserve(claims_.size());
  }

  template <class Visit>
  void for_each_tier(Visit visit) {
    for (auto first = ranked_.begin(); first != ranked_.end();) {
      const auto last = std::find_if(first, ranked_.end(), [&](std::size_t claim) {
        return claims_[claim].priority != claims_[*first].priority;
      });
      visit(Tier{first, last});
      first = last;
    }
  }

  void set_cap(std::size_t claim, Watts cap) {
    const double rise = (cap - answer_.caps[claim]).si();
    if (rise == 0) return;
    answer_.caps[claim] = cap;
    for (const Draw& draw : claims_[claim].draws) room_[draw.device] -= draw.gpus * rise;
  }

  /// A claim that a full device has stopped asks for nothing more.
  template <class Goal>
  void request(Tier tier, Goal goal) {
    requests_.clear();
    for (const std::size_t claim : tier) {
      if (answer_.binding[claim]) continue;
      const Watts wanted = goal(claim) - answer_.caps[claim];
      if (wanted > 0_W) requests_.push_back({claim, wanted.si()});
    }
  }

  template <class Goal>
  void fill(Tier tier, Goal goal) {
    request(tier, goal);
    if (requests_.empty()) return;
    const std::span<const Grant> grants = even_fill_.share(claims_, requests_, room_);
    for (std::size_t index = 0; index < grants.size(); ++index) {
      const auto [claim, wanted] = requests_[index];
      const bool met = Watts{wanted - grants[index].watts} < negligible;
      set_cap(claim, met ? goal(claim) : answer_.caps[claim] + Watts{grants[index].watts});
      if (!met) answer_.binding[claim] = grants[index].stopped_by;
    }
  }

  /// The lowest cap from the acceptable one to `ceiling` at which a claim is fastest.
  Watts useful_cap(std::size_t claim, Watts ceiling) const {
    const Claim& terms = claims_[claim];
    if (terms.gpus <= 0 || terms.curve == nullptr || ceiling <= acceptable(claim)) {
      return std::min(ceiling, acceptable(claim));
    }
    return fastest_cap(terms, acceptable(claim), ceiling);
  }

  void optimise(Tier tier) {
    const auto useful = [&](std::size_t claim) { return useful_cap(claim, claims_[claim].max_cap); };
    request(tier, useful);
    if (requests_.size() > 1) trade(claims_[tier.front()].priority);
    fill(tier, useful);
  }

  void trade(int priority) {
    const auto known = std::ranges::equal_range(last_quotes_, priority, std::greater{}, &Quote::priority);
    for (const Quote& quote : known) {
      if (quote.device < prices_.size()) prices_[quote.device] = quote.price;
    }
    const std::span<const double> bought = market_.clear(claims_, answer_.caps, requests_, room_, prices_);
    for (std::size_t index = 0; index < bought.size(); ++index) {
      const std::size_t claim = requests_[index].claim;
      set_cap(claim, std::min(claims_[claim].max_cap, answer_.caps[claim] + Watts{bought[index]}));
    }
    for (const Contest::Row& row : market_.rows()) {
      quotes_.push_back({priority, row.device, std::exchange(prices_[row.device], 0)});
    }
    for (const Quote& quote : known) {
      if (quote.device < prices_.size()) prices_[quote.device] = 0;
    }
  }

  void hand_out_the_rest(Tier tier) {
    fill(tier, [&](std::size_t claim) { return claims_[claim].max_cap; });
  }

  std::optional<Fingerprint> solved_;
  Allocation answer_;
  std::vector<Quote> quotes_;  ///< by falling priority
  std::vector<Quote> last_quotes_;

  std::span<const Claim> claims_;
  std::vector<std::size_t> ranked_;  ///< claims by falling priority
  std::vector<double> room_;         ///< by device: watts not handed out yet
  std::vector<double> prices_;       ///< by device; all 0 between tiers
  std::vector<Request> requests_;
  EvenFill even_fill_;
  Market market_;
};

Allocator::Allocator() : solver_(std::make_unique<Solver>()) {}
Allocator::Allocator(Allocator&&) noexcept = default;
Allocator& Allocator::operator=(Allocator&&) noexcept = default;
Allocator::~Allocator() = default;

void Allocator::solve(const AllocationProblem& problem, Allocation& allocation) {
  allocation = solver_->solve(problem);
}

}  // namespace dimmer::policies
