#pragma once

#include "policies/baselines/site_view.hpp"

namespace dimmer::policies {

/// The highest single cap, in whole watts, that is within every limit with every GPU at it and all else at
/// its nameplate. A platform that does not take that cap counts at the nearest that it does.
class SafeCap {
 public:
  Watts update(const SiteView& view, Seconds notice);

 private:
  void count_racks(const SiteView& view);
  bool is_safe(const SiteView& view, Watts cap) const;

  std::vector<std::vector<double>> racks_;  ///< by platform, then by device
  std::vector<Watts> limits_;               ///< those that `cap_` was found for
  Watts cap_;
};

}  // namespace dimmer::policies
