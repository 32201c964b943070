#pragma once

#include <string>

namespace dimmer::wire {

/// Where a password or token is kept. It is read at each use, so it can be changed without a restart.
struct Secret {
  std::string file;
  std::string variable;  ///< of the environment, if there is no file

  bool is_set() const { return !file.empty() || !variable.empty(); }
  /// Without the line's end. Throws DeviceFault, naming the place and never the content.
  std::string reveal() const;
};

}  // namespace dimmer::wire
