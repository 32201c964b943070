// Programs that a test starts, without a shell.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/units.hpp"
#include "tests/support/paths.hpp"

namespace dimmer::test {

struct Outcome {
  int status = 0;  ///< the exit status, or 128 plus the signal that ended it
  std::string out;
  std::string err;
};

/// A running program. It is killed when this object goes, or if the test program dies.
class Process {
 public:
  /// `environment` holds NAME=VALUE entries to add.
  explicit Process(const std::vector<std::string>& arguments, const std::string& input = {},
                   const std::vector<std::string>& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return id_; }
  void signal(int number) const;
  Outcome wait();

  /// What it has written so far.
  std::string out() const { return file_content(streams_.path("out")); }
  std::string err() const { return file_content(streams_.path("err")); }

 private:
  TempFolder streams_;
  int id_ = 0;
};

/// Runs the built `dimmer` to its end.
Outcome run_dimmer(std::vector<std::string> arguments, const std::string& input = {});

/// Polls until `condition` holds; false if it never does. The deadline is only a guard against hanging.
bool eventually(const std::function<bool()>& condition, Seconds deadline = 60_s);

}  // namespace dimmer::test
