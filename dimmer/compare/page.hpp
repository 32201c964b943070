#pragma once

#include "dimmer/compare/comparison.hpp"
#include "dimmer/report/page.hpp"

namespace dimmer::compare {

report::Page comparison_page(const Comparison& comparison);

}  // namespace dimmer::compare
