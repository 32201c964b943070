#include "policies/catalogue.hpp"

#include <array>

#include "model/error.hpp"
#include "policies/baselines/baselines.hpp"

namespace dimmer::policies {
namespace {

struct Entry {
  std::string_view name;
  std::unique_ptr<Policy> (*make)(const Site&);
};

constexpr std::array catalogue{
    Entry{"dimmer", make_controller},       Entry{"none", make_uncapped},
    Entry{"static", make_static_cap},       Entry{"hard-stop", make_hard_stop},
    Entry{"three-band", make_three_band},   Entry{"stepwise", make_stepwise},
    Entry{"fixed-floor", make_fixed_floor},
};

}  // namespace

const std::vector<std::string>& policy_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Entry& entry : catalogue) all.emplace_back(entry.name);
    return all;
  }();
  return names;
}

std::unique_ptr<Policy> make_policy(std::string_view name, const Site& site) {
  std::string known;
  for (const Entry& entry : catalogue) {
    if (entry.name == name) return entry.make(site);
    known.append(known.empty() ? "" : ", ").append(entry.name);
  }
  throw InputError{"unknown policy " + quote(name) + " (the policies are " + known + ")" +
                   suggestion(name, policy_names())};
}

}  // namespace dimmer::policies
