// Where tests find things, and a place for them to write.
#pragma once

#include <string>
#include <string_view>

namespace dimmer::test {

std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);

/// A path under ../shared. Tag the tests that use one with [shared], so that they are skipped without it.
std::string shared_path(std::string_view relative);
bool have_shared_data();

std::string file_content(const std::string& path);

/// A new folder that is removed with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  std::string path(std::string_view name = {}) const;
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string root_;
};

}  // namespace dimmer::test
