#include <memory>

#include "dimmer/api/service.hpp"
#include "dimmer/cli/command.hpp"

namespace dimmer::commands {

void add_serve(cli::Command& program) {
  const auto options = std::make_shared<api::ServiceOptions>();
  cli::Command& command = program.subcommand("serve", "Run the facility daemon and its HTTP API");
  command.option({"--site", "FILE", "the site file; SIGHUP reads it again"}, options->site);
  command.option({"--state", "DIR", "the folder for the database and admin.token"}, options->state);
  command.option(
      {"--listen", "ADDRESS:PORT", std::string{"default "} + api::default_address + "; port 0 takes any"},
      options->listen);
  command.option({"--tls-cert", "FILE", "a PEM certificate chain, to serve HTTPS"}, options->tls_certificate);
  command.option({"--tls-key", "FILE", "its PEM private key"}, options->tls_key);
  command.option({"--policy", "NAME", "a baseline in place of dimmer, to compare against an outside plant"},
                 options->policy);
  command.flag("--allow-plaintext", options->allow_plaintext, "listen beyond loopback without TLS");
  command.flag("--lockstep", options->lockstep, "let each POST /v1/telemetry set the clock and run one step");
  command.flag("--demo", options->demo, "control a built-in simulated hall; needs no files");
  command.footer("Examples:\n  dimmer serve --demo\n  dimmer serve --site site.json --state /var/lib/dimmer");
  command.action([options] {
    api::run_service(*options);
    return cli::Exit::done;
  });
}

}  // namespace dimmer::commands
