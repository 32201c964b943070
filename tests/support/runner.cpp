#define CATCH_CONFIG_RUNNER
#include <cstdio>
#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (argc == 2 && std::string_view{argv[1]} == "[shared]" && !dimmer::test::have_shared_data()) {
    std::puts("skipped: these tests read ../shared, which is absent");
    return skipped;
  }
  setenv("RC_PARAMS", "seed=1", /*overwrite=*/0);
  return Catch::Session().run(argc, argv) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
