// libFuzzer's entry points. The variable DIMMER_FUZZ names the target.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/targets.hpp"

namespace {

using dimmer::fuzz::Target;
using dimmer::fuzz::targets;

const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const char* const name = std::getenv("DIMMER_FUZZ");
  chosen = std::ranges::find(targets, name != nullptr ? name : "", &Target::name);
  if (chosen != targets.end()) return 0;
  std::fputs("DIMMER_FUZZ must name a folder of tests/fuzz/corpus\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
