find_package(Boost 1.81 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(modbus REQUIRED IMPORTED_TARGET GLOBAL libmodbus)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
pkg_check_modules(nats REQUIRED IMPORTED_TARGET GLOBAL libnats)

dimmer_room(wire dimmer_model Boost::headers OpenSSL::SSL nlohmann_json::nlohmann_json spdlog::spdlog
            PkgConfig::modbus PkgConfig::nats PkgConfig::systemd Threads::Threads ${CMAKE_DL_LIBS})
# Input and output set the pace here, and Beast compiles much faster without the optimiser's last passes.
target_compile_options(dimmer_wire PRIVATE $<$<CONFIG:Release>:-O1>)
