// The fuzz targets. Each takes any bytes, swallows its parser's documented refusal, and throws if a property
// fails. libFuzzer and the replay of the corpus call the same functions.
#pragma once

#include <array>
#include <string_view>

namespace dimmer::fuzz {

void quantity(std::string_view input);
void hostlist(std::string_view input);
void trace(std::string_view input);
void site(std::string_view input);
void jobs(std::string_view input);
void scenario(std::string_view input);
void sheet(std::string_view input);
void telemetry(std::string_view input);
void api(std::string_view input);
void http_device(std::string_view input);
void modbus_device(std::string_view input);
void agent(std::string_view input);
void bus(std::string_view input);

struct Target {
  std::string_view name;  ///< also that of its folder in corpus/
  void (*run)(std::string_view input);
};

inline constexpr auto targets = std::to_array<Target>({{"quantity", quantity},
                                                       {"hostlist", hostlist},
                                                       {"trace", trace},
                                                       {"site", site},
                                                       {"jobs", jobs},
                                                       {"scenario", scenario},
                                                       {"sheet", sheet},
                                                       {"telemetry", telemetry},
                                                       {"api", api},
                                                       {"http_device", http_device},
                                                       {"modbus_device", modbus_device},
                                                       {"agent", agent},
                                                       {"bus", bus}});

}  // namespace dimmer::fuzz
