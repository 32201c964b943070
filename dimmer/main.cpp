#include "dimmer/commands/all.hpp"

int main(int argc, char** argv) {
  return static_cast<int>(dimmer::cli::run_program(argc, argv, DIMMER_VERSION, dimmer::commands::add_all));
}
