#include "dimmer/api/service.hpp"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <filesystem>

#include <fmt/core.h>
#include <sys/resource.h>

#include "dimmer/api/router.hpp"
#include "dimmer/config/site_file.hpp"
#include "dimmer/daemon/demo.hpp"
#include "dimmer/daemon/log.hpp"
#include "dimmer/web/files.hpp"
#include "wire/systemd.hpp"

namespace dimmer::api {
namespace {

/// Enough that a few large bodies being parsed leave a thread for everyone else.
constexpr unsigned server_threads = 4;
constexpr rlim_t max_connections = 16'384;

/// Blocked before any thread starts, so that only `sigtimedwait` takes them.
sigset_t take_over_signals() {
  // A closed pipe and a file size limit are then errors that can be handled.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Clients may take a quarter of the descriptors, and as many again while being refused. The rest are the
/// drivers' and the database's.
std::size_t affordable_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min(max_connections, files.rlim_cur / 4);
}

wire::http::Listener listener_for(const ServiceOptions& options) {
  const std::string& text = options.listen;
  const std::size_t colon = text.rfind(':');
  const char* const last = text.data() + text.size();
  wire::http::Listener listener{.address = text.substr(0, colon)};
  const auto port = std::from_chars(text.data() + (colon + 1), last, listener.port);
  if (colon == std::string::npos || colon == 0 || port.ec != std::errc{} || port.ptr != last) {
    throw InputError{
        fmt::format("--listen: {} is not an address and a port, like {}", quote(text), default_address)};
  }
  std::erase_if(listener.address, [](char c) { return c == '[' || c == ']'; });
  if (options.tls_certificate.has_value() != options.tls_key.has_value()) {
    throw InputError{"--tls-cert and --tls-key go together"};
  }
  if (options.tls_key) listener.tls = {*options.tls_certificate, *options.tls_key};
  if (!listener.tls && !options.allow_plaintext && !wire::http::is_loopback(listener.address)) {
    throw InputError{
        fmt::format("--listen: {} is not a loopback address, so tokens would cross the network in the "
                    "clear; give --tls-cert and --tls-key, or else --allow-plaintext",
                    quote(listener.address))};
  }
  listener.limits.connections = affordable_connections();
  return listener;
}

void check(const ServiceOptions& options) {
  if (options.demo && options.lockstep)
    throw InputError{"--demo has its own plant, so it cannot run in --lockstep"};
  if (options.demo && options.site) throw InputError{"--demo has its own site; leave out --site"};
  if (!options.demo && !options.site) throw InputError{"--site is required; or try: dimmer serve --demo"};
  if (!options.demo && !options.state)
    throw InputError{"--state is required: the folder for the daemon's state"};
}

/// The demo's state folder, unless one is named.
class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr)
      throw InputError{path_ + ": cannot create it; name a folder with --state"};
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "dimmer-demo-XXXXXX";
};

void introduce_demo(const std::string& url, const std::string& token_file) {
  fmt::print(
      "A simulated hall is running, with jobs coming and going. Ctrl-C ends it.\n\n"
      "  {0}/#token={2}\n\n"
      "  export DIMMER_URL={0} DIMMER_TOKEN_FILE={1}\n"
      "  dimmer ctl status\n"
      "  dimmer ctl jobs\n"
      "  dimmer ctl limit set drill 11MW --for 2min\n",
      url, token_file, store::read_token_file(token_file));
  std::fflush(stdout);
}

void serve_until_stopped(daemon::Daemon& daemon, const sigset_t& signals) {
  constexpr timespec watch_every{.tv_nsec = 500'000'000};
  wire::systemd::say_ready();
  for (int signal = 0; signal != SIGINT && signal != SIGTERM;) {
    if (signal == SIGHUP) daemon.reload();
    if (daemon.keeps_time()) wire::systemd::say_alive();
    signal = sigtimedwait(&signals, nullptr, &watch_every);
  }
  wire::systemd::say_stopping();
}

}  // namespace

void run_service(const ServiceOptions& options) {
  check(options);
  wire::http::Listener listener = listener_for(options);
  const sigset_t signals = take_over_signals();
  daemon::log_in_background();

  std::optional<ScratchFolder> scratch;
  const std::string folder = options.state ? *options.state : scratch.emplace().path();
  const auto source = [&] {
    return daemon::prepare_site(options.demo ? daemon::demo_site() : config::load_site_file(*options.site),
                                options.site.value_or(""), options.policy);
  };
  daemon::Daemon daemon{source, folder, options.lockstep};
  std::optional<daemon::Demo> demo;
  if (options.demo) demo.emplace(daemon);

  wire::http::Server server{server_threads};
  serve_api(listener, daemon, web::files());
  const std::string url =
      fmt::format("{}://{}:{}", listener.tls ? "https" : "http",
                  options.listen.substr(0, options.listen.rfind(':')), server.listen(listener));
  const auto setup = daemon.setup();
  daemon::log_info(fmt::format("listening on {} for {} GPUs, in {} mode{}", url, setup->site.gpus(),
                               setup->shadow ? "shadow" : "live",
                               options.lockstep ? " and in lockstep" : ""));
  if (options.demo) introduce_demo(url, daemon.folder().admin_token_path());

  serve_until_stopped(daemon, signals);
  daemon::log_info("stopping; the last commands stay in force until they expire");
}

}  // namespace dimmer::api
