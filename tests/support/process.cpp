#include "tests/support/process.hpp"

#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace dimmer::test {
namespace {

void append(std::vector<char*>& list, const std::vector<std::string>& words) {
  for (const std::string& word : words) list.push_back(const_cast<char*>(word.c_str()));
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments, const std::string& input,
                 const std::vector<std::string>& environment) {
  const std::string in_path = streams_.write("in", input);
  const std::string out_path = streams_.write("out", "");
  const std::string err_path = streams_.write("err", "");
  std::vector<char*> argv;
  append(argv, arguments);
  argv.push_back(nullptr);
  std::vector<char*> envp;
  append(envp, environment);
  for (char** entry = environ; *entry != nullptr; ++entry) envp.push_back(*entry);
  envp.push_back(nullptr);

  id_ = fork();
  if (id_ < 0) throw std::runtime_error{"cannot start " + arguments.front()};
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open(in_path.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out_path.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  dup2(open(err_path.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);  // or the child would keep the test's sockets open
  execvpe(argv.front(), argv.data(), envp.data());
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  if (id_ > 0) waitpid(id_, nullptr, 0);
}

void Process::signal(int number) const {
  if (id_ > 0) kill(id_, number);
}

Outcome Process::wait() {
  int status = 0;
  if (id_ <= 0 || waitpid(id_, &status, 0) < 0) throw std::runtime_error{"no process to wait for"};
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(), err()};
}

Outcome run_dimmer(std::vector<std::string> arguments, const std::string& input) {
  arguments.insert(arguments.begin(), build_path("bin/dimmer"));
  return Process{arguments, input}.wait();
}

bool eventually(const std::function<bool()>& condition, Seconds deadline) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>{deadline.si()};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
  return true;
}

}  // namespace dimmer::test
