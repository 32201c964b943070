#include <filesystem>

#include "tests/fuzz/targets.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/paths.hpp"

using namespace dimmer;

TEST_CASE("every kept input passes its fuzz target") {
  for (const fuzz::Target& target : fuzz::targets) {
    const std::string folder = test::source_path("tests/fuzz/corpus/") + std::string{target.name};
    CHECK_FALSE(std::filesystem::is_empty(folder));
    for (const auto& file : std::filesystem::directory_iterator{folder}) {
      INFO(file.path());
      CHECK_NOTHROW(target.run(test::file_content(file.path())));
    }
  }
}
