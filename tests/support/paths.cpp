#include "tests/support/paths.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace dimmer::test {

std::string source_path(std::string_view relative) { return DIMMER_SOURCE_DIR "/" + std::string{relative}; }
std::string build_path(std::string_view relative) { return DIMMER_BINARY_DIR "/" + std::string{relative}; }
std::string shared_path(std::string_view relative) {
  return source_path("../shared/") + std::string{relative};
}
bool have_shared_data() { return std::filesystem::is_directory(shared_path("traces")); }

std::string file_content(const std::string& path) {
  const std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot read " + path};
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

TempFolder::TempFolder() : root_(std::filesystem::temp_directory_path() / "dimmer-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw std::runtime_error{"cannot create " + root_};
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TempFolder::path(std::string_view name) const {
  return name.empty() ? root_ : root_ + "/" + std::string{name};
}

std::string TempFolder::write(std::string_view name, std::string_view content) const {
  std::ofstream{path(name), std::ios::binary} << content;
  return path(name);
}

}  // namespace dimmer::test
