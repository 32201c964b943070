#pragma once

#include "model/snapshot.hpp"

namespace dimmer::equipment {

/// Tells when a store's power has the wrong sign: its charge rises while it is said to discharge, or falls
/// while it is said to charge. The verdict stands until the site file is read again.
class SignCheck {
 public:
  explicit SignCheck(Joules capacity) : capacity_(capacity) {}

  void observe(Sample<Watts> power, double soc);
  bool is_reversed() const { return contradictions_ >= enough_contradictions; }

 private:
  /// In a row, since a battery may recalibrate its charge once.
  static constexpr int enough_contradictions = 2;

  Joules capacity_;
  Time last_ = Time::long_ago();
  double first_soc_ = 0;
  Joules net_;    ///< delivered since `first_soc_`
  Joules gross_;  ///< moved either way
  int contradictions_ = 0;
};

}  // namespace dimmer::equipment
