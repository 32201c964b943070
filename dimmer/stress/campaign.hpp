// Many cases, and what came of them.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "dimmer/compare/parallel.hpp"
#include "dimmer/stress/checker.hpp"

namespace dimmer::stress {

struct FailedSeed {
  std::uint64_t seed = 0;
  Failure failure;
  std::vector<Fault> needs;  ///< the faults without which it passes
};

struct Campaign {
  std::string policy;
  compare::Batch batch;
  std::vector<FailedSeed> failures;  ///< by seed
  long faults = 0;
  long unavoidable_trips = 0;
  long recoveries_judged = 0;
};

/// Throws InputError if there is no such policy.
PolicyMaker maker_of(const std::string& policy);

/// The outcome doesn't depend on the number of threads.
Campaign run_campaign(const std::string& policy, const compare::Batch& batch);

std::string campaign_text(const Campaign& campaign);
nlohmann::ordered_json campaign_json(const Campaign& campaign);

}  // namespace dimmer::stress
