cmake_minimum_required(VERSION 3.22)
project(dimmer VERSION 0.1.0 DESCRIPTION "Power management for AI clusters" LANGUAGES CXX)

option(DIMMER_WERROR "Treat compiler warnings as errors" OFF)
option(DIMMER_TESTS "Define the tests and benchmarks" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Rooms)
include(Embed)

add_subdirectory(model)
add_subdirectory(wire)
add_subdirectory(policies)
add_subdirectory(sensors)
add_subdirectory(actuators)
add_subdirectory(sim)
add_subdirectory(dimmer)

if(DIMMER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
