find_package(CLI11 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(prometheus-cpp REQUIRED)

dimmer_room(app dimmer_policies dimmer_sensors dimmer_actuators dimmer_sim
            CLI11::CLI11 SQLite::SQLite3 prometheus-cpp::core)
# The hot loops are in the other rooms; this one is mostly JSON templates, which are slow to optimise.
target_compile_options(dimmer_app PRIVATE $<$<CONFIG:Release>:-O1>)
dimmer_include_parts()

# Each commands/NAME_command.cpp defines dimmer::commands::add_NAME, and add_all calls them.
file(GLOB command_files CONFIGURE_DEPENDS commands/*_command.cpp)
foreach(path IN LISTS command_files)
  string(REGEX REPLACE ".*/(.*)_command\\.cpp" "add_\\1" adder ${path})
  string(APPEND declarations "void ${adder}(cli::Command&);\n")
  string(APPEND calls "  ${adder}(program);\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/all_commands.cpp @ONLY CONTENT [=[
#include "dimmer/commands/all.hpp"
namespace dimmer::commands {
@declarations@
void add_all([[maybe_unused]] cli::Command& program) {
@calls@}
}
]=])
target_sources(dimmer_app PRIVATE ${PROJECT_BINARY_DIR}/generated/all_commands.cpp)

add_executable(dimmer main.cpp)
target_compile_definitions(dimmer PRIVATE DIMMER_VERSION="${PROJECT_VERSION}")
target_link_libraries(dimmer PRIVATE dimmer_app)
